"""The port of one route. It reads its callers' requests, and writes their replies."""

import asyncio
import contextlib
import logging
import re
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from http.client import responses
from typing import Self

from chaos_agents.base.waiting import cancel
from chaos_agents.protocols.messages import Closed, Disconnect, Request, Response
from chaos_agents.shim.channel import Channel, framed
from chaos_agents.shim.http1 import BodyDecoder, Head, Malformed, parse_request, render
from chaos_agents.shim.streams import reset
from chaos_agents.shim.tunnel import relay
from chaos_agents.shim.upstream import Destination, Forwarder, Upstream
from chaos_agents.shim.wire import has_body

Deliver = Callable[[Response], Awaitable[None]]
Serve = Callable[[str, Request, Forwarder, Deliver], Awaitable[None]]

_ORIGIN = re.compile(r"[^/?]*(?://[^/?]*)?/?")
# How long a caller may go on sending a body that has had its reply.
_LINGER_SECONDS = 10
# What each waiting sender of a large body costs. The event loop's own reads are eight times as large.
_READ_SIZE = 32 * 1024


@dataclass(eq=False)
class Lane:
    """Where a request leads. Without a route it is only passed on."""

    route: str | None
    destination: Destination


def path_and_query(target: str) -> str:
    """A full URL as the target must not lead anywhere but to its lane's upstream."""
    return target if target[0] == "/" else "/" + _ORIGIN.sub("", target, count=1)


class Listener:
    """A factory of protocols for asyncio. `lane_of` gets a request's target, and gives its lane and path."""

    def __init__(self, lane_of: Callable[[str], tuple[Lane, str]], serve: Serve) -> None:
        self.lane_of = lane_of
        self.serve = serve
        self.read_buffer = memoryview(bytearray(_READ_SIZE))
        self.callers: set[asyncio.Task[None]] = set()
        self.connections = 0
        """All that it has had."""

    @classmethod
    def of(cls, lane: Lane, serve: Serve) -> Self:
        return cls(lambda target: (lane, path_and_query(target)), serve)

    def __call__(self) -> asyncio.BufferedProtocol:
        self.connections += 1
        return _Caller(self)

    @contextlib.asynccontextmanager
    async def listening(self, port: int, host: str = "127.0.0.1") -> AsyncIterator[None]:
        server = await asyncio.get_running_loop().create_server(self, host, port, backlog=1024)
        for each in server.sockets:
            each.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        try:
            yield
        finally:
            server.close()
            await self.close()

    async def close(self) -> None:
        await cancel(*self.callers)


class _Caller(Channel, asyncio.BufferedProtocol):
    """Serves one connection's requests in turn. The caller's leaving cancels the one in hand."""

    peer = "caller"

    def __init__(self, listener: Listener) -> None:
        super().__init__()
        self._listener = listener
        self._upstreams: dict[Lane, Upstream] = {}
        self._task: asyncio.Task[None] | None = None
        self._method = ""
        self._is_old = self._closes = self._has_replied = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._task = self._loop.create_task(self._follow())
        self._listener.callers.add(self._task)
        self._task.add_done_callback(self._listener.callers.discard)

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._listener.read_buffer

    def buffer_updated(self, nbytes: int) -> None:
        self.data_received(self._listener.read_buffer[:nbytes])

    def connection_lost(self, exc: Exception | None) -> None:
        if self._task:
            self._task.cancel()
        self._task = None
        super().connection_lost(exc)

    async def _follow(self) -> None:
        try:
            while not self._closes:
                self._method, self._has_replied = "", False
                await self._answer(*parse_request(await self.read_head()))
                await self._finish_request()
        except Malformed as cause:
            await self._refuse(400, str(cause))
        except (Disconnect, OSError) as cause:
            # Once part of a reply is out, a reset would destroy it. The cut shows in the framing.
            if not self._has_replied and not isinstance(cause, Closed):
                self.flush()
                reset(self.transport)
        except Exception:
            logging.getLogger(__name__).exception("The shim failed to serve a call.")
            await self._refuse(500, "the shim failed to serve this call; see its log")
        finally:
            self.flush()
            self.transport.close()
            for upstream in self._upstreams.values():
                upstream.close()

    async def _answer(self, method: str, target: str, head: Head) -> None:
        listener = self._listener
        self._method, self._is_old, self._closes = method, head.is_old, head.is_old or head.closes
        lane, path = listener.lane_of(target)
        if (upstream := self._upstreams.get(lane)) is None:
            upstream = self._upstreams[lane] = Upstream(lane.destination)
        request = Request(method=method, target=lane.destination.target(path), headers=head.headers)
        self.read_body(request, BodyDecoder(head.length or 0, head.is_chunked))
        if head.hop.get("expect") == "100-continue" and not head.is_old:
            self.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        try:
            if head.hop.get("upgrade") == "websocket" and method == "GET":
                self._closes = True
                await relay(self, request, lane.destination)
            elif lane.route is None:
                await self._deliver(await upstream.forward(request))
            else:
                await listener.serve(lane.route, request, upstream, self._deliver)
        finally:
            upstream.release()

    async def _finish_request(self) -> None:
        """Closing on a body that is still coming would reset the connection, and lose the reply."""
        if not self.body.is_done and not self.body.ends_with_close:
            async with asyncio.timeout(_LINGER_SECONDS):
                async for _ in self.chunks(self.body):
                    pass
        if not self._is_writing:
            await self.drain()

    async def _deliver(self, response: Response) -> None:
        status, reason = response.status, response.reason
        first_line = f"HTTP/1.1 {status} {responses.get(status, '') if reason is None else reason}"
        headers = [*response.headers, ("Connection", "close")] if self._closes else response.headers
        if not has_body(self._method, status):
            self.write(render(first_line, headers))
            self._has_replied = True
            return
        headers, is_chunked = framed(headers, response, may_chunk=not self._is_old)
        if response.rest is None:
            self.write_whole(first_line, headers, response, is_chunked)
            self._has_replied = True
        else:
            # A stream's head must not wait for its first chunk.
            self.write(render(first_line, headers))
            self._has_replied = True
            await self.write_stream(response, is_chunked)

    async def _refuse(self, status: int, cause: str) -> None:
        if not self._has_replied:
            self._closes = True
            refusal = Response(status=status, headers=[("Content-Type", "text/plain")])
            with contextlib.suppress(OSError):
                await self._deliver(refusal.with_content(cause.encode()))
