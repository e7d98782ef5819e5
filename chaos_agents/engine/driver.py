"""Commands the load, and records what it sends and gets."""

import asyncio
import contextlib
import time
from typing import Literal

from chaos_agents.base.errors import CannotRun
from chaos_agents.base.model import Model
from chaos_agents.checks.reconcile import ReconcileRule
from chaos_agents.checks.record import TaskRecord
from chaos_agents.control.client import ControlClient, ControlError
from chaos_agents.control.messages import RENEW_SECONDS, Batch, ReadOrder
from chaos_agents.engine.recorder import Recorder
from chaos_agents.engine.stage import Instance, Stage
from chaos_agents.history.events import Purpose
from chaos_agents.spec.campaign import CampaignSpec

_START_SECONDS = 60.0


class Driver:
    def __init__(self, stage: Stage, client: ControlClient, recorder: Recorder, spec: CampaignSpec) -> None:
        self._stage = stage
        self._client = client
        self._recorder = recorder
        self._spec = spec
        self._control_url = self._service_url = ""
        # Planned tasks are numbered apart, so that a slow recovery cannot shift the next step's draws.
        self._next_planned, self._next_extra = 0, spec.task_count

    async def start(self) -> None:
        self._service_url = await self._stage.service_url(self._spec.target.service)
        self._control_url = await self._stage.start_load()
        gives_up = time.monotonic() + _START_SECONDS
        while cause := await self._ping():
            if time.monotonic() > gives_up:
                raise CannotRun(f"The load did not answer within {_START_SECONDS:.0f}s: {cause}.")
            await asyncio.sleep(0.05)

    async def keep_alive(self) -> None:
        while True:
            await asyncio.sleep(RENEW_SECONDS)
            await self._ping()

    async def _ping(self) -> str:
        try:
            await self._client.send("GET", f"{self._control_url}/ping", seconds=RENEW_SECONDS)
        except ControlError as error:
            return str(error)
        return ""

    async def send(
        self, step: str, cycle: int, purpose: Purpose, count: int, straight_to: Instance | None = None
    ) -> list[TaskRecord]:
        """Returns once each task has an outcome."""
        if purpose == "load":
            first, self._next_planned = self._next_planned, self._next_planned + count
        else:
            first, self._next_extra = self._next_extra, self._next_extra + count
        record = self._recorder.record
        batch = Batch(
            run=record.start.run,
            seed=self._spec.seed,
            load=self._spec.load,
            step=step,
            cycle=cycle,
            purpose=purpose,
            first=first,
            count=count,
            url=(straight_to and straight_to.entry_url) or self._service_url,
            instance=straight_to.name if straight_to else None,
            ramp=next((s.ramp for s in self._spec.steps if s.name == step and purpose == "load"), None),
        )
        await self._order("batches", batch)
        tasks = [
            task
            for number in range(first, first + count)
            if (task := record.tasks.get(number)) and task.ended
        ]
        if len(tasks) < count:
            raise CannotRun(
                f"The load gave no outcome for {count - len(tasks)} of {count} tasks; see its log."
            )
        return tasks

    async def read_state(self, rule: ReconcileRule, when: Literal["before", "after"]) -> None:
        base = await self._stage.service_url(rule.service) if rule.service else self._service_url
        seconds = max(10.0, self._spec.load.deadline)
        # The target's credentials go to the target alone.
        headers = self._spec.load.headers_from if base == self._service_url else []
        order = ReadOrder(
            rule=rule.name, when=when, url=base + rule.path, seconds=seconds, headers_from=headers
        )
        await self._order("reads", order)

    async def _order(self, what: str, order: Model) -> None:
        try:
            async with contextlib.aclosing(
                self._client.lines("POST", f"{self._control_url}/{what}", order)
            ) as reply:
                async for lines in reply:
                    self._recorder.add_lines(lines)
        except ControlError as error:
            raise CannotRun(f"The load stopped answering: {error}.") from None
