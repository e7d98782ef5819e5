"""No task got a wrong answer, and, where the step requires it, none failed openly.

It sees only what the task's expectations describe.
"""

from collections.abc import Iterator
from typing import Self

from pydantic import model_validator

from chaos_agents.checks.compared import UNDER_FAULTS, compared, compared_throughout
from chaos_agents.checks.findings import Check, Code, Finding, NothingToCheck, about_tasks
from chaos_agents.evidence.comparison import comparisons
from chaos_agents.evidence.facts import OUR_FAULTS, OUTSIDE, StepRecord
from chaos_agents.evidence.policy import Tolerance
from chaos_agents.evidence.record import Record

WRONG = Code(
    "answers.wrong",
    "fail",
    "{harmed} of {tasks} {group} got a wrong answer that was presented as a success",
    symptom="a wrong answer is presented as a success",
)
OPEN_ERROR = Code(
    "answers.openError",
    "fail",
    "{harmed} of {tasks} {group} failed openly, and the step requires correct answers",
    symptom="one passing error fails the task",
)
_UNGRADED = Code("answers.ungraded", "inconclusive", "{ungraded} of {tasks} tasks cannot be graded: {reason}")
_ALL_SPOILED = Code(
    "answers.allSpoiled",
    "inconclusive",
    "a fault spoiled every task's own request, so none is graded; lower its probability",
)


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
        for step in record.fault_steps():
            yield from compared_throughout(record, step, "wrong", WRONG)
            yield from compared(record, step, "error", UNDER_FAULTS, OPEN_ERROR)
            if step.plan.require != "observe":
                yield from _ungraded(record, step)


def _ungraded(record: Record, step: StepRecord) -> Iterator[Finding]:
    """A few are noise. A fault that raises their share may be hiding wrong answers among them."""
    if step.load and all(record.grade(task).rule in OUR_FAULTS for task in step.load):
        yield _ALL_SPOILED(step.name)
    found = comparisons(record, step)
    doubtful = (
        each for each in found if each.measure == "ungraded" and each.state in ("harmed", "undecided")
    )
    tasks = next((each.harmed for each in doubtful), [])
    if not tasks and any(each.state == "unharmed" for each in found):
        tasks = [task for task in step.tasks if task.ended and record.grade(task).rule == OUTSIDE]
    if tasks:
        reason = record.grade(tasks[0]).reason
        yield about_tasks(
            record, _UNGRADED(step.name, ungraded=len(tasks), tasks=len(step.tasks), reason=reason), tasks
        )
