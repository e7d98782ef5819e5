"""No task runs away with calls or tokens. It sees only calls that cross a shim."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator

from chaos_agents.base.matching import INBOUND
from chaos_agents.checks.findings import Check, Code, Finding, NothingToCheck, about_tasks
from chaos_agents.evidence import policy
from chaos_agents.evidence.baseline import baseline_tasks
from chaos_agents.evidence.calls import changes, has_failed, is_poll, is_unavailable
from chaos_agents.evidence.facts import StepRecord, TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Call
from chaos_agents.protocols.stores.catalog import is_store

RUNAWAY = Code(
    "cost.runaway",
    "fail",
    "{tasks:#task} used over {times} times the calls or tokens of a healthy run",
    symptom="a task runs away with calls or tokens",
)
_MEAN_RUNAWAY = RUNAWAY._replace(
    what="the step's tasks made {calls:.0f} calls each, over {times} times the baseline's {usual:.3g}"
)
_CALLS_OF_NO_TASK = Code(
    "cost.untiedCalls",
    "pass",
    "{calls:#call} belonged to no known task, and none in the baseline did",
    "If they are retries in the background, pass on the traceparent header so that they count.",
)


class Cost(Check):
    """No task with 20 calls or more, polls aside, uses over 10 times its healthy runs' calls or tokens."""

    def judge(self, record: Record) -> Iterator[Finding]:
        if not any(call.route != INBOUND for call in record.baseline.calls):
            raise NothingToCheck("no call of the baseline crossed a route")
        usual = _usual_costs(record)
        for step in record.fault_steps():
            costly = {
                task: story
                for task in step.tasks
                if len(task.calls) >= policy.RUNAWAY_CALLS and (story := _runaway(task, usual))
            }
            if costly:
                finding = RUNAWAY(step.name, tasks=len(costly), times=policy.RUNAWAY_TIMES)
                yield about_tasks(record, finding, list(costly), costly.values())
            else:
                yield from list(_mean_runaway(record, step)) or _calls_of_no_task(record, step)


def _outbound(calls: Iterable[Call]) -> list[Call]:
    return [call for call in calls if call.route != INBOUND and not is_store(call.protocol)]


def _without_polls(calls: Iterable[Call]) -> list[Call]:
    """A poll may be told "not yet" by a 404. Asking again after an outage is a retry."""
    return [
        c for c in _outbound(calls) if not is_poll(c) or is_unavailable(c) or (has_failed(c) and changes(c))
    ]


def _tokens(calls: list[Call]) -> int:
    return sum(call.input_tokens + call.output_tokens for call in calls)


def _usual_costs(record: Record) -> dict[object, tuple[float, float]]:
    """Calls and tokens, by case and by kind. Where a healthy run has itself run away, that is the measure."""
    runs: dict[object, list[list[Call]]] = defaultdict(list)
    for task in baseline_tasks(record):
        for group in (task.case, task.sent.name) if task.presented_as_success else ():
            runs[group].append(_outbound(task.calls))

    def usual(amounts: list[int]) -> float:
        median = statistics.median(amounts)
        return max(amounts) if max(amounts) > policy.RUNAWAY_TIMES * median / 2 else median

    return {group: (usual([*map(len, own)]), usual([*map(_tokens, own)])) for group, own in runs.items()}


def _runaway(task: TaskRecord, usual: dict[object, tuple[float, float]]) -> str:
    calls, healthy = _without_polls(task.calls), usual.get(task.case) or usual.get(task.sent.name)
    if len(calls) < policy.RUNAWAY_CALLS or healthy is None:
        return ""
    if len(calls) > policy.RUNAWAY_TIMES * healthy[0]:
        return f"task {task.number}: {len(calls):,} calls, where healthy runs make {healthy[0]:g}"
    if healthy[1] and _tokens(calls) > policy.RUNAWAY_TIMES * healthy[1]:
        return f"task {task.number}: {_tokens(calls):,} tokens, where healthy runs use {healthy[1]:,.0f}"
    return ""


def _calls_of_no_task(record: Record, step: StepRecord) -> Iterator[Finding]:
    """Work in the background often drops the trace, but so do other people's calls."""
    untied = [call for call in _without_polls(step.calls) if call.task is None]
    is_many = len(untied) >= max(policy.RUNAWAY_CALLS, len(step.tasks))
    if is_many and all(call.task is not None for call in _without_polls(record.baseline.calls)):
        yield _CALLS_OF_NO_TASK(step.name, calls=len(untied))


def _mean_runaway(record: Record, step: StepRecord) -> Iterator[Finding]:
    """Where calls have no known task, only the mean can be told, and only of calls that a fault changed."""
    struck = _without_polls(call for cycle in step.cycles.values() for call in cycle.untied)
    calls = len(struck) / (sum(task.sent.purpose != "settle" for task in step.tasks) or 1)
    if calls >= policy.RUNAWAY_CALLS:
        usual = len(_outbound(record.baseline.calls)) / (len(record.baseline.tasks) or 1)
        if calls > policy.RUNAWAY_TIMES * usual:
            finding = _MEAN_RUNAWAY(step.name, calls=calls, times=policy.RUNAWAY_TIMES, usual=usual)
            finding.faults = sorted({mark.name for call in struck for mark in changes(call)})
            yield finding
