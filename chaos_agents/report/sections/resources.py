"""What each instance held whenever the system was quiet: the figures that `leaks` judges."""

import msgspec

from chaos_agents.checks.findings import reference
from chaos_agents.evidence.growth import level, quiet_samples
from chaos_agents.history.events import Sample
from chaos_agents.report.inquiry import Inquiry, spaced
from chaos_agents.report.sections.timeline import origin

_MOST_INSTANCES = 16
_MOST_RESOURCES = 12
_MOST_POINTS = 40


class Leak(msgspec.Struct, rename="camel"):
    resource: str
    instance: str
    step: str
    levels: list[float]
    """Those that the finding rests on."""


class Curves(msgspec.Struct, rename="camel"):
    by_resource: dict[str, dict[str, list[tuple[float, float]]]]
    """For each resource and instance: the time, as on the timeline, and the level. Leaks come first."""
    instances: list[str]
    instances_left_out: int
    leaks: list[Leak] = []


def _levels(sample: Sample) -> dict[str, float]:
    return {name: level(sample, name) for name in sample.resources if name != "pooled"} | sample.gauges


def curves(inquiry: Inquiry) -> Curves | None:
    record = inquiry.record.whole
    zero = origin(record)
    samples = {reference(s): s for step in record.started_steps() for _, s in quiet_samples(record, step)}
    leaks = []
    for finding in inquiry.result.findings:
        if (finding.check, finding.verdict) == ("leaks", "fail"):
            resource = str(finding.facts["resource"])
            levels = [_levels(samples[event])[resource] for event in finding.events if event in samples]
            leaks.append(Leak(resource, finding.instances[0], finding.step, levels))
    found: dict[str, dict[str, list[tuple[float, float]]]] = {leak.resource: {} for leak in leaks}
    for sample in samples.values():
        for name, held in _levels(sample).items():
            points = found.setdefault(name, {}).setdefault(record.instance_of(sample), [])
            points.append((round(record.time_of(sample) - zero, 2), held))
    blamed = {leak.instance for leak in leaks}
    everyone = {name for by_instance in found.values() for name in by_instance}
    shown = sorted(everyone, key=lambda name: (name not in blamed, name))[:_MOST_INSTANCES]
    by_resource = {
        resource: {name: spaced(by_instance[name], _MOST_POINTS) for name in shown if name in by_instance}
        for resource, by_instance in list(found.items())[:_MOST_RESOURCES]
    }
    by_resource = {resource: lines for resource, lines in by_resource.items() if lines}
    leaks = [leak for leak in leaks if leak.instance in shown]
    return Curves(by_resource, shown, len(everyone) - len(shown), leaks) if shown else None
