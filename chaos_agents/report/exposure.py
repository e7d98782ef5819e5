"""Where each fault acted, and the tasks that it touched."""

from collections import defaultdict
from dataclasses import dataclass

from chaos_agents.evidence.calls import changes
from chaos_agents.evidence.exposure import exposure_of, faults_met, under_faults
from chaos_agents.evidence.facts import StepRecord, TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import FaultPlan


@dataclass
class Exposure:
    fault: FaultPlan
    touched: list[TaskRecord]
    untied: int
    """Calls that it changed and that belong to no known task. Then each task in flight counts as touched."""
    agents: list[str]
    routes: list[str]
    instances: list[str]


def exposed(record: Record, step: StepRecord) -> list[TaskRecord]:
    """The graded tasks that were sent while its faults were on, which are those that findings count."""
    tasks = (task for cycle in step.cycles.values() for task in under_faults(cycle))
    return [task for task in tasks if record.grade(task).outcome != "ungraded"]


def exposures(record: Record, step: StepRecord) -> dict[str, Exposure]:
    touched: dict[str, list[TaskRecord]] = defaultdict(list)
    for task in exposed(record, step):
        for name in faults_met(record, task):
            touched[name].append(task)
    sites: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for call in step.calls:
        for mark in changes(call) if call.faults else ():
            sites[mark.name].add((call.source, call.route))
    for act in (act for act in step.acts if act.changed):
        sites[act.fault].add((act.source, ""))
    found = {}
    for fault in step.plan.faults:
        shims = [record.shims[source] for source, _ in sites[fault.name]]
        found[fault.name] = Exposure(
            fault,
            touched[fault.name],
            sum(exposure_of(record, cycle).untied[fault.name] for cycle in step.cycles.values()),
            agents=sorted({shim.agent for shim in shims}),
            routes=sorted({route for _, route in sites[fault.name] if route}),
            instances=sorted({shim.instance for shim in shims}),
        )
    return found
