"""No instance says that it is healthy while its work keeps failing.

An instance behind another agent is judged by the tasks that passed through it, so it needs calls that can
be tied to tasks. Where several instances share the failing tasks, the likeliest is named. A worker has no
health path, and says that it is healthy by being ready.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from pydantic import Field

from chaos_agents.base.durations import Duration
from chaos_agents.base.matching import INBOUND
from chaos_agents.base.model import Model, Name, UrlPath, default
from chaos_agents.checks.findings import (
    Check,
    Code,
    Coverage,
    Finding,
    NothingToCheck,
    about_tasks,
    as_starved,
    reference,
    without_blame,
)
from chaos_agents.checks.snapshots import with_snapshots
from chaos_agents.checks.worker_ghosts import Idleness, idleness, taken_after_retirement
from chaos_agents.evidence.calls import is_unavailable
from chaos_agents.evidence.control import control_before, may_be_chance
from chaos_agents.evidence.facts import CycleRecord, TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.evidence.workers import habits_of, is_belated, is_stranded, worker_agents
from chaos_agents.grading.conditions import Rule
from chaos_agents.history.events import Call, Moment, Sample

GHOST = Code(
    "ghosts.failing",
    "fail",
    "{instance} says it is healthy {when}, but it failed its last {tasks} tasks",
    symptom="an instance says it is healthy and does not work",
    # A lost event may be the fault that excuses these tasks, or a task that it did right.
    is_from_absence=True,
)
INCAPABLE = Code(
    "ghosts.incapable",
    "fail",
    "{instance} says it is healthy {when}, but it lacks a capability: {lack}",
    symptom=GHOST.symptom,
)
IDLE_WORKER = GHOST._replace(
    name="ghosts.idleWorker", what="{instance} is ready {when}, but it took none of the last {tasks} tasks"
)
RETIRED_WORKER = Code(
    "ghosts.retiredWorker",
    "fail",
    "{instance} was retired, and still took {tasks:#task} sent over {seconds:g}s later",
    "Have it take no more jobs after SIGTERM, and see that a shell around it passes the signal on.",
    symptom="a retired worker goes on taking jobs",
)
_UNSEEN_WORKER = Code(
    "ghosts.unseenWorker",
    "pass",
    "no task could be followed to the worker {agent}, so it was not judged",
    "Put $(task.marker) in the question, and give its wiring the routes that it calls.",
)
_NEVER_CAPABLE = Code(
    "ghosts.neverCapable",
    "inconclusive",
    "with no fault, {instance} lacks a capability: {lack}",
    "Correct it, or the agent.",
)


class Capability(Model):
    """Something that a healthy agent declares about itself, such as a tool in its card."""

    agent: Name
    """The agent."""
    path: UrlPath
    """The path that declares it."""
    expect: list[Rule] = Field(min_length=1, max_length=16)
    """All must hold for the reply."""


class Ghosts(Check):
    """No instance says that it is healthy while its work keeps failing."""

    failures: int = Field(default=3, ge=2, le=100)
    """How many tasks in a row must fail."""
    capabilities: list[Capability] = Field(default=[], max_length=16)
    """A healthy instance that lacks one of these is a ghost too."""
    stops_within: Duration = default("5s")
    """A retired worker that takes new tasks after this long is a ghost too."""

    def needs(self) -> tuple[Coverage, ...]:
        return ("events",)

    def judge(self, record: Record) -> Iterator[Finding]:
        workers = sorted(set(worker_agents(record).values()))
        unseen = [agent for agent in workers if not _is_seen(record, agent)]
        if unseen == workers and not any("health" in shim.abilities for shim in record.shims.values()):
            raise NothingToCheck(
                "no agent's wiring has a `health` path"
                + ", and no task could be followed to a worker" * bool(workers)
            )
        if broken := next((sample for sample in record.baseline.samples if sample.incapable), None):
            yield _NEVER_CAPABLE(
                record.baseline.name, instance=record.instance_of(broken), lack=broken.incapable
            )
            return
        if not any(record.fault_steps()):
            raise NothingToCheck("no step ran")
        yield from (_UNSEEN_WORKER("", agent=agent) for agent in unseen)
        for step in record.fault_steps():
            found: dict[str, Finding] = {}
            for cycle in step.cycles.values():
                for finding in (
                    *ghosts_at(record, cycle, "faulted", self),
                    *ghosts_at(record, cycle, "quiet", self),
                    *retired_ghosts(record, cycle, self),
                ):
                    found.setdefault(finding.instances[0], finding)
            yield from (with_snapshots(record, step, "ghost", finding) for finding in found.values())


def struck_instances(cycle: CycleRecord) -> set[str]:
    """The instances with a fault on themselves, rather than on their calls."""
    return {name for fault in cycle.faults if not fault.on_calls for name in cycle.armed(fault.name)}


def judged_under_faults(cycle: CycleRecord) -> set[str]:
    """An agent that has lost a child has until the end of its recovery to start another."""
    on_children = {act.fault for act in cycle.acts if act.changed and "child" in (act.facts or ())}
    own = (fault for fault in cycle.faults if not fault.on_calls and fault.name not in on_children)
    return {name for fault in own for name in cycle.armed(fault.name)}


def _is_seen(record: Record, agent: str) -> bool:
    return any(record.agent_of(call) == agent for task in record.baseline.tasks for call in task.calls)


def _tasks_at(cycle: CycleRecord, moment: Moment) -> list[TaskRecord]:
    return cycle.sent_for("settle") if moment == "quiet" else cycle.sent_for("load", "extra", "probe")


def idle_workers(
    record: Record, cycle: CycleRecord, moment: Moment, names: Iterable[str]
) -> dict[str, Idleness]:
    """While faults on calls are on, one of those may hold a worker up."""
    if moment == "faulted" and any(fault.on_calls for fault in cycle.faults):
        return {}
    workers, struck = worker_agents(record), struck_instances(cycle)
    return {
        name: idleness(record, cycle, _tasks_at(cycle, moment), name, name in struck)
        for name in names
        if name in workers and habits_of(record, workers[name]).hops_before
    }


def _failing_streaks(record: Record, cycle: CycleRecord, moment: Moment) -> dict[str, list[TaskRecord]]:
    """For each instance that worked, the tasks that it has failed since it last did one right."""
    streaks: dict[str, list[TaskRecord]] = {}
    if moment == "faulted" and cycle.untied:
        return streaks
    for task in _tasks_at(cycle, moment):
        for instance, did_right in _parts_played(record, task):
            if did_right:
                streaks[instance] = []
            else:
                streaks.setdefault(instance, []).append(task)
    return streaks


def _parts_played(record: Record, task: TaskRecord) -> Iterator[tuple[str, bool]]:
    """Whether each instance did its part, leaving out those that a fault or a failed call excuses."""
    outcome = record.grade(task).outcome
    calls: dict[str, list[Call]] = {task.sent.instance: []} if task.sent.instance else {}
    for call in (call for call in task.calls if not is_belated(record, task, call)):
        calls.setdefault(record.instance_of(call), []).append(call)
    # To those who handed it over, a task that no worker took is a failed call.
    if any(is_stranded(record, task, agent) for agent in set(worker_agents(record).values())):
        return
    for instance, own in calls.items() if outcome != "ungraded" else ():
        inbound = [call for call in own if call.route == INBOUND]
        # A process that refuses connections would have failed its health check too.
        if inbound and all(call.delivery == "unsent" for call in inbound):
            continue
        # A caller's retry on another replica hides a ghost from the task, but not from its shim.
        if outcome == "correct" and not (inbound and all(map(is_unavailable, inbound))):
            yield instance, True
        elif not task.faults and not any(is_unavailable(call) for call in own if call.route != INBOUND):
            yield instance, False


def _is_proof(record: Record, cycle: CycleRecord, streak: list[TaskRecord], settings: Ghosts) -> bool:
    """The step's own load may have failed at a kill that the instance has since got over."""
    if len(streak) < settings.failures or streak[-1].sent.purpose in ("load", "extra"):
        return False
    return not may_be_chance(record, streak, control_before(record, cycle))


