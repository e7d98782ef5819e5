"""No instance says that it is healthy while its work keeps failing.

An instance behind another agent is judged by the tasks that passed through it, so it needs calls that can
be tied to tasks. Where several instances share the failing tasks, the likeliest is named.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator

from pydantic import Field

from chaos_agents.base.matching import INBOUND
from chaos_agents.base.model import Model, Name, UrlPath
from chaos_agents.checks.findings import Check, Finding, NothingToCheck, about_tasks, reference
from chaos_agents.checks.noise import Noise
from chaos_agents.checks.snapshots import with_snapshots
from chaos_agents.evidence.record import Record, StepRecord, TaskRecord
from chaos_agents.grading.conditions import Rule
from chaos_agents.history.events import Call, Moment, Sample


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

    def judge(self, record: Record) -> Iterator[Finding]:
        if not any("health" in shim.abilities for shim in record.shims.values()):
            raise NothingToCheck("no agent's wiring has a `health` path")
        if broken := [sample for sample in record.baseline.samples if sample.incapable]:
            message = (
                f"With no fault, {record.instance_of(broken[0])} lacks a capability: {broken[0].incapable}."
            )
            yield Finding("inconclusive", record.baseline.name, f"{message} Correct it, or the agent.")
            return
        if not any(record.fault_steps()):
            raise NothingToCheck("no step ran")
        for step in record.fault_steps():
            if step.gap:
                yield Finding("inconclusive", step.name, f"Not every call was seen: {step.gap}.")
            named: set[str] = set()
            for start in step.starts:
                for moment in ("faulted", "quiet"):
                    for finding in ghosts_at(record, step, start.cycle, moment, self):
                        if finding.instances[0] not in named:
                            named.add(finding.instances[0])
                            yield with_snapshots(record, step, "ghost", finding)


def struck_instances(step: StepRecord, cycle: int) -> set[str]:
    """The instances with a fault on themselves, rather than on their calls."""
    armed = next(start.armed for start in step.starts if start.cycle == cycle)
    return {name for fault in step.plan.faults if not fault.on_calls for name in armed.get(fault.name, ())}


def _failing_streaks(
    record: Record, step: StepRecord, cycle: int, moment: Moment
) -> dict[str, list[TaskRecord]]:
    """For each instance that worked, the tasks that it has failed since it last did one right."""
    streaks: dict[str, list[TaskRecord]] = {}
    stray = (call for call in step.calls if call.task is None and call.cycle == cycle)
    if moment == "faulted" and any(mark.changed for call in stray for mark in call.faults):
        return streaks
    for task in step.tasks:
        if task.sent.cycle == cycle and (task.sent.purpose == "settle") == (moment == "quiet"):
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
    for call in task.calls:
        calls.setdefault(record.instance_of(call), []).append(call)
    for instance, own in calls.items() if outcome != "ungraded" else ():
        inbound = [call for call in own if call.route == INBOUND]
        # A process that refuses connections would have failed its health check too.
        if inbound and all(call.delivery == "unsent" for call in inbound):
            continue
        # A caller's retry on another replica hides a ghost from the task, but not from its shim.
        if outcome == "correct" and not (inbound and all(map(_failed, inbound))):
            yield instance, True
        elif not task.faults and not any(_failed(call) for call in own if call.route != INBOUND):
            yield instance, False


def _failed(call: Call) -> bool:
    return call.status in (0, 429) or call.status >= 500


def _is_proof(streak: list[TaskRecord], settings: Ghosts, noise: Noise) -> bool:
    """The step's own load may have failed at a kill that the instance has since got over."""
    if len(streak) < settings.failures or streak[-1].sent.purpose == "load":
        return False
    return not (all(map(noise.covers, streak)) and noise.may_explain(streak))


def undecided(
    record: Record, step: StepRecord, cycle: int, moment: Moment, settings: Ghosts
) -> Callable[[str], bool]:
    """Says of an instance whether it takes more tasks to tell if it works."""
    streaks, noise = _failing_streaks(record, step, cycle, moment), Noise(record)
    return lambda name: (
        name not in streaks or (bool(streaks[name]) and not _is_proof(streaks[name], settings, noise))
    )


def ghosts_at(
    record: Record, step: StepRecord, cycle: int, moment: Moment, settings: Ghosts
) -> Iterator[Finding]:
    latest = {record.instance_of(s): s for s in step.samples if (s.cycle, s.moment) == (cycle, moment)}
    struck = struck_instances(step, cycle)
    # While faults are on, an agent that fails because of another's fault is being honest.
    healthy = {name: s for name, s in latest.items() if s.healthy and (moment == "quiet" or name in struck)}
    if not healthy:
        return
    streaks = defaultdict(list, _failing_streaks(record, step, cycle, moment))
    explained: set[int] = set()
    noise = Noise(record)
    entries = {record.instance_of(call) for task in step.tasks[-100:] for call in task.calls if call.entry}
    for name in sorted(healthy, key=lambda n: (n not in struck, -len(streaks[n]), n in entries, n)):
        streak = [task for task in streaks[name] if task.number not in explained]
        # A lost event may be the fault that excuses these tasks, or a task that it did right.
        if _is_proof(streak, settings, noise) and not step.gap:
            explained.update(task.number for task in streak)
            yield _ghost(record, step, healthy[name], f"it failed its last {len(streak)} tasks", streak)
        elif healthy[name].incapable:
            yield _ghost(record, step, healthy[name], f"it lacks a capability: {healthy[name].incapable}", [])


def _ghost(
    record: Record, step: StepRecord, sample: Sample, symptom: str, tasks: list[TaskRecord]
) -> Finding:
    instance = record.instance_of(sample)
    when = "with the faults on" if sample.moment == "faulted" else "after the faults were undone"
    finding = about_tasks(
        record, step, "fail", f"{instance} says it is healthy {when}, but {symptom}.", tasks
    )
    finding.instances, finding.events = [instance], [reference(sample), *finding.events]
    finding.evidence.append(f"{reference(sample)}: {'process alive, ' if sample.alive else ''}health passes")
    if others := sorted({record.instance_of(call) for task in tasks for call in task.calls} - {instance}):
        finding.evidence.append(f"those tasks also passed through {', '.join(others)}")
    return finding
