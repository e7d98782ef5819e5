"""RESP2 and RESP3, the encodings of Redis. Values are read in place, so the rest keeps its bytes."""

from collections.abc import Iterator
from typing import NamedTuple

from chaos_agents.protocols.stores.session import READ_LIMIT, Unparsable

_LINES = frozenset(b"+-:_,#(")
_BLOBS = frozenset(b"$!=")
# How many values follow for each that the header counts. An attribute is followed by what it describes.
_AGGREGATES = {ord("*"): 1, ord("~"): 1, ord(">"): 1, ord("%"): 2, ord("|"): 2}
_ATTRIBUTE = ord("|")


class Framer:
    """Finds where a value ends, without needing all of it at once."""

    __slots__ = ("_missing", "_skip", "position")

    def __init__(self, position: int = 0) -> None:
        self.position = position
        """How far it has read. Whoever removes bytes from the buffer lowers it."""
        self._missing = 1
        self._skip = 0

    def is_at_end(self, data: bytes | bytearray) -> bool:
        """Reads on. Once this is true, the next call begins the next value."""
        at, missing, skip, size = self.position, self._missing, self._skip, len(data)
        while True:
            if skip:
                at, skip = min(size, at + skip), max(0, at + skip - size)
            if skip or not missing:
                break
            if (
                at < size
                and data[at] not in _LINES
                and data[at] not in _BLOBS
                and data[at] not in _AGGREGATES
            ):
                raise Unparsable("it does not speak the Redis protocol")
            if (line_end := data.find(b"\r\n", at)) < 0:
                if size - at > READ_LIMIT:
                    raise Unparsable("a line is longer than 1 MiB")
                break
            kind, missing = data[at], missing - 1
            if kind not in _LINES:
                count = _count(data[at + 1 : line_end])
                if kind in _BLOBS:
                    skip = count + 2 if count >= 0 else 0
                else:
                    missing += max(0, count) * _AGGREGATES[kind] + (kind == _ATTRIBUTE)
            at = line_end + 2
        is_whole = not skip and not missing
        self.position, self._missing, self._skip = at, missing or is_whole, skip
        return is_whole


def _count(digits: bytes | bytearray) -> int:
    try:
        return int(digits)
    except ValueError:
        raise Unparsable("a length is no number") from None


class Value(NamedTuple):
    kind: str
    start: int
    end: int
    content: bytes | None
    """Of a string, a number or an error."""


def leaves(data: bytes | bytearray, at: int = 0, end: int | None = None) -> Iterator[Value]:
    """The values that hold no others, in order. The last of a cut reply may be cut too."""
    end = len(data) if end is None else end
    while at < end and (line_end := data.find(b"\r\n", at, end)) >= 0:
        kind, line, after = data[at], bytes(data[at + 1 : line_end]), line_end + 2
        if kind in _BLOBS and (size := int(line)) >= 0:
            yield Value(chr(kind), at, after + size + 2, bytes(data[after : min(end, after + size)]))
            after += size + 2
        elif kind in _LINES:
            yield Value(chr(kind), at, after, None if kind == ord("_") else line)
        elif line.startswith(b"-"):
            yield Value(chr(kind), at, after, None)
        at = after


def children(data: bytes | bytearray, start: int = 0) -> Iterator[tuple[int, int]]:
    """The spans of an aggregate's values, as far as they are there. A map's keys and values alternate."""
    line_end = data.find(b"\r\n", start)
    if line_end < 0 or data[start] not in _AGGREGATES:
        return
    framer = Framer(line_end + 2)
    for _ in range(int(data[start + 1 : line_end]) * _AGGREGATES[data[start]]):
        begin = framer.position
        is_whole = framer.is_at_end(data)
        if begin < len(data):
            yield begin, framer.position
        if not is_whole:
            return


def is_aggregate(data: bytes | bytearray, start: int) -> bool:
    return data[start] in _AGGREGATES


def content_at(data: bytes | bytearray, span: tuple[int, int]) -> bytes:
    """The first string or number there."""
    return next((value.content or b"" for value in leaves(data, *span)), b"")


def string(content: bytes) -> bytes:
    return b"$%d\r\n%b\r\n" % (len(content), content)


def command(*words: bytes) -> bytes:
    return b"*%d\r\n%b" % (len(words), b"".join(map(string, words)))
