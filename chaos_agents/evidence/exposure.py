"""Which tasks each fault touched."""

import bisect
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from chaos_agents.evidence import policy
from chaos_agents.evidence.calls import changes, is_unavailable
from chaos_agents.evidence.facts import CycleRecord, TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.evidence.workers import takers, worker_agents
from chaos_agents.faults.catalog import effect_of
from chaos_agents.history.events import Call, FaultActed


@dataclass(slots=True)
class Exposure:
    """Of the tasks that one cycle sent under its faults."""

    touched: dict[TaskRecord, list[str]] = field(default_factory=dict)
    """With the names of the faults. Where a changed call has no known task, each task in flight counts."""
    struck: list[TaskRecord] = field(default_factory=list)
    """Those that a kill, a retirement or a freeze met."""
    untied: Counter[str] = field(default_factory=Counter)
    """By fault, the calls that it changed and that belong to no known task."""
    is_exact: bool = True
    """Each touch is a change to a call of that very task."""


def under_faults(cycle: CycleRecord) -> list[TaskRecord]:
    return cycle.sent_for("load", "extra", "probe")


def exposure_of(record: Record, cycle: CycleRecord) -> Exposure:
    return record.derived(("exposure", cycle), lambda: _exposure(record, cycle))


def faults_met(record: Record, task: TaskRecord) -> list[str]:
    cycle = record.steps[task.sent.step].cycles[task.sent.cycle]
    return exposure_of(record, cycle).touched.get(task) or task.faults


def _exposure(record: Record, cycle: CycleRecord) -> Exposure:
    tasks, found = under_faults(cycle), Exposure(untied=cycle.untied_before.copy())
    found.touched = {task: names for task in tasks if (names := task.faults)}
    moments: dict[str, list[float]] = {}
    for call in cycle.untied:
        for mark in changes(call):
            found.untied[mark.name] += 1
            moments.setdefault(mark.name, []).append(record.time_of(call))
    met = {
        name: [task for task, _ in _overlaps(record, tasks, sorted(times))] for name, times in moments.items()
    }
    for fault in (fault for fault in cycle.faults if not fault.on_calls):
        if effect_of(fault.kind) == "stops":
            acts = [act for act in cycle.acts if act.fault == fault.name and act.changed]
            met[fault.name] = [task for task in tasks if any(_is_struck(record, task, act) for act in acts)]
            found.struck += met[fault.name]
        else:
            # These last for the whole cycle, and report only at its end.
            idle = {record.instance_of(a) for a in cycle.acts if a.fault == fault.name and not a.changed}
            instances = set(cycle.armed(fault.name)) - idle
            met[fault.name] = [task for task in tasks if instances and _may_use(record, task, instances)]
    for name, own in met.items():
        found.is_exact = False
        for task in own:
            if name not in (names := found.touched.setdefault(task, [])):
                names.append(name)
    found.struck = list(dict.fromkeys(found.struck))
    return found


def calls_during(record: Record, tasks: list[TaskRecord], calls: list[Call]) -> list[Call]:
    """For each task the first of these calls of each fault that began while it was in flight."""
    found: list[Call] = []
    for name in {mark.name for call in calls for mark in changes(call)}:
        own = sorted((c for c in calls if any(mark.name == name for mark in changes(c))), key=record.time_of)
        found += (own[index] for _, index in _overlaps(record, tasks, [*map(record.time_of, own)]))
    return found


def _overlaps(
    record: Record, tasks: list[TaskRecord], moments: list[float]
) -> Iterator[tuple[TaskRecord, int]]:
    """Each task that was in flight at one of the sorted moments, with the index of the first."""
    doubt = policy.OVERLAP_SECONDS + max(shim.clock_error for shim in record.shims.values())
    for task in tasks:
        first = bisect.bisect_left(moments, task.sent.at - doubt)
        if first < len(moments) and moments[first] <= task.ended_at + doubt:
            yield task, first


def _is_struck(record: Record, task: TaskRecord, act: FaultActed) -> bool:
    """It was on the instance at the time or without a child, or later found a service unavailable."""
    struck_at = record.time_of(act)
    if task.ended_at < struck_at - policy.STRIKE_SECONDS:
        return False
    # An agent that has lost a child goes on taking tasks without it.
    if task.sent.at <= struck_at or "child" in (act.facts or ()):
        return _may_use(record, task, {record.instance_of(act)})
    is_left = _may_be_with(record, task, {record.instance_of(act)})
    return not task.calls or is_left or any(map(is_unavailable, task.calls))


def _may_be_with(record: Record, task: TaskRecord, instances: set[str]) -> bool:
    """One of these is a worker, and no replica of it is seen to take the task, so that one may have."""
    workers = worker_agents(record)
    return any(not takers(record, task, workers[name]) for name in instances if name in workers)


def _may_use(record: Record, task: TaskRecord, instances: set[str]) -> bool:
    """An instance that is down records nothing, so a task is spared only if it is seen to do without."""
    used = {record.instance_of(call) for call in task.calls} | {task.sent.instance or ""}
    is_used = not used.isdisjoint(instances) or _may_be_with(record, task, instances)
    return not task.calls or is_used or any(map(is_unavailable, task.calls))
