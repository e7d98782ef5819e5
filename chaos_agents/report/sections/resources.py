"""What each instance held, each time that it was sampled."""

import msgspec

from chaos_agents.report.inquiry import Inquiry, spaced
from chaos_agents.report.sections.timeline import origin

_MOST_INSTANCES = 16
_MOST_RESOURCES = 12
_MOST_POINTS = 40


class Curves(msgspec.Struct, rename="camel"):
    by_resource: dict[str, dict[str, list[tuple[float, float]]]]
    """For each resource and instance: the time, as on the timeline, and the level."""
    instances: list[str]
    instances_left_out: int


def curves(inquiry: Inquiry) -> Curves | None:
    record = inquiry.record
    zero = origin(record)
    found: dict[str, dict[str, list[tuple[float, float]]]] = {}
    for step in record.started_steps():
        for sample in step.samples:
            for name, level in (sample.resources | sample.gauges).items():
                if name != "pooled":
                    points = found.setdefault(name, {}).setdefault(record.instance_of(sample), [])
                    points.append((round(record.time_of(sample) - zero, 2), level))
    blamed = {name for each in inquiry.result.findings if each.check == "leaks" for name in each.instances}
    everyone = {name for by_instance in found.values() for name in by_instance}
    shown = sorted(sorted(everyone, key=lambda name: (name not in blamed, name))[:_MOST_INSTANCES])
    by_resource = {
        resource: {name: spaced(by_instance[name], _MOST_POINTS) for name in shown if name in by_instance}
        for resource, by_instance in list(found.items())[:_MOST_RESOURCES]
    }
    by_resource = {resource: lines for resource, lines in by_resource.items() if lines}
    return Curves(by_resource, shown, len(everyone) - len(shown)) if shown else None
