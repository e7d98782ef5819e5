"""Whether an agent was kept from the CPU by work other than its own."""

from collections.abc import Iterable, Sequence

from chaos_agents.evidence import policy
from chaos_agents.evidence.facts import StepRecord, TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Sample

_Span = tuple[Sample, Sample]


def starved_instance(
    record: Record, samples: Sequence[Sample], tasks: Sequence[TaskRecord], share: float
) -> str:
    """Over the time that the samples span. Agents that use more CPU than before may starve themselves."""
    spans = _spans(samples)
    usual = _cpu_per_task(record, _spans(record.baseline.samples), record.baseline.tasks)
    if not usual or _cpu_per_task(record, spans, tasks) > policy.MORE_CPU_TIMES * usual:
        return ""
    for first, last in spans:
        if last.cpu_awaited - first.cpu_awaited > share * (last.at - first.at):
            return record.instance_of(last)
    return ""


def starved_under(record: Record, step: StepRecord, harmed: Sequence[TaskRecord]) -> str:
    """An instance that could not keep up, if there was one in each cycle in which these tasks failed.

    Nothing excuses a wrong answer.
    """
    if any(record.grade(task).outcome == "wrong" for task in harmed):
        return ""
    names = []
    for number in sorted({task.sent.cycle for task in harmed}):
        cycle = step.cycles[number]
        # A shim's first quiet sample follows the end of the cycle's last failing task.
        after = {s.source: s for s in reversed(step.samples) if (s.cycle, s.moment) == (number, "quiet")}
        samples = [*cycle.earlier.values(), *after.values()]
        names.append(starved_instance(record, samples, cycle.tasks, policy.OVERWHELMED_SHARE))
    return names[0] if names and all(names) else ""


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
