"""Judges the steps of a search, each by itself.

Plans in one load disturb each other, so no verdict rests on such a step. A search fails by its baseline,
and by the steps in which it confirmed a weakness.
"""

import copy
from collections.abc import Iterator, Set
from dataclasses import replace

import msgspec

from chaos_agents.base.identity import TaskNames
from chaos_agents.checks.findings import Check, Finding, NothingToCheck, count
from chaos_agents.checks.leaks import Leaks
from chaos_agents.checks.reconcile import Reconcile
from chaos_agents.evidence.record import Record, StepRecord
from chaos_agents.history.events import Explored, PlanState

TRIED: tuple[PlanState, ...] = ("held", "failed", "exposed", "unconfirmed")


class _OwnValues(TaskNames):
    """What other steps wrote to a key is passed over, as is what other runs wrote."""

    def __init__(self, run: str, tasks: Set[int]) -> None:
        super().__init__(run)
        self._own = set(map(self.value, tasks))

    def values_in(self, text: str) -> tuple[str, ...]:
        return tuple(value for value in super().values_in(text) if value in self._own)


def _with_steps(record: Record, *steps: StepRecord) -> Record:
    view = copy.copy(record)
    view.steps = {step.name: step for step in (record.baseline, *steps)}
    return view


def proofs(record: Record) -> Record:
    """The record with only the steps that the verdict rests on."""
    names = (weakness.step for weakness in (record.explored.weaknesses if record.explored else ()))
    view = _with_steps(record, *(record.steps[name] for name in names if name in record.steps))
    view.tasks = {task.number: task for step in view.steps.values() for task in step.tasks}
    return view


def findings_in(record: Record, step: StepRecord, check: Check) -> Iterator[Finding]:
    """What the check says of this step, whatever earlier ones left behind. `step` may lack some tasks."""
    order = list(record.steps)
    before = record.steps[order[max(0, order.index(step.name) - 1)]]
    is_baseline = step is record.baseline
    view = _with_steps(record, *([before] if isinstance(check, Leaks) else []), step)
    view.tasks = {task.number: task for task in step.tasks}
    view.names = _OwnValues(record.start.run, view.tasks.keys())
    view.states = [seen for seen in record.states if is_baseline or seen.step == step.name]
    earlier = [read for read in record.reads if read.when == "before"] if is_baseline else before.reads[::-1]
    view.reads = [*step.reads[::-1], *(msgspec.structs.replace(read, when="before") for read in earlier)]
    for finding in _reconciled(record, view, check) if isinstance(check, Reconcile) else check.judge(view):
        if finding.step in ("", step.name):
            finding.step = finding.step if is_baseline else step.name
            yield finding


def _reconciled(record: Record, view: Record, check: Reconcile) -> Iterator[Finding]:
    whole = copy.copy(record)
    whole.reads = view.reads
    for rule in check.rules:
        # A list also holds the tasks of other steps, and they are no phantoms.
        for finding in check.model_copy(update={"rules": [rule]}).judge(whole if rule.ids else view):
            if rule.counter or finding.step or len(view.steps) == 1:
                yield finding


def without(step: StepRecord, tasks: Set[int]) -> StepRecord:
    kept = [task for task in step.tasks if task.number not in tasks]
    return replace(step, tasks=kept, calls=[call for call in step.calls if call.task not in tasks])


def judge_search(record: Record, name: str, check: Check) -> Iterator[Finding]:
    explored = record.explored
    assert explored is not None
    if name == "fired":
        yield from _coverage(explored)
        return
    try:
        yield from findings_in(record, record.baseline, check)
    except NothingToCheck:
        # Some checks have nothing to say of a baseline. Those that have none of a step either are skipped.
        if not (finished := [step for step in record.fault_steps() if step.ends]):
            raise
        list(findings_in(record, next((s for s in finished if s.ends[-1].settled), finished[0]), check))
    for step in {weakness.step for weakness in explored.weaknesses if weakness.check == name}:
        if step != record.baseline.name:
            found = findings_in(record, record.steps[step], check)
            yield from (finding for finding in found if finding.verdict == "fail")


def _coverage(explored: Explored) -> Iterator[Finding]:
    plans = explored.plans
    if not (tried := sum(plans.get(state, 0) for state in TRIED)):
        if not explored.weaknesses:
            yield Finding("inconclusive", "", f"The search tried no fault. {explored.ending}".strip())
        return
    message = f"The search tried {count(tried, 'plan')}, of which {plans.get('held', 0)} held"
    yield Finding("pass", "", f"{message}, and left {plans.get('left', 0)}. {explored.ending}".strip())
    if doubtful := plans.get("unconfirmed"):
        message = f"{count(doubtful, 'plan')} seemed to fail in a batch, and were not confirmed alone."
        yield Finding("pass", "", message)
    if explored.untied:
        message = (
            f"Calls on {', '.join(explored.untied)} cannot be tied to tasks, so they got one plan at a time."
            " Pass on the traceparent header, $(task.id) or $(task.marker)."
        )
        yield Finding("pass", "", message)
