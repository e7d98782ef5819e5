"""The ghosts that only a worker can be: one that is ready and takes no task, or retired and takes some."""

from typing import NamedTuple

from chaos_agents.evidence import policy
from chaos_agents.evidence.facts import CycleRecord, TaskRecord, size_of
from chaos_agents.evidence.record import Record
from chaos_agents.evidence.workers import habits_of, is_stranded, takers, worker_agents
from chaos_agents.history.events import Sample


class Idleness(NamedTuple):
    """The tasks that a worker could have taken since it last worked on one."""

    tasks: list[TaskRecord]
    stranded: list[TaskRecord]
    """Those that no other replica took either."""
    chance: float
    """That the other replicas took the rest by luck."""

    @property
    def seconds(self) -> float:
        return max(task.ended_at for task in self.tasks) - self.tasks[0].sent.at if self.tasks else 0.0

    @property
    def is_suspicious(self) -> bool:
        return bool(self.stranded) or self.chance < 1 / policy.SUSPICIOUS_ODDS

    def has_enough_tasks(self, failures: int) -> bool:
        return size_of(self.stranded) >= failures or self.chance <= policy.STREAK_BY_CHANCE

    def is_proof(self, failures: int, deadline: float) -> bool:
        """A worker may connect well before it takes its first job, so it gets as long as a task does."""
        is_probed = bool(self.tasks) and self.tasks[-1].sent.purpose not in ("load", "extra")
        return is_probed and self.has_enough_tasks(failures) and self.seconds >= deadline


def idleness(
    record: Record, cycle: CycleRecord, tasks: list[TaskRecord], instance: str, is_struck: bool
) -> Idleness:
    agent = worker_agents(record)[instance]
    # One that works off a backlog takes none of the latest tasks, and is not idle.
    own = (call for task in cycle.tasks for call in task.calls if record.instance_of(call) == instance)
    ends, last = (
        (record.time_of(call) + call.seconds for call in own),
        max((t.ended_at for t in tasks), default=0),
    )
    worked_until = max((end for end in ends if end <= last), default=0.0)
    later = [task for task in tasks if task.sent.at > worked_until]
    stranded = [task for task in later if is_stranded(record, task, agent, needs_handover=not is_struck)]
    share = habits_of(record, agent).least_share
    by_others = [
        task for task in later if share and (who := takers(record, task, agent)) and instance not in who
    ]
    chance = (1 - min(share, 0.5)) ** size_of(by_others)
    return Idleness(sorted({*stranded, *by_others}, key=lambda task: task.sent.at), stranded, chance)


def taken_after_retirement(
    record: Record, cycle: CycleRecord, instance: str, allowed: float
) -> tuple[Sample, list[TaskRecord]] | None:
    """The first quiet sample that shows it retiring, and the tasks that it took of those sent well after."""
    samples = (s for s in record.steps[cycle.plan.name].samples if s.cycle == cycle.number and s.retiring)
    first = next((s for s in samples if s.moment == "quiet" and record.instance_of(s) == instance), None)
    if first is None:
        return None
    late = (task for task in cycle.tasks if task.sent.at > record.time_of(first) + allowed)
    return first, [task for task in late if instance in takers(record, task, record.agent_of(first))]
