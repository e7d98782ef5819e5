"""What a search may still spend. Nothing here acts."""

import math
import time
from collections import Counter

from chaos_agents.base.durations import format_duration
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Call, Event, TaskEnded
from chaos_agents.spec.campaign import BASELINE, CampaignSpec

HALTED = "The system did not recover, and its agents cannot be restarted here."
NO_RESTART = "The agents cannot be restarted here."

# For each replica, to see that it has recovered and is no ghost.
_TASKS_TO_SETTLE = 10
# Faults bring retries.
_TOKENS_UNDER_FAULTS = 2


class Ended(Exception):
    """The search cannot go on. The message says why."""


class Budget:
    def __init__(self, spec: CampaignSpec, record: Record) -> None:
        assert spec.explore is not None
        self.tokens = 0
        self._allowed = spec.explore.budget
        self._rate = spec.load.rate
        self._record = record
        self._longest_task = 0.0

    def count(self, event: Event) -> None:
        if isinstance(event, Call) and not event.served:
            self.tokens += event.input_tokens + event.output_tokens
        elif isinstance(event, TaskEnded):
            self._longest_task = max(self._longest_task, event.seconds)

    @property
    def seconds_left(self) -> float:
        return self._record.baseline.starts[0].at + self._allowed.duration - time.time()

    def _tasks_left(
        self, spare_seconds: float = 0, spare_tasks: int = 0, retries: float = 1
    ) -> dict[str, float]:
        """How many more each of the budgets allows."""
        allowed, sent = self._allowed, self._record.tasks_sent
        left = {
            format_duration(allowed.duration): (self.seconds_left - spare_seconds) * self._rate,
            f"{allowed.tasks:,} tasks": allowed.tasks - sent - spare_tasks,
        }
        if allowed.tokens and self.tokens:
            each = retries * self.tokens / max(1, sent)
            left[f"{allowed.tokens:,} tokens"] = (allowed.tokens - self.tokens) / each - spare_tasks
        return left

    def _room(self) -> dict[str, float]:
        """For the load of one step, which must then end and settle."""
        agents = Counter(shim.agent for shim in self._record.shims.values() if shim.step == BASELINE)
        settling = _TASKS_TO_SETTLE * max(agents.values(), default=1)
        return self._tasks_left(self._longest_task + 1, settling, _TOKENS_UNDER_FAULTS)

    @property
    def room(self) -> int:
        return math.floor(min(self._room().values()))

    def afford(self, tasks: int) -> None:
        for name, room in self._room().items():
            if room < tasks:
                raise Ended(_spent(name))

    def overrun(self) -> str:
        """Why a step that is under way must stop."""
        return next((_spent(name) for name, left in self._tasks_left().items() if left <= 0), "")


def _spent(name: str) -> str:
    return f"Its budget of {name} is spent."
