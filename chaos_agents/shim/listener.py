"""The port of one route. It turns aiohttp's requests into ours, and our responses into bytes."""

import asyncio
import contextlib
import socket
import struct
from collections.abc import Awaitable, Callable
from typing import Any

from aiohttp import web

from chaos_agents.protocols.messages import Disconnect, Request, Response
from chaos_agents.shim.tunnel import asks_for_websocket, relay
from chaos_agents.shim.upstream import LONGEST_HEADER, Destination, Upstream, end_to_end

Deliver = Callable[[Response], Awaitable[None]]
Serve = Callable[[str, Request, Upstream, Deliver], Awaitable[None]]

_ADDED_BY_AIOHTTP = ("Server", "Date", "Content-Type")


class Listener(web.Server):
    def __init__(self, route: str, destination: Destination, serve: Serve) -> None:
        super().__init__(
            self._handle,
            handler_cancellation=True,
            auto_decompress=False,
            access_log=None,
            max_field_size=LONGEST_HEADER,
            max_line_size=LONGEST_HEADER,
        )
        self.route = route
        self.busiest = 0
        """The most calls that were ever in flight at once. No pool needs more connections."""
        self._in_flight = 0
        self._destination = destination
        self._serve = serve
        self._upstreams: dict[object, Upstream] = {}
        self._closing: set[asyncio.Task[None]] = set()

    async def listen(self, host: str, port: int) -> asyncio.Server:
        return await asyncio.get_running_loop().create_server(self, host, port, backlog=1024)

    def connection_lost(self, handler: Any, exc: BaseException | None = None) -> None:
        super().connection_lost(handler, exc)
        if upstream := self._upstreams.pop(handler, None):
            closing = asyncio.create_task(upstream.close())
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)

    async def _handle(self, incoming: web.BaseRequest) -> web.StreamResponse:
        upstream = self._upstreams.get(incoming.protocol)
        if upstream is None:
            upstream = self._upstreams[incoming.protocol] = Upstream(self._destination)
        outgoing = _Outgoing()

        async def deliver(response: Response) -> None:
            await outgoing.send(incoming, response)

        self._in_flight += 1
        self.busiest = max(self.busiest, self._in_flight)
        try:
            request = await self._read(incoming)
            if asks_for_websocket(incoming):
                await relay(incoming, request, self._destination)
            else:
                await self._serve(self.route, request, upstream, deliver)
        except (Disconnect, ConnectionError):
            _reset(incoming, after_writing=outgoing.prepared)
        finally:
            self._in_flight -= 1
            upstream.release()
        return outgoing

    async def _read(self, incoming: web.BaseRequest) -> Request:
        if incoming.headers.get("Expect", "").lower() == "100-continue":
            await incoming.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            incoming.writer.output_size = 0
        asked = incoming.raw_path
        request = Request(
            method=incoming.method,
            # A full URL as the target must not lead anywhere but to this route's upstream.
            target=self._destination.target(asked if asked.startswith("/") else incoming.rel_url.raw_path_qs),
            headers=end_to_end(incoming.raw_headers),
        )
        if incoming.content.is_eof():
            request.body = incoming.content.read_nowait()
        else:
            request.rest = incoming.content.iter_any()
        return request


class _Outgoing(web.StreamResponse):
    """A response with no header that the upstream did not send."""

    async def send(self, incoming: web.BaseRequest, response: Response) -> None:
        self.set_status(response.status, response.reason)
        self.headers.extend(response.headers)
        self._unwanted = [name for name in _ADDED_BY_AIOHTTP if name not in self.headers]
        # A whole reply leaves in one packet; a stream's head must not wait for its first chunk.
        self._send_headers_immediately = response.rest is not None
        await self.prepare(incoming)
        if response.rest is None:
            await self.write_eof(response.body)
            return
        async for chunk in response.chunks():
            await self.write(chunk)
        await self.write_eof()

    async def _write_headers(self) -> None:
        for name in self._unwanted:
            self.headers.popall(name, None)
        await super()._write_headers()

    async def prepare(self, request: web.BaseRequest) -> Any:
        if request.transport is None or request.transport.is_closing():
            raise ConnectionResetError
        return await super().prepare(request)


def _reset(incoming: web.BaseRequest, after_writing: bool) -> None:
    transport = incoming.transport
    if transport is None or transport.is_closing():
        return
    if after_writing:
        # A reset would destroy what the caller has not read yet. The cut shows in the framing.
        transport.close()
        return
    with contextlib.suppress(OSError):
        # Without this the peer would see an orderly close.
        transport.get_extra_info("socket").setsockopt(
            socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
        )
    transport.abort()
