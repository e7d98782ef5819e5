"""One cycle of one step: arm, load, drain, undo, settle."""

import asyncio
import math
import time
from dataclasses import dataclass
from itertools import islice

from chaos_agents.checks import ghosts, leaks
from chaos_agents.checks.findings import count
from chaos_agents.checks.noise import FAILURES, Noise
from chaos_agents.engine.driver import Driver
from chaos_agents.engine.fleet import Fleet
from chaos_agents.engine.gate import Gate
from chaos_agents.engine.ghost_response import GhostResponder
from chaos_agents.engine.planning import Placements, after_pause, fired_in, place
from chaos_agents.engine.progress import Scoreboard
from chaos_agents.engine.recorder import Recorder
from chaos_agents.evidence.record import TaskRecord
from chaos_agents.history.events import CycleEnded, CycleStarted, Moment, Purpose
from chaos_agents.spec.campaign import CampaignSpec, FaultSpec
from chaos_agents.spec.schedule import Schedule

_PAUSE_SECONDS = 0.2
_PROBE_ROUNDS = 2
_MOST_OVERTIME_ROUNDS = 12
_LOOK_BACK = 1000


@dataclass(frozen=True)
class Crew:
    """What all cycles of a run share."""

    spec: CampaignSpec
    recorder: Recorder
    fleet: Fleet
    driver: Driver
    scoreboard: Scoreboard
    gate: Gate
    responder: GhostResponder | None


