"""Whether what an agent holds when it is quiet keeps growing from cycle to cycle.

A pool or a cache grows in its first cycle and then stays flat, so only the trend after that proves a leak.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import accumulate, takewhile
from typing import NamedTuple

from chaos_agents.base.matching import INBOUND
from chaos_agents.evidence import policy
from chaos_agents.evidence.exposure import exposure_of, under_faults
from chaos_agents.evidence.facts import CycleRecord, StepRecord, TaskRecord, size_of
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Sample
from chaos_agents.protocols.stores.catalog import is_store


class Allowance(NamedTuple):
    per_cycle: float
    is_fixed: bool
    """The campaign set it, so a cycle with few tasks gets all of it too."""


class Growth(NamedTuple):
    resource: str
    samples: list[Sample]
    is_steady: bool
    """It went on after the warm-up, and did not slow down."""
    has_control: bool = False
    """A cycle with no faults has followed."""
    without_faults: float = 0.0
    """How much each task adds with no fault, where that explains the growth."""
    is_in_connections: bool = False
    """All of it is in connections to routes, as when a pool fills."""
    tasks_to_prove: int = 0
    """How many more tasks the faults must touch until memory has grown too much to be uncollected garbage."""

    @property
    def is_proven(self) -> bool:
        return self.is_steady and not self.tasks_to_prove

    def needs_no_fault(self, step: StepRecord) -> bool:
        return bool(self.without_faults) or not step.plan.faults

    @property
    def is_in_pools_or_memory(self) -> bool:
        """Ordinary work takes these too, and no quiet wait gives them back."""
        return self.is_in_connections or self.resource == "memoryMiB"

    @property
    def may_fall_back(self) -> bool:
        """A quiet wait could refute it, or that it happens with no fault too."""
        return not self.is_in_pools_or_memory and (not self.has_control or bool(self.without_faults))


class _Rise(NamedTuple):
    cycle: CycleRecord
    before: Sample | None
    after: Sample

    def of(self, resource: str) -> float:
        has_both = self.before and resource in self.before.resources and resource in self.after.resources
        return level(self.after, resource) - level(self.before, resource) if self.before and has_both else 0.0


def level(sample: Sample, resource: str) -> float:
    """Connections that callers hold open are not the agent's to close."""
    return sample.resources[resource] - (
        sample.resources.get("pooled", 0) if resource == "descriptors" else 0
    )


def quiet_samples(record: Record, step: StepRecord) -> Iterator[tuple[CycleRecord, Sample]]:
    """An unsettled system is not quiet, and after a failed undo an instance may hold what we put there."""
    tainted = {undo.source for each in (*_before(record, step), step) for undo in each.failed_undos}
    for cycle in step.cycles.values():
        for (moment, source), sample in cycle.samples.items():
            if moment == "quiet" and source not in tainted and (not cycle.end or cycle.end.settled):
                yield cycle, sample


def growths(record: Record, step: StepRecord, allowed: Mapping[str, Allowance]) -> list[Growth]:
    """Once one instance has proven a leak, doubts about the others add nothing."""
    found = record.derived(("growth", step), lambda: list(_growths(record, step, allowed)))
    proven = {each.resource for each in found if each.is_proven}
    return [each for each in found if each.is_proven or each.resource not in proven]


def missed_a_replica(record: Record, step: StepRecord) -> bool:
    """Whether the faulted tasks of some cycle all went to other replicas of an instance's agent."""
    return any(_was_passed_over(record, cycle, sample) for cycle, sample in quiet_samples(record, step))


def _before(record: Record, step: StepRecord) -> Iterator[StepRecord]:
    return takewhile(lambda other: other is not step, record.fault_steps())


def _growths(record: Record, step: StepRecord, allowed: Mapping[str, Allowance]) -> Iterator[Growth]:
    # What every task was seen to add in an earlier step is not held against this one's faults.
    # A step with none, such as a search's control, is there to show it.
    usual = {
        (growth.samples[-1].source, growth.samples[-1].process, growth.resource): growth.without_faults
        for earlier in _before(record, step)
        if step.plan.faults and len(earlier.cycles) > policy.CYCLES_TO_PROVE_GROWTH
        for growth in growths(record, earlier, allowed)
    }
    by_process: dict[tuple[str, str], list[_Rise]] = defaultdict(list)
    for cycle, sample in quiet_samples(record, step):
        before = cycle.earlier.get(sample.source)
        before = before if before and before.process == sample.process else None
        by_process[sample.source, sample.process].append(_Rise(cycle, before, sample))
    replaces = any(step.effect_of(fault.name) == "stops" for fault in step.plan.faults)
    for process, rises in by_process.items():
        for resource, allowance in allowed.items():
            growth = _growth(record, rises, resource, allowance, usual.get((*process, resource), 0.0))
            # A replacement warms up, and survivors take over the load, which fills their pools and caches.
            is_expected = growth and replaces and (rises[0].before is None or growth.is_in_pools_or_memory)
            if growth and (growth.is_steady or not is_expected):
                yield growth


