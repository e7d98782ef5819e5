"""Parses and writes HTTP/1.1, with no I/O.

The parsers of aiohttp and httptools are made for endpoints: they refuse or normalise what a proxy must pass
on. Here a header is Latin-1, so each byte comes out as it went in. Framing is strict, and always rewritten.
"""

import re
from dataclasses import dataclass

from chaos_agents.protocols.messages import Headers

LONGEST_HEAD = 1024 * 1024
END_OF_HEAD = re.compile(rb"\n\r?\n")

_TOKEN = r"[!#$%&'*+.^_`|~0-9A-Za-z-]+"
_REQUEST_LINE = re.compile(rf"({_TOKEN}) ([^\x00-\x20\x7f]+) HTTP/1\.([01])\r\n")
_STATUS_LINE = re.compile(r"HTTP/1\.([01]) ([1-9][0-9]{2})(?: ([^\r\n\0]*))?\r?\n")
_FIELD = re.compile(rf"\n({_TOKEN}):[ \t]*+([^\r\n\0]*+)\r?(?=\n)")
_FOLD = re.compile(r"\r?\n[ \t]+")
_CHUNK_SIZE = re.compile(rb"([0-9A-Fa-f]{1,16})[ \t]*(?:;[^\r\n]*)?\r\n")
_LONGEST_SIZE_LINE = 4096
# They describe one connection, not the message. `Expect` is answered by the listener.
_HOP_BY_HOP = frozenset(
    {"connection", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade", "expect"}
)


class Malformed(Exception):
    """The bytes are not HTTP/1.1, or two parsers could disagree on where the message ends."""


@dataclass(slots=True)
class Head:
    headers: Headers
    """Those that are meant for the far end."""
    hop: dict[str, str]
    """Those that are meant for this connection, with names and values in lower case."""
    length: int | None
    is_chunked: bool
    is_old: bool
    """HTTP/1.0, which has no chunks."""

    @property
    def closes(self) -> bool:
        options = self.hop.get("connection", "")
        return "keep-alive" not in options if self.is_old else "close" in options


def parse_request(raw: bytes | bytearray) -> tuple[str, str, Head]:
    """The method, the target and the rest of a head that ends with its blank line."""
    text = raw.decode("latin-1").lstrip("\r\n")
    line = _REQUEST_LINE.match(text)
    if not line or text.count("\n") != text.count("\r\n"):
        raise Malformed("the request line or a line end is not that of HTTP/1.1")
    head = _head(text, is_old=line[3] == "0")
    if head.is_chunked and (head.length is not None or head.is_old):
        raise Malformed("the request states its length in two ways")
    return line[1], line[2], head


def parse_response(raw: bytes | bytearray) -> tuple[int, str, Head]:
    """The status, the reason and the rest. As lenient as clients are about line ends and folded lines."""
    text = raw.decode("latin-1").lstrip("\r\n")
    if not (line := _STATUS_LINE.match(text)):
        raise Malformed("the status line is not that of HTTP/1.1")
    head = _head(_FOLD.sub(" ", text) if "\n " in text or "\n\t" in text else text, is_old=line[1] == "0")
    if head.is_chunked and head.length is not None:
        head.length, head.hop["connection"] = None, "close"
        head.headers = [pair for pair in head.headers if pair[0].lower() != "content-length"]
    return int(line[2]), line[3] or "", head


def _fields(text: str) -> Headers:
    """Of the lines between the first and the blank one."""
    found = _FIELD.findall(text)
    if len(found) != text.count("\n") - 2:
        raise Malformed("a header line is not NAME: VALUE")
    is_padded = " \r" in text or "\t" in text or " \n" in text
    return [(name, value.rstrip(" \t")) for name, value in found] if is_padded else found


def _head(text: str, is_old: bool) -> Head:
    headers: Headers = []
    hop: dict[str, str] = {}
    length = None
    for pair in _fields(text):
        name, value = pair[0].lower(), pair[1]
        if name in _HOP_BY_HOP:
            hop[name] = f"{hop[name]},{value.lower()}" if name in hop else value.lower()
            continue
        if name == "content-length":
            if not value.isdecimal() or len(value) > 19 or length not in (None, int(value)):
                raise Malformed("Content-Length is not one number")
            if length is not None:
                continue
            length = int(value)
        headers.append(pair)
    if (coding := hop.get("transfer-encoding")) not in (None, "chunked"):
        raise Malformed("the only Transfer-Encoding that is supported is chunked")
    return Head(headers, hop, length, coding is not None, is_old)


def render(first_line: str, headers: Headers) -> bytes:
    text = "".join([first_line, *[f"\r\n{name}: {value}" for name, value in headers], "\r\n\r\n"])
    if not text.count("\n") == text.count("\r") == len(headers) + 2:
        raise Malformed("a header holds a line end")
    return text.encode("latin-1", errors="replace")


def chunk(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data) if data else b""


def last_chunk(trailers: Headers) -> bytes:
    return render("0", trailers)


class BodyDecoder:
    """Takes one body off the front of a buffer. With no length and no chunks, it runs to the close."""

    __slots__ = ("_awaits_line_end", "_is_chunked", "_left", "is_done", "trailers")

    def __init__(self, length: int | None, is_chunked: bool = False) -> None:
        self._is_chunked = is_chunked
        self._left = 0 if is_chunked else length
        self._awaits_line_end = False
        self.is_done = length == 0 and not is_chunked
        self.trailers: Headers = []

    @property
    def ends_with_close(self) -> bool:
        return self._left is None

    def take(self, buffer: bytearray) -> bytes:
        """All of the body that has arrived."""
        if not self._is_chunked:
            data = self._data(buffer)
            self.is_done = self._left == 0
            return data
        pieces = []
        while buffer and not self.is_done:
            if self._left:
                pieces.append(self._data(buffer))
            elif not self._next_chunk(buffer):
                break
        return b"".join(pieces)

    def _data(self, buffer: bytearray) -> bytes:
        if self._left is None or len(buffer) <= self._left:
            data = bytes(buffer)
        else:
            data = bytes(buffer[: self._left])
        del buffer[: len(data)]
        if self._left:
            self._left -= len(data)
        return data

    def _next_chunk(self, buffer: bytearray) -> bool:
        """Says whether enough had arrived to go on."""
        start = 2 if self._awaits_line_end else 0
        if not b"\r\n".startswith(buffer[:start]):
            raise Malformed("a chunk is longer than it says")
        if not (line := _CHUNK_SIZE.match(buffer, start)):
            if buffer.find(b"\n", start) >= 0 or len(buffer) > _LONGEST_SIZE_LINE:
                raise Malformed("a chunk does not state its size")
            return False
        if size := int(line[1], 16):
            self._left, self._awaits_line_end = size, True
            del buffer[: line.end()]
            return True
        if end := END_OF_HEAD.search(buffer, start):
            self.trailers += _fields(buffer[start : end.end()].decode("latin-1"))
            self.is_done = True
            del buffer[: end.end()]
        elif len(buffer) > LONGEST_HEAD:
            raise Malformed("the trailers are too long")
        return self.is_done
