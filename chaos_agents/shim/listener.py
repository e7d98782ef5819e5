"""The port of one route. It turns aiohttp's requests into ours, and our responses into bytes."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Self

from aiohttp import web

from chaos_agents.protocols.messages import Disconnect, Request, Response
from chaos_agents.shim.streams import reset
from chaos_agents.shim.tunnel import asks_for_websocket, relay
from chaos_agents.shim.upstream import Destination, Forwarder, Upstream
from chaos_agents.shim.wire import LONGEST_HEADER, end_to_end

Deliver = Callable[[Response], Awaitable[None]]
Serve = Callable[[str, Request, Forwarder, Deliver], Awaitable[None]]

_ADDED_BY_AIOHTTP = ("Server", "Date", "Content-Type")


@dataclass(eq=False)
class Lane:
    """Where a request leads. Without a route it is only passed on."""

    route: str | None
    destination: Destination
    in_flight: int = 0
    busiest: int = 0


class Listener(web.Server):
    def __init__(self, lane_of: Callable[[web.BaseRequest], Lane], serve: Serve) -> None:
        super().__init__(
            self._handle,
            handler_cancellation=True,
            auto_decompress=False,
            access_log=None,
            max_field_size=LONGEST_HEADER,
            max_line_size=LONGEST_HEADER,
        )
        self.busiest = 0
        """The most calls that were ever in flight at once, summed over its lanes. No pool needs more."""
        self._lane_of = lane_of
        self._serve = serve
        self._upstreams: dict[object, dict[Lane, Upstream]] = {}

    @classmethod
    def of(cls, lane: Lane, serve: Serve) -> Self:
        return cls(lambda _: lane, serve)

    @contextlib.asynccontextmanager
    async def listening(self, port: int, host: str = "127.0.0.1") -> AsyncIterator[None]:
        server = await asyncio.get_running_loop().create_server(self, host, port, backlog=1024)
        with contextlib.closing(server):
            yield

    def connection_lost(self, handler: Any, exc: BaseException | None = None) -> None:
        super().connection_lost(handler, exc)
        for upstream in self._upstreams.pop(handler, {}).values():
            upstream.close()

    async def _handle(self, incoming: web.BaseRequest) -> web.StreamResponse:
        lane, upstreams = self._lane_of(incoming), self._upstreams.setdefault(incoming.protocol, {})
        upstream = upstreams.get(lane)
        if upstream is None:
            upstream = upstreams[lane] = Upstream(lane.destination)
        outgoing = _Outgoing()

        async def deliver(response: Response) -> None:
            await outgoing.send(incoming, response)

        lane.in_flight += 1
        if lane.in_flight > lane.busiest:
            lane.busiest, self.busiest = lane.in_flight, self.busiest + 1
        try:
            request = await self._read(incoming, lane.destination)
            if asks_for_websocket(incoming):
                await relay(incoming, request, lane.destination)
            elif lane.route is None:
                await deliver(await upstream.forward(request))
            else:
                await self._serve(lane.route, request, upstream, deliver)
        except (Disconnect, ConnectionError):
            _reset(incoming, after_writing=outgoing.prepared)
        finally:
            lane.in_flight -= 1
            upstream.release()
        return outgoing

    async def _read(self, incoming: web.BaseRequest, destination: Destination) -> Request:
        if incoming.headers.get("Expect", "").lower() == "100-continue":
            await incoming.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            incoming.writer.output_size = 0
        asked = incoming.raw_path
        if not asked.startswith("/"):
            # A full URL as the target must not lead anywhere but to this route's upstream.
            asked = "/" + incoming.rel_url.raw_path_qs.removeprefix("/")
        request = Request(
            method=incoming.method,
            target=destination.target(asked),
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
    reset(transport)
