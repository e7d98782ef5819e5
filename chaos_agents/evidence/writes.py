"""How many writes of a task took effect, and whether more may be on their way."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from chaos_agents.evidence.calls import took_effect
from chaos_agents.evidence.facts import SPOILED, TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Call


class WriteCount(NamedTuple):
    certain: int
    possible: int
    keys: frozenset[str]
    """The idempotency keys of the certain ones."""
    is_key_ignored: bool
    """Two writes with one key got different ids back."""


def writes_in(calls: Iterable[Call], rule: str) -> list[Call]:
    return [call for call in calls if call.effects and rule in call.effects]


def key_of(call: Call, rule: str) -> str:
    return (call.effects or {})[rule]


def count_writes(task: TaskRecord, rule: str) -> WriteCount:
    """Writes with one key are one, unless the upstream's replies show that it made several."""
    made: dict[str | int, list[set[str]]] = {}
    unknown: set[str | int] = set()
    for index, call in enumerate(writes_in(task.calls, rule)):
        key = key_of(call, rule) or index
        if (effect := took_effect(call)) is None:
            unknown.add(key)
        elif effect:
            known, ids = made.setdefault(key, []), set(call.receipt.ids if call.receipt else ())
            if ids and all(ids.isdisjoint(others) for others in known):
                known.append(ids)
    certain = sum(len(known) or 1 for known in made.values())
    keys = frozenset(key for key in made if isinstance(key, str))
    return WriteCount(certain, certain + len(unknown - made.keys()), keys, certain > len(made))


def redelivery(record: Record, task: TaskRecord) -> str:
    """Empty unless a queue gave its job out more often than other agents had sent it there."""
    moves = [call for call in task.calls if call.role in ("send", "receive") and call.method != "MESSAGE"]
    taken = Counter((record.agent_of(c), c.path) for c in moves if c.role == "receive" and took_effect(c))
    for (agent, queue), times in taken.items():
        sent = sum(c.role == "send" and c.path == queue and record.agent_of(c) != agent for c in moves)
        if 0 < sent < times:
            return f"{agent} took its job from the queue {queue} {times} times"
    return ""


def must_have_written(record: Record, task: TaskRecord) -> bool:
    """A wrong answer may be the model's noise, which only the comparison of answers can weigh."""
    grade = record.grade(task)
    may_be_noise = grade.outcome == "wrong" and record.tolerance.compare != "exact"
    return (
        task.presented_as_success and task.sent.resumes is None and grade.rule != SPOILED and not may_be_noise
    )


def longest_write_lag(record: Record, tasks: Iterable[TaskRecord]) -> float:
    """How long after its task's end a write has been seen to end."""
    lags = (record.time_of(c) + c.seconds - task.ended_at for task in tasks for c in task.calls if c.effects)
    return max([0.0, *lags])
