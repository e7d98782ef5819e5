"""The run itself can be trusted. This is no check that users can turn off: it makes a pass earned."""

from collections import Counter
from collections.abc import Iterator

from chaos_agents.checks.findings import Code, Finding, about_tasks
from chaos_agents.evidence import policy
from chaos_agents.evidence.baseline import BrokenBaseline, baseline_tasks, broken_baseline
from chaos_agents.evidence.facts import OUTSIDE, StepRecord
from chaos_agents.evidence.record import Record

_OBSTACLE = Code("run.obstacle", "inconclusive", "{cause}")
_CUT_OFF = Code("run.cutOff", "inconclusive", "the history is cut off: the run was interrupted")
_LATE = Code(
    "run.late",
    "inconclusive",
    "the load could not keep its schedule: {late} of {tasks} tasks started late",
    "Lower the rate, or free some CPU.",
)
_SKIPPED = Code(
    "run.skipped", "inconclusive", "skipped, since the system did not recover from {after}: {steps}"
)
_INCOMPLETE = Code("run.incomplete", "inconclusive", "not all tasks were recorded in: {steps}")
_BROKEN = Code(
    "run.brokenBaseline",
    "inconclusive",
    "with no fault, {failed} of {tasks:#task}{kind} did not come out correct, so no fault could be blamed"
    " ({times} {outcome}: {reason})",
    "Fix the task, its deadline or the agent.",
)
_NOISY = Code(
    "run.noisyBaseline",
    "pass",
    "with no fault, {failed} of {tasks} tasks did not come out correct",
    "Steps are judged by how much worse than that they are.",
)
_UNREAD = Code(
    "run.unread",
    "pass",
    "a connection of {agent} on {route} passed unread, since {cause}",
    "Only delay, hang, drop and dropReply meet it.",
)
DISTURBED = Code("run.disturbed", "pass", "a cause outside the agents left {tasks:#task} ungraded: {cause}")


def check(record: Record) -> Iterator[Finding]:
    causes = [_OBSTACLE(each.step, cause=each.cause.rstrip(".")) for each in record.obstacles[:20]]
    if not record.ended:
        causes.append(_CUT_OFF(""))
    baseline = baseline_tasks(record)
    if broken := broken_baseline(record):
        causes.append(_broken(record, broken))
    yield from causes
    if not broken and (failed := [task for task in baseline if record.grade(task).outcome != "correct"]):
        yield about_tasks(
            record, _NOISY(record.baseline.name, failed=len(failed), tasks=len(baseline)), failed
        )
    calls = (call for step in record.steps.values() for call in step.calls if call.unread)
    for agent, route, cause in sorted({(record.agent_of(call), call.route, call.unread) for call in calls}):
        yield _UNREAD("", agent=agent, route=route, cause=cause)
    for step in record.started_steps():
        if (late := sum(map(record.is_late, step.load))) > policy.LATE_SHARE * len(step.load):
            yield _LATE(step.name, late=late, tasks=len(step.load))
        yield from _disturbances(record, step)
    if unfinished := [step for step in record.steps.values() if not step.is_whole]:
        unsettled = [s.name for s in record.steps.values() if s.ends and not s.ends[-1].settled]
        names = ", ".join(step.name for step in unfinished)
        if unsettled:
            yield _SKIPPED(unfinished[0].name, after=unsettled[-1], steps=names)
        elif not causes:
            yield _INCOMPLETE(unfinished[0].name, steps=names)


def _broken(record: Record, broken: BrokenBaseline) -> Finding:
    failed = [task for task in broken.tasks if record.grade(task).outcome != "correct"]
    grade, times = Counter(map(record.grade, failed)).most_common(1)[0]
    finding = _BROKEN(
        record.baseline.name,
        failed=len(failed),
        tasks=len(broken.tasks),
        kind=broken.kind and f" of the kind {broken.kind}",
        times=times,
        outcome=grade.outcome,
        reason=grade.reason,
    )
    return about_tasks(record, finding, failed)


def _disturbances(record: Record, step: StepRecord) -> Iterator[Finding]:
    grades = (record.grade(task) for task in step.tasks if task.ended)
    causes = Counter(grade.reason for grade in grades if grade.rule == OUTSIDE)
    causes.update({began.cause: 0 for began, _ in record.disturbances.spans if began.step == step.name})
    for cause, tasks in causes.most_common(5):
        yield DISTURBED(step.name, cause=cause, tasks=tasks)
