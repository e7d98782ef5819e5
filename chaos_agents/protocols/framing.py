"""The ways in which a stream is cut into events. Splitting loses nothing: joined, they are the same bytes."""

import re
import typing
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

from chaos_agents.protocols import sse
from chaos_agents.protocols.messages import BODY_LIMIT, Chunks


class Splitter(typing.Protocol):
    @property
    def unfinished(self) -> bytes | bytearray: ...

    def feed(self, chunk: bytes) -> list[bytes]:
        """The events that this chunk completes."""


class Framing(ABC):
    media_type: str
    closing = b""
    """What follows the last event."""

    @abstractmethod
    def splitter(self) -> Splitter: ...

    @abstractmethod
    def data_of(self, event: bytes) -> bytes:
        """Empty for what only keeps the connection alive."""

    @abstractmethod
    def with_data(self, event: bytes, data: bytes) -> bytes: ...

    @abstractmethod
    def from_sse(self, event: bytes, is_first: bool) -> bytes:
        """The event with the same data. Protocols write their events as SSE."""

    def last(self, splitter: Splitter) -> list[bytes]:
        """The event that the end of the body completes, where clients take it for one."""
        return []

    def split(self, content: bytes) -> list[bytes]:
        splitter = self.splitter()
        return splitter.feed(content) + self.last(splitter)

    async def events(self, chunks: Chunks) -> Chunks:
        splitter = self.splitter()
        async for chunk in chunks:
            for event in splitter.feed(chunk):
                yield event
        if splitter.unfinished:
            yield bytes(splitter.unfinished)

    def written(self, sse_events: Iterable[bytes]) -> Iterator[bytes]:
        for number, event in enumerate(sse_events):
            yield self.from_sse(event, is_first=not number)
        if self.closing:
            yield self.closing

    def as_sse(self, content: bytes) -> bytes:
        return b"".join(sse.with_data(b"", data) for data in map(self.data_of, self.split(content)) if data)


class _ServerSent(Framing):
    media_type = sse.MEDIA_TYPE

    def splitter(self) -> Splitter:
        return sse.EventSplitter()

    def data_of(self, event: bytes) -> bytes:
        return sse.data_of(event)

    def with_data(self, event: bytes, data: bytes) -> bytes:
        return sse.with_data(event, data)

    def from_sse(self, event: bytes, is_first: bool) -> bytes:
        return event

    def as_sse(self, content: bytes) -> bytes:
        return content


class _LineSplitter:
    def __init__(self) -> None:
        self.unfinished = bytearray()

    def feed(self, chunk: bytes) -> list[bytes]:
        self.unfinished += chunk
        if b"\n" not in chunk and len(self.unfinished) <= BODY_LIMIT:
            return []
        *lines, rest = bytes(self.unfinished).split(b"\n")
        self.unfinished = bytearray(rest if lines else b"")
        return [line + b"\n" for line in lines] or [rest]


class _JsonLines(Framing):
    media_type = "application/x-ndjson"

    def splitter(self) -> Splitter:
        return _LineSplitter()

    def data_of(self, event: bytes) -> bytes:
        return event.strip()

    def with_data(self, event: bytes, data: bytes) -> bytes:
        return data + event[len(event.rstrip()) :]

    def from_sse(self, event: bytes, is_first: bool) -> bytes:
        return sse.data_of(event).replace(b"\n", b" ") + b"\n"

    def last(self, splitter: Splitter) -> list[bytes]:
        return [bytes(splitter.unfinished)] if splitter.unfinished else []


_STRUCTURE = re.compile(rb'["\[\]{}]')
_END_OF_STRING = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)
_ITEM = re.compile(rb"(\s*[\[,]\s*)(\{.*\})", re.DOTALL)


class _ArraySplitter:
    """An event is an object of the list, with the bracket or comma before it."""

    def __init__(self) -> None:
        self.unfinished = bytearray()
        self._position = self._depth = 0
        self._is_in_string = self._has_given_up = False

    def feed(self, chunk: bytes) -> list[bytes]:
        data, events = self.unfinished, []
        data += chunk
        while not self._has_given_up and (mark := self._next_mark()):
            self._has_given_up = self._depth == 0 and mark != b"["
            self._depth += 1 if mark in b"[{" else -1
            if mark in b"]}" and self._depth <= 1:
                events.append(bytes(data[: self._position]))
                del data[: self._position]
                self._position = 0
        if data and (self._has_given_up or len(data) > BODY_LIMIT):
            self._has_given_up, self.unfinished = True, bytearray()
            events.append(bytes(data))
        return events

    def _next_mark(self) -> bytes:
        """The next bracket outside strings, which is passed; empty where none has arrived."""
        data = self.unfinished
        while True:
            if self._is_in_string:
                inside = _END_OF_STRING.match(data, self._position)
                self._position = inside.end() if inside else self._position
                if data[self._position : self._position + 1] != b'"':
                    return b""
                self._position, self._is_in_string = self._position + 1, False
            found = _STRUCTURE.search(data, self._position)
            self._position = found.end() if found else len(data)
            if not found or found[0] != b'"':
                return bytes(found[0]) if found else b""
            self._is_in_string = True


class _JsonArray(Framing):
    media_type = "application/json"
    closing = b"]"

    def splitter(self) -> Splitter:
        return _ArraySplitter()

    def data_of(self, event: bytes) -> bytes:
        return found[2] if (found := _ITEM.fullmatch(event)) else b""

    def with_data(self, event: bytes, data: bytes) -> bytes:
        return (found[1] if (found := _ITEM.fullmatch(event)) else b",") + data

    def from_sse(self, event: bytes, is_first: bool) -> bytes:
        return (b"[" if is_first else b",\r\n") + sse.data_of(event)


SSE, JSON_LINES, JSON_ARRAY = _ServerSent(), _JsonLines(), _JsonArray()
