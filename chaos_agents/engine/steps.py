"""Runs steps cycle by cycle, each until it is decided, and takes the last look after them."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from chaos_agents.base.durations import format_duration
from chaos_agents.base.waiting import until
from chaos_agents.engine import planning, sampling
from chaos_agents.engine.context import StepContext
from chaos_agents.engine.cycle import Cycle
from chaos_agents.engine.sampling import Effort
from chaos_agents.engine.traffic import untied_routes
from chaos_agents.evidence.writes import longest_write_lag
from chaos_agents.history.events import Call, CycleKind, Event, Obstacle
from chaos_agents.spec.campaign import BASELINE, Step


class StepRunner:
    def __init__(self, context: StepContext, restart: Callable[[], Awaitable[bool]]) -> None:
        self._context = context
        self._spec = context.spec
        self._recorder = context.recorder
        self._record = context.recorder.record
        self._restart = restart
        self._is_settled = True
        self._room = 0
        self._latest: Step | None = None
        self._told_routes: set[str] = set()
        self._last_suspect_write = 0.0
        self._recorder.listeners.append(self._note_write)

    async def run_baseline(self) -> None:
        tasks = self._record.baseline.plan.tasks
        cycle = Cycle(self._context, BASELINE, "planned", tasks, self._spec.limits.extra_tasks)
        self._recorder.add(await cycle.run_baseline())
        for step in self._spec.steps:
            self._warn_of_untied_routes(step)

    async def run(self, step: Step, effort: Effort | None = None) -> bool:
        """False where the run cannot go on."""
        is_exact = self._record.tolerance.compare == "exact"
        effort = effort or ("harm" if is_exact and not step.is_open_ended else "pass")
        self._room = self._spec.limits.extra_tasks
        for number in range(step.repeat):
            if not self._is_settled and not await self.restart():
                return False
            if step.name not in self._record.steps:
                self._recorder.add(planning.added_step(step, self._spec.load.rate))
                self._context.bounds.allow_for(step)
                self._warn_of_untied_routes(step)
            if step.approval and not number:
                await self._context.gate.wait_for_approval(step.name, step.approval)
            tasks = self._record.steps[step.name].plan.tasks
            await self._run_cycle(step, "planned", tasks, effort, is_last=number == step.repeat - 1)
        self._latest = step
        await self._run_until_decided(step, effort)
        return True

    async def restart(self) -> bool:
        has_restarted = await self._restart()
        self._is_settled |= has_restarted
        return has_restarted

    async def look_once_more(self) -> None:
        """For harm that shows late."""
        step, watch = self._latest, self._spec.recovery.watch
        if step and self._is_settled and watch and self._context.spare_tasks:
            self._context.progress.activity = "quiet"
            await asyncio.sleep(self._context.fleet.undone_at + watch - time.monotonic())
            self._context.bounds.allow_extra(0)
            await self._run_cycle(step, "control", 0, "none")
            await self._run_until_decided(step, "none" if step.require == "observe" else "harm")

    async def await_last_writes(self) -> None:
        """Until no touched task has written for a while, and no other is still due to."""
        effects, record = self._spec.checks.effects, self._record
        if effects is None or not effects.enabled:
            return
        lag = max(record.write_lag, longest_write_lag(record, record.tasks.values()))
        quiet = max(effects.quiet, 2 * lag * bool(effects.quiet))
        latest = [task for cycle in record.cycles[-1:] for task in cycle.tasks]
        began = time.monotonic()

        def have_stopped() -> bool:
            since = max(self._last_suspect_write, self._context.fleet.undone_at)
            since = max(since, began) if effects.awaits_writes(record, latest) else since
            return time.monotonic() - since >= quiet

        if not await until(have_stopped, limit := quiet + self._spec.recovery.within, every=0.1):
            cause = f"Writes were still being made {format_duration(round(limit))} after the last task."
            self._recorder.add(Obstacle(time.time(), "", f"{cause} Their number is not known."))

    async def _run_until_decided(self, step: Step, effort: Effort) -> None:
        leaks = self._spec.checks.leaks if self._spec.checks.leaks.enabled and effort != "brief" else None
        while self._is_settled and effort != "none":
            wanted = sampling.next_cycle(self._record, self._record.steps[step.name], step, leaks)
            room = int(min(self._room, self._context.spare_tasks))
            # A cycle with faults is sent whole, or its timing would differ.
            if wanted is None or room < (wanted.tasks if wanted.kind == "extra" else 1):
                return
            tasks = min(wanted.tasks, room)
            self._room -= tasks
            self._context.bounds.allow_extra(tasks)
            await self._run_cycle(step, wanted.kind, tasks, effort)

    async def _run_cycle(
        self, step: Step, kind: CycleKind, tasks: int, effort: Effort, is_last: bool = True
    ) -> None:
        cycle = Cycle(self._context, step.name, kind, tasks, self._room)
        ended = await cycle.run(step, effort, is_last)
        self._recorder.add(ended)
        self._is_settled, self._room = ended.settled, cycle.room

    def _warn_of_untied_routes(self, step: Step) -> None:
        routes = {route for fault in step.faults for route in untied_routes(self._record, fault)}
        if news := sorted(routes - self._told_routes):
            self._told_routes |= routes
            message = (
                f"The calls to fault on {', '.join(news)} were tied to no task in the baseline, so other"
                " people's are hit too. Pass on the traceparent header, $(task.id) or $(task.marker)."
            )
            self._recorder.note(step.name, "allTraffic", message)

    def _note_write(self, event: Event) -> None:
        if isinstance(event, Call) and event.effects:
            task = self._record.task_of(event)
            if (task and task.ended and task.sent.purpose != "settle") or self._record.was_merged(event.task):
                self._last_suspect_write = time.monotonic()
