"""Judges the steps of a search, each by itself.

Plans in one load disturb each other, so no verdict rests on such a step. A search fails by its baseline,
and by the steps in which it confirmed a weakness.
"""

import contextlib
import copy
from collections.abc import Iterator, Set

import msgspec

from chaos_agents.base.identity import TaskNames
from chaos_agents.checks.coverage import findings_of
from chaos_agents.checks.findings import Check, Code, Finding, NothingToCheck
from chaos_agents.checks.leaks import Leaks
from chaos_agents.checks.reconcile import Reconcile
from chaos_agents.evidence.facts import StepRecord
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Explored, PlanState

TRIED: tuple[PlanState, ...] = ("held", "failed", "exposed", "unconfirmed")
_NO_PLAN = Code("search.noPlan", "inconclusive", "the search finished no plan", "{ending}")
_SUSPECTED = Code(
    "search.suspected",
    "inconclusive",
    "the search ended before it could confirm or rule out that {symptom}",
    "{ending} Give it a larger budget.",
)
_COVERAGE = Code(
    "search.coverage",
    "pass",
    "the search tried {tried:#plan}, of which {held} held, and left {left}",
    "{ending}",
)
_UNCONFIRMED = Code(
    "search.unconfirmed", "pass", "{plans:#plan} seemed to fail in a batch, and were not confirmed alone"
)
UNTIED = Code(
    "search.untied",
    "pass",
    "calls on {routes} cannot be tied to tasks, so they got one plan at a time",
    "Pass on the traceparent header, $(task.id) or $(task.marker).",
)
NO_RETRY = Code(
    "search.noRetry",
    "pass",
    "one passing 503 fails the task openly at {sites}",
    "A retry would absorb it; `requireRetry: true` makes that a fail.",
)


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
    """What the check says of this step, whatever earlier ones left behind."""
    order = list(record.steps)
    before = record.steps[order[max(0, order.index(step.name) - 1)]]
    is_baseline = step is record.baseline
    view = _with_steps(record, *([before] if isinstance(check, Leaks) else []), step)
    view.tasks = {task.number: task for task in step.tasks}
    view.names = _OwnValues(record.start.run, view.tasks.keys())
    view.states = [seen for seen in record.states if is_baseline or seen.step == step.name]
    earlier = [read for read in record.reads if read.when == "before"] if is_baseline else before.reads[::-1]
    view.reads = [*step.reads[::-1], *(msgspec.structs.replace(read, when="before") for read in earlier)]
    for finding in (
        _reconciled(record, view, check) if isinstance(check, Reconcile) else findings_of(check, view)
    ):
        if finding.step in ("", step.name):
            finding.step = finding.step if is_baseline else step.name
            yield finding


def _reconciled(record: Record, view: Record, check: Reconcile) -> Iterator[Finding]:
    whole = copy.copy(record)
    whole.reads = view.reads
    for rule in check.rules:
        # A list also holds the tasks of other steps, and they are no phantoms.
        for finding in findings_of(
            check.model_copy(update={"rules": [rule]}), view if rule.counter else whole
        ):
            if rule.counter or finding.step or len(view.steps) == 1:
                yield finding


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
    proven: list[Finding] = []
    # A trial that confirms one weakness may prove others.
    for step in dict.fromkeys(
        each.step for each in explored.weaknesses if each.check == name or each.runs > 1 or each.control
    ):
        with contextlib.suppress(NothingToCheck):
            found = findings_in(record, record.steps[step], check) if step != record.baseline.name else ()
            is_observed = record.steps[step].plan.require == "observe"
            proven += (each for each in found if each.verdict == "fail" or (is_observed and each.symptom))
    settled = {each.symptom for each in proven if each.verdict == "fail"}
    for suspected, symptom in explored.suspicions:
        if suspected == name and symptom not in settled:
            yield _SUSPECTED("", symptom=symptom, ending=explored.ending)
    yield from proven


def _coverage(explored: Explored) -> Iterator[Finding]:
    plans, ending = explored.plans, explored.ending
    if not sum(plans.get(state, 0) for state in TRIED if state != "unconfirmed"):
        if not explored.weaknesses:
            yield _NO_PLAN("", ending=ending)
        return
    tried = sum(plans.get(state, 0) for state in TRIED)
    yield _COVERAGE("", tried=tried, held=plans.get("held", 0), left=plans.get("left", 0), ending=ending)
    if doubtful := plans.get("unconfirmed"):
        yield _UNCONFIRMED("", plans=doubtful)
    if explored.untied:
        yield UNTIED("", routes=", ".join(explored.untied))
    if explored.unretried:
        yield NO_RETRY("", sites=", ".join(explored.unretried[:8]))
