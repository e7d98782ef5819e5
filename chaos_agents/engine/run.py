"""A whole run: preflight, baseline, steps, quiet. Judging comes later, from the history alone."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Coroutine
from functools import partial
from pathlib import Path
from typing import Any, Literal

from chaos_agents.base.errors import CannotRun
from chaos_agents.base.identity import new_run_id
from chaos_agents.base.waiting import cancel, until
from chaos_agents.checks.soundness import broken_baseline
from chaos_agents.control.client import ControlClient
from chaos_agents.engine import planning
from chaos_agents.engine.cycle import Cycle
from chaos_agents.engine.driver import Driver
from chaos_agents.engine.fleet import Fleet
from chaos_agents.engine.guide import Controls, Guide
from chaos_agents.engine.progress import Progress, Scoreboard
from chaos_agents.engine.recorder import Recorder
from chaos_agents.engine.stage import Stage
from chaos_agents.history.events import Event, Obstacle, RunEnded, TaskEnded
from chaos_agents.history.file import HISTORY
from chaos_agents.spec.campaign import BASELINE, CampaignSpec, FaultCampaign, Step

_log = logging.getLogger(__name__)
_RESTART_SECONDS = 60.0


async def run_campaign(
    campaign: FaultCampaign,
    stage: Stage,
    folder: Path,
    on_progress: Callable[[Progress], None],
    guide: Guide | None = None,
) -> None:
    """Writes campaign.yaml and history.jsonl. Cancelling it undoes all faults and keeps the partial run."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "campaign.yaml").write_text(planning.stored_campaign(campaign), encoding="utf-8")
    # Closing the file fails where the disk is full, which the history's missing end then shows.
    with contextlib.suppress(OSError, CannotRun), (folder / HISTORY).open("wb") as history:
        recorder = Recorder(history, planning.first_event(campaign, new_run_id(), stage.name))
        await _Run(campaign.spec, stage, recorder, on_progress).execute(guide)


class _Run:
    def __init__(
        self, spec: CampaignSpec, stage: Stage, recorder: Recorder, on_progress: Callable[[Progress], None]
    ) -> None:
        self._spec = spec
        self._stage = stage
        self._recorder = recorder
        self._on_progress = on_progress
        self._scoreboard = Scoreboard(recorder.record)
        self._background: set[asyncio.Task[None]] = set()
        self._outcome: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._steps_with_hangs: set[str] = set()
        self._is_settled = True
        self._client = ControlClient(stage.credentials)
        self._fleet = Fleet(stage, self._client, recorder, spec, self._spawn)
        self._driver = Driver(stage, self._client, recorder, spec)
        recorder.listeners += [self._scoreboard.count, self._snapshot_at_first_hang]

    async def execute(self, guide: Guide | None) -> None:
        self._spawn(self._report_progress())
        steps = self._spawn(self._go_through_the_plan(guide))
        try:
            await self._outcome
        except CannotRun as cause:
            self._obstruct(*cause.args)
        except asyncio.CancelledError:
            self._obstruct("The run was interrupted.")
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
        self._scoreboard.activity = "clean-up"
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
        self._recorder.add(RunEnded(time.time()))
        self._on_progress(self._scoreboard.progress())

    def _obstruct(self, *causes: str) -> None:
        step = self._scoreboard.step if self._recorder.record.baseline.starts else ""
        for cause in causes:
            self._recorder.add(Obstacle(time.time(), step, cause))

    async def _go_through_the_plan(self, guide: Guide | None) -> None:
        await self._preflight()
        await self._read_state("before")
        self._recorder.add(await self._cycle(BASELINE, 0).run_baseline())
        if not any(broken_baseline(self._recorder.record)):
            await (guide(self._controls()) if guide else self._run_steps())
            self._scoreboard.activity = "quiet"
            await self._read_state("after")
        self._outcome.set_result(None)

    async def _preflight(self) -> None:
        await self._stage.start()
        await self._fleet.assemble()
        if obstacles := list(planning.obstacles(self._spec, self._fleet.ready)):
            raise CannotRun(*obstacles)
        await self._driver.start()
        self._spawn(self._driver.keep_alive())

    async def _run_steps(self) -> None:
        for step in self._spec.steps:
            if not await self._run_step(step):
                return

    async def _run_step(self, step: Step) -> bool:
        """Every step comes through here, a guide's too. False where the run cannot go on."""
        for number in range(step.repeat):
            if not self._is_settled and not await self._restart():
                return False
            if step.name not in self._recorder.record.steps:
                self._recorder.add(planning.added_step(step, self._spec.load.rate))
            ended = await self._cycle(step.name, number).run(step.named_faults())
            self._recorder.add(ended)
            self._is_settled = ended.settled
        return True

    def _controls(self) -> Controls:
        read_state = partial(self._driver.read_state, when="after")
        return Controls(self._recorder, lambda: self._fleet.ready, self._run_step, read_state)

    def _cycle(self, step: str, number: int) -> Cycle:
        return Cycle(self._spec, self._recorder, self._fleet, self._driver, self._scoreboard, step, number)

    async def _restart(self) -> bool:
        if self._spec.recovery.on_unsettled != "restart":
            return False
        self._scoreboard.activity = "restart"
        old = set(self._fleet.instances)
        fleet = self._fleet
        return await self._stage.restart() and await until(
            lambda: not old & fleet.instances.keys() and not fleet.shortfall(), _RESTART_SECONDS
        )

    async def _read_state(self, when: Literal["before", "after"]) -> None:
        reconcile = self._spec.checks.reconcile
        if reconcile is None or not reconcile.enabled:
            return
        await asyncio.sleep(reconcile.wait if when == "after" else 0)
        for rule in reconcile.rules:
            if when == "after" or rule.counter:
                await self._driver.read_state(rule, when)

    def _snapshot_at_first_hang(self, event: Event) -> None:
        step = self._scoreboard.step
        if (
            isinstance(event, TaskEnded)
            and event.failure == "deadline"
            and self._scoreboard.activity != "warm-up"
            and step not in self._steps_with_hangs
        ):
            self._steps_with_hangs.add(step)
            self._spawn(self._fleet.snapshot("hang"))

    async def _report_progress(self) -> None:
        while True:
            self._on_progress(self._scoreboard.progress())
            await asyncio.sleep(0.2)
