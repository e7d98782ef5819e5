"""The run itself can be trusted. This is no check that users can turn off: it makes a pass earned."""

from collections import Counter
from collections.abc import Iterator

from chaos_agents.checks.findings import Finding, about_tasks, count
from chaos_agents.checks.record import Record, StepRecord

_LATE_SHARE = 0.05


def check(record: Record) -> Iterator[Finding]:
    causes = [Finding("inconclusive", obstacle.step, obstacle.cause) for obstacle in record.obstacles[:20]]
    if not record.ended:
        causes.append(Finding("inconclusive", "", "The history is cut off: the run was interrupted."))
    causes += broken_baseline(record)
    yield from causes
    for step in record.started_steps():
        load = step.load
        if (late := sum(map(record.is_late, load))) > _LATE_SHARE * len(load):
            message = f"The load could not keep its schedule: {late} of {len(load)} tasks started late."
            yield Finding("inconclusive", step.name, f"{message} Lower the rate, or free some CPU.")
    if unfinished := [step for step in record.steps.values() if not _is_whole(step)]:
        unsettled = [s.name for s in record.steps.values() if s.ends and not s.ends[-1].settled]
        names = ", ".join(step.name for step in unfinished)
        if unsettled:
            message = f"Skipped, since the system did not recover from {unsettled[-1]}: {names}."
            yield Finding("inconclusive", unfinished[0].name, message)
        elif not causes:
            yield Finding("inconclusive", unfinished[0].name, f"Not all tasks were recorded in: {names}.")


def broken_baseline(record: Record) -> Iterator[Finding]:
    load = record.baseline.load
    bad = [task for task in load if task.ended and record.grade(task).outcome != "correct"]
    if not bad:
        return
    grade, times = Counter(map(record.grade, bad)).most_common(1)[0]
    message = (
        f"With no fault, {len(bad)} of {count(len(load), 'task')} did not come out correct, so no fault could"
        f" be blamed ({times} {grade.outcome}: {grade.reason}). Fix the task, its deadline or the agent."
    )
    yield about_tasks(record, record.baseline, "inconclusive", message, bad)


def _is_whole(step: StepRecord) -> bool:
    ended = sum(task.ended is not None for task in step.load)
    return len(step.ends) == step.plan.cycles and ended == step.plan.tasks * step.plan.cycles
