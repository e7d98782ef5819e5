"""The shim as a whole: its ports, and the one run that it may be serving."""

import asyncio
import contextlib
import os
import signal
import time
from collections.abc import AsyncIterator

from chaos_agents.base.errors import CannotRun
from chaos_agents.base.matching import INBOUND
from chaos_agents.base.waiting import cancel
from chaos_agents.control.messages import Orders, ShimStatus
from chaos_agents.control.setup import RouteSetup, ShimSetup
from chaos_agents.protocols.a2a import asks_for_card
from chaos_agents.protocols.messages import Request
from chaos_agents.shim.agent import Agent
from chaos_agents.shim.cards import with_card_moved
from chaos_agents.shim.exchange import Exchange
from chaos_agents.shim.listener import Deliver, Listener
from chaos_agents.shim.session import Session
from chaos_agents.shim.upstream import Destination, Upstream
from chaos_agents.spec.wiring import is_http_url


class Busy(Exception):
    """Another run holds the lease."""


class Gone(Exception):
    """The session that the engine means has ended."""


class Shim:
    def __init__(self, setup: ShimSetup) -> None:
        self._setup = setup
        self._agent = Agent(setup)
        self._session: Session | None = None
        self._missed_calls = 0
        self._turn = asyncio.Lock()
        self.is_stopping = False

    @contextlib.asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        agent, setup = self._agent, self._setup
        chores = [asyncio.create_task(self._hold_to_the_lease())]
        servers: list[asyncio.Server] = []
        try:
            if agent.processes:
                # An earlier start of the shim may have died with the agent frozen.
                with contextlib.suppress(PermissionError):
                    agent.processes.signal(signal.SIGCONT)
            if agent.mirror:
                agent.mirror.start()
                chores.append(asyncio.create_task(agent.mirror.follow()))
            if agent.probe:
                agent.probe.install()
            for route in setup.routes:
                agent.routes[route.port] = Listener(route.name, _destination(route), self._serve)
                servers.append(await agent.routes[route.port].listen("127.0.0.1", route.port))
            if setup.inbound:
                itself = Destination(f"http://127.0.0.1:{setup.agent_port}", keeps_host=True)
                listener = Listener(INBOUND, itself, self._serve)
                servers.append(await listener.listen(setup.inbound.host, setup.inbound.port))
            yield
        finally:
            await cancel(*chores)
            for server in servers:
                server.close()
            await agent.close()

    async def _serve(self, route: str, request: Request, upstream: Upstream, deliver: Deliver) -> None:
        is_health = route == INBOUND and request.target == self._setup.health
        if route != INBOUND and asks_for_card(request):
            deliver = with_card_moved(deliver, request, upstream.destination)
        if self._session is None or is_health:
            # Where tasks come in through the shim, a call that no task came in for is no loss.
            self._missed_calls += not is_health and (route == INBOUND or not self._setup.inbound)
            await deliver(await upstream.forward(request))
        else:
            traffic = self._session.traffic
            await request.gather()
            await Exchange(traffic, route, request, upstream).serve(deliver)

    def session(self, source: str) -> Session:
        if self._session is None or self._session.journal.source != source:
            raise Gone
        return self._session

    async def obey(self, orders: Orders) -> ShimStatus:
        async with self._turn:
            session = self.session(orders.source) if orders.source else self._session
            if self.is_stopping:
                raise Gone
            if session is None:
                session = self._session = Session(self._agent, orders, self._missed_calls)
            elif session.run != orders.run:
                raise Busy
            await session.obey(orders)
            return session.status()

    async def leave(self) -> None:
        async with self._turn:
            if self._session:
                try:
                    await self._session.end()
                finally:
                    self._session, self._missed_calls = None, 0

    async def _hold_to_the_lease(self) -> None:
        while True:
            await asyncio.sleep(0.1)
            if self._session and time.monotonic() > self._session.expires:
                await asyncio.shield(self.leave())


def _destination(route: RouteSetup) -> Destination:
    url = os.environ.get(route.upstream_variable) or route.fallback or ""
    # The kubelet leaves a reference to an unset variable as it is written.
    if url.startswith("$("):
        url = route.fallback or ""
    if not is_http_url(url):
        raise CannotRun(
            f"the route {route.name} has no http(s) URL; set its variable, or give it a `default`"
        )
    return Destination(url, adds_path=route.adds_path)
