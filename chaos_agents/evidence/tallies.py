"""Counts tasks by case and outcome, and gives a control the same mix as the tasks that it is held against."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from chaos_agents.evidence.calls import general_path
from chaos_agents.evidence.causes import outside_cause
from chaos_agents.evidence.facts import OUR_FAULTS, OUTSIDE, TaskRecord
from chaos_agents.evidence.intervals import Share
from chaos_agents.evidence.record import Record
from chaos_agents.protocols.stores.catalog import is_store

CallShape = tuple[str, str, str, str, tuple[str, ...], bool]
"""Agent, route, method, path, tools, and whether it went to a database or a queue."""
Route = tuple[CallShape, ...]


class Observation(NamedTuple):
    kind: str
    case: int
    outcome: str
    calls: Route = ()
    """Kept only for tasks of the control."""


Tally = Counter[Observation]
Weight = Callable[[Route], float]

GRADED = frozenset({"correct", "wrong", "error", "hang"})
PRESENTED_AS_SUCCESS = frozenset({"correct", "wrong"})
ALL = GRADED | {"ungraded"}


def comparable(record: Record, tasks: Iterable[TaskRecord]) -> list[TaskRecord]:
    """Without those whose outcome says nothing of the agent.

    Where an outside cause has excused a failure, the successes that it met go too, or they would flatter.
    """
    rules = {task: record.grade(task).rule for task in tasks}
    kept = [task for task, rule in rules.items() if rule != OUTSIDE and rule not in OUR_FAULTS]
    return [task for task in kept if not outside_cause(record, task)] if OUTSIDE in rules.values() else kept


def tally(record: Record, tasks: Iterable[TaskRecord]) -> Tally:
    counts: dict[tuple[str, int, str], int] = defaultdict(int)
    for task in tasks:
        counts[task.sent.name, task.sent.case, record.grade(task).outcome] += task.weight
    return Counter({Observation(*key): number for key, number in counts.items()})


def tally_with_calls(record: Record, tasks: Iterable[TaskRecord]) -> Tally:
    def calls_of(task: TaskRecord) -> Route:
        shapes = (
            (
                record.agent_of(call),
                call.route,
                call.method,
                general_path(call.path),
                call.tools,
                is_store(call.protocol),
            )
            for call in task.calls
        )
        return _shared(tuple(sorted(shapes)))

    counts: Tally = Counter()
    for task in tasks:
        counts[Observation(*task.case, record.grade(task).outcome, calls_of(task))] += task.weight
    return counts


@lru_cache(maxsize=1024)
def _shared(calls: Route) -> Route:
    return calls


def count_of(counts: Tally, outcome: str) -> int:
    return sum(number for seen, number in counts.items() if seen.outcome == outcome)


def shares(
    exposed: Tally, control: Tally, outcome: str, among: frozenset[str], weight: Weight | None = None
) -> tuple[Share, Share]:
    """The share with this outcome in each. `weight` is the chance that a task with such calls is exposed.

    A fault may touch only the hard cases, or only tasks that make many calls, so the control is weighted to
    match: by case, by kind where it lacks the case, and as a whole where it lacks the kind.
    """
    wanted = [(seen, number) for seen, number in exposed.items() if seen.outcome in among]
    if not (size := sum(number for _, number in wanted)):
        return Share(0.0, 0), Share(0.0, 0)
    seen_share = Share(count_of(exposed, outcome) / size, size)
    rows = [
        (seen, n, weight(seen.calls) if weight else 1.0)
        for seen, n in control.items()
        if seen.outcome in among
    ]
    if not any(chance for _, _, chance in rows):
        rows = [(seen, number, 1.0) for seen, number, _ in rows]
    present: dict[object, float] = defaultdict(float)
    for seen, number, chance in rows:
        for stratum in _strata(seen) if chance else ():
            present[stratum] += number * chance
    if not present:
        return seen_share, Share(0.0, 0)
    scale: dict[object, float] = defaultdict(float)
    for seen, number in wanted:
        stratum = next(stratum for stratum in _strata(seen) if stratum in present)
        scale[stratum] += number / present[stratum]
    harmed = squares = 0.0
    for seen, number, chance in rows:
        each = chance * sum(scale.get(stratum, 0.0) for stratum in _strata(seen))
        harmed += number * each * (seen.outcome == outcome)
        squares += number * each**2
    return seen_share, Share(min(1.0, round(harmed / size, 9)), round(size**2 / squares, 6))


def _strata(seen: Observation) -> tuple[object, ...]:
    return (seen.kind, seen.case), seen.kind, None
