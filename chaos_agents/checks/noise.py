"""How often the agent fails with no fault, so that no check takes that for a fault's damage."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from chaos_agents.base.model import Model
from chaos_agents.evidence.intervals import Share, at_least, bounds
from chaos_agents.evidence.record import Record, TaskRecord

FAILURES = ("wrong", "error", "hang")
# A run asks these questions many times, for each step and instance, so each must rarely mislead.
_BY_CHANCE = 1e-4


class Tolerance(Model):
    """The settings of the `answers` check that all checks go by."""

    compare: Literal["auto", "baseline", "exact"] = "auto"
    """`exact` needs a perfect baseline, and one wrong answer fails. `baseline` compares the tasks that a
    fault touched with untouched ones. `auto` compares only after an imperfect baseline."""
    margin: float = Field(default=0.1, gt=0, le=0.9)
    """In a comparison, how much larger the share of failures may be among touched tasks."""
    confidence: float = Field(default=0.95, ge=0.8, le=0.9999)
    """How sure a comparison must be, for a pass and for a fail."""
    min_baseline: float = Field(default=0.8, ge=0.1, le=1)
    """A baseline with a smaller share of correct tasks is broken, not noisy."""


def case_of(task: TaskRecord) -> tuple[str, int]:
    return task.sent.name, task.sent.case


class Noise:
    """With a perfect baseline and no `compare: baseline` there is none, and it explains nothing."""

    def __init__(self, record: Record) -> None:
        self._record = record
        written = record.start.checks.get("answers") or {}
        self.settings = Tolerance.model_validate(
            {name: written.get(name) for name in Tolerance.field_names()}
        )
        graded = [task for task in record.baseline.load if record.grade(task).outcome != "ungraded"]
        failed = [task for task in graded if record.grade(task).outcome in FAILURES]
        self.is_present = self.settings.compare == "baseline" or (
            self.settings.compare == "auto" and bool(failed)
        )
        self.outcomes = (
            {"wrong", *(record.grade(task).outcome for task in failed)} if self.is_present else set()
        )
        """A model's noise is wrong answers. Errors and hangs are noise only if the baseline had them."""
        self._rate = bounds(Share(len(failed) / (len(graded) or 1), len(graded)), 0.95)[1]
        self._tried, self._failed = Counter(map(case_of, graded)), Counter(map(case_of, failed))

    def covers(self, task: TaskRecord) -> bool:
        """The task failed in a way that the agent also does with no fault."""
        return self._record.grade(task).outcome in self.outcomes

    def is_usual(self, tasks: Sequence[TaskRecord]) -> bool:
        """No more of these tasks failed than would with no fault."""
        failed = self._failures_in(tasks)
        return all(map(self.covers, failed)) and len(failed) <= sum(map(self._chance, tasks))

    def may_explain(self, tasks: Sequence[TaskRecord]) -> bool:
        """As many of these tasks could have failed by bad luck."""
        failed = self._failures_in(tasks)
        if not failed or not all(map(self.covers, failed)):
            return False
        return at_least(len(failed), len(tasks), sum(map(self._chance, tasks)) / len(tasks)) > _BY_CHANCE

    @property
    def telling_streak(self) -> int:
        """About how many failures in a row it cannot explain."""
        return math.ceil(math.log(_BY_CHANCE) / math.log(min(self._rate, 0.9))) if self.is_present else 1

    def _failures_in(self, tasks: Sequence[TaskRecord]) -> list[TaskRecord]:
        return [task for task in tasks if self._record.grade(task).outcome in FAILURES]

    def _chance(self, task: TaskRecord) -> float:
        """A model may get one case wrong every time."""
        return max(self._rate, self._failed[case_of(task)] / (self._tried[case_of(task)] + 1))
