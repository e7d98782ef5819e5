"""The instance, as one fault that acts on it sees it."""

import asyncio
import contextlib
import signal
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from functools import partial

from chaos_agents.base.waiting import until
from chaos_agents.control import loopback
from chaos_agents.control.messages import Orders
from chaos_agents.faults.child import ChildProcess
from chaos_agents.faults.interfaces import Config, Host, InstanceFault, Refused
from chaos_agents.history.events import FaultActed, RetirementAsked, UndoFailed
from chaos_agents.shim.agent import Agent
from chaos_agents.shim.armed import Armed
from chaos_agents.shim.child_processes import send
from chaos_agents.shim.probe_client import ProbeClient
from chaos_agents.shim.processes import Processes
from chaos_agents.shim.traffic import Traffic

_STAGE_SECONDS = 15


class AgentHost(Host):
    def __init__(self, agent: Agent, armed: Armed, traffic: Traffic, orders: Orders) -> None:
        self._agent = agent
        self._armed = armed
        self._traffic = traffic
        self._halfway = orders.load_seconds / 2
        self._began = time.monotonic() - (orders.elapsed or 0)
        self.refusal: str | None = None
        """The stage's answer to a request for retirement: empty where it has begun."""

    async def run(self, fault: InstanceFault) -> None:
        try:
            if (after := self._armed.spec.after) and not self._armed.match.names_calls:
                await self._traffic.chains.wait(after)
                self._began, self._halfway = time.monotonic(), 0.0
            await fault.run(self)
        except Exception as cause:
            # The text of any other error might quote a config file.
            detail = (
                str(cause) if isinstance(cause, Refused | OSError) else f"it failed: {type(cause).__name__}"
            )
            if self._armed.undone.is_set():
                self.report_undo_failed(detail)
            else:
                self.report(False, detail)
        finally:
            self._armed.acted.set()

    @property
    def config(self) -> Config:
        if self._agent.mirror is None:
            raise Refused("its wiring has no `config`")
        return self._agent.mirror

    @property
    def _processes(self) -> Processes:
        if self._agent.processes is None:
            raise Refused("its wiring has no `processControl`")
        return self._agent.processes

    @property
    def _probe(self) -> ProbeClient:
        if self._agent.probe is None:
            raise Refused("its wiring has no `pythonProbe`")
        return self._agent.probe

    def report(self, changed: bool, detail: str, **facts: object) -> None:
        event = FaultActed(fault=self._armed.name, changed=changed, detail=detail, facts=facts or None)
        self._traffic.journal.add(event)
        if changed:
            self._traffic.chains.fire(self._armed.name, None)

    def report_undo_failed(self, detail: str) -> None:
        self._traffic.journal.add(UndoFailed(fault=self._armed.name, detail=detail))

    @contextlib.asynccontextmanager
    async def moment(self, at: float | None) -> AsyncIterator[None]:
        armed = self._armed
        if armed.match.names_calls:
            await armed.call_arrived.wait()
        else:
            await asyncio.sleep(self._began + (self._halfway if at is None else at) - time.monotonic())
        armed.is_acting = True
        try:
            yield
        finally:
            armed.is_acting = False
            armed.acted.set()

    async def retire(self) -> None:
        self._traffic.journal.add(RetirementAsked(fault=self._armed.name))
        if not await until(lambda: self.refusal is not None, _STAGE_SECONDS, every=0.002):
            raise Refused("the stage did not retire it in time")
        if self.refusal:
            raise Refused(self.refusal)

    async def child(self, child: ChildProcess) -> Callable[[signal.Signals], bool]:
        children = self._agent.children
        if children is None:
            raise Refused("its wiring has no `processControl`")
        if found := await asyncio.to_thread(children.find, child):
            return partial(send, found)
        lack = f"no MCP server runs behind `mcp-stdio {child.route}`" if child.route else "no child matches"
        named = await asyncio.to_thread(children.named)
        others = ", ".join(f"{{{key}: {name}}}" for each in named for key, name in each.items())
        fix = (
            f"set `child` to one of: {others}" if others else "the agent had no child then; time it by a call"
        )
        raise Refused(f"{lack}; {fix}")

    def signal(self, number: signal.Signals, *, whole_tree: bool = True) -> bool:
        reached = self._processes.signal(number, whole_tree)
        self._armed.has_killed |= reached and number == signal.SIGKILL
        return reached

    def is_alive(self) -> bool:
        return self._agent.processes is None or self._agent.processes.first() is not None

    def tasks_in_flight(self) -> int:
        if self._agent.setup.inbound:
            return len(self._traffic.visitors)
        tasks = {exchange.event.task for exchange in self._traffic.in_flight}
        # A worker that waits for a job has a call in flight too.
        return len(tasks - {None} if self._agent.setup.worker else tasks)

    async def is_healthy(self) -> bool | None:
        return await self._agent.is_healthy(seconds=0.25)

    async def request(self, method: str, path: str) -> int:
        return (await self._agent.ask(method, path))[0]

    async def connect(self) -> asyncio.StreamWriter:
        async with asyncio.timeout(1):
            return (await loopback.connect(self._agent.setup.agent_port))[1]

    def leak_inside(self, resource: str) -> AbstractAsyncContextManager[Callable[[int], Awaitable[int]]]:
        return self._probe.leak(resource)

    def skew_clock(self, seconds: float) -> AbstractAsyncContextManager[int]:
        return self._probe.skew(seconds)
