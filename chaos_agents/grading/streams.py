"""Reads a streamed reply: server-sent events, or one JSON value on each line."""

import re
from typing import Any, NamedTuple

from chaos_agents.base.lookup import parse_json
from chaos_agents.history.events import StreamReading

_DONE = "[DONE]"
_FIRST_FIELD = re.compile(r"\ufeff?\s*(?::|data:|event:|id:|retry:)")
_LINE_END = re.compile(r"\r\n|\r")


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
    return bool(_FIRST_FIELD.match(body)) and "data:" in body and ("\n\n" in body or "\r\n\r\n" in body)


def read_stream(body: str, reading: StreamReading) -> Stream:
    text = _LINE_END.sub("\n", body).removeprefix("\ufeff")
    events, is_cut = _server_sent(text) if _FIRST_FIELD.match(text) else _json_lines(text)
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
    *blocks, rest = text.split("\n\n")
    events = [event for block in blocks if (event := _event(block))]
    if all(not line.strip() or line.startswith(":") for line in rest.split("\n")):
        return events, False
    # Some servers leave out the last blank line. Data that is closed cannot have been cut.
    last = _event(rest)
    if last and (last.data == _DONE or isinstance(parse_json(last.data), dict | list)):
        return [*events, last], False
    return events, True


def _event(block: str) -> _Event | None:
    fields = [line.partition(":")[::2] for line in block.split("\n")]
    data = [value.removeprefix(" ") for name, value in fields if name == "data"]
    names = [value.strip() for name, value in fields if name == "event"]
    return _Event(names[-1] if names else "message", "\n".join(data)) if data or names else None


def _json_lines(text: str) -> tuple[list[_Event], bool]:
    if parse_json(text) is not None:
        return [_Event("message", text)], False
    events = [_Event("message", line) for line in text.split("\n") if line.strip()]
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
