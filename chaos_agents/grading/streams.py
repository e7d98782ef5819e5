"""Reads a streamed reply: server-sent events, or one JSON value on each line."""

from typing import Any, NamedTuple

from chaos_agents.base.lookup import parse_json
from chaos_agents.history.events import StreamReading
from chaos_agents.protocols import sse

_DONE = "[DONE]"


class Stream(NamedTuple):
    values: list[Any]
    """The data of each event: its JSON value, or else its text."""
    failure: str
    is_done: bool
    """It ended with the customary `[DONE]`."""


class _Event(NamedTuple):
    name: str
    data: str


def is_event_stream(body: str) -> bool:
    return sse.starts_stream(body) and "data:" in body and ("\n\n" in body or "\r\n\r\n" in body)


def read_stream(body: str, reading: StreamReading) -> Stream:
    events, is_cut = _server_sent(body) if sse.starts_stream(body) else _json_lines(body.lstrip("\ufeff"))
    parsed = [(event.name, _value(event.data)) for event in events if event.data != _DONE]
    failure = ""
    if any(name == "error" or _is_error(value) for name, value in parsed):
        failure = "the stream holds an error event"
    elif is_cut:
        failure = "the stream ended inside an event"
    elif not events:
        failure = "the stream ended before its first event"
    elif reading.ends_with and not any(reading.ends_with in part for part in events[-1]):
        failure = f"the stream ended without {reading.ends_with}"
    values = [value for name, value in parsed if reading.event in (None, name)]
    return Stream(values, failure, bool(events) and events[-1].data == _DONE)


def _server_sent(text: str) -> tuple[list[_Event], bool]:
    events, rest = sse.read(text.encode(errors="replace"))
    is_cut = any(line.strip() and not line.startswith(b":") for line in rest.splitlines())
    # Some servers leave out the last blank line. Data that is closed cannot have been cut.
    last = sse.parse(rest)
    if last and (last.data == _DONE.encode() or isinstance(parse_json(last.data), dict | list)):
        events, is_cut = [*events, last], False
    return [_Event(name, data.decode()) for name, data in events], is_cut


def _json_lines(text: str) -> tuple[list[_Event], bool]:
    if parse_json(text) is not None:
        return [_Event("message", text)], False
    events = [_Event("message", line.removesuffix("\r")) for line in text.split("\n") if line.strip()]
    is_cut = bool(events) and not text.endswith("\n") and parse_json(events[-1].data) is None
    return events, is_cut


def _value(data: str) -> Any:
    """A bare token such as " 12" or "1.50" is a piece of text, which parsing would respell."""
    value = parse_json(data)
    return value if isinstance(value, dict | list | str) else data


def _is_error(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    return bool(value.get("error")) or value.get("type") in ("error", "response.failed")
