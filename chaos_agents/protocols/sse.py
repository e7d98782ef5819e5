"""Server-sent events, split so that joining them gives the same bytes again."""

import json
import re
from typing import Any

from chaos_agents.protocols.messages import BODY_LIMIT, Chunks

MEDIA_TYPE = "text/event-stream"
_LINE_END = rb"(?>\r\n|\n|\r)"
_EVENT_END = re.compile(_LINE_END * 2)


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


def data_of(event: bytes) -> bytes:
    lines = [line[5:].removeprefix(b" ") for line in event.splitlines() if line.startswith(b"data:")]
    return b"\n".join(lines)


def with_data(event: bytes, data: bytes) -> bytes:
    """The event with its name, id and comments, and other data."""
    kept = [line for line in event.splitlines() if line and not line.startswith(b"data:")]
    return b"\n".join([*kept, *(b"data: " + line for line in data.split(b"\n"))]) + b"\n\n"
