"""HTTP requests and responses, free of any transport."""

from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace
from typing import Self

from chaos_agents.protocols.compression import inflater

# A larger body passes through unread and unedited.
BODY_LIMIT = 8 * 1024 * 1024
# A larger body is worth some care for memory.
LARGE_BODY = 128 * 1024

Headers = list[tuple[str, str]]
Chunks = AsyncIterator[bytes]


class Disconnect(Exception):
    """The caller gets no reply, or no more of it: its connection is reset."""


class Closed(Disconnect):
    """The peer closed its connection in good order, and so the caller's is closed, not reset."""


class Unreadable(Exception):
    """The body cannot be edited: it is too large, in an unknown encoding, or signed."""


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

    async def gather(self, limit: int = BODY_LIMIT) -> None:
        """Waits for the whole body, unless it is past the limit."""
        if self.rest is None:
            return
        pieces, size = [self.body], len(self.body)
        while size <= limit:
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
        return Decompressor(self).feed(self.body) if self.header("content-encoding") else self.body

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
    seal: str = ""
    """Why it must not be edited."""

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    def content_to_edit(self) -> bytes:
        if self.seal:
            raise Unreadable(self.seal)
        return self.content()


@dataclass(slots=True, kw_only=True)
class Response(Message):
    status: int
    reason: str | None = None


def json_response(status: int, content: bytes) -> Response:
    return Response(status=status, headers=[("Content-Type", "application/json")]).with_content(content)


class Decompressor:
    def __init__(self, message: Message) -> None:
        encoding = message.header("content-encoding").lower()
        self._inflate = inflater(encoding)
        if self._inflate is None and encoding not in ("", "identity"):
            raise Unreadable(f"the body is encoded as {encoding}, which the shim does not support")

    def feed(self, chunk: bytes) -> bytes:
        if self._inflate is None:
            return chunk
        try:
            plain = self._inflate(chunk, BODY_LIMIT)
        except ValueError as error:
            raise Unreadable(f"the body cannot be decompressed: {error}") from None
        if len(plain) > BODY_LIMIT:
            raise Unreadable("the body is larger than 8 MiB when decompressed")
        return plain
