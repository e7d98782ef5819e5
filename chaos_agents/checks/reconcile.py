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
from chaos_agents.checks.findings import Check, Finding, about_tasks, count
from chaos_agents.checks.noise import Noise
from chaos_agents.evidence.call_summaries import is_model
from chaos_agents.evidence.record import ENTRY_CORRUPTED, Record, TaskRecord
from chaos_agents.grading.numbers import as_number
from chaos_agents.history.events import Call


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

    def judge(self, record: Record) -> Iterator[Finding]:
        if record.lacks_tasks:
            yield Finding("inconclusive", "", "The history lacks some tasks, so a write may be missing.")
            return
        for rule in self.rules:
            tried = [task for task in record.tasks.values() if not rule.tasks or task.sent.name in rule.tasks]
            try:
                for finding in (_check_ids if rule.ids else _check_counter)(record, rule, tried):
                    if any(_kept_from_the_store(call) for task in tried for call in task.calls):
                        finding.verdict = "inconclusive"
                        finding.message += " Some writes were replayed or stubbed, and so never made."
                    yield finding
            except _Unread as cause:
                yield Finding("inconclusive", "", f"{rule.name}: {cause}.")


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
    noise = Noise(record)
    rise, acknowledged = after - before, [task for task in tried if _must_be_there(record, task, noise)]
    if len(acknowledged) <= rise <= len(tried):
        return
    message = (
        f"{rule.name}: the counter rose by {rise:.15g}, but {count(len(acknowledged), 'task')} had a success"
        f" presented and {len(tried)} were tried."
    )
    evidence = [f"GET {rule.path}: {before:.15g}, then {after:.15g}"]
    observing = {step.name for step in record.started_steps() if step.plan.require == "observe"}
    if observing and rise >= sum(task.sent.step not in observing for task in acknowledged):
        hint = "A step that only observes may be the cause; use `ids`, which tells steps apart."
        yield Finding("inconclusive", "", f"{message} {hint}", evidence=evidence)
    else:
        yield Finding("fail", "", message, evidence=evidence)


def _must_be_there(record: Record, task: TaskRecord, noise: Noise) -> bool:
    """A noisy agent's wrong answers are counted once, by `answers`."""
    return task.presented_as_success and record.grade(task) is not ENTRY_CORRUPTED and not noise.covers(task)


def _check_ids(record: Record, rule: ReconcileRule, tried: list[TaskRecord]) -> Iterator[Finding]:
    found = _state(record, rule, "after")
    entries = found[0] if len(found) == 1 and isinstance(found[0], list) else found
    held = Counter(number for entry in entries for number in record.names.tasks_in(as_text(entry)))
    if not held and found != [[]]:
        raise _Unread(f"nothing at {rule.ids} names a task; correct it, and send $(task.id) in the request")
    problems: dict[tuple[str, str], list[TaskRecord]] = defaultdict(list)
    noise = Noise(record)
    for task in tried:
        if held[task.number] > 1:
            problems[task.sent.step, "reached the state more than once"].append(task)
        elif not held[task.number] and _must_be_there(record, task, noise):
            problems[task.sent.step, "had a success presented, and never reached the state"].append(task)
    for (step, words), tasks in problems.items():
        message = f"{rule.name}: {count(len(tasks), 'task')} {words}."
        evidence = (
            f"{record.names.id(t.number)} is there {count(held[t.number], 'time')}" for t in tasks[:20]
        )
        yield about_tasks(record, record.steps[step], "fail", message, tasks, evidence)
    if phantoms := sorted(held.keys() - {task.number for task in tried}):
        message = (
            f"{rule.name}: the state holds {count(len(phantoms), 'task')} that never tried to write to it."
        )
        yield Finding("fail", "", message, evidence=[record.names.id(number) for number in phantoms[:20]])
