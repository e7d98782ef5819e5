"""Each task's writes took effect neither too often nor too seldom.

It sees calls, not the store: it trusts an HTTP upstream to honour idempotency keys. `reconcile` does not.
On Redis and Postgres it counts the writes that changed something and were committed.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from chaos_agents.base.durations import Offset
from chaos_agents.base.lookup import JsonPath
from chaos_agents.base.matching import CallMatch
from chaos_agents.base.model import HeaderName, Model, Name, default
from chaos_agents.checks.findings import Check, Code, Coverage, Finding, about_tasks, reference, without_blame
from chaos_agents.evidence.calls import took_effect
from chaos_agents.evidence.facts import SPOILED, UNRECORDED, StepRecord, TaskRecord
from chaos_agents.evidence.jobs import where_last_seen
from chaos_agents.evidence.record import Record
from chaos_agents.evidence.writes import count_writes, key_of, must_have_written, redelivery, writes_in
from chaos_agents.history.events import Call


def _harm(name: str, words: str, is_from_absence: bool = False) -> Code:
    what, symptom = f"{{tasks:#task}} {words}", f"{{rule}}: a task {words}"
    return Code(f"effects.{name}", "fail", what, symptom=symptom, is_from_absence=is_from_absence)


DOUBLED = _harm("doubled", "wrote more often than {max}")
KEY_IGNORED = _harm("keyIgnored", "wrote more often than {max}: writes with one key got different ids back")
LOST = _harm("lost", "had a success presented with fewer writes than {min}", True)
KEY_SHARED = _harm(
    "keyShared", "used another task's idempotency key, which leaves fewer writes than {min}", True
)
DESPITE_ERROR = _harm("despiteError", "failed openly, and wrote all the same")
_NOTED = DESPITE_ERROR._replace(verdict="pass", symptom="")
_MAYBE_DOUBLED = Code(
    "effects.maybeDoubled",
    "inconclusive",
    "{tasks:#task} may have written more often than {max}: an outcome is unknown",
)
_MAYBE_LOST = Code(
    "effects.maybeLost", "inconclusive", "{tasks:#task} had a success presented with no proof of {min}"
)
_UNTIED = Code(
    "effects.untied",
    "inconclusive",
    "{writes:#write} could not be tied to a task, and could change a count",
    "Pass on the traceparent header, $(task.id) or $(task.marker). For writes in batches, use `reconcile`.",
)
_UNMATCHED = Code(
    "effects.unmatched",
    "inconclusive",
    "it matched no call",
    "Correct its match, or route those calls through a shim.",
)
_FATES = {True: "committed", False: "took no effect", None: "outcome unknown"}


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
    """Calls with one key are one effect. Default: the header Idempotency-Key, or X-Idempotency-Key."""

    exactly_one_of: ClassVar[tuple[str, ...]] = ("header", "at")

    header: HeaderName | None = None
    """The request header that holds the key."""
    at: JsonPath | None = None
    """A JSONPath to the key in the request's body, or in the list of a command's arguments."""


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

    def binds(self, task: TaskRecord) -> bool:
        """A resumed session repeats a request, as a person would, and may write again."""
        return (
            bool(task.ended)
            and task.sent.resumes is None
            and task.sent.name in (self.tasks or [task.sent.name])
        )


class Effects(Check):
    """No write is lost or doubled."""

    rules: list[EffectRule] = Field(min_length=1, max_length=16)
    """The writes to count."""
    quiet: Offset = default("5s")
    """The run ends only once writes have stopped for this long. Set it above the agent's longest retry."""

    def needs(self) -> tuple[Coverage, ...]:
        return ("events",)

    def judge(self, record: Record) -> Iterator[Finding]:
        for rule in self.rules:
            writes = {step.name: writes_in(step.calls, rule.name) for step in record.steps.values()}
            if not any(writes.values()) and rule.per_task.max != 0:
                yield _UNMATCHED("", rule=rule.name)
                continue
            owners: dict[str, int] = {}
            for step in record.started_steps():
                yield from _check_step(record, step, rule, writes[step.name], owners)

    def has_doubled(self, record: Record, step: StepRecord) -> bool:
        """Whether a task of the step has surely written too often, which no later event can undo."""
        return any(
            code in (DOUBLED, KEY_IGNORED)
            for rule in self.rules
            for code in _problems(record, step, rule, {})
        )

    def awaits_writes(self, record: Record, tasks: Iterable[TaskRecord]) -> bool:
        """Whether one of these tasks was presented as a success, and has not yet written enough."""
        return any(
            rule.binds(task) and count_writes(task, rule.name).possible < rule.per_task.min
            for task in tasks
            for rule in (self.rules if must_have_written(record, task) else ())
        )