def undecided(
    record: Record, cycle: CycleRecord, moment: Moment, settings: Ghosts, instances: set[str]
) -> dict[str, int]:
    """The instances of which it takes more tasks to tell if they work, each with its failures in a row.

    For a worker, those are the tasks that it has left to others, or to nobody.
    """
    streaks = _failing_streaks(record, cycle, moment)
    found = {
        name: len(streaks.get(name, ()))
        for name in instances
        if name not in streaks or (streaks[name] and not _is_proof(record, cycle, streaks[name], settings))
    }
    for name, idle in idle_workers(record, cycle, moment, instances).items():
        if idle.is_proof(settings.failures, record.start.deadline):
            found.pop(name, None)
        elif idle.is_suspicious or (idle.tasks and name not in streaks):
            found[name] = len(idle.tasks)
        elif moment == "faulted" and not _took_a_probe(record, cycle, name):
            found.setdefault(name, 0)  # The load's first jobs may have come before the fault took hold.
    return found


def _took_a_probe(record: Record, cycle: CycleRecord, name: str) -> bool:
    return any(record.instance_of(call) == name for task in cycle.sent_for("probe") for call in task.calls)


def ghosts_at(record: Record, cycle: CycleRecord, moment: Moment, settings: Ghosts) -> Iterator[Finding]:
    latest = {record.instance_of(s): s for s in cycle.samples.values() if s.moment == moment}
    struck = struck_instances(cycle)
    # While faults are on, an agent that fails because of another's fault is being honest.
    judged = latest.keys() if moment == "quiet" else judged_under_faults(cycle)
    healthy = {name: s for name, s in latest.items() if s.healthy and name in judged}
    if not healthy:
        return
    streaks = defaultdict(list, _failing_streaks(record, cycle, moment))
    explained: set[int] = set()
    entries = {record.instance_of(call) for task in cycle.tasks[-100:] for call in task.calls if call.entry}
    for name, idle in sorted(idle_workers(record, cycle, moment, healthy).items()):
        if idle.is_proof(settings.failures, record.start.deadline):
            explained.update(task.number for task in idle.stranded)
            finding = _ghost(record, IDLE_WORKER, healthy.pop(name), idle.tasks)
            yield finding if name in struck else without_blame(record, finding)
    for name in sorted(healthy, key=lambda n: (n not in struck, -len(streaks[n]), n in entries, n)):
        streak = [task for task in streaks[name] if task.number not in explained]
        if _is_proof(record, cycle, streak, settings):
            explained.update(task.number for task in streak)
            finding = _ghost(record, GHOST, healthy[name], streak)
            if doubt := as_starved(record, finding, streak):
                yield doubt
                continue
        elif healthy[name].incapable:
            finding = _ghost(record, INCAPABLE, healthy[name], [])
        else:
            continue
        yield finding if name in struck else without_blame(record, finding)


