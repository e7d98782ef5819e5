"""Whether an agent was kept from the CPU by work other than its own."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from chaos_agents.evidence import policy
from chaos_agents.evidence.facts import StepRecord, TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Sample

_Span = tuple[Sample, Sample]


class _Overload(NamedTuple):
    instance: str
    start: float
    end: float

    def explains(self, task: TaskRecord) -> bool:
        least = max(policy.SHORTEST_OVERLOAD_SECONDS, task.ended_at - task.sent.at)
        return self.end - self.start >= least and self.start <= task.ended_at and task.sent.at <= self.end


def starved_instance(
    record: Record, samples: Sequence[Sample], tasks: Sequence[TaskRecord], share: float
) -> str:
    """Over the time that the samples span. Agents that use more CPU than before may starve themselves."""
    spans = _spans(samples)
    if _may_starve_itself(record, spans, tasks):
        return ""
    for first, last in spans:
        if last.cpu_awaited - first.cpu_awaited > share * (last.at - first.at):
            return record.instance_of(last)
    return ""


def starved_under(record: Record, step: StepRecord, harmed: Sequence[TaskRecord]) -> str:
    """An instance that could not keep up, if most of these tasks failed while there was one.

    Nothing excuses a wrong answer.
    """
    overloads = _overloads(record, step.samples)
    if not overloads or any(record.grade(task).outcome == "wrong" for task in harmed):
        return ""
    cycles = {n for n in {task.sent.cycle for task in harmed} if not _is_own_doing(record, step, n)}
    explained = Counter(
        next((each.instance for each in overloads if each.explains(task)), "")
        for task in harmed
        if task.sent.cycle in cycles
    )
    del explained[""]
    return explained.most_common(1)[0][0] if 2 * explained.total() > len(harmed) else ""


def _overloads(record: Record, samples: Iterable[Sample]) -> list[_Overload]:
    """What queued up while an instance was starved takes as long again to clear."""
    by_instance: dict[str, list[_Overload]] = {}
    for sample in samples:
        offset, instance = record.time_of(sample) - sample.at, record.instance_of(sample)
        for start, end in sample.starved:
            own = by_instance.setdefault(instance, [])
            if not own or own[-1].end < start + offset:
                own.append(_Overload(instance, start + offset, start + offset))
            own[-1] = own[-1]._replace(end=own[-1].end + 2 * (end - start))
    return [each for own in by_instance.values() for each in own]


def _is_own_doing(record: Record, step: StepRecord, number: int) -> bool:
    cycle = step.cycles[number]
    # A shim's first quiet sample follows the end of the cycle's last failing task.
    after = {s.source: s for s in reversed(step.samples) if (s.cycle, s.moment) == (number, "quiet")}
    return _may_starve_itself(record, _spans([*cycle.earlier.values(), *after.values()]), cycle.tasks)


def _may_starve_itself(record: Record, spans: Sequence[_Span], tasks: Iterable[TaskRecord]) -> bool:
    usual = _cpu_per_task(record, _spans(record.baseline.samples), record.baseline.tasks)
    return not usual or _cpu_per_task(record, spans, tasks) > policy.MORE_CPU_TIMES * usual


def _spans(samples: Iterable[Sample]) -> list[_Span]:
    """The first and last sample of each process."""
    spans: dict[tuple[str, str], _Span] = {}
    for sample in samples:
        first, _ = spans.get(life := (sample.source, sample.process), (sample, sample))
        spans[life] = first, sample
    return [(first, last) for first, last in spans.values() if first is not last]


def _cpu_per_task(record: Record, spans: Sequence[_Span], tasks: Iterable[TaskRecord]) -> float:
    began = min((record.time_of(first) for first, _ in spans), default=0)
    served = sum(task.ended_at > began for task in tasks)
    return sum(last.cpu_used - first.cpu_used for first, last in spans) / max(1, served)
