"""A run's limits and its abort rule on errors. Nothing here acts: it says why the run must stop."""

import math
from collections import deque
from typing import NamedTuple, Self

from chaos_agents.base.durations import format_duration
from chaos_agents.checks.noise import FAILURES
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Call, Event, TaskEnded
from chaos_agents.spec.campaign import CampaignSpec, Step

_TOKENS_FOR_A_TASK = 100_000
_SPARE_SECONDS = 600
# Settling may overrun its time, and the look for ghosts sends tasks that each take up to a deadline.
_DEADLINES_IN_A_CYCLE = 30
_LEAST_SPARE_TASKS = 1000


class Budget(NamedTuple):
    """The campaign's limits, with defaults that only a run gone wrong would reach."""

    tasks: int
    tokens: int
    seconds: float

    @classmethod
    def of(cls, spec: CampaignSpec) -> Self:
        limits, recovery = spec.limits, 2 * spec.recovery.within
        planned, cycles = spec.task_count + spec.warm_up_count, 1 + sum(step.repeat for step in spec.steps)
        spare_tasks = max(_LEAST_SPARE_TASKS, math.ceil(spec.load.rate * recovery))
        cycle_seconds = recovery + spec.checks.leaks.quiet + _DEADLINES_IN_A_CYCLE * spec.load.deadline
        cycle_seconds += spec.ghost_response.study if spec.ghost_response else 0
        last_read = spec.checks.reconcile.wait if spec.checks.reconcile else 0
        return cls(
            limits.tasks or planned + cycles * spare_tasks,
            limits.tokens or planned * _TOKENS_FOR_A_TASK,
            limits.duration
            or math.ceil(spec.load_seconds + _SPARE_SECONDS + cycles * cycle_seconds + last_read),
        )


class Bounds:
    def __init__(self, spec: CampaignSpec, record: Record) -> None:
        self.budget = Budget.of(spec)
        self._spec = spec
        self._record = record
        self._rule = spec.abort_when.error_share
        self._latest: deque[bool] = deque(maxlen=self._rule.of_last if self._rule else 0)
        self._tokens = 0

    def allow_for(self, step: Step) -> None:
        """The defaults follow the plan, also where it grows during the run."""
        self._spec = self._spec.model_copy(update={"steps": [*self._spec.steps, step]})
        self.budget = Budget.of(self._spec)

    def crossed_by(self, event: Event) -> str:
        if isinstance(event, Call) and not event.served:
            self._tokens += event.input_tokens + event.output_tokens
            if self._tokens > self.budget.tokens:
                return (
                    f"The run was stopped at its limit of {self.budget.tokens:,} tokens; see limits.tokens."
                )
        elif isinstance(event, TaskEnded) and (rule := self._rule):
            task = self._record.tasks[event.task]
            if task.sent.purpose == "load":
                self._latest.append(task.reply_grade.outcome in FAILURES)
                # It is taken over the full count from the start, or the first error would be a share of 1.
                if (failed := sum(self._latest)) > round(rule.above * rule.of_last, 6):
                    return (
                        f"The run was aborted: {failed} of the last {len(self._latest)} tasks failed, "
                        f"and abortWhen.errorShare allows {rule.above:g} of {rule.of_last}."
                    )
        return ""

    def too_many(self, more_tasks: int) -> str:
        if len(self._record.tasks) + more_tasks <= self.budget.tasks:
            return ""
        return f"The run was stopped short of its limit of {self.budget.tasks:,} tasks; see limits.tasks."

    def overrun(self, seconds: float) -> str:
        if seconds <= self.budget.seconds:
            return ""
        limit = format_duration(self.budget.seconds)
        return f"The run was stopped at its limit of {limit}; see limits.duration."
