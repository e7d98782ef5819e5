"""One cycle of one step: arm, load, drain, undo, settle."""

import asyncio
import time

from chaos_agents.base.waiting import until
from chaos_agents.checks import ghosts
from chaos_agents.engine import sampling
from chaos_agents.engine.context import StepContext
from chaos_agents.engine.ghost_probes import GhostProbes
from chaos_agents.engine.planning import Placements, after_pause, fired_in, place
from chaos_agents.engine.sampling import Effort
from chaos_agents.engine.sender import Sender
from chaos_agents.engine.settling import Settling
from chaos_agents.engine.traffic import aimed
from chaos_agents.evidence.exposure import exposure_of
from chaos_agents.evidence.facts import TaskRecord
from chaos_agents.evidence.growth import missed_a_replica
from chaos_agents.evidence.writes import longest_write_lag
from chaos_agents.history.events import CycleEnded, CycleKind, CycleStarted, Purpose
from chaos_agents.spec.campaign import FaultSpec, Step
from chaos_agents.spec.schedule import Schedule

_PAUSE_SECONDS = 0.2
_MOST_RESUMED = 32
_LEAST_WAIT_FOR_WRITES = 0.5


class Cycle:
    def __init__(self, context: StepContext, step: str, kind: CycleKind, tasks: int, room: int) -> None:
        """`tasks` are sent under the faults, or in a control cycle with none. `room` is for extra ones."""
        self._context = context
        self._spec = context.spec
        self._record = context.recorder.record
        self._fleet = context.fleet
        self._progress = context.progress
        self._step = self._record.steps[step]
        self._cycle = self._record.cycle(self._step, len(self._step.starts))
        self._kind = kind
        self._tasks = tasks
        self.room = room
        self._sender = Sender(context, self._cycle)
        self._probes = GhostProbes(context, self._cycle, self._sender)
        self._placements: Placements = {}
        self._load_began = 0.0
        ramp = next((planned.ramp for planned in self._spec.steps if planned.name == step), None)
        self._load_seconds = Schedule.of(tasks or 1, self._spec.load.rate, ramp).seconds
        self._progress.step = step

    async def run_baseline(self) -> CycleEnded:
        await self._arm({})
        if self._spec.warm_up:
            self._progress.activity = "warm-up"
            await self._sender.send("warmUp", self._spec.warm_up_count)
            self._progress.activity = "load"

        async def sample_under_load() -> None:
            await asyncio.sleep((self._load_seconds - 1 / self._spec.load.rate) * 0.75)
            await self._fleet.sample("loaded")

        sampler = asyncio.create_task(sample_under_load())
        try:
            await self._sender.send("load", self._tasks, pause=self._pause)
            await sampler
        finally:
            sampler.cancel()
        has_steps = bool(self._spec.steps or self._spec.explore)
        while await self._send_extra(sampling.Round(sampling.more_baseline_tasks(self._record, has_steps))):
            pass
        await self._await_writes(is_first=True)
        await self._fleet.sample("quiet")
        if self._context.responder:
            await self._respond_to(await self._probes.look("quiet", set(self._fleet.ready)))
        return CycleEnded(time.time(), self._step.name, self._cycle.number, settled=True, seconds=0.0)

    async def run(self, step: Step, effort: Effort, is_last: bool = True) -> CycleEnded:
        """Only the last planned cycle, and those after it, are extended until the step is decided."""
        if self._kind == "control":
            await self._arm({})
        else:
            await self._arm({name: aimed(self._record, fault) for name, fault in step.named_faults().items()})
            await self._load(step, effort if is_last and step.require != "observe" else "none")
        self._progress.activity = "settle"
        await self._fleet.undo()
        least, abreast = (self._tasks, self._abreast()) if self._kind == "control" and self._tasks else (0, 1)
        ended = await Settling(self._context, self._cycle, self._sender).run(
            least, effort == "brief", abreast
        )
        if ended.settled:
            if self._context.spec.checks.recovery.enabled:
                await self._resume_sessions()
            await self._await_writes()
        if not ended.settled or effort != "brief":
            suspects = await self._probes.look("quiet", set(self._fleet.ready))
            if ended.settled:
                await self._let_resources_fall_back()
            await self._respond_to(suspects)
        ended.at = time.time()
        return ended

    async def _load(self, step: Step, effort: Effort) -> None:
        purpose: Purpose = "load" if self._kind == "planned" else "extra"
        abreast = self._abreast() if self._kind == "extra" and sampling.keeps_acting(step) else 1
        await self._sender.send(purpose, self._tasks, pause=self._pause, ramp=step.ramp, abreast=abreast)
        if struck := ghosts.struck_instances(self._cycle):
            # The last task starts before the step's time is up, and a fault's moment may lie between.
            await asyncio.sleep(self._load_began + self._load_seconds - time.monotonic())
            await self._until_struck()
        effects = self._spec.checks.effects
        if effort == "pass" and effects and effects.enabled and effects.has_doubled(self._record, self._step):
            effort = "harm"  # The step has no pass left to earn.
        while effort != "none" and sampling.keeps_acting(step):
            if not await self._send_extra(sampling.next_round(self._record, self._step, self._cycle, effort)):
                break
        if struck:
            suspects = await self._probes.look("faulted", ghosts.judged_under_faults(self._cycle))
            if self._context.responder:
                await self._context.responder.mark(self._step.name, suspects)

    def _abreast(self) -> int:
        """A leak shows only in a process that serves several cycles, and their control."""
        return self._sender.spread if missed_a_replica(self._record, self._step) else 1

    async def _send_extra(self, wanted: sampling.Round | None) -> bool:
        if wanted is None or (tasks := int(min(wanted.tasks, self.room, self._context.spare_tasks))) < 1:
            return False
        self.room -= tasks
        self._context.bounds.allow_extra(tasks)
        if self._context.gate.is_paused:
            await self._pause(self._load_seconds)
        await self._sender.send(
            "extra", tasks, pause=lambda _: self._pause(self._load_seconds), in_pairs=wanted.in_pairs
        )
        return True

    async def _arm(self, faults: dict[str, FaultSpec]) -> None:
        await self._context.gate.wait_while_paused()
        step, number, shims = self._step.name, self._cycle.number, self._fleet.ready
        busy = self._sender.reached_lately(self._sender.round_size)
        self._placements = {
            name: (fault, place(fault, shims, busy, self._spec.seed, step, number, name))
            for name, fault in faults.items()
        }
        # A leak shows only where the same instances get the faults again.
        for name, (fault, instances) in self._placements.items() if self._kind == "extra" else ():
            if instances and (same := set(self._step.cycles[0].armed(name))) <= shims.keys() and same:
                self._placements[name] = fault, same
        armed = await self._switch_on()
        self._context.recorder.add(CycleStarted(time.time(), step, number, armed, self._kind, self._tasks))

    async def _switch_on(self, **resumed: object) -> dict[str, tuple[str, ...]]:
        self._progress.activity = "arm"
        await self._fleet.make_room(self._step.name, self._placements)
        armed = await self._fleet.arm(
            self._step.name, self._cycle.number, self._load_seconds, self._placements, **resumed
        )
        self._progress.activity, self._load_began = "load", time.monotonic()
        return armed

    async def _pause(self, elapsed: float) -> None:
        """The tasks in flight have ended by now, under the faults that they started with."""
        await self._until_struck()
        await self._fleet.undo()
        await self._context.gate.wait_while_paused()
        self._placements = after_pause(self._placements, self._step, self._cycle.number)
        await self._switch_on(elapsed=elapsed, fired=sorted(fired_in(self._step, self._cycle.number)))
        self._load_began -= elapsed

    async def _until_struck(self) -> None:
        while await self._fleet.is_acting():
            await asyncio.sleep(0.05)

    async def _resume_sessions(self) -> None:
        touched = exposure_of(self._record, self._cycle).touched
        broken = [task for task in touched if task.ended and task.ended.is_resumable]
        room = int(min(_MOST_RESUMED, self._context.spare_tasks))
        if resumed := [
            (task.number, self._fleet.instances.get(self._served_by(task))) for task in broken[::-1][:room]
        ]:
            await self._sender.send("resume", len(resumed), resumed=resumed)

    def _served_by(self, task: TaskRecord) -> str:
        names = (
            self._record.instance_of(call) for call in sorted(task.calls, key=lambda call: not call.entry)
        )
        return next(
            (name for name in names if name in self._fleet.ready and self._fleet.instances[name].entry_url),
            "",
        )

    async def _await_writes(self, is_first: bool = False) -> None:
        """A write that follows its reply must not meet the next cycle's faults."""
        effects, record = self._spec.checks.effects, self._record
        if effects and effects.enabled:
            usual = max(_LEAST_WAIT_FOR_WRITES, 2 * longest_write_lag(record, record.baseline.tasks))
            tasks = [task for task in self._cycle.tasks if effects.awaits_writes(record, [task])]
            seconds = effects.quiet if is_first else min(usual, effects.quiet)
            await until(lambda: not effects.awaits_writes(record, tasks), seconds, every=0.1)

    async def _respond_to(self, suspects: set[str]) -> None:
        if responder := self._context.responder:
            await responder.respond(
                self._step.name, suspects, lambda: self._probes.look_again("quiet", suspects)
            )

    async def _let_resources_fall_back(self) -> None:
        settings, step = self._spec.checks.leaks, self._step
        gives_up = time.monotonic() + settings.quiet

        def has_leftovers() -> bool:
            return any(each.may_fall_back for each in settings.growths(self._record, step)) or any(
                finding.step == step.name for finding in settings.raised_gauges(self._record)
            )

        while settings.enabled and time.monotonic() < gives_up and has_leftovers():
            await asyncio.sleep(_PAUSE_SECONDS)
            await self._fleet.sample("quiet")
