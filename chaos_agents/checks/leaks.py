"""Once the system is quiet, the agents have given back what the step made them take.

Quiet samples come after the undo, so nothing that a fault held is in them.
"""

from collections.abc import Iterator

from pydantic import Field

from chaos_agents.base.durations import Offset
from chaos_agents.base.model import Model, Name, UrlPath, default
from chaos_agents.checks.findings import Check, Code, Coverage, Finding, NothingToCheck, reference
from chaos_agents.evidence import policy
from chaos_agents.evidence.facts import StepRecord
from chaos_agents.evidence.growth import Allowance, Growth, growths, level, quiet_samples
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Sample

LEAK = Code(
    "leaks.growth",
    "fail",
    "{instance} kept growing in {resource} over {cycles:#cycle} after a warm-up",
    symptom="it leaks {resource}",
    is_from_absence=True,
)
GAUGE = LEAK._replace(
    name="leaks.gauge", what="{instance} kept {excess:g} more {resource} than before the step"
)
_WITHOUT_FAULTS = LEAK._replace(name="leaks.withoutFaults", advice="It does so with no fault too.")
_MAY_BE_A_CACHE = Code(
    "leaks.memoryWithoutFaults",
    "pass",
    "{instance} grows in memory with no fault too, as a cache or a store of sessions does",
    "To fail on that, set checks.leaks.memoryMiB and give a step `repeat: 3`.",
)
_UNCONFIRMED = Code(
    "leaks.unconfirmed",
    "pass",
    "{instance} grew in {resource}, which may be a pool that fills",
    "More cycles would tell; raise limits.extraTasks, or the step's `repeat`.",
)
SUSPECTED = _UNCONFIRMED._replace(name="leaks.suspected", verdict="inconclusive", symptom=LEAK.symptom)
_MAY_BE_GARBAGE = SUSPECTED._replace(
    name="leaks.mayBeGarbage",
    what="{instance} kept growing in memory, but by too little to rule out garbage that is not yet collected",
    advice="More tasks would tell; raise limits.extraTasks and the step's `tasks`.",
)
_NO_GAUGE = Code(
    "leaks.noGauge", "inconclusive", "no agent exposes {gauge} at {path}; correct its name or path"
)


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
    """How many descriptors each cycle may add. Unless you set it, a cycle with few tasks may add fewer."""
    threads: int = Field(default=5, ge=0)
    """How many threads, or asyncio tasks, each cycle may add, in the same way."""
    memory_mib: float = Field(default=2.5, ge=0, alias="memoryMiB")
    """How much resident memory each cycle may add, in the same way. Unless you set it, a leak must also
    double the agent's memory, or add 100 MiB."""
    gauges: list[Gauge] = Field(default=[], max_length=16)
    """The agents' own gauges."""
    quiet: Offset = default("2s")
    """How long descriptors and gauges get to fall back after the system has settled."""

    def needs(self) -> tuple[Coverage, ...]:
        return ("events",)

    def judge(self, record: Record) -> Iterator[Finding]:
        baseline = record.baseline.samples
        for gauge in self.gauges:
            if baseline and not any(gauge.name in sample.gauges for sample in baseline):
                yield _NO_GAUGE(record.baseline.name, gauge=gauge.name, path=gauge.path)
        if not any(sample.resources or sample.gauges for sample in baseline):
            raise NothingToCheck("no agent was measured; that needs `processControl: true` in its wiring")
        yield from self.raised_gauges(record)
        for step in record.fault_steps():
            yield from (_about_growth(record, step, growth) for growth in self.growths(record, step))
        if not any(any(quiet_samples(record, step)) for step in record.fault_steps()):
            raise NothingToCheck("no step ended with the system quiet")

    def growths(self, record: Record, step: StepRecord) -> list[Growth]:
        settings = {"threads": "threads", "asyncioTasks": "threads", "memoryMiB": "memory_mib"}
        is_old = record.start.format == 1
        allowed = {
            resource: Allowance(getattr(self, name), is_old or name in self.model_fields_set)
            for resource, name in (settings if is_old else {"descriptors": "descriptors", **settings}).items()
        }
        return growths(record, step, allowed)

    def raised_gauges(self, record: Record) -> Iterator[Finding]:
        slack = {gauge.name: gauge.slack for gauge in self.gauges}
        if record.start.format == 1:  # It repeated no step, and its shims left pools out of the count.
            slack["descriptors"] = self.descriptors

        def levels(sample: Sample) -> list[tuple[str, float]]:
            counted = [(name, level(sample, name)) for name in slack.keys() & sample.resources.keys()]
            return [*counted, *sample.gauges.items()]

        normal: dict[tuple[str, str], float] = {}
        for sample in record.baseline.samples:
            for name, value in levels(sample):
                key = record.agent_of(sample), name
                normal[key] = max(value, normal.get(key, value))
        # What one step was blamed for is not held against the next.
        blamed: dict[tuple[str, str, str], float] = {}
        for step in record.fault_steps() if slack else ():
            for sample in {sample.source: sample for _, sample in quiet_samples(record, step)}.values():
                for name, value in levels(sample):
                    usual = normal.get((record.agent_of(sample), name), value)
                    before = blamed.get((sample.source, sample.process, name), usual)
                    if value > before + slack[name]:
                        blamed[sample.source, sample.process, name] = value
                        evidence = f"{name}: {usual:g} in the loaded baseline, {value:g} when quiet"
                        yield _finding(
                            record, step, GAUGE, [sample], evidence, resource=name, excess=value - before
                        )


def _about_growth(record: Record, step: StepRecord, growth: Growth) -> Finding:
    resource, needs_no_fault = growth.resource, growth.needs_no_fault(step)
    is_soak = step.plan.cycles >= policy.CYCLES_TO_PROVE_GROWTH
    if not growth.is_steady:
        code = SUSPECTED if resource == "descriptors" and not growth.is_in_connections else _UNCONFIRMED
    elif needs_no_fault and resource == "memoryMiB" and not (is_soak and growth.is_proven):
        code = _MAY_BE_A_CACHE
    elif not growth.is_proven:
        code = _MAY_BE_GARBAGE
    else:
        code = _WITHOUT_FAULTS if growth.without_faults else LEAK
    levels = ", ".join(f"{level(sample, resource):g}" for sample in growth.samples[-10:])
    cycles = sum(sample.step == step.name for sample in growth.samples) - 1
    evidence = f"{resource} when quiet: {levels}"
    finding = _finding(record, step, code, growth.samples, evidence, resource=resource, cycles=cycles)
    finding.faults = [] if needs_no_fault else finding.faults
    return finding


def _finding(
    record: Record, step: StepRecord, code: Code, samples: list[Sample], evidence: str, **facts: str | float
) -> Finding:
    instance = record.instance_of(samples[-1])
    finding = code(step.name, instance=instance, **facts)
    finding.instances, finding.faults = [instance], [fault.name for fault in step.plan.faults]
    finding.events, finding.evidence = [reference(sample) for sample in samples[-10:]], [evidence]
    return finding