def retired_ghosts(record: Record, cycle: CycleRecord, settings: Ghosts) -> Iterator[Finding]:
    for name in sorted(struck_instances(cycle) & worker_agents(record).keys()):
        if (found := taken_after_retirement(record, cycle, name, settings.stops_within)) and found[1]:
            sample, tasks = found
            finding = RETIRED_WORKER(
                sample.step, instance=name, tasks=len(tasks), seconds=settings.stops_within
            )
            about_tasks(record, finding, tasks)
            finding.instances, finding.events = [name], [reference(sample), *finding.events]
            finding.faults = [f.name for f in cycle.faults if not f.on_calls and name in cycle.armed(f.name)]
            yield finding


def _ghost(record: Record, code: Code, sample: Sample, tasks: list[TaskRecord]) -> Finding:
    instance = record.instance_of(sample)
    when = "with the faults on" if sample.moment == "faulted" else "after the faults were undone"
    finding = code(sample.step, instance=instance, when=when, tasks=len(tasks), lack=sample.incapable)
    about_tasks(record, finding, tasks)
    finding.instances, finding.events = [instance], [reference(sample), *finding.events]
    sign = "ready" if instance in worker_agents(record) else "health passes"
    finding.evidence.append(f"{reference(sample)}: {'process alive, ' if sample.alive else ''}{sign}")
    if others := sorted({record.instance_of(call) for task in tasks for call in task.calls} - {instance}):
        finding.evidence.append(f"those tasks also passed through {', '.join(others)}")
    return finding