class Cycle:
    def __init__(self, crew: Crew, step: str, number: int) -> None:
        spec, scoreboard = crew.spec, crew.scoreboard
        self._spec = spec
        self._recorder = crew.recorder
        self._record = crew.recorder.record
        self._fleet = crew.fleet
        self._driver = crew.driver
        self._scoreboard = scoreboard
        self._gate = crew.gate
        self._responder = crew.responder
        self._step = self._record.steps[step]
        self._placements: Placements = {}
        self._load_began = 0.0
        self._number = number
        ramp = next((planned.ramp for planned in spec.steps if planned.name == step), None)
        self._load_seconds = Schedule.of(self._step.plan.tasks, spec.load.rate, ramp).seconds
        scoreboard.step = step

    async def run_baseline(self) -> CycleEnded:
        await self._arm({})
        if self._spec.warm_up:
            self._scoreboard.activity = "warm-up"
            await self._send("warmUp", self._spec.warm_up_count)
            self._scoreboard.activity = "load"

        async def sample_under_load() -> None:
            await asyncio.sleep((self._load_seconds - 1 / self._spec.load.rate) * 0.75)
            await self._fleet.sample("loaded")

        sampling = asyncio.create_task(sample_under_load())
        try:
            await self._send("load", self._step.plan.tasks)
            await sampling
        finally:
            sampling.cancel()
        await self._fleet.sample("quiet")
        if self._responder:
            await self._respond_to(await self._look_for_ghosts("quiet", set(self._fleet.ready)))
        return CycleEnded(time.time(), self._step.name, self._number, settled=True, seconds=0.0)

    async def run(self, faults: dict[str, FaultSpec], is_brief: bool = False) -> CycleEnded:
        """A brief cycle ends once the system has settled, and proves nothing about ghosts or leaks."""
        await self._arm(faults)
        await self._send("load", self._step.plan.tasks)
        if struck := ghosts.struck_instances(self._step, self._number):
            # The last task starts before the step's time is up, and a fault's moment may lie between.
            await asyncio.sleep(self._load_began + self._load_seconds - time.monotonic())
            await self._until_struck()
            suspects = await self._look_for_ghosts("faulted", struck)
            if self._responder:
                await self._responder.mark(self._step.name, suspects)
        self._scoreboard.activity = "settle"
        await self._fleet.undo()
        seconds, cause = await self._settle()
        if cause or not is_brief:
            suspects = await self._look_for_ghosts("quiet", set(self._fleet.ready))
            if not cause:
                await self._let_resources_fall_back()
            await self._respond_to(suspects)
        return CycleEnded(time.time(), self._step.name, self._number, not cause, round(seconds, 3), cause)

    async def _arm(self, faults: dict[str, FaultSpec]) -> None:
        await self._gate.wait_while_paused()
        step, shims, busy = self._step.name, self._fleet.ready, self._reached_lately(self._round_size)
        self._placements = {
            name: (fault, place(fault, shims, busy, self._spec.seed, step, self._number, name))
            for name, fault in faults.items()
        }
        armed = await self._switch_on()
        self._recorder.add(CycleStarted(time.time(), step, self._number, armed))

    async def _switch_on(self, **resumed: object) -> dict[str, tuple[str, ...]]:
        self._scoreboard.activity = "arm"
        await self._fleet.make_room(self._step.name, self._placements)
        armed = await self._fleet.arm(
            self._step.name, self._number, self._load_seconds, self._placements, **resumed
        )
        self._scoreboard.activity, self._load_began = "load", time.monotonic()
        return armed

    async def _pause(self, elapsed: float) -> None:
        """The tasks in flight have ended by now, under the faults that they started with."""
        await self._until_struck()
        await self._fleet.undo()
        await self._gate.wait_while_paused()
        self._placements = after_pause(self._placements, self._step, self._number)
        await self._switch_on(elapsed=elapsed, fired=sorted(fired_in(self._step, self._number)))
        self._load_began -= elapsed

    async def _until_struck(self) -> None:
        while await self._fleet.is_acting():
            await asyncio.sleep(0.05)

    async def _send(self, purpose: Purpose, tasks: int) -> list[TaskRecord]:
        pause = self._pause if purpose == "load" else None
        sent = await self._driver.send(self._step.name, self._number, purpose, tasks, pause=pause)
        await self._fleet.catch_up()
        return sent

    @property
    def _round_size(self) -> int:
        """Enough tasks to reach every replica, but no more than two seconds of load."""
        return min(4 * self._fleet.most_replicas, max(2, math.ceil(2 * self._spec.load.rate)))

    async def _settle(self) -> tuple[float, str]:
        """The time until a round of tasks began that came out right, or the time spent and what is wrong."""
        undone, noise = time.monotonic(), Noise(self._record)
        overtime: list[TaskRecord] = []
        while True:
            began, known = time.monotonic() - undone, len(self._step.tasks)
            cause = self._fleet.shortfall() or await self._try_round(noise)
            if not cause:
                return began, ""
            await asyncio.sleep(_PAUSE_SECONDS)
            if (spent := time.monotonic() - undone) >= self._spec.recovery.within:
                # Rounds that may have failed by bad luck prove nothing, so more follow.
                latest = self._step.tasks[known:]
                overtime += latest
                is_doubtful = not noise.is_usual(latest) and noise.may_explain(overtime)
                if not is_doubtful or len(overtime) >= _MOST_OVERTIME_ROUNDS * len(latest):
                    return spent, cause

    async def _try_round(self, noise: Noise) -> str:
        tasks = await self._send("settle", self._round_size)
        if not noise.is_usual(tasks):
            failed = sum(self._record.grade(task).outcome in FAILURES for task in tasks)
            return f"{failed} of the last {count(len(tasks), 'task')} did not come out correct"
        # The stage's word on readiness lags behind a kill, so each shim looks for itself.
        known = len(self._step.samples)
        await self._fleet.sample("quiet")
        for sample in self._step.samples[known:]:
            name = self._record.instance_of(sample)
            if name in self._fleet.ready and False in (sample.alive, sample.healthy):
                return f"{name} is not healthy"
        return self._fleet.shortfall()

    async def _look_for_ghosts(self, moment: Moment, candidates: set[str]) -> set[str]:
        settings, step = self._spec.checks.ghosts, self._step
        if not settings.enabled:
            return set()
        purpose: Purpose = "probe" if moment == "faulted" else "settle"
        reached = self._reached_lately(_LOOK_BACK)
        for _ in range(_PROBE_ROUNDS * math.ceil(Noise(self._record).telling_streak / settings.failures)):
            is_undecided = ghosts.undecided(self._record, step, self._number, moment, settings)
            shims = self._fleet.ready
            names = (name for name in candidates & shims.keys() if "health" in shims[name].abilities)
            if not await self._probe(purpose, set(filter(is_undecided, names)), reached):
                break
        await self._fleet.sample(moment)
        if not (suspects := self._ghosts(moment)):
            return suspects
        await self._fleet.snapshot("ghost")
        # One that was starting up may have turned healthy only after its last failure.
        return await self._look_again(purpose, moment, suspects)

    def _ghosts(self, moment: Moment) -> set[str]:
        found = ghosts.ghosts_at(self._record, self._step, self._number, moment, self._spec.checks.ghosts)
        return {finding.instances[0] for finding in found}

    async def _look_again(self, purpose: Purpose, moment: Moment, suspects: set[str]) -> set[str]:
        await self._probe(purpose, suspects, self._reached_lately(_LOOK_BACK))
        await self._fleet.sample(moment)
        return self._ghosts(moment)

    async def _respond_to(self, suspects: set[str]) -> None:
        if self._responder:
            await self._responder.respond(
                self._step.name, suspects, lambda: self._look_again("settle", "quiet", suspects)
            )

    async def _probe(self, purpose: Purpose, names: set[str], reached: set[str]) -> bool:
        """Sends tasks to these instances. False where none of them can be reached."""
        instances = [self._fleet.instances[name] for name in sorted(names & self._fleet.instances.keys())]
        direct = [instance for instance in instances if instance.entry_url]
        behind = any(not instance.entry_url and instance.name in reached for instance in instances)
        if not direct and not behind:
            return False
        for instance in direct:
            tasks = self._spec.checks.ghosts.failures
            await self._driver.send(self._step.name, self._number, purpose, tasks, instance)
        await (self._send(purpose, self._round_size) if behind else self._fleet.catch_up())
        return True

    async def _let_resources_fall_back(self) -> None:
        settings = self._spec.checks.leaks
        gives_up = time.monotonic() + settings.quiet

        def has_leftovers() -> bool:
            return any(finding.step == self._step.name for finding in leaks.leftovers(self._record, settings))

        while settings.enabled and time.monotonic() < gives_up and has_leftovers():
            await asyncio.sleep(_PAUSE_SECONDS)
            await self._fleet.sample("quiet")

    def _reached_lately(self, tasks: int) -> set[str]:
        """The instances that the latest tasks reached. A caller with kept connections misses the others."""
        latest = islice(reversed(self._record.tasks.values()), tasks)
        return {self._record.instance_of(call) for task in latest for call in task.calls}
