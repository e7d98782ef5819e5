"""A whole run: preflight, baseline, steps, quiet. Judging comes later, from the history alone."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Coroutine
from functools import partial
from pathlib import Path
from typing import Any, Literal

from chaos_agents.base.durations import format_duration
from chaos_agents.base.errors import CannotRun
from chaos_agents.base.identity import new_run_id
from chaos_agents.base.stalls import watch_for_stalls
from chaos_agents.base.waiting import cancel, until
from chaos_agents.control.client import ControlClient
from chaos_agents.engine import planning, prometheus
from chaos_agents.engine.bounds import Bounds
from chaos_agents.engine.context import StepContext
from chaos_agents.engine.driver import Driver
from chaos_agents.engine.fleet import Fleet
from chaos_agents.engine.gate import Gate
from chaos_agents.engine.ghost_response import GhostResponder
from chaos_agents.engine.library import Library
from chaos_agents.engine.progress import Progress, ProgressTracker
from chaos_agents.engine.recorder import Recorder, unwritable
from chaos_agents.engine.run_folder import open_run_folder
from chaos_agents.engine.stage import Stage
from chaos_agents.engine.steering import DRY_RUN, INTERRUPTED, Steering, Stopped
from chaos_agents.engine.step_source import Controls, StepSource
from chaos_agents.engine.steps import StepRunner
from chaos_agents.evidence.baseline import broken_baseline
from chaos_agents.history.events import AgentsRestarted, Disturbance, Event, Obstacle, RunEnded, TaskEnded
from chaos_agents.spec.campaign import BASELINE, CampaignSpec, FaultCampaign

_log = logging.getLogger(__name__)
_RESTART_SECONDS = 60.0


async def run_campaign(
    campaign: FaultCampaign,
    stage: Stage,
    folder: Path,
    on_progress: Callable[[Progress], None],
    source: StepSource | None = None,
    steering: Steering | None = None,
) -> None:
    """Writes campaign.yaml and history.jsonl. Cancelling it undoes all faults and keeps the partial run.

    Where the run was stopped early, `steering` holds the cause afterwards.
    """
    steering = steering or Steering()
    start = planning.first_event(campaign, new_run_id(), stage.name)
    try:
        async with open_run_folder(folder, campaign, start, stage.scrubber) as (recorder, library):
            await _Run(campaign.spec, stage, recorder, on_progress, steering, library).execute(source)
    except OSError as error:
        steering.stop(unwritable(error))
    except CannotRun as cause:
        steering.stop(str(cause))


class _Run:
    def __init__(
        self,
        spec: CampaignSpec,
        stage: Stage,
        recorder: Recorder,
        on_progress: Callable[[Progress], None],
        steering: Steering,
        library: Library,
    ) -> None:
        self._steering = steering
        self._spec = spec
        self._stage = stage
        self._recorder = recorder
        self._on_progress = on_progress
        self._progress = ProgressTracker(recorder.record)
        self._background: set[asyncio.Task[None]] = set()
        self._outcome: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._steps_with_hangs: set[str] = set()
        self._client = ControlClient(stage.credentials)
        self._fleet = Fleet(stage, self._client, recorder, spec, self._spawn, steering, library)
        self._bounds = Bounds(spec, recorder.record)
        self._driver = Driver(stage, self._client, recorder, spec, self._bounds, steering)
        self._gate = Gate(steering, recorder, self._progress, spec.limits.pause)
        response = spec.ghost_response
        responder = GhostResponder(response, stage, self._fleet, recorder) if response else None
        context = StepContext(
            spec, recorder, self._fleet, self._driver, self._progress, self._gate, self._bounds, responder
        )
        self._steps = StepRunner(context, self._restart)
        recorder.listeners += [
            self._progress.count,
            self._snapshot_at_first_hang,
            self._hold_to_bounds,
            steering.on_event,
        ]

    async def execute(self, source: StepSource | None) -> None:
        self._spawn(self._report_progress())
        self._spawn(self._stop_when_due())
        steps = self._spawn(self._go_through_the_plan(source))
        try:
            await self._outcome
        except CannotRun as cause:
            if isinstance(cause, Stopped):
                self._steering.stop(str(cause))
            self._obstruct(*cause.args)
        except asyncio.CancelledError:
            self._obstruct(INTERRUPTED)
            raise
        except Exception as error:
            _log.exception("The engine crashed")
            self._obstruct(f"The engine crashed with {type(error).__name__}. That is a bug; report it.")
        finally:
            # A second interruption must not cut the clean-up short.
            cleaning = asyncio.create_task(self._clean_up(steps))
            while not cleaning.done():
                with contextlib.suppress(asyncio.CancelledError):
                    await asyncio.shield(cleaning)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Whatever fails in the background ends the run."""

        def on_done(task: asyncio.Task[None]) -> None:
            self._background.discard(task)
            if not task.cancelled() and (error := task.exception()) and not self._outcome.done():
                self._outcome.set_exception(error)

        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(on_done)
        return task

    async def _clean_up(self, steps: asyncio.Task[None]) -> None:
        self._progress.activity = "clean-up"
        try:
            await cancel(steps)
            await self._fleet.leave()
        finally:
            await cancel(*self._background)
            await self._client.close()
            try:
                await self._stage.stop()
            except CannotRun as cause:
                self._obstruct(*cause.args)
        self._recorder.add(RunEnded(time.time(), self._recorder.lines))
        self._on_progress(self._progress.progress())

    def _obstruct(self, *causes: str) -> None:
        step = self._progress.step if self._recorder.record.baseline.starts else ""
        known = {obstacle.cause for obstacle in self._recorder.record.obstacles}
        for cause in (cause for cause in causes if cause not in known):
            self._recorder.add(Obstacle(time.time(), step, cause))

    async def _go_through_the_plan(self, source: StepSource | None) -> None:
        await self._preflight()
        if self._spec.dry_run:
            self._tell_the_plan()
            raise CannotRun(DRY_RUN)
        await self._driver.start()
        self._spawn(self._driver.keep_alive())
        if self._stage.relays_tasks:
            self._spawn(watch_for_stalls(self._note_stall))
        await self._read_state("before")
        await self._steps.run_baseline()
        if not broken_baseline(self._recorder.record):
            await (source(self._controls()) if source else self._run_steps())
            self._progress.activity = "quiet"
            await self._steps.await_last_writes()
            await self._read_state("after")
        if not self._outcome.done():
            self._outcome.set_result(None)

    async def _preflight(self) -> None:
        await self._stage.start()
        await self._fleet.assemble()
        shims, radius = self._fleet.ready, self._steering.radius
        too_wide = (radius.refusal(s.name, planning.most_reached(s, shims)) for s in self._spec.steps)
        if obstacles := [*planning.obstacles(self._spec, shims), *filter(None, too_wide)]:
            raise CannotRun(*obstacles)
        if rule := self._spec.abort_when.prometheus:
            await prometheus.check_first(self._steering.prometheus, rule)
            self._spawn(prometheus.keep_asking(self._steering.prometheus, rule))

    def _tell_the_plan(self) -> None:
        spec, budget = self._spec, self._bounds.budget
        load = (
            f"{spec.task_count + spec.warm_up_count:,} tasks would go to {spec.target.service.name}, "
            f"in {format_duration(round(spec.load_seconds, 1))} of load. The run would stop at "
            f"{budget.tasks:,} tasks, {budget.tokens:,} tokens, {spec.limits.in_flight:,} tasks in flight "
            f"or {format_duration(budget.seconds)}. An undecided step may get {spec.limits.extra_tasks:,} "
            "extra tasks, and the limits that the campaign does not set grow with those."
        )
        self._recorder.note(BASELINE, "plan", load)
        for step in spec.steps:
            for line in planning.dry_run(step, self._fleet.ready):
                self._recorder.note(step.name, "plan", line)

    async def _run_steps(self) -> None:
        for step in self._spec.steps:
            if not await self._steps.run(step):
                return
        await self._steps.look_once_more()

    def _controls(self) -> Controls:
        read_state = partial(self._driver.read_state, when="after")
        steps = self._steps
        return Controls(
            self._recorder, steps.run, read_state, steps.await_last_writes, self._fleet.undo, steps.restart
        )

    async def _restart(self) -> bool:
        if self._spec.recovery.on_unsettled != "restart":
            return False
        self._progress.activity = "restart"
        fleet, old = self._fleet, set(self._fleet.instances)
        fleet.expect_to_leave(old)
        if not await self._stage.restart():
            fleet.expect_to_stay(old)
            return False
        self._recorder.add(AgentsRestarted(time.time()))
        is_back = await until(
            lambda: not old & fleet.instances.keys() and not fleet.shortfall(), _RESTART_SECONDS
        )
        await fleet.sample("quiet")  # The next step's growth counts from here.
        return is_back

    def _note_stall(self, at: float, seconds: float) -> None:
        self._recorder.add(Disturbance(at, self._progress.step, "the engine stalled", seconds))

    async def _read_state(self, when: Literal["before", "after"]) -> None:
        reconcile = self._spec.checks.reconcile
        if reconcile is None or not reconcile.enabled:
            return
        await asyncio.sleep(reconcile.wait if when == "after" else 0)
        for rule in reconcile.rules:
            if when == "after" or rule.counter:
                await self._driver.read_state(rule, when)

    def _snapshot_at_first_hang(self, event: Event) -> None:
        step = self._progress.step
        if (
            isinstance(event, TaskEnded)
            and event.failure == "deadline"
            and self._progress.activity != "warm-up"
            and step not in self._steps_with_hangs
        ):
            self._steps_with_hangs.add(step)
            self._spawn(self._fleet.snapshot("hang"))

    def _hold_to_bounds(self, event: Event) -> None:
        if not self._outcome.done() and (cause := self._bounds.crossed_by(event)):
            self._outcome.set_exception(Stopped(cause))

    async def _stop_when_due(self) -> None:
        while not (cause := self._steering.stop_cause or self._bounds.overrun(self._gate.seconds)):
            await asyncio.sleep(0.05)
        raise Stopped(cause)

    async def _report_progress(self) -> None:
        while True:
            self._on_progress(self._progress.progress())
            await asyncio.sleep(0.2)
