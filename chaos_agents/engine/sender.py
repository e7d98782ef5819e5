"""Sends the tasks of one cycle, and waits until the shims have told all about them."""

import math
from itertools import islice
from typing import Any

from chaos_agents.base.waiting import until
from chaos_agents.engine.context import StepContext
from chaos_agents.engine.stage import Instance
from chaos_agents.evidence.facts import CycleRecord, TaskRecord
from chaos_agents.history.events import Purpose

# The load keeps a hung task's connection a little longer, and a shim records a call only at its end.
_SECONDS_TO_RECORD_A_HANG = 2.0
_LEAST_AT_ONCE, _MOST_WAVES = 4, 20


class Sender:
    def __init__(self, context: StepContext, cycle: CycleRecord) -> None:
        self._context = context
        self._record = context.recorder.record
        self._cycle = cycle

    async def send(self, purpose: Purpose, count: int, **options: Any) -> list[TaskRecord]:
        cycle = self._cycle
        tasks = await self._context.driver.send(cycle.plan.name, cycle.number, purpose, count, **options)
        await self._until_recorded(tasks)
        return tasks

    async def send_to_each(self, purpose: Purpose, count: int, instances: list[Instance]) -> None:
        """Several instances get theirs at the same time, but not all: they may share a model's quota."""
        context, cycle = self._context, self._cycle
        width = max(_LEAST_AT_ONCE, math.ceil(len(context.fleet.instances) / _MOST_WAVES))
        width = max(1, min(width, context.spec.limits.in_flight // count))
        context.bounds.allow_extra(count * len(instances), cycles=0)
        tasks = []
        for wave in (instances[first : first + width] for first in range(0, len(instances), width)):
            tasks += await context.driver.send(
                cycle.plan.name, cycle.number, purpose, count * len(wave), straight_to=wave
            )
        await self._until_recorded(tasks)

    async def _until_recorded(self, tasks: list[TaskRecord]) -> None:
        await self._context.fleet.catch_up()
        if hung := [task for task in tasks if task.reply_grade.outcome == "hang"]:
            await until(lambda: all(map(self._is_recorded, hung)), _SECONDS_TO_RECORD_A_HANG)

    def _is_recorded(self, task: TaskRecord) -> bool:
        """Until a hung task's calls are known, it would seem never to have arrived, or to be untouched."""
        latest = max((self._record.time_of(call) + call.seconds for call in task.calls), default=0.0)
        return latest >= task.ended_at or bool(task.ended and task.ended.polls)

    @property
    def round_size(self) -> int:
        """Enough tasks to reach every replica, but no more than two seconds of load."""
        return min(4 * self._context.fleet.most_replicas, max(2, math.ceil(2 * self._context.spec.load.rate)))

    @property
    def spread(self) -> int:
        """How many tasks to start together, so that a caller with kept connections must open more of them."""
        return min(self._context.fleet.most_replicas, self.round_size, self._context.spec.limits.in_flight)

    def reached_lately(self, tasks: int) -> set[str]:
        """The instances that the latest tasks reached. A caller with kept connections misses the others."""
        latest = islice(reversed(self._record.tasks.values()), tasks)
        return {self._record.instance_of(call) for task in latest for call in task.calls}