def _growth(
    record: Record, rises: list[_Rise], resource: str, allowance: Allowance, usual: float
) -> Growth | None:
    loaded = [rise for rise in rises if rise.cycle.kind != "control" and resource in rise.after.resources]
    loaded = [rise for rise in loaded if not _was_passed_over(record, rise.cycle, rise.after)]
    if not loaded:
        return None
    added = [rise.of(resource) - (usual and 2 * usual * _tasks(record, rise)) for rise in loaded]
    limits = [_limit(record, rise, resource, allowance) for rise in loaded]
    grew = [amount > limit for amount, limit in zip(added, limits, strict=True)]
    total = sum(added[1:])
    is_trend = (
        len(loaded) >= policy.CYCLES_TO_PROVE_GROWTH
        and sum(grew[1:]) >= policy.GROWING_SHARE * len(grew[1:])
        and total > sum(limits[1:])
    )
    if not grew[-1] and not (is_trend and grew[-2]):
        return None
    samples = [
        s for s in (loaded[0].before, *(rise.after for rise in loaded)) if s and resource in s.resources
    ]
    # A warm-up slows down, and a leak does not.
    tasks = [max(1, _exposed_tasks(record, rise)) for rise in loaded]
    is_steady = is_trend and grew[-1] and added[-1] / tasks[-1] >= total / sum(tasks[1:]) / 2
    last = -1 if grew[-1] else -2
    is_pool = resource == "descriptors" and added[last] - loaded[last].of("connections") <= limits[last]
    if (
        not is_steady
        or total <= allowance.per_cycle * (policy.CYCLES_TO_PROVE_GROWTH - 1)
        or (is_pool and samples[-1].resources.get("connections", 0) <= _most_needed(record, loaded))
    ):
        return Growth(resource, samples, False, is_in_connections=is_pool)
    lacking = 0
    if resource == "memoryMiB" and not allowance.is_fixed:
        garbage = min(level(loaded[0].after, resource), policy.MOST_GARBAGE_MIB)
        lacking = max(0, math.ceil((garbage - total) * sum(tasks[1:]) / total))
    control = next((rise for rise in rises if rise.cycle.place > loaded[-1].cycle.place), None)
    # Pools that emptied during a quiet wait fill again, which explains no growth outside them.
    refilled = (
        max(0.0, control.of("connections")) if control and resource == "descriptors" and not is_pool else 0
    )
    if control is None or control.of(resource) - refilled <= policy.LEAST_GROWTH[resource]:
        return Growth(resource, samples, True, control is not None, tasks_to_prove=lacking)
    each = (control.of(resource) - refilled) / max(1, _tasks(record, control))
    is_explained = total - each * sum(_tasks(record, rise) for rise in loaded[1:]) <= max(
        sum(limits[1:]), total / 2
    )
    return Growth(resource, samples, True, True, each if is_explained else 0.0, tasks_to_prove=lacking)


def _was_passed_over(record: Record, cycle: CycleRecord, sample: Sample) -> bool:
    """A caller that keeps its connection may send a whole cycle to another replica, which shows nothing."""

    def serving() -> tuple[set[str], set[str]]:
        sources = {call.source for task in under_faults(cycle) for call in task.calls}
        return sources, {record.shims[source].agent for source in sources}

    sources, agents = record.derived(("serving", cycle), serving)
    return sample.source not in sources and record.agent_of(sample) in agents


def _most_needed(record: Record, rises: list[_Rise]) -> int:
    """How many connections pools can have grown to in these cycles. They grow whenever more work overlaps."""
    source = rises[-1].after.source
    tasks = [task for rise in rises for task in rise.cycle.tasks]
    calls = [
        call for task in tasks for call in task.calls if call.source == source and not is_store(call.protocol)
    ]
    in_flight = _most_at_once((task.sent.at, task.ended_at) for task in tasks)
    return sum(
        max(in_flight, _most_at_once((c.at, c.at + c.seconds) for c in calls if c.route == route))
        for route in record.shims[source].routes
        if route != INBOUND
    )


def _most_at_once(spans: Iterable[tuple[float, float]]) -> int:
    changes = sorted(change for start, end in spans for change in ((start, 1), (end, -1)))
    return max(accumulate(step for _, step in changes), default=0)


def _limit(record: Record, rise: _Rise, resource: str, allowance: Allowance) -> float:
    if allowance.is_fixed:
        return allowance.per_cycle
    by_tasks = policy.GROWTH_PER_TASK[resource] * _exposed_tasks(record, rise)
    return min(allowance.per_cycle, max(policy.LEAST_GROWTH[resource], by_tasks))


def _tasks(record: Record, rise: _Rise) -> int:
    counts = record.derived(("served", rise.cycle), lambda: _by_source(rise.cycle.tasks))
    return counts[rise.after.source] or counts[None]


def _exposed_tasks(record: Record, rise: _Rise) -> int:
    counts = record.derived(
        ("exposed", rise.cycle),
        lambda: _by_source(exposure_of(record, rise.cycle).touched or under_faults(rise.cycle)),
    )
    return counts[rise.after.source] or counts[None]


def _by_source(tasks: Collection[TaskRecord]) -> Counter[str | None]:
    """How many of the tasks each shim saw. All of them count under None."""
    counts = Counter[str | None]({None: size_of(tasks)})
    for task in tasks:
        for source in {call.source for call in task.calls}:
            counts[source] += task.weight
    return counts
