"""The operations on each key can be put in one order that respects real time and explains every reply.

It sees only the values that this run wrote. All times come from the load's one clock.
"""

import time
from collections import defaultdict
from collections.abc import Iterator

from chaos_agents.base.durations import Duration, format_duration
from chaos_agents.base.model import default
from chaos_agents.base.substitution import as_text
from chaos_agents.checks.findings import Check, Code, Coverage, Finding, NothingToCheck, about_tasks
from chaos_agents.checks.linearization import Operation, check_key
from chaos_agents.evidence.facts import SPOILED, UNRECORDED, TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.grading.grades import Answer

_MOST_KEYS_SHOWN = 5
_CONFLICT = Code(
    "linearizable.conflict",
    "fail",
    "{operations:#operation} on {key} cannot be put in any order",
    symptom="operations on a key cannot be put in any order",
)
_NOT_JUDGED = Code("linearizable.notJudged", "inconclusive", "{key} is not judged: {cause}")
_NO_READ = Code(
    "linearizable.noRead", "inconclusive", "no read saw a value of this run; add a task with `kind: get`"
)
_EXCUSES = {UNRECORDED: "an operation had no recorded reply", SPOILED: "a fault corrupted an operation"}


class Linearizable(Check):
    """Tasks that are operations on keys behave as if each took effect at one instant."""

    time_limit: Duration = default("30s")
    """For the search, over all keys. Past it the verdict is inconclusive."""

    def needs(self) -> tuple[Coverage, ...]:
        return ("tasks",)

    def judge(self, record: Record) -> Iterator[Finding]:
        by_key: dict[str, list[TaskRecord]] = defaultdict(list)
        for task in record.tasks.values():
            if task.sent.operation:
                by_key[task.sent.operation.key].append(task)
        if not by_key:
            raise NothingToCheck("no task has an `operation`")
        if record.lacks_tasks:
            return
        ends_at = time.monotonic() + self.time_limit
        shown, observed = 0, False
        for left, (key, tasks) in zip(range(len(by_key), 0, -1), by_key.items(), strict=True):
            if cause := next(filter(None, (_EXCUSES.get(record.grade(task).rule) for task in tasks)), None):
                yield _NOT_JUDGED("", key=key, cause=cause)
                continue
            operations = [operation for task in tasks if (operation := _operation(record, task))]
            observed |= any(
                op.end and (op.kind == "cas" or (op.kind == "get" and op.value)) for op in operations
            )
            ordering = check_key(operations, max(0.0, ends_at - time.monotonic()) / min(left, 2))
            if ordering.verdict == "unknown":
                limit = format_duration(self.time_limit)
                cause = f"it was not decided within {limit}; raise timeLimit, or spread tasks over more keys"
                yield _NOT_JUDGED("", key=key, cause=cause)
            elif ordering.verdict == "illegal":
                observed = True
                conflict = _conflict(record, key, sorted(ordering.core, key=lambda each: each.start))
                yield conflict
                if record.steps[conflict.step].plan.require == "observe":
                    yield from _unjudged_steps(record, key, tasks, conflict.step)
                elif (shown := shown + 1) == _MOST_KEYS_SHOWN:
                    return
        if not observed:
            yield _NO_READ("")


def _unjudged_steps(record: Record, key: str, tasks: list[TaskRecord], observed: str) -> Iterator[Finding]:
    """The search stops at a key's first conflict, so one that is only reported could hide a later one."""
    names = list(dict.fromkeys(task.sent.step for task in tasks))
    for name in names[names.index(observed) + 1 :]:
        if record.steps[name].plan.require != "observe":
            yield _NOT_JUDGED(
                name, key=key, cause=f"its conflict in {observed} hides later ones; put that step last"
            )
            return


def _operation(record: Record, task: TaskRecord) -> Operation | None:
    """None for an operation that tells nothing."""
    sent, ended, declared = task.sent, task.ended, task.sent.operation
    assert declared is not None
    start, written = sent.at + sent.lag, (record.names.value(sent.task),)
    expected = record.names.values_in(" ".join(declared.expected))
    if ended is None or not task.presented_as_success:
        unknown = Operation(sent.task, declared.kind, start, None, written, expected)
        return None if declared.kind == "get" else unknown
    answer, end, succeeded = Answer(sent, ended.body), sent.at + ended.seconds, ended.status < 300
    if declared.kind == "get":
        seen = record.names.values_in(as_text(answer.value)) if succeeded else ()
        return Operation(sent.task, "get", start, end, seen)
    applied = succeeded and all(map(answer.shows, declared.applied_when))
    if not applied and not expected:
        return None  # The key may hold a value from before this run.
    return Operation(sent.task, declared.kind, start, end, written, expected, applied)


def _conflict(record: Record, key: str, operations: list[Operation]) -> Finding:
    tasks = [record.tasks[operation.id] for operation in operations]
    origin = operations[0].start
    finding = _CONFLICT(tasks[-1].sent.step, operations=len(operations), key=key)
    evidence = [_told(operation, origin) for operation in operations]
    return about_tasks(record, finding, tasks, evidence)


def _told(operation: Operation, origin: float) -> str:
    def shown(values: tuple[str, ...]) -> str:
        numbers = [str(int(value[1:8])) for value in values]
        return f"[{', '.join(numbers if len(numbers) <= 12 else ['…', *numbers[-12:]])}]"

    what = f"get saw {shown(operation.value)}" if operation.kind == "get" else operation.kind
    if operation.kind == "cas":
        what += f" from {shown(operation.expected)} {'' if operation.applied else 'was refused, '}to"
    if operation.kind != "get":
        what += f" {shown(operation.value)}"
    end = "an unknown time" if operation.end is None else f"{operation.end - origin:.3f}s"
    return f"task {operation.id}, {operation.start - origin:.3f}s to {end}: {what}"
