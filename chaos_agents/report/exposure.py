"""Which tasks each fault touched."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import get_args

from chaos_agents.checks.scores import graded
from chaos_agents.evidence.call_summaries import has_failed
from chaos_agents.evidence.record import Record, StepRecord, TaskRecord
from chaos_agents.faults.catalog import Inject
from chaos_agents.faults.timed import TimedFault
from chaos_agents.history.events import FaultActed, FaultPlan
from chaos_agents.report.hops import engine_time

# The other faults on instances last from the start of the cycle, and report at its end.
SUDDEN = frozenset(
    field.alias or name
    for name, field in Inject.model_fields.items()
    if issubclass(get_args(field.annotation)[0], TimedFault)
)

_REPORTED_WITHIN = 0.25


@dataclass
class Exposure:
    fault: FaultPlan
    touched: list[TaskRecord]
    untied: int
    """Calls that it changed and that belong to no known task. Then every task counts as touched."""
    agents: list[str]
    routes: list[str]
    instances: list[str]


def exposures(record: Record, step: StepRecord) -> dict[str, Exposure]:
    """Of graded tasks only."""
    tasks = graded(record, step)
    struck: dict[str, list[TaskRecord]] = defaultdict(list)
    for task in tasks:
        for name in task.faults:
            struck[name].append(task)
    sites: dict[str, set[tuple[str, str]]] = defaultdict(set)
    untied: Counter[str] = Counter()
    for call in step.calls:
        for mark in call.faults:
            if mark.changed:
                sites[mark.name].add((call.source, call.route))
                untied[mark.name] += call.task is None
    found = {}
    for fault in step.plan.faults:
        touched = tasks if untied[fault.name] and not struck[fault.name] else struck[fault.name]
        if acts := [act for act in step.acts if act.fault == fault.name and act.changed]:
            sites[fault.name] = {(act.source, "") for act in acts}
            touched = _met(record, tasks, acts, fault.kind in SUDDEN)
        shims = [record.shims[source] for source, _ in sites[fault.name]]
        found[fault.name] = Exposure(
            fault,
            touched,
            untied[fault.name],
            agents=sorted({shim.agent for shim in shims}),
            routes=sorted({route for _, route in sites[fault.name] if route}),
            instances=sorted({shim.instance for shim in shims}),
        )
    return found


def _met(
    record: Record, tasks: list[TaskRecord], acts: list[FaultActed], is_sudden: bool
) -> list[TaskRecord]:
    """A dead instance records nothing, so a task is spared only if other replicas are seen to serve it."""
    by_cycle: dict[int, list[FaultActed]] = defaultdict(list)
    for act in acts:
        by_cycle[act.cycle].append(act)

    def meets(task: TaskRecord, act: FaultActed) -> bool:
        # A kill is reported a moment after the calls that it broke have ended.
        is_broken = task.reply_grade.outcome != "correct" or any(map(has_failed, task.calls))
        struck = engine_time(record, act) - (_REPORTED_WITHIN if is_broken else 0)
        if is_sudden and task.ended and task.sent.at + task.ended.seconds < struck:
            return False
        agent = record.agent_of(act)
        replicas = {record.instance_of(call) for call in task.calls if record.agent_of(call) == agent}
        return not replicas or record.instance_of(act) in replicas

    return [task for task in tasks if any(meets(task, act) for act in by_cycle[task.sent.cycle])]
