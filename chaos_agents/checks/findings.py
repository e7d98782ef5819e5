"""What a check gives back, and the settings that every check has."""

import string
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import msgspec

from chaos_agents.base.model import Model
from chaos_agents.evidence.blame import suspects
from chaos_agents.evidence.calls import changes
from chaos_agents.evidence.exposure import faults_met
from chaos_agents.evidence.facts import TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.evidence.starvation import starved_under
from chaos_agents.grading.conditions import describe
from chaos_agents.grading.grades import Answer, decisive_turn
from chaos_agents.history.events import ShimEvent

Verdict = Literal["pass", "fail", "inconclusive"]
Coverage = Literal["events", "tasks"]
"""Every event of the shims in a step, and every task of the run."""

MOST_TASKS = 20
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
    rule: str = ""
    """The rule that decided the task's grade."""


class Finding(msgspec.Struct, rename="camel"):
    """The message holds no text from agents, so it may go into a campaign's status. A finding with the
    verdict `pass` is a note: it is reported, and decides nothing."""

    verdict: Verdict
    step: str
    message: str
    check: str = ""
    code: str = ""
    """Stays the same between releases, where the message may not."""
    facts: dict[str, str | int | float] = {}
    """What the message is made from."""
    tasks: list[int] = []
    instances: list[str] = []
    faults: list[str] = []
    suspects: list[str] = []
    """As step/fault, where untouched tasks were harmed too and an earlier fault may be the cause."""
    events: list[str] = []
    """Each is `source#seq`."""
    evidence: list[str] = []
    examples: list[Example] = []
    clause: str = ""
    """What happened, as part of a sentence."""
    symptom: str = ""
    """The kind of harm that it proves or suspects, in words that hold no figure."""
    is_from_absence: bool = False
    """It rests on what was not seen, so a lost event could refute it."""


class _Formatter(string.Formatter):
    def format_field(self, value: Any, format_spec: str) -> Any:
        """`{n:#task}` gives "1 task" or "2 tasks"."""
        return count(value, format_spec[1:]) if format_spec.startswith("#") else format(value, format_spec)


_fill = _Formatter().format


class Code(NamedTuple):
    """A kind of finding. Its texts are templates over the finding's facts. A `rule` leads the message."""

    name: str
    verdict: Verdict
    what: str
    advice: str = ""
    symptom: str = ""
    is_from_absence: bool = False

    def __call__(self, step: str, **facts: str | int | float) -> Finding:
        what, rule = _fill(self.what, **facts), facts.get("rule")
        sentence = f"{rule}: {what}" if rule else _fill(self.what[0].upper() + self.what[1:], **facts)
        return Finding(
            self.verdict,
            step,
            f"{sentence}. {_fill(self.advice, **facts)}".strip(),
            code=self.name,
            facts=facts,
            clause=f"{what} ({rule})" if rule else what,
            symptom=_fill(self.symptom, **facts),
            is_from_absence=self.is_from_absence,
        )


class Check(Model, ABC):
    """A check's settings, and the pure function that judges a run by them."""

    enabled: bool = True
    """False turns the check off."""

    def needs(self) -> tuple[Coverage, ...]:
        """What must have been seen whole for it to pass."""
        return ()

    @abstractmethod
    def judge(self, record: Record) -> Iterator[Finding]:
        """Yields nothing for a pass, and raises `NothingToCheck` where it could not have failed."""


def reference(event: ShimEvent) -> str:
    return f"{event.source}#{event.seq}"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def about_tasks(
    record: Record, finding: Finding, tasks: Sequence[TaskRecord], evidence: Iterable[str] = ()
) -> Finding:
    """Names the tasks, the touched ones first, with the faults and instances that touched them.

    Where the evidence is the answers themselves, leave `evidence` out and they are shown.
    """
    tasks = sorted(tasks, key=lambda task: (not task.faults, task.number))
    named = tasks[:MOST_TASKS]
    faulted = [call for task in named for call in task.calls if changes(call)]
    acts = [act for act in record.steps[finding.step].acts if act.changed]
    finding.tasks = [task.number for task in tasks]
    finding.instances = sorted({record.instance_of(event) for event in (*faulted, *acts)})
    met = {name for task in named for name in faults_met(record, task)}
    finding.faults = sorted(met | {act.fault for act in acts})
    finding.events = [reference(event) for event in (*acts, *faulted)][:MOST_TASKS]
    finding.evidence = list(evidence)[:MOST_TASKS]
    finding.examples = (
        [] if finding.evidence else [example_of(record, task) for task in named[:_MOST_EXAMPLES]]
    )
    return finding


def without_blame(record: Record, finding: Finding) -> Finding:
    """For harm that untouched tasks show too: it names each fault that may have caused it."""
    found = suspects(record, record.steps[finding.step])
    finding.faults = list(dict.fromkeys(each.fault for each in found)) or finding.faults
    if any(each.step != finding.step for each in found):
        finding.suspects = [f"{each.step}/{each.fault}" for each in found][:MOST_TASKS]
        listed = ", ".join(f"{each.fault} in {each.step}" for each in found[:4]) + ", ..." * (len(found) > 4)
        finding.message += f" Untouched tasks were harmed too, so the cause may be any of: {listed}."
    return finding


def example_of(record: Record, task: TaskRecord) -> Example:
    first, ended = record.texts_of(task)
    sent, body = decisive_turn(first, ended, record.names) if ended else (first, "")
    answer = Answer(sent, body).text() if body else ""
    against = [ruling.reason for ruling in task.ended.rulings if ruling.holds is False] if task.ended else []
    return Example(
        task=task.number,
        question=clip_middle(
            sent.question if sent.form else f"{sent.method} {sent.path} {sent.body}".strip()
        ),
        expected=clip_middle(", ".join(map(describe, sent.expect))),
        actual=clip_middle(answer or body or "(no reply)"),
        reason=clip_middle(": ".join([record.grade(task).reason, *against])),
        faults=task.faults,
        instances=sorted({record.instance_of(call) for call in task.calls}),
        rule=record.grade(task).rule,
    )


def clip_middle(text: str, most: int = _LONGEST_TEXT) -> str:
    """Keeps both ends, since a long answer often ends with its result."""
    text = text.encode(errors="replace").decode()
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-most // 2 :]}"


def as_starved(record: Record, finding: Finding, tasks: Sequence[TaskRecord]) -> Finding | None:
    """The finding as a doubt, where an agent was kept from the CPU while these tasks hung or failed."""
    if not (instance := starved_under(record, record.steps[finding.step], tasks)):
        return None
    advice = f"Meanwhile {instance} queued for a CPU, which others may keep busy; give it more, or less load."
    return msgspec.structs.replace(
        finding,
        verdict="inconclusive",
        code=f"{finding.code}.starved",
        message=f"{finding.message} {advice}",
    )
