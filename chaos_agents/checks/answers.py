"""No task got a wrong answer, and, where the step requires it, none failed openly.

It sees only what the task's expectations describe.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Self

from pydantic import model_validator

from chaos_agents.checks.comparison import Comparison
from chaos_agents.checks.findings import Check, Finding, NothingToCheck, about_tasks
from chaos_agents.checks.noise import Noise, Tolerance
from chaos_agents.evidence.record import EXCUSED, Record, StepRecord, TaskRecord


class Answers(Check, Tolerance):
    """No task that is presented as a success has a wrong answer, or no more do than with no fault."""

    @model_validator(mode="after")
    def _every_field_has_an_effect(self) -> Self:
        if self.compare == "exact" and self.model_fields_set & {"margin", "confidence", "min_baseline"}:
            raise ValueError("`compare: exact` takes no margin, confidence or minBaseline; remove them")
        return self

    def judge(self, record: Record) -> Iterator[Finding]:
        if not record.tasks:
            raise NothingToCheck("no task was sent")
        noise = Noise(record)
        for step in record.fault_steps():
            yield from _check_step(record, step, noise)


def _check_step(record: Record, step: StepRecord, noise: Noise) -> Iterator[Finding]:
    load = step.load
    graded: dict[str, list[TaskRecord]] = defaultdict(list)
    for task in load:
        grade = record.grade(task)
        graded["entry" if grade in EXCUSED else grade.outcome].append(task)
    if noise.is_present:
        is_strict = step.plan.require == "correct" and "error" in noise.outcomes
        counted = (
            (("wrong", "error"), "were wrong or failed") if is_strict else (("wrong",), "got a wrong answer")
        )
        yield from Comparison(record, step, noise.settings, *counted).findings()
    elif wrong := graded["wrong"]:
        message = f"{len(wrong)} of {len(load)} tasks got a wrong answer that was presented as a success."
        if not any(task.sent.error_when or task.sent.form for task in wrong):
            message += " If that is how the agent admits a failure, say so in reply.errorWhen."
        yield about_tasks(record, step, "fail", message, wrong)
    if (errors := graded["error"]) and step.plan.require == "correct" and "error" not in noise.outcomes:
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
