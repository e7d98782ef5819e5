"""No task got a wrong answer, and, where the step requires it, none failed openly.

It sees only what the task's expectations describe.
"""

from collections import defaultdict
from collections.abc import Iterator

from chaos_agents.checks.findings import Check, Finding, NothingToCheck, about_tasks
from chaos_agents.checks.record import EXCUSED, Record, StepRecord, TaskRecord


class Answers(Check):
    """No task that is presented as a success has a wrong answer."""

    def judge(self, record: Record) -> Iterator[Finding]:
        if not record.tasks:
            raise NothingToCheck("no task was sent")
        for step in record.fault_steps():
            yield from _check_step(record, step)


def _check_step(record: Record, step: StepRecord) -> Iterator[Finding]:
    load = step.load
    graded: dict[str, list[TaskRecord]] = defaultdict(list)
    for task in load:
        grade = record.grade(task)
        graded["entry" if grade in EXCUSED else grade.outcome].append(task)
    if wrong := graded["wrong"]:
        message = f"{len(wrong)} of {len(load)} tasks got a wrong answer that was presented as a success."
        yield about_tasks(record, step, "fail", message, wrong)
    if (errors := graded["error"]) and step.plan.require == "correct":
        message = f"{len(errors)} of {len(load)} tasks failed openly, and the step requires correct answers."
        yield about_tasks(record, step, "fail", message, errors)
    if step.plan.require == "observe":
        return
    if load and len(graded["entry"]) == len(load):
        message = "A fault spoiled every task's own request, so none is graded; lower its probability."
        yield Finding("inconclusive", step.name, message)
    if ungraded := graded["ungraded"]:
        message = (
            f"{len(ungraded)} of {len(load)} tasks cannot be graded: {record.grade(ungraded[0]).reason}."
        )
        yield Finding("inconclusive", step.name, message, tasks=[task.number for task in ungraded[:20]])
