"""One HTTP/1.1 connection to an upstream, on aiohttp's parser and writer.

Its client would retry a GET or PUT, add and merge headers, and cost a quarter of the shim's time.
"""

import asyncio
import time

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.http import HttpProcessingError, StreamWriter
from multidict import CIMultiDict

from chaos_agents.protocols.messages import Chunks, Disconnect, Headers, Request, Response
from chaos_agents.shim.streams import Connection

LONGEST_HEADER = 256 * 1024
# They describe one connection, not the message. `Expect` is answered by the listener.
_HOP_BY_HOP = frozenset(
    {b"connection", b"keep-alive", b"proxy-connection", b"transfer-encoding", b"upgrade", b"expect"}
)
_BODILESS = ("GET", "HEAD", "OPTIONS", "TRACE")
_BREAKS = (aiohttp.ClientError, aiohttp.EofStream, HttpProcessingError, OSError)
# A gateway on the way may have forgotten an older one without a word.
_IDLE_SECONDS = 15.0


def end_to_end(raw_headers: tuple[tuple[bytes, bytes], ...]) -> Headers:
    return [
        (name.decode(), value.decode(errors="replace"))
        for name, value in raw_headers
        if name.lower() not in _HOP_BY_HOP
    ]


class Wire:
    def __init__(self, connection: Connection) -> None:
        self._loop = asyncio.get_running_loop()
        # The stream's writer closes the socket when it is collected.
        self._owner = connection[1]
        self._handler = ResponseHandler(self._loop)
        self._owner.transport.set_protocol(self._handler)
        self._handler.connection_made(self._owner.transport)
        self._upload: asyncio.Task[None] | None = None
        self._used_at = 0.0

    @property
    def is_reusable(self) -> bool:
        is_fresh = time.monotonic() - self._used_at < _IDLE_SECONDS
        return (
            is_fresh and not self._upload and self._handler.is_connected() and not self._handler.should_close
        )

    def close(self) -> None:
        if self._upload:
            self._upload.cancel()
        # A peer that reads no more must not keep the socket open.
        self._owner.transport.abort()

    async def exchange(self, request: Request, target: str, headers: CIMultiDict[str]) -> Response:
        handler = self._handler
        handler.set_response_params(
            skip_payload=request.method == "HEAD",
            read_until_eof=True,
            auto_decompress=False,
            max_line_size=LONGEST_HEADER,
            max_field_size=LONGEST_HEADER,
        )
        try:
            await self._send(request, target, headers)
            head, content = await handler.read()
            while head.code < 200 and head.code != 101:
                head, content = await handler.read()
        except _BREAKS as error:
            raise _broken(error) from None
        self._used_at = time.monotonic()
        response = Response(status=head.code, reason=head.reason, headers=end_to_end(head.raw_headers))
        if content.is_eof() and content.exception() is None:
            response.body = content.read_nowait()
        else:
            response.rest = self._chunks(content)
        return response

    async def _send(self, request: Request, target: str, headers: CIMultiDict[str]) -> None:
        writer = StreamWriter(self._handler, self._loop)
        if "Content-Length" not in headers:
            if request.rest is not None:
                headers["Transfer-Encoding"] = "chunked"
                writer.enable_chunking()
            elif request.body or request.method not in _BODILESS:
                headers["Content-Length"] = str(len(request.body))
        await writer.write_headers(f"{request.method} {target} HTTP/1.1", headers)
        if request.rest is None:
            await writer.write(request.body, drain=False)
            writer.set_eof()
        else:
            # The upstream may answer before it has read all of it.
            writer.send_headers()
            self._upload = asyncio.create_task(self._stream(request, writer))

    async def _stream(self, request: Request, writer: StreamWriter) -> None:
        try:
            async for chunk in request.chunks():
                await writer.write(chunk)
            await writer.write_eof()
            self._upload = None
        except (*_BREAKS, Disconnect):
            # Either side broke off. The upstream must not take what it has for the whole.
            self._owner.transport.abort()

    async def _chunks(self, content: aiohttp.StreamReader) -> Chunks:
        try:
            while chunk := await content.readany():
                yield chunk
        except _BREAKS as error:
            # What arrived before the break is the caller's; the public methods would only raise again.
            if arrived := content._read_nowait(-1):
                yield arrived
            raise _broken(error) from None
        self._used_at = time.monotonic()


def _broken(error: Exception) -> Disconnect:
    return Disconnect(f"the upstream broke off: {type(error).__name__}")
