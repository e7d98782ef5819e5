"""HTTP requests and responses, free of any transport."""

import zlib
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace
from typing import Self

# A larger body passes through unread and unedited.
BODY_LIMIT = 8 * 1024 * 1024

Headers = list[tuple[str, str]]
Chunks = AsyncIterator[bytes]


class Disconnect(Exception):
    """The caller gets no reply, or no more of it: its connection is reset."""


class Unreadable(Exception):
    """The body is too large, or in an encoding that cannot be edited."""


@dataclass(slots=True, kw_only=True)
class Message:
    headers: Headers
    body: bytes = b""
    """What has arrived."""
    rest: Chunks | None = None
    """What is still to come."""
    trailers: Headers = field(default_factory=list)
    """Filled in when the body has ended. Copies of the message share the list."""

    def header(self, lowercase_name: str) -> str:
        for name, value in self.headers:
            if name.lower() == lowercase_name:
                return value
        return ""

    @property
    def media_type(self) -> str:
        return self.header("content-type").partition(";")[0].strip().lower()

    async def chunks(self) -> Chunks:
        if self.body:
            yield self.body
        if self.rest is not None:
            async for chunk in self.rest:
                yield chunk

    async def gather(self) -> None:
        """Waits for the whole body, unless it is past the limit."""
        if self.rest is None:
            return
        pieces, size = [self.body], len(self.body)
        while size <= BODY_LIMIT:
            chunk = await anext(self.rest, None)
            if chunk is None:
                self.rest = None
                break
            pieces.append(chunk)
            size += len(chunk)
        self.body = b"".join(pieces)

    def content(self) -> bytes:
        """The whole body, decompressed."""
        if self.rest is not None or len(self.body) > BODY_LIMIT:
            raise Unreadable("the body is larger than 8 MiB")
        return Decompressor(self).feed(self.body)

    def text(self) -> str:
        """The body as text; empty where it cannot be read."""
        try:
            return self.content().decode(errors="replace")
        except Unreadable:
            return ""

    def says(self, wanted: bytes) -> bool:
        return self.rest is None and wanted in self.body

    def plain_chunks(self) -> Chunks:
        decompressor = Decompressor(self)
        return (decompressor.feed(chunk) async for chunk in self.chunks())

    def with_content(self, content: bytes) -> Self:
        headers = [*self._headers_for_new_body(), ("Content-Length", str(len(content)))]
        return replace(self, headers=headers, body=content, rest=None, trailers=[])

    def with_stream(self, chunks: Chunks) -> Self:
        return replace(self, headers=self._headers_for_new_body(), body=b"", rest=chunks, trailers=[])

    def _headers_for_new_body(self) -> Headers:
        stale = ("content-length", "content-encoding", "content-md5", "content-digest", "trailer")
        return [(name, value) for name, value in self.headers if name.lower() not in stale]


@dataclass(slots=True, kw_only=True)
class Request(Message):
    method: str
    target: str
    """Path and query, encoded as on the wire."""

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    def for_readable_reply(self) -> Self:
        accepted = self.header("accept-encoding")
        if "br" not in accepted and "zstd" not in accepted:
            return self
        readable = "gzip" if "gzip" in accepted else "identity"
        headers = [(name, readable if name.lower() == "accept-encoding" else v) for name, v in self.headers]
        return replace(self, headers=headers)


@dataclass(slots=True, kw_only=True)
class Response(Message):
    status: int
    reason: str | None = None


def json_response(status: int, content: bytes) -> Response:
    return Response(status=status, headers=[("Content-Type", "application/json")]).with_content(content)


class Decompressor:
    def __init__(self, message: Message) -> None:
        encoding = message.header("content-encoding").lower()
        if encoding not in ("", "identity", "gzip", "x-gzip", "deflate"):
            raise Unreadable(f"the body is encoded as {encoding}")
        # These window bits accept a gzip or a zlib header.
        self._inflater = None if encoding in ("", "identity") else zlib.decompressobj(zlib.MAX_WBITS | 32)

    def feed(self, chunk: bytes) -> bytes:
        if self._inflater is None:
            return chunk
        try:
            plain = self._inflater.decompress(chunk, BODY_LIMIT)
        except zlib.error as error:
            raise Unreadable(f"the body cannot be decompressed: {error}") from None
        if self._inflater.unconsumed_tail:
            raise Unreadable("the body is larger than 8 MiB when decompressed")
        return plain
