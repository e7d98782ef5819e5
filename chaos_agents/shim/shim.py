"""The shim as a whole: its ports, and the one run that it may be serving."""

import asyncio
import contextlib
import signal
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable
from functools import partial

from chaos_agents.base.matching import INBOUND
from chaos_agents.base.waiting import cancel
from chaos_agents.control.messages import Orders, ShimStatus
from chaos_agents.control.setup import ShimSetup
from chaos_agents.protocols.messages import Request
from chaos_agents.shim.agent import Agent
from chaos_agents.shim.desk import open_desk
from chaos_agents.shim.exchange import Exchange
from chaos_agents.shim.kit_events import KitEvents
from chaos_agents.shim.listener import Deliver, Lane, Listener
from chaos_agents.shim.mcp_sessions import McpSessions
from chaos_agents.shim.relocation import Relocation, hiding_own_port
from chaos_agents.shim.routes import open_routes
from chaos_agents.shim.session import Session
from chaos_agents.shim.traffic import Traffic
from chaos_agents.shim.upstream import AgentItself, Forwarder, Upstream

# What is sent whole anyway, and may name an MCP method or ask for an agent card.
_SMALL_BODY = 4096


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
        self._fired_earlier = 0
        self._mcp: defaultdict[str, McpSessions] = defaultdict(McpSessions)
        self.calls: Counter[str] = Counter()
        self.is_stopping = False

    @property
    def fired(self) -> int:
        return self._fired_earlier + (self._session.journal.fired if self._session else 0)

    @property
    def fault_kinds(self) -> list[str] | None:
        """Of the faults that are on. None while it serves no run."""
        return self._session.fault_kinds if self._session else None

    @contextlib.asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        agent, setup = self._agent, self._setup
        chores = [asyncio.create_task(self._hold_to_the_lease())]
        ports = contextlib.AsyncExitStack()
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
            await ports.enter_async_context(open_routes(agent, self._serve, self._traffic))
            if agent.start:
                chores.append(asyncio.create_task(agent.start.follow()))
            if setup.desk_port:
                services = [KitEvents(self._traffic).route()]
                await ports.enter_async_context(open_desk(setup.desk_port, services))
            if setup.inbound:
                itself = AgentItself(setup.agent_port)
                listener = Listener.of(Lane(INBOUND, itself), self._serve)
                await ports.enter_async_context(listener.listening(setup.inbound.port, setup.inbound.host))
            yield
        finally:
            await cancel(*chores)
            await ports.aclose()
            await agent.close()

    async def has_started(self) -> bool:
        """Whether a worker has made its first connection."""
        return self._agent.start is None or await self._agent.start.look()

    def _traffic(self) -> Traffic | None:
        return self._session.traffic if self._session else None

    async def _serve(self, route: str, request: Request, upstream: Forwarder, deliver: Deliver) -> None:
        self.calls[route] += 1
        if request.rest is not None:
            await self._read(request)
        handle = partial(self._handle, route)
        moved: Callable[[str], str] = str
        if not isinstance(upstream, Upstream):
            await handle(request, upstream, deliver)
            return
        if not upstream.destination.keeps_host:
            relocation = Relocation(request, upstream.destination, deliver)
            deliver, moved = relocation.deliver, relocation.url
        elif route == INBOUND and self._setup.inbound and self._setup.inbound.host == "127.0.0.1":
            deliver = hiding_own_port(request, self._setup.agent_port, deliver)
        await self._mcp[route].serve(handle, request, upstream, deliver, moved, self._session is not None)

    async def _read(self, request: Request) -> None:
        if self._session:
            await self._session.traffic.large_bodies.read(request)
        elif 0 < int(request.header("content-length") or 0) <= _SMALL_BODY:
            await request.gather()

    async def _handle(self, route: str, request: Request, upstream: Forwarder, deliver: Deliver) -> None:
        is_health = route == INBOUND and request.target == self._setup.health
        if self._session is None or is_health:
            # Where tasks come in through the shim, a call that no task came in for is no loss.
            self._missed_calls += not is_health and (route == INBOUND or not self._setup.inbound)
            await deliver(await upstream.forward(request))
        else:
            await Exchange(self._session.traffic, route, request, upstream, self._mcp[route].memory).serve(
                deliver
            )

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
                    self._fired_earlier = self.fired
                    self._session, self._missed_calls = None, 0

    async def _hold_to_the_lease(self) -> None:
        while True:
            await asyncio.sleep(0.1)
            if self._session and time.monotonic() > self._session.expires:
                await asyncio.shield(self.leave())
