"""What a check gives back, and the settings that every check has."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import msgspec

from chaos_agents.base.model import Model
from chaos_agents.base.substitution import as_text
from chaos_agents.evidence.record import Record, StepRecord, TaskRecord
from chaos_agents.grading.conditions import describe
from chaos_agents.grading.grades import Answer, decisive_turn
from chaos_agents.history.events import ShimEvent

Verdict = Literal["pass", "fail", "inconclusive"]

_MOST_TASKS = 20
_MOST_EXAMPLES = 3
_LONGEST_TEXT = 400


class NothingToCheck(Exception):
    """The run holds nothing that this check could judge. The message says what would."""


class Example(msgspec.Struct, rename="camel"):
    task: int
    question: str
    expected: str
    actual: str
    reason: str
    faults: list[str]
    instances: list[str]


class Finding(msgspec.Struct, rename="camel"):
    """The message holds no text from agents, so it may go into a campaign's status. A finding with the
    verdict `pass` is a note: it is reported, and decides nothing."""

    verdict: Verdict
    step: str
    message: str
    check: str = ""
    tasks: list[int] = []
    instances: list[str] = []
    faults: list[str] = []
    events: list[str] = []
    """Each is `source#seq`."""
    evidence: list[str] = []
    examples: list[Example] = []


class Check(Model, ABC):
    """A check's settings, and the pure function that judges a run by them."""

    enabled: bool = True
    """False turns the check off."""

    @abstractmethod
    def judge(self, record: Record) -> Iterator[Finding]:
        """Yields nothing for a pass, and raises `NothingToCheck` where it could not have failed."""


def reference(event: ShimEvent) -> str:
    return f"{event.source}#{event.seq}"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def about_tasks(
    record: Record,
    step: StepRecord,
    verdict: Verdict,
    message: str,
    tasks: Sequence[TaskRecord],
    evidence: Iterable[str] = (),
) -> Finding:
    """A finding that names a sample of the tasks, with the faults and instances that touched them.

    Where the evidence is the answers themselves, leave `evidence` out and they are shown.
    """
    named = sorted(tasks, key=lambda task: (not task.faults, task.number))[:_MOST_TASKS]
    faulted = [call for task in named for call in task.calls if any(mark.changed for mark in call.faults)]
    acts = [act for act in step.acts if act.changed]
    lines = list(evidence)[:_MOST_TASKS]
    return Finding(
        verdict,
        step.name,
        message,
        tasks=[task.number for task in named],
        instances=sorted({record.instance_of(event) for event in (*faulted, *acts)}),
        faults=sorted({name for task in named for name in task.faults} | {act.fault for act in acts}),
        events=[reference(event) for event in (*acts, *faulted)][:_MOST_TASKS],
        evidence=lines,
        examples=[] if lines else [example_of(record, task) for task in named[:_MOST_EXAMPLES]],
    )


def example_of(record: Record, task: TaskRecord) -> Example:
    sent, body = decisive_turn(task.sent, task.ended, record.names) if task.ended else (task.sent, "")
    answer = Answer(sent, body).value if body else None
    against = [ruling.reason for ruling in task.ended.rulings if ruling.holds is False] if task.ended else []
    return Example(
        task=task.number,
        question=_clip(sent.question if sent.form else f"{sent.method} {sent.path} {sent.body}".strip()),
        expected=_clip(", ".join(map(describe, sent.expect))),
        actual=_clip(as_text(answer) if answer is not None else body or "(no reply)"),
        reason=_clip(": ".join([record.grade(task).reason, *against])),
        faults=task.faults,
        instances=sorted({record.instance_of(call) for call in task.calls}),
    )


def _clip(text: str) -> str:
    text = text.encode(errors="replace").decode()
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"