def _problems(
    record: Record, step: StepRecord, rule: EffectRule, owners: dict[str, int]
) -> dict[Code, list[TaskRecord]]:
    problems: dict[Code, list[TaskRecord]] = defaultdict(list)
    for task in filter(rule.binds, step.tasks):
        if (code := _problem(record, task, rule, owners)) and record.grade(task).rule not in (
            SPOILED,
            UNRECORDED,
        ):
            problems[code].append(task)
    return problems


def _check_step(
    record: Record, step: StepRecord, rule: EffectRule, writes: list[Call], owners: dict[str, int]
) -> Iterator[Finding]:
    problems = _problems(record, step, rule, owners)
    untied = [call for call in writes if call.task is None and took_effect(call) is not False]
    # With a known key, it repeats a write that is counted already.
    if untied := [call for call in untied if key_of(call, rule.name) not in owners]:
        lacking = [task for code in (LOST, KEY_SHARED) for task in problems.pop(code, ())]
        problems[_MAYBE_LOST] += lacking
        if lacking or rule.per_task.max is not None:
            yield _UNTIED(step.name, rule=rule.name, writes=len(untied))
    bounds = {"min": rule.per_task.min, "max": rule.per_task.max or 0}
    for code, tasks in ((code, tasks) for code, tasks in problems.items() if tasks):
        finding = code(step.name, rule=rule.name, tasks=len(tasks), **bounds)
        about_tasks(record, finding, tasks, (_story(record, task, rule) for task in tasks[:20]))
        is_lasting = code.verdict == "fail" and sum(task.sent.purpose == "settle" for task in tasks) > 1
        yield without_blame(record, finding) if is_lasting else finding


def _problem(record: Record, task: TaskRecord, rule: EffectRule, owners: dict[str, int]) -> Code | None:
    writes, least, most = count_writes(task, rule.name), rule.per_task.min, rule.per_task.max
    borrowed = sum(owners.setdefault(key, task.number) != task.number for key in writes.keys)
    if most is not None and writes.certain > most:
        return KEY_IGNORED if writes.is_key_ignored else DOUBLED
    if writes.possible - borrowed < least and must_have_written(record, task):
        return KEY_SHARED if borrowed else LOST
    has_written_in_vain = writes.certain and task.reply_grade.outcome == "error"
    if has_written_in_vain and rule.on_error == "fail":
        return DESPITE_ERROR
    if most is not None and writes.possible > most:
        return _MAYBE_DOUBLED
    if writes.certain < least and must_have_written(record, task):
        return _MAYBE_LOST
    return _NOTED if has_written_in_vain else None


def _story(record: Record, task: TaskRecord, rule: EffectRule) -> str:
    def told(call: Call) -> str:
        key = key_of(call, rule.name)
        fate = {"unsent": "not forwarded", "unknown": "outcome unknown"}.get(call.delivery)
        if call.role:
            return f"{reference(call)} {call.method} {call.path} {fate or _FATES[took_effect(call)]}"
        refusal = " with an error" if call.upstream_status < 300 and took_effect(call) is False else ""
        fate = fate or f"{call.upstream_status}{refusal}"
        return f"{reference(call)} {fate}, {f'key {key[:6]}' if key else 'no key'}"

    writes = "; ".join(map(told, writes_in(task.calls, rule.name)[:5]))
    again = writes and redelivery(record, task)
    seen = "" if writes else where_last_seen(record, task)
    writes = writes or "no write" + (seen and f"; its job was last seen {seen}")
    return f"task {task.number} ({task.reply_grade.outcome}): {writes}{again and f'; {again}'}"
