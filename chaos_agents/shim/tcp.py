"""A connection that the shim does not parse. Faults meet its bytes, so they reach one that a pool holds."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from chaos_agents.base.matching import Phase
from chaos_agents.faults.interfaces import Forward
from chaos_agents.history.events import CALLER_LEFT
from chaos_agents.protocols.messages import Disconnect, Request, Response
from chaos_agents.protocols.plain import PlainHttp
from chaos_agents.protocols.stores.catalog import UNPARSED
from chaos_agents.shim.armed import Armed
from chaos_agents.shim.observed import ObservedCall
from chaos_agents.shim.reach import WHOLE, Outcome
from chaos_agents.shim.streams import write
from chaos_agents.shim.traffic import Traffic
from chaos_agents.spec.route_faults import why_not_on

# Bytes in one direction are one burst, until the other side speaks or they pause for this long.
_PAUSE_SECONDS = 0.05


class Bursts:
    """Cuts one connection's bytes into bursts. The first chunk of each is led through the faults."""

    def __init__(self, route: str, traffic: Callable[[], Traffic | None], unread: str = "") -> None:
        """`unread` says why a route with a protocol cannot parse this connection."""
        self._route = route
        self._traffic = traffic
        self._unread = unread
        self._asked = b""
        self._latest: tuple[str, object] = ("", None)
        self._latest_at = 0.0

    async def up(self, chunk: bytes, to: asyncio.StreamWriter) -> None:
        traffic = self._traffic()
        if self._begins_burst("request", traffic) and traffic:
            self._asked = chunk
            await _Burst(traffic, self._route, "request", chunk, self._unread).serve(chunk, to)
        else:
            await write(chunk, to)
        self._latest_at = time.monotonic()

    async def down(self, chunk: bytes, to: asyncio.StreamWriter) -> None:
        traffic = self._traffic()
        if self._begins_burst("response", traffic) and traffic and traffic.faults:
            await _Burst(traffic, self._route, "response", self._asked, self._unread).serve(chunk, to)
        else:
            await write(chunk, to)
        self._latest_at = time.monotonic()

    def _begins_burst(self, phase: str, traffic: Traffic | None) -> bool:
        """A change of faults also ends a burst, or a steady flow would never meet them."""
        earlier, self._latest = self._latest, (phase, traffic and traffic.faults)
        return earlier != self._latest or time.monotonic() - self._latest_at > _PAUSE_SECONDS


class _Burst(ObservedCall):
    """No bytes are kept: the shim cannot tell which of them are a password."""

    def __init__(self, traffic: Traffic, route: str, phase: Phase, asked: bytes, unread: str) -> None:
        super().__init__(traffic, route, UNPARSED, "TCP", "")
        self._phase, self._asked = phase, asked
        event, attribution = self.event, traffic.attribution
        event.task, event.via = attribution.by_name("", lambda: asked.decode(errors="replace"))
        if event.task is not None:
            event.attempt = attribution.next_attempt(event.task, f"{route}.{phase}", "")
        event.unread = unread
        if unread and phase == "request":
            # Any write may be among these bytes.
            rules = (rule for rule in traffic.effects if rule.match.covers_route(route))
            event.effects = {rule.name: "" for rule in rules if not rule.match.is_for_http} or None

    async def serve(self, chunk: bytes, to: asyncio.StreamWriter) -> None:
        self._traffic.in_flight[self] = None
        forward: Forward = partial(self._pass, to)
        for armed in reversed(self._traffic.faults):
            if self._may_meet(armed):
                forward = partial(self._meet, armed, forward)
        try:
            await forward(Request(method="TCP", target="", headers=[], body=chunk))
        except Disconnect as cause:
            self.event.detail = str(cause)
            raise
        except (asyncio.CancelledError, ConnectionError):
            self.event.detail = CALLER_LEFT
            raise
        finally:
            self.record()

    def _may_meet(self, armed: Armed) -> bool:
        fits = armed.phase == self._phase and not why_not_on(UNPARSED, armed.spec) and self._is_meant(armed)
        return fits and armed.match.covers_route(self.event.route) and armed.has_place_for(self.event.task)

    async def _meet(self, armed: Armed, forward: Forward, request: Request) -> Response:
        wanted = (armed.match.contains or "").encode(errors="replace")
        if (wanted in request.body or wanted in self._asked) and (mark := self._choose(armed)):
            self.event.delivery = "unknown" if self._phase == "response" else "unsent"
            call = self._call_for(armed, request, PlainHttp(request), self._phase)
            return await self._apply(armed, mark, call, forward)
        return await forward(request)

    async def _pass(self, to: asyncio.StreamWriter, request: Request) -> Response:
        await write(request.body, to)
        self.event.delivery = "unknown"
        return Response(status=0, headers=[])

    def record(self) -> None:
        """What the upstream sends is no call of the agent's, so it is recorded only where a fault met it."""
        if not self._traffic.in_flight.pop(self, True) and (self._phase == "request" or self._meetings):
            self._add_to_journal(Outcome(self.event.delivery != "unsent", WHOLE, self.event.detail), False)
