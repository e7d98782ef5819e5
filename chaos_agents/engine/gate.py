"""Holds a run for a pause or a go-ahead. No fault is on while it waits."""

import time
from collections.abc import Callable

from chaos_agents.base.durations import format_duration
from chaos_agents.base.waiting import until
from chaos_agents.engine.progress import APPROVAL, PAUSED, ProgressTracker
from chaos_agents.engine.recorder import Recorder
from chaos_agents.engine.steering import Steering, Stopped
from chaos_agents.spec.safety import Approval


class Gate:
    def __init__(
        self, steering: Steering, recorder: Recorder, progress: ProgressTracker, limit: float
    ) -> None:
        self._steering = steering
        self._recorder = recorder
        self._progress = progress
        self._limit = limit
        self._began = time.monotonic()
        self._held_since: float | None = None

    @property
    def seconds(self) -> float:
        """How long the run has taken, without the time for which it was held."""
        return (self._held_since or time.monotonic()) - self._began

    @property
    def is_paused(self) -> bool:
        return self._steering.is_paused

    async def wait_while_paused(self) -> None:
        if self._steering.is_paused:
            self._note("paused", "The run is paused, and no fault is on.")
            await self._hold(PAUSED, lambda: not self._steering.is_paused, "it was paused")
            self._note("resumed", "The run goes on.")

    async def wait_for_approval(self, step: str, approval: Approval) -> None:
        self._progress.step = step
        if step not in self._steering.approved:
            self._note("awaitingApproval", f"The step {step} waits for a go-ahead. {approval.note}".strip())
            await self._hold(APPROVAL, lambda: step in self._steering.approved, f"{step} had no go-ahead")
        self._note("approved", f"The step {step} has its go-ahead.")

    async def _hold(self, activity: str, is_over: Callable[[], bool], why: str) -> None:
        before, self._progress.activity = self._progress.activity, activity
        since = self._held_since = time.monotonic()
        if not await until(is_over, self._limit):
            raise Stopped(f"The run was stopped: {why} for {format_duration(self._limit)}; see limits.pause.")
        self._began += time.monotonic() - since
        self._held_since, self._progress.activity = None, before

    def _note(self, kind: str, message: str) -> None:
        self._recorder.note(self._progress.step, kind, message)
