"""Each task's writes took effect neither too often nor too seldom.

It sees calls, not the store: it trusts the upstream to honour idempotency keys. `reconcile` does not.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from chaos_agents.base.lookup import JsonPath
from chaos_agents.base.matching import CallMatch
from chaos_agents.base.model import HeaderName, Model, Name, default
from chaos_agents.checks.findings import Check, Finding, Verdict, about_tasks, count, reference
from chaos_agents.checks.noise import Noise
from chaos_agents.evidence.record import ENTRY_CORRUPTED, MISSED, Record, StepRecord, TaskRecord
from chaos_agents.history.events import Call


class Bounds(Model):
    """How many effects one task may have."""

    min: int = Field(default=0, ge=0, le=10_000)
    """The least, for a task that is presented as a success."""
    max: int | None = Field(default=None, ge=0, le=10_000)
    """The most, for any task."""

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if self.max is None and self.min == 0:
            raise ValueError("any number of effects would do; add min or max")
        if self.max is not None and self.min > self.max:
            raise ValueError("min is above max; swap them")
        return self


class IdempotencyKey(Model):
    """Calls with one key are one effect."""

    exactly_one_of: ClassVar[tuple[str, ...]] = ("header", "at")

    header: HeaderName | None = None
    """The request header that holds the key."""
    at: JsonPath | None = None
    """A JSONPath to the key in the request's body."""


class EffectRule(Model):
    """One kind of write."""

    name: Name
    """Its name in reports."""
    match: CallMatch
    per_task: Bounds = default({"min": 1, "max": 1})
    key: IdempotencyKey | None = None
    tasks: list[Name] = Field(default=[], max_length=64)
    """The kinds of task that the rule is about. Default: all."""
    on_error: Literal["report", "fail"] = "report"
    """What a write means for a task that failed openly."""


class Effects(Check):
    """No write is lost or doubled."""

    rules: list[EffectRule] = Field(min_length=1, max_length=16)
    """The writes to count."""

    def judge(self, record: Record) -> Iterator[Finding]:
        for rule in self.rules:
            seen = any(
                call.effects and rule.name in call.effects for s in record.steps.values() for call in s.calls
            )
            if not seen and rule.per_task.max != 0:
                message = (
                    f"{rule.name} matched no call. Correct its match, or route those calls through a shim."
                )
                yield Finding("inconclusive", "", message)
                continue
            owners: dict[str, int] = {}
            for step in record.started_steps():
                yield from _check_step(record, step, rule, owners)


_PROBLEMS: dict[str, tuple[Verdict, str]] = {
    "doubled": ("fail", "wrote more often than {max}"),
    "lost": ("fail", "had a success presented with fewer writes than {min}"),
    "shared": ("fail", "used another task's idempotency key, which leaves fewer writes than {min}"),
    "maybe doubled": ("inconclusive", "may have written more often than {max}: an outcome is unknown"),
    "maybe lost": ("inconclusive", "had a success presented with no proof of {min}: {doubt}"),
    "despite error": ("pass", "failed openly, and wrote all the same"),
}


def _check_step(
    record: Record, step: StepRecord, rule: EffectRule, owners: dict[str, int]
) -> Iterator[Finding]:
    writes = _writes(step.calls, rule)
    unattributed = sum(call.task is None for call in writes)
    untied = f"{count(unattributed, 'write')} could not be tied to a task" if unattributed else ""
    blind = step.gap or untied
    problems: dict[str, list[TaskRecord]] = defaultdict(list)
    noise = Noise(record)
    for task in step.tasks:
        if task.ended and (not rule.tasks or task.sent.name in rule.tasks):
            problem = _problem(task, rule, owners)
            if problem in ("lost", "maybe lost") and noise.covers(task):
                continue  # A noisy agent's wrong answers are counted once, by `answers`.
            if problem and record.grade(task) not in (ENTRY_CORRUPTED, MISSED):
                problems["maybe lost" if blind and problem in ("lost", "shared") else problem].append(task)
    for problem, (verdict, words) in _PROBLEMS.items():
        if tasks := problems[problem]:
            what = words.format(
                min=rule.per_task.min, max=rule.per_task.max, doubt=blind or "an outcome is unknown"
            )
            forbidden = problem == "despite error" and rule.on_error == "fail"
            message = f"{rule.name}: {count(len(tasks), 'task')} {what}."
            evidence = (_story(task, rule) for task in tasks[:20])
            yield about_tasks(record, step, "fail" if forbidden else verdict, message, tasks, evidence)
    if step.gap:
        yield Finding("inconclusive", step.name, f"{rule.name}: not every write was seen: {step.gap}.")
    elif untied and not problems["maybe lost"]:
        message = f"{rule.name}: {untied}; pass on the traceparent header, $(task.id) or $(task.marker)."
        yield Finding("inconclusive" if unattributed == len(writes) else "pass", step.name, message)


def _writes(calls: Iterable[Call], rule: EffectRule) -> list[Call]:
    return [call for call in calls if call.effects and rule.name in call.effects]


def _took_effect(call: Call) -> bool | None:
    """None where it may have: a server error can come after the commit."""
    if call.delivery == "unknown" or call.upstream_status >= 500:
        return None
    return call.delivery == "acknowledged" and call.upstream_status < 304


def _problem(task: TaskRecord, rule: EffectRule, owners: dict[str, int]) -> str:
    certain: set[object] = set()
    possible: set[object] = set()
    borrowed: set[object] = set()
    for index, call in enumerate(_writes(task.calls, rule)):
        key = (call.effects or {})[rule.name]
        if (effect := _took_effect(call)) is not False:
            possible.add(key or index)
        if effect:
            certain.add(key or index)
            if key and owners.setdefault(key, task.number) != task.number:
                borrowed.add(key)
    least, most = rule.per_task.min, rule.per_task.max
    if most is not None and len(certain) > most:
        return "doubled"
    if task.presented_as_success and len(possible - borrowed) < least:
        return "shared" if borrowed else "lost"
    if certain and task.reply_grade.outcome == "error" and rule.on_error == "fail":
        return "despite error"
    if most is not None and len(possible) > most:
        return "maybe doubled"
    if task.presented_as_success and len(certain) < least:
        return "maybe lost"
    return "despite error" if certain and task.reply_grade.outcome == "error" else ""


def _story(task: TaskRecord, rule: EffectRule) -> str:
    def told(call: Call) -> str:
        key = (call.effects or {})[rule.name]
        fate = {"unsent": "not forwarded", "unknown": "outcome unknown"}.get(call.delivery)
        return f"{reference(call)} {fate or call.upstream_status}, {f'key {key[:6]}' if key else 'no key'}"

    writes = "; ".join(map(told, _writes(task.calls, rule)[:5])) or "no write"
    return f"task {task.number} ({task.reply_grade.outcome}): {writes}"
