"""A TCP route. Faults meet the bytes and not the connect, so they reach connections that a pool holds."""

import asyncio
import contextlib
import time
from collections.abc import Callable

from chaos_agents.protocols.messages import Request, Response
from chaos_agents.shim.armed import Armed
from chaos_agents.shim.exchange import Exchange, Traffic
from chaos_agents.shim.streams import Port, reset, splice, write
from chaos_agents.shim.upstream import Forwarder, NotSent
from chaos_agents.spec.tcp_faults import why_not_on_tcp

# Bytes in one direction are one burst, until the other side speaks or they pause for this long.
_PAUSE_SECONDS = 0.05


class TcpRoute(Port):
    def __init__(self, name: str, address: tuple[str, int], traffic: Callable[[], Traffic | None]) -> None:
        super().__init__()
        self._name = name
        self._address = address
        self._traffic = traffic

    def listening(self, port: int) -> contextlib.AbstractAsyncContextManager[None]:
        return self.accepting(port, self._relay)

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer):
            try:
                upstream = await asyncio.open_connection(*self._address)
            except (OSError, UnicodeError) as error:
                reset(writer.transport)
                if traffic := self._traffic():
                    call = _Burst(traffic, self._name, b"", _Sent(writer), "request")
                    call.never_sent(f"cannot connect to {self._address[0]}:{self._address[1]}: {error}")
                return
            talk = _Talk(self._name, self._traffic)
            await splice((reader, writer), upstream, talk.up, talk.down)


class _Talk:
    """Cuts one connection's bytes into bursts. The first chunk of each is led through the faults."""

    def __init__(self, route: str, traffic: Callable[[], Traffic | None]) -> None:
        self._route = route
        self._traffic = traffic
        self._asked = b""
        self._latest: tuple[str, object] = ("", None)
        self._latest_at = 0.0

    async def up(self, chunk: bytes, to: asyncio.StreamWriter) -> None:
        traffic = self._traffic()
        if self._begins_burst("request", traffic) and traffic:
            self._asked = chunk
            await _Burst(traffic, self._route, chunk, _Sent(to), "request").serve(_ignore)
        else:
            await write(chunk, to)
        self._latest_at = time.monotonic()

    async def down(self, chunk: bytes, to: asyncio.StreamWriter) -> None:
        traffic = self._traffic()
        if self._begins_burst("response", traffic) and traffic and traffic.faults:
            burst = _Burst(traffic, self._route, self._asked, _Heard(chunk), "response")
            await burst.serve(lambda _: write(chunk, to))
        else:
            await write(chunk, to)
        self._latest_at = time.monotonic()

    def _begins_burst(self, phase: str, traffic: Traffic | None) -> bool:
        """A change of faults also ends a burst, or a steady flow would never meet them."""
        earlier, self._latest = self._latest, (phase, traffic and traffic.faults)
        return earlier != self._latest or time.monotonic() - self._latest_at > _PAUSE_SECONDS


class _Sent(Forwarder):
    def __init__(self, to: asyncio.StreamWriter) -> None:
        self._to = to

    async def forward(self, request: Request) -> Response:
        try:
            await write(request.body, self._to)
        except OSError:
            raise NotSent("the upstream has closed the connection") from None
        return Response(status=0, headers=[])


class _Heard(Forwarder):
    def __init__(self, chunk: bytes) -> None:
        self._chunk = chunk

    async def forward(self, request: Request) -> Response:
        return Response(status=0, headers=[], body=self._chunk)


class _Burst(Exchange):
    """No bytes are kept: the shim cannot tell which of them are a password."""

    def __init__(self, traffic: Traffic, route: str, asked: bytes, to: Forwarder, phase: str) -> None:
        super().__init__(traffic, route, Request(method="TCP", target="", headers=[], body=asked), to)
        self.event.protocol = "tcp"
        self._phase = phase
        self._keeps_bodies = False

    def never_sent(self, cause: str) -> None:
        self.event.detail = cause
        self._traffic.journal.add(self.event)

    def _identify(self) -> None:
        event, attribution = self.event, self._traffic.attribution
        event.task, event.via = attribution.by_name("", self._request.text)
        if event.task is not None:
            event.attempt = attribution.next_attempt(event.task, f"{event.route}.{self._phase}", "")

    def _may_meet(self, armed: Armed) -> bool:
        return armed.phase == self._phase and not why_not_on_tcp(armed.spec) and super()._may_meet(armed)

    async def _forward(self, request: Request) -> Response:
        response = await self._upstream.forward(request)
        self.event.delivery = "unknown"
        return response

    def record(self) -> None:
        """What the upstream sends is no call of the agent's, so it is recorded only where a fault met it."""
        if self._phase == "response" and not self._meetings:
            self._traffic.in_flight.pop(self, None)
        super().record()


async def _ignore(_: Response) -> None:
    pass
