"""Reads and writes server-sent events. Splitting loses nothing: the events, joined, are the same bytes."""

import json
import re
from codecs import BOM_UTF8
from typing import Any, NamedTuple

from chaos_agents.protocols.messages import BODY_LIMIT, Chunks

MEDIA_TYPE = "text/event-stream"
_LINE_END = rb"(?>\r\n|\n|\r)"
_EVENT_END = re.compile(_LINE_END * 2)
_FIRST_FIELD = re.compile(r"\ufeff?\s*(?::|data:|event:|id:|retry:)")


class Event(NamedTuple):
    name: str
    data: bytes


class EventSplitter:
    def __init__(self) -> None:
        self.unfinished = b""

    def feed(self, chunk: bytes) -> list[bytes]:
        """The events that this chunk completes, each with its blank line."""
        data = self.unfinished + chunk
        events, start = [], 0
        for end in _EVENT_END.finditer(data, max(0, len(self.unfinished) - 3)):
            events.append(data[start : end.end()])
            start = end.end()
        if len(data) - start > BODY_LIMIT:
            events.append(data[start:])
            start = len(data)
        self.unfinished = data[start:]
        return events


async def events(chunks: Chunks) -> Chunks:
    splitter = EventSplitter()
    async for chunk in chunks:
        for whole in splitter.feed(chunk):
            yield whole
    if splitter.unfinished:
        yield splitter.unfinished


def event(document: Any, name: str = "") -> bytes:
    return ((f"event: {name}\n" if name else "") + f"data: {json.dumps(document)}\n\n").encode()


def starts_stream(text: str) -> bool:
    """Whether a body begins as an event stream does, for where its media type was not kept."""
    return bool(_FIRST_FIELD.match(text))


def read(content: bytes) -> tuple[list[Event], bytes]:
    """The events of a whole body, and what follows its last blank line."""
    *blocks, unfinished = _EVENT_END.split(content)
    return [found for block in blocks if (found := parse(block))], unfinished


def parse(event: bytes) -> Event | None:
    """The name and data of one event. None where it has neither, as a comment does."""
    name, data = b"", []
    for line in event.removeprefix(BOM_UTF8).splitlines():
        field, _, value = line.partition(b":")
        if field == b"data":
            data.append(value.removeprefix(b" "))
        elif field == b"event":
            name = value.strip()
    return Event(name.decode(errors="replace") or "message", b"\n".join(data)) if data or name else None


def data_of(event: bytes) -> bytes:
    return found.data if (found := parse(event)) else b""


def with_data(event: bytes, data: bytes) -> bytes:
    """The event with its byte-order mark, name, id and comments, and other data."""
    lines = event.removeprefix(BOM_UTF8).splitlines()
    kept = [line for line in lines if line and line.partition(b":")[0] != b"data"]
    mark = BOM_UTF8 if event.startswith(BOM_UTF8) else b""
    return mark + b"\n".join([*kept, *(b"data: " + line for line in data.split(b"\n"))]) + b"\n\n"
