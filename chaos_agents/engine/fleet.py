"""The shims of a run: finds them, keeps their leases, and holds them to the wanted faults."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from typing import Any

from chaos_agents.base.errors import CannotRun
from chaos_agents.base.waiting import cancel, until
from chaos_agents.control.client import ControlClient, ControlError
from chaos_agents.control.messages import (
    LEASE_SECONDS,
    RENEW_SECONDS,
    Orders,
    RetirementAnswer,
    SampleOrder,
    ShimStatus,
    SnapshotOrder,
)
from chaos_agents.engine.library import Library
from chaos_agents.engine.link import Link
from chaos_agents.engine.outside import OutsideChanges
from chaos_agents.engine.planning import Placements, can_take, reached
from chaos_agents.engine.recorder import Recorder
from chaos_agents.engine.stage import Instance, Stage
from chaos_agents.engine.steering import Steering
from chaos_agents.history.events import Event, FaultFired, Moment, RetirementAsked, ShimLost
from chaos_agents.spec.campaign import BASELINE, CampaignSpec, FaultSpec

Spawn = Callable[[Coroutine[Any, Any, None]], object]

_LOOK_SECONDS = 0.1
_STARTING_SECONDS = 0.25
_READY_SECONDS = 60.0


class Fleet:
    def __init__(
        self,
        stage: Stage,
        client: ControlClient,
        recorder: Recorder,
        spec: CampaignSpec,
        spawn: Spawn,
        steering: Steering,
        library: Library,
    ) -> None:
        self._library = library
        self._steering = steering
        self._radius = steering.radius
        self._outside = OutsideChanges(recorder)
        self.undone_at = 0.0
        """When faults were last on."""
        self._room = 0
        self._faulted: set[str] = set()
        self._spared: set[tuple[str, str]] = set()
        self._stage = stage
        self._client = client
        self._recorder = recorder
        self._spawn = spawn
        self.instances: dict[str, Instance] = {}
        self._links: dict[str, Link] = {}
        self._attended: set[str] = set()
        self._refusals: dict[str, ControlError] = {}
        self._replicas: Counter[str] = Counter()
        self._first_replicas: Counter[str] = Counter()
        self._placements: Placements = {}
        self._armed_sources: set[str] = set()
        self._is_leaving = False
        self._orders = Orders(
            run=recorder.record.start.run,
            revision=1,
            seed=spec.seed,
            step=BASELINE,
            cycle=0,
            load_seconds=0.0,
            faults={},
            checks=spec.checks,
            bodies=spec.record.bodies != "none",
            secret_headers=[source.name for source in spec.load.headers_from],
            learns_values=any(each.fault.learns_values for step in spec.steps for each in step.faults),
        )
        if spec.routes:
            # A shim of an older release refuses a field that it does not know.
            self._orders = self._orders.model_copy(update={"routes": spec.routes})
        recorder.listeners.append(self._on_event)

    @property
    def ready(self) -> dict[str, ShimStatus]:
        """The instances that take tasks and that we command."""
        serving = (i.name for i in self.instances.values() if i.ready and not i.retiring)
        shims = {name: self._links[name].status for name in serving if name in self._links}
        return {name: shim for name, shim in shims.items() if not shim.is_starting}

    @property
    def retiring_workers(self) -> set[str]:
        workers = (name for name, link in self._links.items() if "worker" in link.status.abilities)
        return {name for name in workers if name in self.instances and self.instances[name].retiring}

    @property
    def most_replicas(self) -> int:
        return max(self._replicas.values(), default=1)

    @property
    def disturbance(self) -> str:
        """A cause outside the run that goes on now."""
        return min(self._outside.ongoing, default="")

    def expect_to_leave(self, names: Iterable[str]) -> None:
        self._outside.expected.update(names)

    def expect_to_stay(self, names: Iterable[str]) -> None:
        self._outside.expected.difference_update(names)

    def shortfall(self) -> str:
        """What is missing for the replicas to be back; empty where nothing is."""
        present = Counter(shim.agent for shim in self.ready.values())
        lacking = (agent for agent, wanted in self._replicas.items() if present[agent] < wanted)
        return ", ".join(
            f"{agent} has {present[agent]} of {self._replicas[agent]} replicas ready" for agent in lacking
        )

    async def assemble(self) -> None:
        """Waits until every selected instance is ready and under our command."""
        await self._look()
        self._spawn(self._keep_looking())

        def waiting_for() -> list[Instance]:
            ready = self.ready
            return [i for i in self.instances.values() if not i.retiring and i.name not in ready]

        # A shim may still be leased to a run whose engine has died.
        leases_end = time.monotonic() + LEASE_SECONDS + RENEW_SECONDS

        def is_hopeless(instance: Instance) -> bool:
            status = refusal.status if (refusal := self._refusals.get(instance.name)) else 0
            is_taken = status == 409 and time.monotonic() > leases_end
            return bool(instance.unwired) or status in (400, 401) or is_taken

        def is_decided() -> bool:
            absent = waiting_for()
            return any(map(is_hopeless, absent)) or (not absent and bool(self.ready))

        if not await until(is_decided, _READY_SECONDS) and not waiting_for():
            raise CannotRun("Every instance that the selector matches is retiring or gone.")
        for instance in sorted(waiting_for(), key=is_hopeless, reverse=True)[:1]:
            if instance.unwired:
                raise CannotRun(f"{instance.name} has no shim: {instance.unwired}")
            if instance.ready and instance.name in self._links:
                raise CannotRun(f"The worker {instance.name} makes no connection; give it a readiness probe.")
            if instance.name in self._links or instance.name not in self._refusals:
                raise CannotRun(f"{instance.name} is not ready; fix it, or leave it out of the selector.")
            raise CannotRun(f"The shim of {instance.name} takes no orders: {self._refusals[instance.name]}.")
        self._replicas = Counter(shim.agent for shim in self.ready.values())
        self._first_replicas = self._replicas.copy()

    async def make_room(self, step: str, placements: Placements) -> None:
        """Waits until the faults fit within the blast radius that all runs share."""
        wanted = reached(placements, self.ready)
        await self._radius.take(step, len(wanted))
        self._room, self._faulted = len(wanted), wanted

    async def arm(
        self, step: str, cycle: int, load_seconds: float, placements: Placements, **resumed: object
    ) -> dict[str, tuple[str, ...]]:
        """Gives the instances that confirmed each fault."""
        self._armed_sources = {link.status.source for link in self._links.values()}
        await self._revise(placements, step=step, cycle=cycle, load_seconds=load_seconds, **resumed)
        if silent := self._unconfirmed():
            raise CannotRun(f"The shim of {silent[0]} did not confirm the faults of {step}.")
        faults = {name: self._faults_for(link) or {} for name, link in self._links.items()}
        return {
            fault: tuple(sorted(name for name in faults if fault in faults[name])) for fault in placements
        }

    async def undo(self) -> None:
        had_faults = bool(self._placements)
        await self._revise({})
        self.undone_at = time.monotonic() if had_faults else self.undone_at
        if silent := self._unconfirmed():
            raise CannotRun(
                f"The shim of {silent[0]} did not confirm the undo; its lease will end the faults."
            )
        self._give_room_back()

    async def is_acting(self) -> bool:
        """Whether a fault is in the middle of striking. Every event so far is in the record afterwards."""
        await self._with_each(self._renew)
        return any(link.status.acting for link in self._links.values())

    async def sample(self, moment: Moment) -> None:
        await self._with_each(lambda link: link.tell("sample", self._sample_order(link, moment)))

    def _sample_order(self, link: Link, moment: Moment) -> SampleOrder:
        if "worker" not in link.status.abilities or not (instance := self.instances.get(link.instance)):
            return SampleOrder(moment=moment)
        if instance.retiring:
            return SampleOrder(moment=moment, standing="retiring")
        return SampleOrder(moment=moment, standing="ready" if instance.ready else "unready")

    async def snapshot(self, reason: str) -> None:
        await self._with_each(lambda link: link.tell("snapshot", SnapshotOrder(reason=reason)))

    async def catch_up(self) -> None:
        await self._with_each(self._renew)

    async def leave(self) -> None:
        self._is_leaving = True
        # A shim that is just being joined would otherwise refuse the next run until its lease ran out.
        await until(lambda: self._attended <= self._links.keys(), RENEW_SECONDS, every=0.005)
        await self._with_each(Link.leave)
        for link in self._links.values():
            if not link.has_ended:
                self._lost(link, "it did not seal its events")
        self._give_room_back()

    def _give_room_back(self) -> None:
        self._radius.give_back(self._room)
        self._room = 0

    def _has_room_for(self, name: str) -> bool | None:
        """A newcomer takes the place of an instance that is gone, or else room that the cap still has.

        None means that the answer is not known yet.
        """
        if name not in self._faulted:
            if (self._orders.step, name) in self._spared:
                return False  # It has its orders for this cycle, so room would be of no use to it.
            present = {i.name for i in self.instances.values() if not i.retiring} & self._faulted
            if len(present) >= self._room:
                if not (is_granted := self._radius.take_one_more()):
                    if is_granted is not None:
                        self._spare(name)
                    return is_granted
                self._room += 1
            self._faulted.add(name)
        return True

    def _spare(self, name: str) -> None:
        if (told := (self._orders.step, name)) not in self._spared:
            self._spared.add(told)
            self._recorder.note(
                self._orders.step, "spared", f"{name} is new, and the cap leaves it no fault."
            )

    async def _revise(self, placements: Placements, **changes: object) -> None:
        self._placements = placements
        awaited = sorted({fault.after.fault for fault, _ in placements.values() if fault.after})
        changes = {"fired": [], "elapsed": None, **changes}
        changes |= {"revision": self._orders.revision + 1, "awaited": awaited}
        self._orders = self._orders.model_copy(update=changes)
        await self._with_each(self._renew)
        # A shim that is going away refuses, and its link ends a moment later.
        await until(lambda: not self._unconfirmed(), 2 * RENEW_SECONDS)

    def _unconfirmed(self) -> list[str]:
        return [name for name, link in self._links.items() if link.revision < self._orders.revision]

    def _faults_for(self, link: Link) -> dict[str, FaultSpec] | None:
        """None until it is known whether the cap has room for this instance."""
        # A shim that started mid-step gets the faults on calls, but is never struck a second time.
        was_armed = link.status.source in self._armed_sources
        faults = {
            name: fault
            for name, (fault, instances) in self._placements.items()
            if can_take(link.status, fault)
            and (instances is None or link.instance in instances)
            and (was_armed or fault.fault.on_calls)
        }
        if not faults or (has_room := self._has_room_for(link.instance)):
            return faults
        return None if has_room is None else {}

    async def _renew(self, link: Link) -> None:
        # A shim arms each revision once, so faults that its first orders lack would never reach it.
        while (faults := self._faults_for(link)) is None:
            await asyncio.sleep(_LOOK_SECONDS)
        await link.give(self._orders.model_copy(update={"faults": faults}))
        await self._library.share(link.status.source, link.swap)

    async def _with_each(self, action: Callable[[Link], Awaitable[None]]) -> None:
        async def act(link: Link) -> None:
            # The link's own stream tells whether a shim that does not answer is lost.
            with contextlib.suppress(ControlError):
                await action(link)
                await link.catch_up()

        await asyncio.gather(*map(act, list(self._links.values())))

    async def _keep_looking(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            await self._look()
            if self._first_replicas and not self._is_leaving:
                self._note_outside_changes()

    def _note_outside_changes(self) -> None:
        """Replicas that something else takes away are no longer waited for."""
        links = self._links.values()
        self._steering.upstreams.update(host for link in links for host in link.status.upstreams)
        linked = {link.instance: link.status.agent for link in links}
        others = self._steering.other_faults()
        self._replicas -= Counter(self._outside.update(self._orders.step, self.instances, linked, others))
        if self._replicas != self._first_replicas:
            self._replicas |= Counter(shim.agent for shim in self.ready.values()) & self._first_replicas

    async def _look(self) -> None:
        self.instances = {instance.name: instance for instance in await self._stage.instances()}
        for instance in self.instances.values():
            is_new = instance.name not in self._attended and not instance.retiring
            if is_new and instance.control_url and not self._is_leaving:
                self._attended.add(instance.name)
                self._spawn(self._attend(instance.name, instance.control_url))

    async def _attend(self, name: str, url: str) -> None:
        try:
            link, joined = await Link.open(
                self._client, name, url, self._orders.model_copy(update={"revision": 0})
            )
        except ControlError as error:
            self._refusals[name] = error
            self._attended.discard(name)
            return
        if not self._recorder.record.tasks:
            joined.missed_calls = 0  # None of them was ours.
        joined.images = self.instances[name].images if name in self.instances else ()
        self._recorder.add(joined)
        self._links[name] = link
        renewing = asyncio.create_task(self._keep_renewing(link))
        try:
            if cause := await link.follow(self._recorder.add_lines):
                self._lost(link, cause)
        finally:
            del self._links[name]
            self._attended.discard(name)
            await cancel(renewing)

    async def _keep_renewing(self, link: Link) -> None:
        while not self._is_leaving:
            with contextlib.suppress(ControlError):
                await self._renew(link)
            # Only its answer tells that a worker has started.
            if link.status.is_starting:
                await asyncio.sleep(_STARTING_SECONDS)
                continue
            await asyncio.sleep(RENEW_SECONDS)
            # Any orders renew the lease, and in a large fleet each round of them is costly.
            while (wait := link.renewed_at + RENEW_SECONDS - time.monotonic()) > _LOOK_SECONDS:
                await asyncio.sleep(wait)

    def _lost(self, link: Link, cause: str) -> None:
        self._recorder.add(ShimLost(link.status.source, link.instance, self._orders.step, cause))

    def _on_event(self, event: Event) -> None:
        if isinstance(event, RetirementAsked) and not self._is_leaving:
            self._spawn(self._retire(self._links[self._recorder.record.instance_of(event)], event.fault))
        orders = self._orders
        is_news = isinstance(event, FaultFired) and (event.step, event.cycle) == (orders.step, orders.cycle)
        if isinstance(event, FaultFired) and is_news and event.fault not in orders.fired:
            self._orders = orders.model_copy(update={"fired": [*orders.fired, event.fault]})
            self._spawn(self.catch_up())

    async def _retire(self, link: Link, fault: str) -> None:
        refusal = ""
        self.expect_to_leave([link.instance])
        try:
            await self._stage.retire(link.instance)
        except CannotRun as cause:
            self.expect_to_stay([link.instance])
            refusal = str(cause).rstrip(".")
        with contextlib.suppress(ControlError):
            await link.tell("retirement", RetirementAnswer(fault=fault, refusal=refusal))
