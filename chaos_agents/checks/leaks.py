"""Once the system is quiet, the agents have given back what the step made them take.

Descriptors and gauges are judged in one cycle. Memory, threads and asyncio tasks also grow in a healthy
pool as it warms, so only growth in every cycle after the first fails. Quiet samples come after the undo, so
nothing that a fault held is in them. It cannot tell a leak from a cache that keeps growing.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from pydantic import Field

from chaos_agents.base.durations import Offset
from chaos_agents.base.model import Model, Name, UrlPath, default
from chaos_agents.checks.findings import Check, Finding, NothingToCheck, Verdict, reference
from chaos_agents.checks.record import Record, StepRecord
from chaos_agents.history.events import Sample

_CYCLES_TO_PROVE = 3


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
        yield from leftovers(record, self)
        for step in record.fault_steps():
            yield from _growth(record, step, self)


def _quiet_samples(step: StepRecord) -> list[Sample]:
    """The last of each cycle for each instance, in order. An unsettled system is not quiet."""
    unsettled = {end.cycle for end in step.ends if not end.settled}
    quiet = (sample for sample in step.samples if sample.moment == "quiet" and sample.cycle not in unsettled)
    return list({(sample.cycle, sample.source): sample for sample in quiet}.values())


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
        last = {sample.source: sample for sample in _quiet_samples(step)}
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
    for previous in record.started_steps():
        if previous is step:
            break
        earlier |= {(sample.source, sample.process): sample for sample in _quiet_samples(previous)}
    by_process: dict[tuple[str, str], list[Sample]] = defaultdict(list)
    for sample in _quiet_samples(step):
        by_process[sample.source, sample.process].append(sample)
    for process, cycles in by_process.items():
        provable = len(cycles) >= _CYCLES_TO_PROVE
        samples = cycles if provable or process not in earlier else [earlier[process], *cycles]
        for name, most in allowed.items():
            levels = [sample.resources[name] for sample in samples if name in sample.resources]
            if len(levels) == len(samples) > 1 and all(b - a > most for a, b in pairwise(levels)):
                evidence = f"{name} when quiet: {', '.join(f'{level:g}' for level in levels[-10:])}"
                if provable:
                    words = f"grew in {name} in each of {len(levels) - 1} cycles after a warm-up"
                else:
                    words = f"grew in {name}, which may be a warm pool; `repeat: 3` on the step would tell"
                yield _finding(record, step, "fail" if provable else "pass", samples, words, evidence)


def _finding(
    record: Record, step: StepRecord, verdict: Verdict, samples: list[Sample], words: str, evidence: str
) -> Finding:
    instance = record.instance_of(samples[0])
    return Finding(
        verdict,
        step.name,
        f"{instance} {words}.",
        instances=[instance],
        faults=[fault.name for fault in step.plan.faults],
        events=[reference(sample) for sample in samples[-10:]],
        evidence=[evidence],
    )
