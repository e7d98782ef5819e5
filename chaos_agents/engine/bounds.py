"""A run's limits and its abort rule on errors. Nothing here acts: it says why the run must stop."""

import math
from collections import deque
from typing import NamedTuple, Self

from chaos_agents.base.durations import format_duration
from chaos_agents.evidence.facts import FAILURES, size_of
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Call, Event, TaskEnded
from chaos_agents.spec.campaign import CampaignSpec, Step

_TOKENS_FOR_A_TASK = 100_000
_SPARE_SECONDS = 600
# Settling may overrun its time, and the look for ghosts sends tasks that each take up to a deadline.
_DEADLINES_IN_A_CYCLE = 30
_LEAST_SPARE_TASKS = 1000
# What is kept back under a campaign's own limits, so that each planned cycle can settle.
_TASKS_TO_SETTLE, _SECONDS_TO_SETTLE, _SHARE_OF_TOKENS = 25, 15, 0.8


class Budget(NamedTuple):
    """The campaign's limits, with defaults that only a run gone wrong would reach."""

    tasks: int
    tokens: int
    seconds: float

    @classmethod
    def of(cls, spec: CampaignSpec, extra_tasks: int = 0, extra_cycles: int = 0) -> Self:
        limits, recovery = spec.limits, 2 * spec.recovery.within
        planned = spec.task_count + spec.warm_up_count + extra_tasks
        cycles = 1 + sum(step.repeat for step in spec.steps) + extra_cycles
        spare_tasks = max(_LEAST_SPARE_TASKS, math.ceil(spec.load.rate * recovery))
        cycle_seconds = recovery + spec.checks.leaks.quiet + _DEADLINES_IN_A_CYCLE * spec.load.deadline
        cycle_seconds += spec.ghost_response.study if spec.ghost_response else 0
        waits = spec.recovery.watch + (spec.checks.reconcile.wait if spec.checks.reconcile else 0)
        waits += cycles * spec.checks.effects.quiet if spec.checks.effects else 0
        load = spec.load_seconds + extra_tasks / spec.load.rate
        return cls(
            limits.tasks or planned + cycles * spare_tasks,
            limits.tokens or planned * _TOKENS_FOR_A_TASK,
            limits.duration or math.ceil(load + _SPARE_SECONDS + cycles * cycle_seconds + waits),
        )


class Bounds:
    def __init__(self, spec: CampaignSpec, record: Record) -> None:
        self.budget = Budget.of(spec)
        self._spec = spec
        self._record = record
        self._rule = spec.abort_when.error_share
        self._latest: deque[bool] = deque(maxlen=self._rule.of_last if self._rule else 0)
        self._tokens = self._extra_tasks = self._extra_cycles = 0

    def allow_for(self, step: Step) -> None:
        """The defaults follow the plan, also where it grows during the run."""
        self._spec = self._spec.model_copy(update={"steps": [*self._spec.steps, step]})
        self.allow_extra(0, 0)

    def allow_extra(self, tasks: int, cycles: int = 1) -> None:
        """Each round of extra tasks may wait out a deadline, and so counts as a cycle."""
        self._extra_tasks += tasks
        self._extra_cycles += cycles
        self.budget = Budget.of(self._spec, self._extra_tasks, self._extra_cycles)

    def spare_tasks(self, seconds: float) -> float:
        """How many more the campaign's own limits allow by now, beside the rest of its plan."""
        spec, record, limits = self._spec, self._record, self._spec.limits
        planned = spec.task_count - sum(size_of(step.load) for step in record.steps.values())
        cycles = 1 + sum(max(0, step.plan.cycles - len(step.ends)) for step in record.steps.values())
        rooms = [math.inf]
        if limits.tasks:
            rooms.append(limits.tasks - record.tasks_sent)
        if limits.duration:
            each = _SECONDS_TO_SETTLE + spec.load.deadline
            rooms.append((limits.duration - seconds - cycles * each - spec.recovery.watch) * spec.load.rate)
        if limits.tokens and self._tokens:
            rooms.append((limits.tokens * _SHARE_OF_TOKENS - self._tokens) * record.tasks_sent / self._tokens)
        return max(0.0, min(rooms) - planned - cycles * _TASKS_TO_SETTLE)

    def crossed_by(self, event: Event) -> str:
        if isinstance(event, Call) and not event.served:
            self._tokens += event.input_tokens + event.output_tokens
            if self._tokens > self.budget.tokens:
                return (
                    f"The run was stopped at its limit of {self.budget.tokens:,} tokens; see limits.tokens."
                )
        elif isinstance(event, TaskEnded) and (rule := self._rule):
            task = self._record.tasks[event.task]
            if task.sent.purpose in ("load", "extra"):
                self._latest.append(task.reply_grade.outcome in FAILURES)
                # It is taken over the full count from the start, or the first error would be a share of 1.
                if (failed := sum(self._latest)) > round(rule.above * rule.of_last, 6):
                    return (
                        f"The run was aborted: {failed} of the last {len(self._latest)} tasks failed, "
                        f"and abortWhen.errorShare allows {rule.above:g} of {rule.of_last}."
                    )
        return ""

    def too_many(self, more_tasks: int) -> str:
        if self._record.tasks_sent + more_tasks <= self.budget.tasks:
            return ""
        return f"The run was stopped short of its limit of {self.budget.tasks:,} tasks; see limits.tasks."

    def overrun(self, seconds: float) -> str:
        if seconds <= self.budget.seconds:
            return ""
        limit = format_duration(self.budget.seconds)
        return f"The run was stopped at its limit of {limit}; see limits.duration."
