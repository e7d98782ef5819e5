"""The run itself can be trusted. This is no check that users can turn off: it makes a pass earned."""

from collections import Counter
from collections.abc import Iterator

from chaos_agents.checks.findings import Finding, about_tasks, count
from chaos_agents.checks.noise import FAILURES, Noise
from chaos_agents.evidence.intervals import Share, bounds
from chaos_agents.evidence.record import Record, StepRecord, TaskRecord

_LATE_SHARE = 0.05
_SURE = 0.99


def check(record: Record) -> Iterator[Finding]:
    causes = [Finding("inconclusive", obstacle.step, obstacle.cause) for obstacle in record.obstacles[:20]]
    if not record.ended:
        causes.append(Finding("inconclusive", "", "The history is cut off: the run was interrupted."))
    broken = list(broken_baseline(record))
    causes += broken
    yield from causes
    if not broken:
        yield from _imperfect_baseline(record)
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
    load, settings = record.baseline.load, Noise(record).settings
    least = 1.0 if settings.compare == "exact" else settings.min_baseline
    if len(load) - len(_not_correct(record, load)) < round(least * len(load), 6):
        yield _broken(record, load, count(len(load), "task"))
        return
    # One kind of task that never works would otherwise hide among the others.
    for name in dict.fromkeys(task.sent.name for task in load):
        own = [task for task in load if task.sent.name == name]
        correct = Share(1 - len(_not_correct(record, own)) / len(own), len(own))
        if correct.value < 1 and bounds(correct, _SURE)[1] < least:
            yield _broken(record, own, f"{count(len(own), 'task')} of the kind {name}")


def _not_correct(record: Record, tasks: list[TaskRecord]) -> list[TaskRecord]:
    return [task for task in tasks if task.ended and record.grade(task).outcome != "correct"]


def _broken(record: Record, tasks: list[TaskRecord], noun: str) -> Finding:
    bad = _not_correct(record, tasks)
    grade, times = Counter(map(record.grade, bad)).most_common(1)[0]
    message = (
        f"With no fault, {len(bad)} of {noun} did not come out correct, so no fault could"
        f" be blamed ({times} {grade.outcome}: {grade.reason}). Fix the task, its deadline or the agent."
    )
    return about_tasks(record, record.baseline, "inconclusive", message, bad)


def _imperfect_baseline(record: Record) -> Iterator[Finding]:
    load = record.baseline.load
    if bad := _not_correct(record, load):
        message = f"With no fault, {len(bad)} of {len(load)} tasks did not come out correct."
        if any(record.grade(task).outcome in FAILURES for task in bad):
            message += " Steps are judged by how much worse than that they are."
        yield about_tasks(record, record.baseline, "pass", message, bad)


def _is_whole(step: StepRecord) -> bool:
    ended = sum(task.ended is not None for task in step.load)
    return len(step.ends) == step.plan.cycles and ended == step.plan.tasks * step.plan.cycles
