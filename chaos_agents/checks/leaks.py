"""Once the system is quiet, the agents have given back what the step made them take.

Descriptors and gauges are judged in one cycle. Memory, threads and asyncio tasks also grow in a healthy
pool as it warms, so only steady growth after the first cycle fails. Quiet samples come after the undo, so
nothing that a fault held is in them. It cannot tell a leak from a cache that keeps growing.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise, takewhile

from pydantic import Field

from chaos_agents.base.durations import Offset
from chaos_agents.base.model import Model, Name, UrlPath, default
from chaos_agents.checks.findings import Check, Finding, NothingToCheck, Verdict, reference
from chaos_agents.evidence.record import Record, StepRecord
from chaos_agents.history.events import Sample

_CYCLES_TO_PROVE = 3
_RISING_SHARE = 0.75


class Gauge(Model):
    """A Prometheus gauge that should fall back when the agent is idle, such as open subscriptions."""

    name: str = Field(pattern=r"^[A-Za-z_:][A-Za-z0-9_:]*$", max_length=200)
    """The metric. Its series are added up."""
    agent: Name | None = None
    """The agent that exposes it. Default: any that does."""
    path: UrlPath = "/metrics"
    """Where the agent exposes it."""
    slack: float = Field(default=3, ge=0)
    """How far above the loaded baseline it may stay."""


class Leaks(Check):
    """Descriptors, threads, memory and gauges fall back after each step."""

    descriptors: int = Field(default=3, ge=0)
    """How many descriptors may stay open above the loaded baseline, pooled connections aside."""
    threads: int = Field(default=5, ge=0)
    """How many threads, or asyncio tasks, each cycle may add."""
    memory_mib: float = Field(default=2.5, ge=0, alias="memoryMiB")
    """How much resident memory each cycle may add."""
    gauges: list[Gauge] = Field(default=[], max_length=16)
    """The agents' own gauges."""
    quiet: Offset = default("2s")
    """How long descriptors and gauges get to fall back after the system has settled."""

    def judge(self, record: Record) -> Iterator[Finding]:
        baseline = record.baseline.samples
        for gauge in self.gauges:
            if baseline and not any(gauge.name in sample.gauges for sample in baseline):
                message = f"No agent exposes {gauge.name} at {gauge.path}; correct its name or path."
                yield Finding("inconclusive", record.baseline.name, message)
        if not any(sample.resources or sample.gauges for sample in baseline):
            raise NothingToCheck("no agent was measured; that needs `processControl: true` in its wiring")
        steps = list(record.fault_steps())
        yield from leftovers(record, self)
        for step in steps:
            yield from _growth(record, step, self)
            if step.gap:
                yield Finding("inconclusive", step.name, f"Not every sample was seen: {step.gap}.")
        if not any(_quiet_samples(record, step) for step in steps):
            raise NothingToCheck("no step ended with the system quiet")


def _quiet_samples(record: Record, step: StepRecord) -> list[Sample]:
    """The last of each cycle for each instance, in order. An unsettled system is not quiet, and an instance
    on which an undo has failed may still hold what we put there."""
    unsettled = {end.cycle for end in step.ends if not end.settled}
    tainted = {undo.source for earlier in (*_before(record, step), step) for undo in earlier.failed_undos}
    last = {(sample.cycle, sample.source): sample for sample in step.samples if sample.moment == "quiet"}
    return [s for s in last.values() if s.cycle not in unsettled and s.source not in tainted]


def _before(record: Record, step: StepRecord) -> Iterator[StepRecord]:
    return takewhile(lambda other: other is not step, record.started_steps())


def _levels(sample: Sample) -> dict[str, float]:
    levels = dict(sample.gauges)
    if "descriptors" in sample.resources:
        levels["descriptors"] = sample.resources["descriptors"] - sample.resources.get("pooled", 0)
    return levels


def leftovers(record: Record, settings: Leaks) -> Iterator[Finding]:
    slack = {gauge.name: gauge.slack for gauge in settings.gauges} | {"descriptors": settings.descriptors}
    normal: dict[tuple[str, str], float] = {}
    for sample in record.baseline.samples:
        for name, level in _levels(sample).items():
            key = record.agent_of(sample), name
            normal[key] = max(level, normal.get(key, level))
    # What one step was blamed for is not held against the next.
    blamed: dict[tuple[str, str, str], float] = {}
    for step in record.fault_steps():
        last = {sample.source: sample for sample in _quiet_samples(record, step)}
        for sample in last.values():
            for name, level in _levels(sample).items():
                usual = normal.get((record.agent_of(sample), name), level)
                before = blamed.get((sample.source, sample.process, name), usual)
                if level > before + slack[name]:
                    blamed[sample.source, sample.process, name] = level
                    words = f"kept {level - before:g} more {name} than before the step"
                    evidence = f"{name}: {usual:g} in the loaded baseline, {level:g} when quiet"
                    yield _finding(record, step, "fail", [sample], words, evidence)


def _growth(record: Record, step: StepRecord, settings: Leaks) -> Iterator[Finding]:
    allowed = {
        "memoryMiB": settings.memory_mib,
        "threads": settings.threads,
        "asyncioTasks": settings.threads,
    }
    earlier: dict[tuple[str, str], Sample] = {}
    for previous in _before(record, step):
        earlier |= {(sample.source, sample.process): sample for sample in _quiet_samples(record, previous)}
    by_process: dict[tuple[str, str], list[Sample]] = defaultdict(list)
    for sample in _quiet_samples(record, step):
        by_process[sample.source, sample.process].append(sample)
    for process, cycles in by_process.items():
        provable = len(cycles) >= _CYCLES_TO_PROVE
        samples = cycles if provable or process not in earlier else [earlier[process], *cycles]
        for name, most in allowed.items():
            levels = [sample.resources[name] for sample in samples if name in sample.resources]
            if len(levels) == len(samples) > 1 and (rises := _steady_rises(levels, most)):
                evidence = f"{name} when quiet: {', '.join(f'{level:g}' for level in levels[-10:])}"
                if provable:
                    words = f"grew in {name} in {rises} of {len(levels) - 1} cycles after a warm-up"
                else:
                    words = f"grew in {name}, which may be a warm pool; `repeat: 3` on the step would tell"
                yield _finding(record, step, "fail" if provable else "pass", samples, words, evidence)


def _steady_rises(levels: list[float], most: float) -> int:
    """How many cycles added too much, or 0 where that is no trend or has ended.

    In a long soak, one cycle that reuses freed memory must not hide a leak.
    """
    rose = [after - before > most for before, after in pairwise(levels)]
    is_trend = sum(rose) >= _RISING_SHARE * len(rose) and levels[-1] - levels[0] > most * len(rose)
    return sum(rose) if is_trend and any(rose[-2:]) else 0


def _finding(
    record: Record, step: StepRecord, verdict: Verdict, samples: list[Sample], words: str, evidence: str
) -> Finding:
    instance = record.instance_of(samples[0])
    return Finding(
        # A lost sample may be the one that shows it falling back.
        "inconclusive" if verdict == "fail" and step.gap else verdict,
        step.name,
        f"{instance} {words}.",
        instances=[instance],
        faults=[fault.name for fault in step.plan.faults],
        events=[reference(sample) for sample in samples[-10:]],
        evidence=[evidence],
    )
