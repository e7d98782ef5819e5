"""The system's own state agrees with what its tasks were told.

A task that ended in an error or a hang may be in the state or not.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from chaos_agents.base.durations import Offset
from chaos_agents.base.lookup import JsonPath, parse_json, select
from chaos_agents.base.model import Model, Name, UrlPath, default
from chaos_agents.base.service import Service
from chaos_agents.base.substitution import as_text
from chaos_agents.checks.findings import Check, Code, Coverage, Finding, about_tasks, count
from chaos_agents.checks.state_sources import Pages, PostgresRead, RedisRead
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
    """One piece of state, read with a GET, a Postgres query or from Redis."""

    exactly_one_of: ClassVar[tuple[str, ...]] = ("path", "postgres", "redis")
    at_most_one_of: ClassVar[tuple[str, ...]] = ("ids", "counter")

    name: Name
    """Its name in reports."""
    service: Service | None = None
    """Where to read it. Default for `path`: the target's service. A store needs it in a cluster, where the
    load connects to it in place of the URL's host, and ignores it in a local run."""
    path: UrlPath | None = None
    """The path that gives the state as JSON."""
    pages: Pages | None = None
    postgres: PostgresRead | None = None
    redis: RedisRead | None = None
    ids: JsonPath | None = None
    """A JSONPath to a list with one entry for each task, which holds its id, uuid or marker. Default for a
    store: each of its rows or entries."""
    counter: JsonPath | None = None
    """A JSONPath to a number that each task raises by one. It is also read before the run."""
    tasks: list[Name] = Field(default=[], max_length=64)
    """The kinds of task that write to it. Default: all."""

    @model_validator(mode="after")
    def _fields_fit_together(self) -> Self:
        if self.path and not (self.ids or self.counter):
            raise ValueError("add one of: ids, counter")
        if self.pages and not (self.path and self.ids):
            raise ValueError("only a rule with `path` and `ids` has pages; remove `pages`")
        return self

    @property
    def store(self) -> PostgresRead | RedisRead | None:
        return self.postgres or self.redis

    @property
    def source(self) -> str:
        """What messages call the place that it reads."""
        if self.redis:
            return f"the Redis key {self.redis.key}" if self.redis.key else f"SCAN {self.redis.pattern}"
        return f"GET {self.path}" if self.path else "the Postgres query"


class Reconcile(Check):
    """The system's state at the end holds every acknowledged task once, and nothing that was not tried."""

    rules: list[ReconcileRule] = Field(min_length=1, max_length=16)
    """The state to read."""
    wait: Offset = default("1s")
    """The time that late writes get before the state is read."""

    @property
    def rules_in_use(self) -> list[ReconcileRule]:
        return self.rules if self.enabled else []

    def needs(self) -> tuple[Coverage, ...]:
        return ("tasks",)

    def judge(self, record: Record) -> Iterator[Finding]:
        for rule in () if record.lacks_tasks else self.rules:
            tried = [task for task in record.tasks.values() if not rule.tasks or task.sent.name in rule.tasks]
            try:
                for finding in (_check_counter if rule.counter else _check_ids)(record, rule, tried):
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
    """Its JSON documents: one for each page."""
    read = next((r for r in record.reads if (r.rule, r.when) == (rule.name, when)), None)
    if read is None:
        raise _Unread("the run ended before the state was read")
    if read.status != 200 and rule.store:
        raise _Unread(f"{rule.source} was not read: {read.detail}")
    if read.status != 200:
        fix = "its service, path or pages" if "page" in read.detail else "its service or path"
        raise _Unread(f"{rule.source} gave {read.status or read.detail}; correct {fix}")
    document = parse_json(read.body)
    # Redis keeps no empty list, so a wrong name cannot be told from the loss of every write.
    if rule.redis and document is None and when == "after":
        raise _Unread(f"{rule.source} gave nothing; correct it or the URL's database, unless all was lost")
    return document if read.pages and isinstance(document, list) else [document]


def _check_counter(record: Record, rule: ReconcileRule, tried: list[TaskRecord]) -> Iterator[Finding]:
    def reading(when: str) -> float:
        found = select(rule.counter or "$", _state(record, rule, when)[0])
        if rule.redis and when == "before" and found in ([], [None]):
            return 0  # Redis makes a counter when it is first raised.
        if len(found) != 1 or (number := as_number(found[0])) is None:
            raise _Unread(f"{rule.counter} is not one number in the reply to {rule.source}; correct it")
        return number

    before, after = reading("before"), reading("after")
    rise, acknowledged = after - before, [task for task in tried if must_have_written(record, task)]
    if len(acknowledged) <= rise <= len(tried):
        return
    observing = {step.name for step in record.started_steps() if step.plan.require == "observe"}
    is_excused = observing and rise >= sum(task.sent.step not in observing for task in acknowledged)
    code = _MAY_BE_OBSERVED if is_excused else _COUNTER
    finding = code("", rule=rule.name, rise=rise, successes=len(acknowledged), tried=len(tried))
    finding.evidence = [f"{rule.source}: {before:.15g}, then {after:.15g}"]
    yield finding


def _entries(rule: ReconcileRule, document: Any) -> list[Any] | None:
    """None where `ids` leads nowhere."""
    if rule.ids is None and isinstance(document, dict):
        return list(document.items())
    found = select(rule.ids or "$", document)
    return found[0] if len(found) == 1 and isinstance(found[0], list) else found or None


def _check_ids(record: Record, rule: ReconcileRule, tried: list[TaskRecord]) -> Iterator[Finding]:
    documents = _state(record, rule, "after")
    pages = [_entries(rule, document) for document in documents]
    for number, document in enumerate(documents[1:], start=2):
        # A page that holds an error in place of its list would end the list early.
        if not select(listed := (rule.ids or "$").partition("[")[0].rstrip(".*"), document):
            raise _Unread(f"page {number} of {rule.source} has no {listed}, so the list may be cut")
    entries = (as_text(entry) for page in pages for entry in page or ())
    held = Counter(number for entry in entries for number in record.names.tasks_in(entry))
    if not held and any(page != [] for page in pages):
        place = f"at {rule.ids}" if rule.ids else f"in the reply to {rule.source}"
        raise _Unread(f"nothing {place} names a task; correct it, and send $(task.id) in the request")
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
        finding = about_tasks(record, code(step, rule=rule.name, tasks=len(tasks)), tasks, evidence)
        onward = rule.pages and (rule.pages.next or rule.pages.cursor)
        if code is LOST and onward and len(documents) == 1 and not select(onward, documents[0]):
            finding.message += f" The first page has no {onward}, so it was taken for the whole list."
        yield finding
    if phantoms := sorted(held.keys() - {task.number for task in tried}):
        finding = _PHANTOM("", rule=rule.name, tasks=len(phantoms))
        finding.evidence = [record.names.id(number) for number in phantoms[:20]]
        yield finding
