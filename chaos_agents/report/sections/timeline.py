"""Outcomes and latency over the run, with the steps and kills. Times are seconds into the baseline."""

import math

import msgspec

from chaos_agents.checks.scores import latencies
from chaos_agents.evidence.facts import StepRecord, TaskRecord
from chaos_agents.evidence.intervals import percentile
from chaos_agents.evidence.record import Record
from chaos_agents.report.inquiry import Inquiry, spaced
from chaos_agents.report.text import clip

_MOST_SLICES = 120
_TASKS_IN_A_SLICE = 4
_MOST_BLOWS = 60


class Slice(msgspec.Struct, rename="camel"):
    """The tasks that were due to start in it, those that test recovery included."""

    start: float
    outcomes: dict[str, int]
    touched: int
    p50: float
    p95: float

    @property
    def tasks(self) -> int:
        return sum(self.outcomes.values())


class Span(msgspec.Struct, rename="camel"):
    step: str
    start: float
    end: float
    faults: list[str]


class Blow(msgspec.Struct, rename="camel"):
    at: float
    fault: str
    instance: str
    detail: str
    step: str = ""


class Timeline(msgspec.Struct, rename="camel"):
    seconds: float
    slice_seconds: float
    slices: list[Slice]
    spans: list[Span]
    blows: list[Blow]
    """Kills, retirements and freezes."""
    blows_left_out: int


def origin(record: Record) -> float:
    return record.baseline.starts[0].at if record.baseline.starts else record.start.at


def timeline(inquiry: Inquiry) -> Timeline | None:
    record = inquiry.record
    tasks = [
        task
        for task in record.tasks.values()
        if task.sent.purpose != "warmUp" and inquiry.outcomes[task.number] != "ungraded"
    ]
    spans = [_span(record, step) for step in record.started_steps()]
    if not tasks or not spans:
        return None
    zero, seconds = origin(record), max([0.001, *(span.end for span in spans)])
    count = min(_MOST_SLICES, math.ceil(len(tasks) / _TASKS_IN_A_SLICE))
    # A width of whole intervals between tasks keeps a steady load from looking uneven.
    interval = max(1e-6, tasks[1].sent.at - tasks[0].sent.at) if len(tasks) > 1 else seconds
    width = math.ceil(seconds / count / interval) * interval
    # Slices start anew with each step, so that none shows one step's failures under another's name.
    firsts: dict[str, float] = {}
    slices: dict[float, list[TaskRecord]] = {}
    for task in tasks:
        first = firsts.setdefault(task.sent.step, task.sent.at)
        start = first - zero + int((task.sent.at - first + interval / 2) / width) * width
        slices.setdefault(max(0.0, start), []).append(task)
    blows = []
    for step in record.fault_steps():
        blows += [act for act in step.acts if act.changed and step.effect_of(act.fault) == "stops"]
    return Timeline(
        seconds=round(max(seconds, max(slices) + width), 3),
        slice_seconds=round(width, 4),
        slices=[_slice(inquiry, start, slices[start]) for start in sorted(slices)],
        spans=spans,
        blows=[
            Blow(
                round(record.time_of(act) - zero, 3),
                act.fault,
                record.instance_of(act),
                clip(act.detail, 200),
                act.step,
            )
            for act in spaced(blows, _MOST_BLOWS)
        ],
        blows_left_out=max(0, len(blows) - _MOST_BLOWS),
    )


def _span(record: Record, step: StepRecord) -> Span:
    zero, start = origin(record), step.starts[0].at
    end = max([start, *(each.at for each in step.ends[-1:]), *(task.sent.at for task in step.tasks[-1:])])
    return Span(
        step.name, round(start - zero, 3), round(end - zero, 3), [f.name for f in step.plan.faults][:16]
    )


def _slice(inquiry: Inquiry, start: float, tasks: list[TaskRecord]) -> Slice:
    seconds = latencies(tasks)
    return Slice(
        start=round(start, 3),
        outcomes=inquiry.tally(tasks),
        touched=sum(task.number in inquiry.faults_met for task in tasks),
        p50=percentile(seconds, 0.5),
        p95=percentile(seconds, 0.95),
    )
