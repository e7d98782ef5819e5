"""Commands the load, and records what it sends and gets."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Literal

from chaos_agents.base.errors import CannotRun
from chaos_agents.base.identity import FIRST_PAIRED
from chaos_agents.base.model import Model
from chaos_agents.base.waiting import cancel
from chaos_agents.checks.reconcile import ReconcileRule
from chaos_agents.checks.state_sources import Pages
from chaos_agents.control.client import ControlClient, ControlError
from chaos_agents.control.messages import RENEW_SECONDS, Batch, Destination, ReadOrder, Resumption
from chaos_agents.engine.bounds import Bounds
from chaos_agents.engine.recorder import Recorder
from chaos_agents.engine.stage import Instance, Stage
from chaos_agents.engine.steering import Steering, Stopped
from chaos_agents.evidence.facts import TaskRecord
from chaos_agents.history.events import Purpose, TaskEnded, TaskSent
from chaos_agents.spec.campaign import MOST_TASKS, CampaignSpec
from chaos_agents.spec.schedule import Ramp

Pause = Callable[[float], Awaitable[None]]
"""Is given how many seconds of the batch have been sent, and returns when the rest may follow."""

_START_SECONDS = 60.0
_HOLD_SECONDS = 0.05


class Driver:
    def __init__(
        self,
        stage: Stage,
        client: ControlClient,
        recorder: Recorder,
        spec: CampaignSpec,
        bounds: Bounds,
        steering: Steering,
    ) -> None:
        self._stage = stage
        self._client = client
        self._recorder = recorder
        self._spec = spec
        self._bounds = bounds
        self._steering = steering
        self._service_url = ""
        self._workers: list[str] = []
        # Planned tasks are numbered apart, so that a slow recovery cannot shift the next step's draws.
        self._next_planned, self._next_extra = 0, MOST_TASKS if spec.explore else spec.task_count
        self._next_paired = FIRST_PAIRED
        self._last_sent: dict[str, int] = {}
        """The number of each worker's latest task in the present batch."""
        self._ended = 0

    async def start(self) -> None:
        self._service_url = await self._stage.service_url(self._spec.target.service)
        self._workers = await self._stage.start_load()
        gives_up = time.monotonic() + _START_SECONDS
        while cause := await self._tell_all("GET", "ping"):
            if time.monotonic() > gives_up:
                raise CannotRun(f"The load did not answer within {_START_SECONDS:.0f}s: {cause}.")
            await asyncio.sleep(0.05)

    async def keep_alive(self) -> None:
        while True:
            await asyncio.sleep(RENEW_SECONDS)
            await self._tell_all("GET", "ping")

    async def _tell_all(self, method: str, what: str) -> str:
        """Gives the cause where a worker did not answer."""

        async def tell(worker: str) -> str:
            try:
                await self._client.send(method, f"{worker}/{what}", seconds=RENEW_SECONDS, is_urgent=True)
            except ControlError as error:
                return str(error)
            return ""

        return max(await asyncio.gather(*map(tell, self._workers)))

    async def send(
        self,
        step: str,
        cycle: int,
        purpose: Purpose,
        count: int,
        straight_to: Sequence[Instance] = (),
        abreast: int = 1,
        pause: Pause | None = None,
        ramp: Ramp | None = None,
        in_pairs: bool = False,
        like: Sequence[int] = (),
        resumed: Sequence[tuple[int, Instance | None]] = (),
    ) -> list[TaskRecord]:
        """Returns once each task has an outcome, and gives those that the record still holds.

        With `pause`, a person may hold the batch partway.
        Every second task takes the case of one in `like`. `resumed` names sessions, and where each lives.
        """
        if cause := self._bounds.too_many(count):
            raise Stopped(cause)
        if purpose == "load":
            first, self._next_planned = self._next_planned, self._next_planned + count
        elif in_pairs:
            first, self._next_paired = self._next_paired, self._next_paired + count + count % 2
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
            url=self._service_url,
            straight_to=[Destination(instance=each.name, url=self._url_of(each)) for each in straight_to],
            abreast=abreast,
            ramp=ramp,
            like={
                str(number): other
                for number, other in zip(range(first, first + count, 2), like, strict=False)
            },
            resumed=[Resumption(task=task, url=self._url_of(instance)) for task, instance in resumed],
        )
        self._last_sent, self._ended = {}, 0
        while await self._send_the_rest(batch, pause is not None) and pause:
            if not (unsent := self._starts(batch)):
                break
            await pause(batch.start_of(min(unsent.values())))
        if self._ended < count and not resumed:
            raise CannotRun(
                f"The load gave no outcome for {count - self._ended} of {count} tasks; see its log."
            )
        return [task for n in range(first, first + count) if (task := record.tasks.get(n)) and task.ended]

    def _url_of(self, instance: Instance | None) -> str:
        return (instance and instance.entry_url) or self._service_url

    def _starts(self, batch: Batch) -> dict[str, int]:
        """For each worker with tasks left, the index after the last that it sent. So none is sent twice."""
        starts = {}
        for place, worker in enumerate(self._workers):
            last = self._last_sent.get(worker)
            start = place if last is None else last - batch.first + len(self._workers)
            if start < batch.count:
                starts[worker] = start
        return starts

    async def _send_the_rest(self, batch: Batch, may_hold: bool) -> bool:
        """Says whether the workers were told to hold."""
        starts, stride, was_held = self._starts(batch), len(self._workers), False
        if batch.resumed:
            starts, stride = dict.fromkeys(self._workers, 0), 1
        obstacles = self._recorder.record.obstacles
        known = len(obstacles)
        share = {
            "stride": stride,
            "origin": min(starts.values(), default=0),
            "most_in_flight": self._spec.limits.in_flight // stride,
        }

        async def hold_when_asked() -> None:
            nonlocal was_held
            while True:
                await asyncio.sleep(_HOLD_SECONDS)
                # Again and again, since it may overtake the batch.
                if (may_hold and self._steering.is_paused) or len(obstacles) > known:
                    was_held = True
                    await self._tell_all("POST", "hold")

        orders = [
            asyncio.create_task(
                self._order(worker, "batches", batch.model_copy(update=share | {"start": at}))
            )
            for worker, at in starts.items()
        ]
        holding = asyncio.create_task(hold_when_asked())
        try:
            await asyncio.gather(*orders)
        finally:
            await cancel(holding, *orders)
        if len(obstacles) > known:
            raise Stopped(obstacles[known].cause)
        return was_held

    async def read_state(self, rule: ReconcileRule, when: Literal["before", "after"]) -> None:
        base = ""
        # In a cluster the load connects only to Services, whatever host a store's URL names.
        if rule.path or self._stage.name == "kubernetes":
            base = await self._stage.service_url(rule.service) if rule.service else self._service_url
        order = ReadOrder(
            rule=rule.name,
            when=when,
            url=base + (rule.path or ""),
            seconds=max(10.0, self._spec.load.deadline),
            run=self._recorder.record.names.run,
            # The target's credentials go to the target alone.
            headers_from=self._spec.load.headers_from if base == self._service_url else [],
            pages=(rule.pages or Pages()) if rule.path and rule.ids else None,
            postgres=rule.postgres,
            redis=rule.redis,
        )
        await self._order(self._workers[0], "reads", order)

    async def _order(self, worker: str, what: str, order: Model) -> None:
        try:
            async with contextlib.aclosing(self._client.lines("POST", f"{worker}/{what}", order)) as reply:
                async for lines in reply:
                    for event in self._recorder.add_lines(lines):
                        self._ended += isinstance(event, TaskEnded)
                        if isinstance(event, TaskSent):
                            self._last_sent[worker] = max(event.task, self._last_sent.get(worker, 0))
        except ControlError as error:
            raise CannotRun(f"The load stopped answering: {error}.") from None
