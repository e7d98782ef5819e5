"""What the sections of the analysis share."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import TypeVar

from chaos_agents.checks.judge import Result
from chaos_agents.evidence.facts import FAILURES, TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.report.exposure import exposures
from chaos_agents.report.healthy import Healthy

Item = TypeVar("Item")


class Inquiry:
    def __init__(self, record: Record, result: Result) -> None:
        self.record = record
        self.result = result
        self.healthy = Healthy(record)
        self.exposures = {step.name: exposures(record, step) for step in record.started_steps()}
        """By step, and then by fault."""
        self.outcomes = {number: record.grade(task).outcome for number, task in record.tasks.items()}
        self.faults_met: dict[int, list[str]] = {}
        """By task, with the faults on instances."""
        for by_fault in self.exposures.values():
            for name, exposure in by_fault.items():
                for task in exposure.touched:
                    self.faults_met.setdefault(task.number, []).append(name)

    @cached_property
    def user_agents(self) -> dict[str, set[str]]:
        """By agent, those of its outbound calls."""
        found: dict[str, set[str]] = defaultdict(set)
        calls = (call for step in self.record.steps.values() for call in step.calls)
        for source, name in {(call.source, call.user_agent) for call in calls}:
            found[self.record.shims[source].agent].add(name)
        return found

    def has_failed(self, task: TaskRecord) -> bool:
        return self.outcomes[task.number] in FAILURES


def spaced(items: Sequence[Item], most: int) -> list[Item]:
    """An even sample that keeps the first and the last."""
    if len(items) <= most:
        return list(items)
    return [items[index * (len(items) - 1) // max(1, most - 1)] for index in range(most)]
