"""Sends tasks to the instances that may be ghosts, until each has shown whether it works."""

import asyncio

from chaos_agents.base.waiting import until
from chaos_agents.checks import ghosts
from chaos_agents.engine.context import StepContext
from chaos_agents.engine.sender import Sender
from chaos_agents.evidence.facts import CycleRecord
from chaos_agents.evidence.workers import habits_of, worker_agents
from chaos_agents.history.events import Moment, Purpose

# An instance behind another agent may get none of the tasks. One that is failing them may need a long streak.
_ROUNDS_TO_REACH, _MOST_ROUNDS = 3, 13
_LOOK_BACK = 1000
_FIRST_WAIT, _CLOCKS_APART = 0.25, 0.1


class GhostProbes:
    def __init__(self, context: StepContext, cycle: CycleRecord, sender: Sender) -> None:
        self._fleet = context.fleet
        self._record = context.recorder.record
        self._settings = context.spec.checks.ghosts
        self._cycle = cycle
        self._sender = sender

    async def look(self, moment: Moment, candidates: set[str]) -> set[str]:
        """Gives the ghosts."""
        if not self._settings.enabled:
            return set()
        if moment == "quiet":
            await self._look_at_retired_workers()
        for rounds in range(_MOST_ROUNDS):
            streaks = ghosts.undecided(self._record, self._cycle, moment, self._settings, candidates)
            shims = self._fleet.ready
            names = {
                name
                for name, failures in streaks.items()
                if name in shims
                and ("health" in shims[name].abilities or name in self._busy_workers())
                and (failures or rounds < _ROUNDS_TO_REACH)
            }
            await self._give_time(moment, names)
            # One task shows that an instance works, so those that no task has met get a short round first.
            if not await self._probe(moment, names, is_short=not rounds and not any(streaks.values())):
                break
        await self._fleet.sample(moment)
        if not (suspects := self._ghosts(moment)):
            return suspects
        await self._fleet.snapshot("ghost")
        # One that was starting up may have turned healthy only after its last failure.
        return await self.look_again(moment, suspects)

    async def look_again(self, moment: Moment, suspects: set[str]) -> set[str]:
        await self._probe(moment, suspects)
        await self._fleet.sample(moment)
        return self._ghosts(moment)

    def _busy_workers(self) -> set[str]:
        """Those to which tasks are known to lead."""
        workers = worker_agents(self._record)
        return {name for name, agent in workers.items() if habits_of(self._record, agent).hops_before}

    async def _give_time(self, moment: Moment, names: set[str]) -> None:
        """Where only time is lacking to prove a worker idle, the pauses between rounds double."""
        found = ghosts.idle_workers(self._record, self._cycle, moment, names).values()
        if spans := [idle.seconds for idle in found if idle.has_enough_tasks(self._settings.failures)]:
            await asyncio.sleep(min(max(_FIRST_WAIT, min(spans)), self._record.start.deadline - min(spans)))

    async def _look_at_retired_workers(self) -> None:
        """One that is still there after the time allowed may only be ending a job, so it is offered more."""
        retired = ghosts.struck_instances(self._cycle) & self._busy_workers()

        def are_gone() -> bool:
            return not retired & self._fleet.retiring_workers

        if are_gone():
            return
        await self._fleet.sample("quiet")
        await until(are_gone, self._settings.stops_within + _CLOCKS_APART, every=0.05)
        for _ in range(_ROUNDS_TO_REACH):
            if are_gone() or any(ghosts.retired_ghosts(self._record, self._cycle, self._settings)):
                break
            await self._sender.send("settle", self._sender.round_size, abreast=self._sender.spread)

    def _ghosts(self, moment: Moment) -> set[str]:
        return {
            each.instances[0] for each in ghosts.ghosts_at(self._record, self._cycle, moment, self._settings)
        }

    async def _probe(self, moment: Moment, names: set[str], is_short: bool = False) -> bool:
        """False where none of these instances can be reached."""
        purpose: Purpose = "probe" if moment == "faulted" else "settle"
        instances = [self._fleet.instances[name] for name in sorted(names & self._fleet.instances.keys())]
        behind = {instance.name for instance in instances if not instance.entry_url}
        direct = [instance for instance in instances if instance.entry_url]
        sender = self._sender
        if direct:
            await sender.send_to_each(purpose, self._settings.failures, direct)
        if is_reachable := bool(
            behind and behind & (sender.reached_lately(_LOOK_BACK) | self._busy_workers())
        ):
            await sender.send(
                purpose, sender.spread if is_short else sender.round_size, abreast=sender.spread
            )
        return bool(direct) or is_reachable
