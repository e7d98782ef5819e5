"""Which worker took each task, and which tasks were handed to workers and taken by none.

No request reaches a worker, so a task is known to be with one only by that worker's own calls for it.
"""

from collections import Counter, defaultdict
from typing import NamedTuple

from chaos_agents.base.matching import INBOUND
from chaos_agents.evidence.calls import is_poll, is_unavailable
from chaos_agents.evidence.causes import harmless_wait
from chaos_agents.evidence.facts import FAILURES, TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Call

Hop = tuple[str, str, str]
"""A call's agent, route and method."""


class Habits(NamedTuple):
    """What the baseline showed of the workers of one agent."""

    hops_before: dict[tuple[str, int], set[Hop]]
    """For each case whose tasks they always take: the calls that other agents make first."""
    least_share: float
    """Of those tasks, for the replica that took fewest. It is 0 where one stood by."""


def worker_agents(record: Record) -> dict[str, str]:
    """The agent of each instance that is a worker."""
    return record.derived(
        "workers",
        lambda: {shim.instance: shim.agent for shim in record.shims.values() if "worker" in shim.abilities},
    )


def takers(record: Record, task: TaskRecord, agent: str) -> set[str]:
    return {record.instance_of(call) for call in task.calls if record.agent_of(call) == agent}


def is_belated(record: Record, task: TaskRecord, call: Call) -> bool:
    """A worker's call for a task that had failed by then, or had lost most of its time in a backlog."""
    if record.instance_of(call) not in worker_agents(record) or record.grade(task).outcome not in FAILURES:
        return False
    if record.time_of(call) + call.seconds > task.ended_at:
        return True
    agent = record.agent_of(call)
    queued = record.derived(("queued", task, agent), lambda: _seconds_queued(record, task, agent))
    return queued > max(harmless_wait(record), (task.ended_at - task.sent.at) / 2)


def _seconds_queued(record: Record, task: TaskRecord, agent: str) -> float:
    taken_at = min(record.time_of(call) for call in task.calls if record.agent_of(call) == agent)
    work = (c for c in task.calls if c.route != INBOUND and c.role != "receive" and not is_poll(c))
    ends = (record.time_of(call) + call.seconds for call in work if record.time_of(call) < taken_at)
    return taken_at - max(ends, default=task.sent.at)


def habits_of(record: Record, agent: str) -> Habits:
    return record.derived(("habits", agent), lambda: _habits(record, agent))


def _habits(record: Record, agent: str) -> Habits:
    by_case: dict[tuple[str, int], list[TaskRecord]] = defaultdict(list)
    for task in record.baseline.tasks:
        if task.reply_grade.outcome == "correct":
            by_case[task.case].append(task)
    usual = {case: own for case, own in by_case.items() if all(takers(record, t, agent) for t in own)}
    hops = {
        case: set.intersection(*(_hops_before(record, t, agent) for t in own)) for case, own in usual.items()
    }
    taken = Counter(name for own in usual.values() for task in own for name in takers(record, task, agent))
    replicas = {record.instance_of(s) for s in record.baseline.samples if record.agent_of(s) == agent}
    return Habits(hops, min((taken[name] for name in replicas), default=0) / (taken.total() or 1))


def _hop(record: Record, call: Call) -> Hop:
    return record.agent_of(call), call.route, call.method


def _hops_before(record: Record, task: TaskRecord, agent: str) -> set[Hop]:
    """A worker's read of its queue may begin before the task exists, so its calls count from their end."""

    def moment(call: Call) -> float:
        return record.time_of(call) + call.seconds * (record.instance_of(call) in worker_agents(record))

    taken_at = min(moment(call) for call in task.calls if record.agent_of(call) == agent)
    # A wait for the result may begin that early too, and hands nothing over.
    calls = (call for call in task.calls if call.role not in ("read", "receive"))
    return {_hop(record, call) for call in calls if moment(call) < taken_at}


def is_stranded(record: Record, task: TaskRecord, agent: str, needs_handover: bool = True) -> bool:
    """It failed after it had come as far as that agent's queue, and none of its workers took it in time.

    Where the call that hands a task over cannot be tied to it, this holds only without `needs_handover`.
    """
    before = habits_of(record, agent).hops_before.get(task.case)
    if before is None or record.grade(task).outcome not in FAILURES:
        return False
    if any(record.agent_of(call) == agent and not is_belated(record, task, call) for call in task.calls):
        return False
    if task.faults or (needs_handover and all(route == INBOUND for _, route, _ in before)):
        return False
    calls = (call for call in task.calls if not is_belated(record, task, call))
    made = (call for call in calls if call.route == INBOUND or not is_unavailable(call))
    return before <= {_hop(record, call) for call in made}
