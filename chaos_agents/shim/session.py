"""A shim's part in one run. It lasts as long as the engine renews its lease."""

import asyncio
import secrets
import time

from chaos_agents.base.scrubber import Scrubber
from chaos_agents.base.stalls import watch_for_stalls
from chaos_agents.base.waiting import cancel, until, wait_for_event
from chaos_agents.control.messages import LEASE_SECONDS, Orders, SampleOrder, ShimStatus
from chaos_agents.faults.interfaces import InstanceFault
from chaos_agents.faults.vocabulary import Vocabulary
from chaos_agents.history.events import Sealed, ShimStalled, Snapshot
from chaos_agents.protocols.stores.catalog import is_store
from chaos_agents.shim.agent import Agent
from chaos_agents.shim.agent_secrets import learn_from
from chaos_agents.shim.armed import Armed
from chaos_agents.shim.attribution import Attribution
from chaos_agents.shim.chains import Chains
from chaos_agents.shim.cpu_queue import CpuQueue
from chaos_agents.shim.host import AgentHost
from chaos_agents.shim.journal import MOST_SECRETS, Journal
from chaos_agents.shim.stand_ins import StandIns
from chaos_agents.shim.states import watch_states
from chaos_agents.shim.traffic import Traffic
from chaos_agents.spec.campaign import BASELINE

_RELEASE_SECONDS = 0.5
# A dying pod leaves the shim 2 s at worst.
_FAREWELL_SECONDS = 1.0


class Session:
    def __init__(self, agent: Agent, orders: Orders, missed_calls: int) -> None:
        self.run = orders.run
        self.journal = Journal(f"{agent.setup.agent}.{secrets.token_hex(3)}")
        attribution = Attribution(orders.run)
        attribution.lineage.is_in_use = any(is_store(route.protocol) for route in agent.setup.routes)
        self.traffic = Traffic(
            self.journal,
            attribution,
            Chains(self.journal),
            Vocabulary(attribution.names),
            agent.setup.agent_port,
            keeps_bodies=orders.bodies,
        )
        self.traffic.scrubber = Scrubber(orders.secret_headers, MOST_SECRETS, self.journal.add_secret)
        learn_from(agent, self.traffic.scrubber)
        self.hosts: dict[str, AgentHost] = {}
        self.expires = 0.0
        self._agent = agent
        self._checks = orders.checks
        self._missed_calls = missed_calls
        self._armed: list[Armed] = []
        self._revision = -1
        self._watching_bypasses = agent.bypasses.watch()
        self._watcher: asyncio.Task[None] | None = None
        self._stall_watcher = asyncio.create_task(
            watch_for_stalls(lambda at, seconds: self.journal.add(ShimStalled(at=at, seconds=seconds)))
        )
        self._cpu_queue = CpuQueue()
        self._cpu_watcher = (
            asyncio.create_task(self._cpu_queue.watch(agent.processes)) if agent.processes else None
        )
        name, effects, lifecycle = agent.setup.agent, orders.checks.effects, orders.checks.lifecycle
        self.journal.step = orders.step
        rules = [rule for rule in orders.routes if rule.match.covers_agent(name)]
        self.stand_ins = StandIns(rules, attribution.names, self.traffic.scrubber)
        self.traffic.stand_ins = self.stand_ins if rules else None
        if effects and effects.enabled:
            self.traffic.effects = [rule for rule in effects.rules if rule.match.covers_agent(name)]
        if lifecycle and lifecycle.enabled and (not lifecycle.agents or name in lifecycle.agents):
            self._watcher = asyncio.create_task(watch_states(agent, lifecycle, self.journal))

    @property
    def fault_kinds(self) -> list[str]:
        return [armed.spec.kind for armed in self._armed]

    def status(self) -> ShimStatus:
        setup = self._agent.setup
        return ShimStatus(
            source=self.journal.source,
            agent=setup.agent,
            routes=setup.route_names,
            stores={route.name: route.protocol for route in setup.routes if is_store(route.protocol)},
            upstreams=sorted(set(self._agent.upstreams)),
            obstacles=self._agent.aliases.obstacles,
            abilities=list(self._agent.abilities),
            now=time.time(),
            missed_calls=self._missed_calls,
            events=self.journal.count,
            acting=[armed.name for armed in self._armed if armed.is_acting],
            is_starting=bool(self._agent.start and not self._agent.start.has_connected),
        )

    async def obey(self, orders: Orders) -> None:
        self.expires = time.monotonic() + LEASE_SECONDS
        if orders.revision > self._revision:
            await self._arm(orders)
        if orders.revision == self._revision:
            self.traffic.chains.hear_of(orders.fired)

    async def _arm(self, orders: Orders) -> None:
        self._revision = orders.revision
        await self._undo()
        self.journal.step, self.journal.cycle = orders.step, orders.cycle
        self.traffic.chains = Chains(self.journal, orders.awaited)
        self.traffic.is_learning = orders.learns_values and orders.step == BASELINE
        agent = self._agent
        self._armed = [
            Armed(name, spec, orders.seed, agent.setup.agent) for name, spec in orders.faults.items()
        ]
        self.traffic.faults = [armed for armed in self._armed if armed.spec.watches_calls]
        for armed in self._armed:
            if isinstance(armed.fault, InstanceFault) and not armed.fault.on_calls:
                host = self.hosts[armed.name] = AgentHost(agent, armed, self.traffic, orders)
                armed.start(host.run(armed.fault))

    async def _undo(self) -> None:
        undone, self._armed, self.traffic.faults = self._armed, [], ()
        for armed in undone:
            armed.undone.set()
            armed.acted.set()
        await cancel(*(work for armed in undone for work in armed.work))
        self.hosts.clear()
        if undone:
            await until(lambda: not any(call.is_faulted for call in self.traffic.in_flight), _RELEASE_SECONDS)

    async def sample(self, order: SampleOrder) -> None:
        sample = await self._agent.sample(order.moment, self._checks, order.standing)
        sample.starved = self._cpu_queue.take()
        self.journal.add(sample)

    async def snapshot(self, reason: str) -> None:
        calls = tuple(call.describe() for call in list(self.traffic.in_flight)[:100])
        probe = self._agent.probe
        stacks = tuple(await probe.stacks()) if probe else ()
        resources = await self._agent.resources()
        self.journal.add(Snapshot(reason=reason, calls=calls, resources=resources, stacks=stacks))

    async def end(self) -> None:
        # A fault that is striking this very instance has only its report left to make.
        await until(lambda: not any(armed.is_acting for armed in self._armed), 0.2)
        await self._undo()
        self.stand_ins.is_loaded.set()
        await cancel(self._watching_bypasses, self._watcher, self._stall_watcher, self._cpu_watcher)
        for call in list(self.traffic.in_flight):
            call.record()
        # The agent may have restarted, or its config changed.
        learn_from(self._agent, self.traffic.scrubber)
        self.journal.add(Sealed())
        await wait_for_event(self.journal.delivered, _FAREWELL_SECONDS)
