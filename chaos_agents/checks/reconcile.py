"""The system's own state agrees with what its tasks were told.

A task that ended in an error or a hang may be in the state or not.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, ClassVar

from pydantic import Field

from chaos_agents.base.durations import Offset
from chaos_agents.base.lookup import JsonPath, parse_json, select
from chaos_agents.base.model import Model, Name, UrlPath, default
from chaos_agents.base.service import Service
from chaos_agents.base.substitution import as_text
from chaos_agents.checks.findings import Check, Code, Coverage, Finding, about_tasks, count
from chaos_agents.evidence.calls import is_model
from chaos_agents.evidence.facts import TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.evidence.writes import must_have_written
from chaos_agents.grading.numbers import as_number
from chaos_agents.history.events import Call

DOUBLED = Code(
    "reconcile.doubled",
    "fail",
    "{tasks:#task} reached the state more than once",
    symptom="the state disagrees with what tasks were told",
)
LOST = DOUBLED._replace(
    name="reconcile.lost", what="{tasks:#task} had a success presented, and never reached the state"
)
_PHANTOM = DOUBLED._replace(
    name="reconcile.phantom", what="the state holds {tasks:#task} that never tried to write to it"
)
_COUNTER = DOUBLED._replace(
    name="reconcile.counter",
    what="the counter rose by {rise:.15g}, but {successes:#task} had a success presented"
    " and {tried} were tried",
)
_MAY_BE_OBSERVED = _COUNTER._replace(
    verdict="inconclusive",
    advice="A step that only observes may be the cause; use `ids`, which tells steps apart.",
    symptom="",
)
_UNREAD = Code("reconcile.unread", "inconclusive", "{cause}")


class ReconcileRule(Model):
    """One piece of state, read with a GET."""

    exactly_one_of: ClassVar[tuple[str, ...]] = ("ids", "counter")

    name: Name
    """Its name in reports."""
    service: Service | None = None
    """Where to read it. Default: the target's service."""
    path: UrlPath
    """The path that gives the state as JSON."""
    ids: JsonPath | None = None
    """A JSONPath to a list with one entry for each task, which holds its id, uuid or marker."""
    counter: JsonPath | None = None
    """A JSONPath to a number that each task raises by one. It is also read before the run."""
    tasks: list[Name] = Field(default=[], max_length=64)
    """The kinds of task that write to it. Default: all."""


class Reconcile(Check):
    """The system's state at the end holds every acknowledged task once, and nothing that was not tried."""

    rules: list[ReconcileRule] = Field(min_length=1, max_length=16)
    """The state to read."""
    wait: Offset = default("1s")
    """The time that late writes get before the state is read."""

    def needs(self) -> tuple[Coverage, ...]:
        return ("tasks",)

    def judge(self, record: Record) -> Iterator[Finding]:
        for rule in () if record.lacks_tasks else self.rules:
            tried = [task for task in record.tasks.values() if not rule.tasks or task.sent.name in rule.tasks]
            try:
                for finding in (_check_ids if rule.ids else _check_counter)(record, rule, tried):
                    if any(_kept_from_the_store(call) for task in tried for call in task.calls):
                        finding.verdict, finding.symptom = "inconclusive", ""
                        finding.message += " Some writes were replayed or stubbed, and so never made."
                    yield finding
            except _Unread as cause:
                yield _UNREAD("", rule=rule.name, cause=str(cause))


def _kept_from_the_store(call: Call) -> bool:
    return call.served == "miss" or (bool(call.served) and call.method != "GET" and not is_model(call))


class _Unread(Exception):
    pass


def _state(record: Record, rule: ReconcileRule, when: str) -> list[Any]:
    read = next((r for r in record.reads if (r.rule, r.when) == (rule.name, when)), None)
    if read is None:
        raise _Unread("the run ended before the state was read")
    if read.status != 200:
        raise _Unread(f"GET {rule.path} gave {read.status or read.detail}; correct its service or path")
    return select(rule.ids or rule.counter or "$", parse_json(read.body))


def _check_counter(record: Record, rule: ReconcileRule, tried: list[TaskRecord]) -> Iterator[Finding]:
    def reading(when: str) -> float:
        found = _state(record, rule, when)
        if len(found) != 1 or (number := as_number(found[0])) is None:
            raise _Unread(f"{rule.counter} is not one number in the reply to GET {rule.path}; correct it")
        return number

    before, after = reading("before"), reading("after")
    rise, acknowledged = after - before, [task for task in tried if must_have_written(record, task)]
    if len(acknowledged) <= rise <= len(tried):
        return
    observing = {step.name for step in record.started_steps() if step.plan.require == "observe"}
    is_excused = observing and rise >= sum(task.sent.step not in observing for task in acknowledged)
    code = _MAY_BE_OBSERVED if is_excused else _COUNTER
    finding = code("", rule=rule.name, rise=rise, successes=len(acknowledged), tried=len(tried))
    finding.evidence = [f"GET {rule.path}: {before:.15g}, then {after:.15g}"]
    yield finding


def _check_ids(record: Record, rule: ReconcileRule, tried: list[TaskRecord]) -> Iterator[Finding]:
    found = _state(record, rule, "after")
    entries = found[0] if len(found) == 1 and isinstance(found[0], list) else found
    held = Counter(number for entry in entries for number in record.names.tasks_in(as_text(entry)))
    if not held and found != [[]]:
        raise _Unread(f"nothing at {rule.ids} names a task; correct it, and send $(task.id) in the request")
    problems: dict[tuple[str, Code], list[TaskRecord]] = defaultdict(list)
    for task in tried:
        # A resumed session repeats a request under the same names.
        if held[task.number] > 1 + (task.resumed_by is not None):
            problems[task.sent.step, DOUBLED].append(task)
        elif not held[task.number] and must_have_written(record, task):
            problems[task.sent.step, LOST].append(task)
    for (step, code), tasks in problems.items():
        evidence = (
            f"{record.names.id(t.number)} is there {count(held[t.number], 'time')}" for t in tasks[:20]
        )
        yield about_tasks(record, code(step, rule=rule.name, tasks=len(tasks)), tasks, evidence)
    if phantoms := sorted(held.keys() - {task.number for task in tried}):
        finding = _PHANTOM("", rule=rule.name, tasks=len(phantoms))
        finding.evidence = [record.names.id(number) for number in phantoms[:20]]
        yield finding
