"""No task's marker turned up in another task's answer or model prompt.

It sees only markers, and only prompts that cross a shim.
"""

from collections.abc import Iterator

from chaos_agents.checks.findings import (
    Check,
    Code,
    Coverage,
    Finding,
    NothingToCheck,
    about_tasks,
    reference,
)
from chaos_agents.evidence.facts import StepRecord
from chaos_agents.evidence.record import Record

IN_ANSWER = Code(
    "isolation.answer",
    "fail",
    "{answers:#answer} held another task's marker",
    symptom="one task's data reaches another",
)
IN_PROMPT = IN_ANSWER._replace(
    name="isolation.prompt", what="{prompts:#model prompt} held another task's marker"
)


class Isolation(Check):
    """No task's marker is in another task's answer or model prompt."""

    def needs(self) -> tuple[Coverage, ...]:
        return ("events",)

    def judge(self, record: Record) -> Iterator[Finding]:
        if not record.has_markers:
            raise NothingToCheck("no request holds $(task.marker)")
        for step in record.started_steps():
            yield from _answers(record, step)
            yield from _prompts(record, step)


def _is_operation(record: Record, number: int | None) -> bool:
    """What an operation on a key reads is meant to be shared."""
    return number in record.tasks and record.tasks[number or 0].sent.operation is not None


def _answers(record: Record, step: StepRecord) -> Iterator[Finding]:
    found = record.foreign_markers
    tasks = [task for task in step.tasks if task.number in found and not _is_operation(record, task.number)]
    evidence = (f"the answer to task {t.number} holds {_markers(record, found[t.number])}" for t in tasks)
    if tasks:
        yield about_tasks(record, IN_ANSWER(step.name, answers=len(tasks)), tasks, evidence)


def _prompts(record: Record, step: StepRecord) -> Iterator[Finding]:
    mixed = [call for call in step.calls if call.markers and not _is_operation(record, call.task)]
    if not mixed:
        return
    evidence = [
        f"{reference(call)}: a prompt{'' if call.task is None else f' for task {call.task}'} holds"
        f" {_markers(record, set(call.markers) - {call.task})}"
        for call in mixed[:20]
    ]
    numbers = {n for call in mixed[:20] for n in (call.task, *call.markers) if n in record.tasks}
    tasks = [record.tasks[number] for number in numbers if number is not None]
    finding = about_tasks(record, IN_PROMPT(step.name, prompts=len(mixed)), tasks, evidence)
    finding.instances = sorted({record.instance_of(call) for call in mixed})
    finding.events = [reference(call) for call in mixed[:20]]
    yield finding


def _markers(record: Record, numbers: set[int]) -> str:
    return ", ".join(f"{record.names.marker(number)} of task {number}" for number in sorted(numbers)[:3])
