"""A fault that is switched on, and which calls it chooses. Written once for all faults."""

import asyncio
from collections import Counter
from collections.abc import Coroutine
from typing import Any

from chaos_agents.base.draws import draw
from chaos_agents.base.identity import is_control
from chaos_agents.spec.campaign import FaultSpec


class Armed:
    def __init__(self, name: str, spec: FaultSpec, seed: int, agent: str) -> None:
        self.name = name
        self.spec = spec
        self.match = spec.match
        self.fault = spec.fault
        self.phase = spec.phase
        reads_request = spec.inject.custom or getattr(self.fault, "reads_request", False)
        self.reads_request_later = self.phase == "response" and bool(reads_request or self.match.contains)
        self.undone = asyncio.Event()
        self.work: set[asyncio.Task[None]] = set()
        """Cancelled by the undo."""
        self.call_arrived = asyncio.Event()
        self.acted = asyncio.Event()
        self.is_acting = False
        self.has_killed = False
        self._draw_facts = (seed, name, agent)
        self._matched: Counter[int | None] = Counter()
        self._unattributed = 0
        self._tasks = frozenset(spec.tasks or ())

    def is_for(self, task: int | None) -> bool:
        if task is not None and is_control(task):
            return False
        return not self._tasks or task in self._tasks

    def has_place_for(self, task: int | None) -> bool:
        """Asked once for each call as it arrives, so that no other fault can shift the count."""
        calls = self.spec.calls
        if not calls or not calls.only:
            return True
        counted = task if calls.per == "task" else None
        self._matched[counted] += 1
        return self._matched[counted] in calls.only and (task is not None or calls.per != "task")

    def chooses(self, task: int | None, route: str, attempt: str) -> bool:
        """Asked once for each matching call."""
        if (calls := self.spec.calls) and not calls.only:
            if calls.per == "task" and task is None:
                return False
            counted = task if calls.per == "task" else None
            self._matched[counted] += 1
            position = self._matched[counted]
            if position > calls.first if calls.first else position % (calls.every or 1):
                return False
        if self.spec.probability == 1:
            return True
        if task is None:
            self._unattributed += 1
            attempt = str(self._unattributed)
        elif self.match.part == "toolResult":
            attempt = ""  # A result is sent again with each later prompt, and must not heal in between.
        return draw(*self._draw_facts, task, route, attempt) < self.spec.probability

    def chance(self, task: int | None) -> float:
        """For the fault's own choices."""
        return draw(*self._draw_facts, task, "choice")

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self.work.add(task)
        task.add_done_callback(self.work.discard)
        if self.undone.is_set():
            task.cancel()
        return task
