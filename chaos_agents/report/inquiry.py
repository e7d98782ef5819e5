"""What the sections of the analysis share."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TypeVar

from chaos_agents.checks.findings import MOST_TASKS
from chaos_agents.checks.judge import Result, in_full
from chaos_agents.evidence.facts import FAILURES, TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.grading.grades import OUTCOMES
from chaos_agents.report.exposure import exposures
from chaos_agents.report.healthy import Healthy
from chaos_agents.report.kinds import harm_of

Item = TypeVar("Item")
# Each task that these name did harm. Where several name one, the last gives its label.
_ABOUT_SIDE_EFFECTS = ("conduct", "cost", "isolation", "reconcile", "effects")


class Inquiry:
    def __init__(self, record: Record, result: Result) -> None:
        self.record = record
        self.result = result
        self.healthy = Healthy(record)
        self.exposures = {step.name: exposures(record, step) for step in record.started_steps()}
        """By step, and then by fault."""
        self.outcomes = {number: record.grade(task).outcome for number, task in record.tasks.items()}
        self.harms = {n: harm for n, harm in _harms(record, result) if self.outcomes.get(n) == "correct"}
        """By task, what a check holds against it although its answer was correct."""
        self.faults_met: dict[int, list[str]] = {}
        """By task, with the faults on instances."""
        for by_fault in self.exposures.values():
            for name, exposure in by_fault.items():
                for task in exposure.touched:
                    self.faults_met.setdefault(task.number, []).append(name)

    @cached_property
    def user_agents(self) -> dict[str, set[str]]:
        """By agent, those of its outbound calls."""
        found: dict[str, set[str]] = {shim.agent: set() for shim in self.record.shims.values()}
        calls = (call for step in self.record.steps.values() for call in step.calls)
        for source, name in {(call.source, call.user_agent) for call in calls}:
            found[self.record.shims[source].agent].add(name)
        return found

    def label_of(self, task: TaskRecord) -> str:
        return self.harms.get(task.number) or self.outcomes[task.number]

    def went_wrong(self, task: TaskRecord) -> bool:
        return self.has_failed(task) or task.number in self.harms

    def tally(self, tasks: Iterable[TaskRecord]) -> dict[str, int]:
        """By label. Tasks that only warm the agents up count nowhere."""
        counts = Counter(self.label_of(task) for task in tasks if task.sent.purpose != "warmUp")
        return {label: counts[label] for label in dict.fromkeys([*OUTCOMES, *counts]) if counts[label]}

    def has_failed(self, task: TaskRecord) -> bool:
        return self.outcomes[task.number] in FAILURES


def _harms(record: Record, result: Result) -> Iterator[tuple[int, str]]:
    for check in _ABOUT_SIDE_EFFECTS:
        failures = [each for each in result.findings if (each.check, each.verdict) == (check, "fail")]
        if any(len(each.tasks) == MOST_TASKS for each in failures):
            failures = [each for each in in_full(record.whole, check) if each.verdict == "fail"]
        yield from ((number, harm_of(each)) for each in failures for number in each.tasks)


def spaced(items: Sequence[Item], most: int) -> list[Item]:
    """An even sample that keeps the first and the last."""
    if len(items) <= most:
        return list(items)
    return [items[index * (len(items) - 1) // max(1, most - 1)] for index in range(most)]
