"""One connection to an upstream. A client library would retry a GET or PUT, and add and merge headers."""

import asyncio
import time

from chaos_agents.protocols.messages import Disconnect, Headers, Request, Response
from chaos_agents.shim.channel import Channel, framed
from chaos_agents.shim.http1 import BodyDecoder, Malformed, parse_response, render
from chaos_agents.shim.streams import Connection

# A gateway on the way may have forgotten an older one without a word.
_IDLE_SECONDS = 15.0


def has_body(method: str, status: int) -> bool:
    return method != "HEAD" and status not in (204, 304)


class Wire(Channel):
    def __init__(self, connection: Connection) -> None:
        super().__init__()
        # The stream's writer closes the socket when it is collected.
        self._owner = connection[1]
        self._owner.transport.set_protocol(self)
        self.connection_made(self._owner.transport)
        self.is_closed = self.transport.is_closing() or connection[0].at_eof()
        self._upload: asyncio.Task[None] | None = None
        self._may_be_kept = False
        self.idle_since = 0.0

    @property
    def is_reusable(self) -> bool:
        return self._may_be_kept and not self._upload and self.is_between_messages

    @property
    def is_fresh(self) -> bool:
        return time.monotonic() - self.idle_since < _IDLE_SECONDS

    def close(self) -> None:
        if self._upload:
            self._upload.cancel()
        self.flush()
        # A peer that reads no more must not keep the socket open.
        self.transport.abort()

    async def exchange(self, request: Request, target: str, headers: Headers) -> Response:
        try:
            self._send(request, f"{request.method} {target} HTTP/1.1", headers)
            status = 100
            while status < 200:
                status, reason, head = parse_response(await self.read_head())
            response = Response(status=status, reason=reason, headers=head.headers)
            is_sent = has_body(request.method, status)
            self.read_body(response, BodyDecoder(head.length, head.is_chunked) if is_sent else BodyDecoder(0))
        except (Malformed, OSError) as cause:
            raise self._broken(str(cause) or type(cause).__name__) from None
        self._may_be_kept = not head.closes
        return response

    def _send(self, request: Request, first_line: str, headers: Headers) -> None:
        has_content = request.rest is not None or bool(request.body or request.trailers)
        headers, is_chunked = framed(headers, request, may_chunk=has_content)
        if request.rest is None:
            self.write_whole(first_line, headers, request, is_chunked)
        else:
            # The upstream may answer before it has read all of it.
            self.write(render(first_line, headers))
            self._upload = asyncio.create_task(self._stream(request, is_chunked))

    async def _stream(self, request: Request, is_chunked: bool) -> None:
        try:
            await self.write_stream(request, is_chunked)
            self._upload = None
        except (OSError, Disconnect):
            # Either side broke off. The upstream must not take what it has for the whole.
            self.transport.abort()
