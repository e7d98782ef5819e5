"""Reads a streamed reply: server-sent events, or one JSON value on each line."""

import re
from typing import Any, NamedTuple

from chaos_agents.base.lookup import parse_json
from chaos_agents.grading.shapes import is_side_event
from chaos_agents.history.events import StreamReading
from chaos_agents.protocols import sse
from chaos_agents.protocols.replies import is_error_event

ERROR_EVENT = "the stream holds an error event"

_DONE = "[DONE]"
# The Vercel AI SDK's data stream, up to version 4: each line is a type's code and JSON.
_CODED_PART = re.compile(r'([0-9a-k]):(["{\[].*)')
_CODED_START = re.compile(r'f:\{"messageId"|[03]:".*"\r?\n')


class Stream(NamedTuple):
    values: list[Any]
    """The data of each event: its JSON value, or else its text."""
    shown: list[Any]
    """Those of them that are no tool's result, reasoning or progress."""
    failure: str
    is_done: bool
    """It ended with the customary `[DONE]`."""


class _Event(NamedTuple):
    name: str
    data: str


def is_event_stream(body: str) -> bool:
    if body.startswith("{"):
        return "}\n{" in body or "}\r\n{" in body
    if _CODED_START.match(body):
        return True
    return sse.starts_stream(body) and "data:" in body and ("\n\n" in body or "\r\n\r\n" in body)


def read_stream(body: str, reading: StreamReading) -> Stream:
    events, is_cut = _server_sent(body) if sse.starts_stream(body) else _json_lines(body.lstrip("\ufeff"))
    parsed = [(event.name, _value(event.data)) for event in events if event.data != _DONE]
    failure = ""
    if any(is_error_event(name, value) for name, value in parsed):
        failure = ERROR_EVENT
    elif is_cut:
        failure = "the stream ended inside an event"
    elif not events:
        failure = "the stream ended before its first event"
    elif reading.ends_with and not any(reading.ends_with in part for part in events[-1]):
        failure = f"the stream ended without {reading.ends_with}"
    wanted = reading.event or ("text" if _CODED_START.match(body) else None)
    values = [value for name, value in parsed if wanted in (None, name)]
    shown = [
        value for name, value in parsed if (name == wanted if wanted else not is_side_event(name, value))
    ]
    return Stream(values, shown, failure, bool(events) and events[-1].data == _DONE)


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
    read = _coded_part if _CODED_START.match(text) else lambda line: _Event("message", line)
    events = [read(line.removesuffix("\r")) for line in text.split("\n") if line.strip()]
    is_cut = bool(events) and not text.endswith("\n") and parse_json(events[-1].data) is None
    return events, is_cut


def _coded_part(line: str) -> _Event:
    code, data = found.groups() if (found := _CODED_PART.fullmatch(line)) else ("", line)
    return _Event({"0": "text", "3": "error"}.get(code, "message"), data)


def _value(data: str) -> Any:
    """A bare token such as " 12" or "1.50" is a piece of text, which parsing would respell."""
    value = parse_json(data)
    return value if isinstance(value, dict | list | str) else data
