"""Why a run came out as it did: the `analysis` of `result.json`. It never changes a verdict."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec

from chaos_agents.checks.judge import Result
from chaos_agents.checks.trials import proofs
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Event
from chaos_agents.report.inquiry import Inquiry
from chaos_agents.report.sections import (
    faults,
    repairs,
    resources,
    scope,
    steps,
    tasks,
    timeline,
    weak_points,
)
from chaos_agents.report.sections.repairs import Repairs
from chaos_agents.report.stories import Detail, Story, read_bodies, tell, twins

_MOST_STORIES = 40


class Analysis(msgspec.Struct, rename="camel"):
    """Users store it, so a field is never removed or renamed, and a new one has a default."""

    weak_points: list[weak_points.WeakPoint]
    faults: list[faults.FaultEffect]
    steps: list[steps.StepFigures]
    timeline: timeline.Timeline | None
    resources: resources.Curves | None
    scope: scope.Scope
    stories: list[Story]
    """One for each finding."""
    repairs: list[Repairs] = []


class Explained(Result):
    """`result.json`."""

    analysis: Analysis | None = None
    unexplained: str = ""
    """Why there is no analysis."""


@dataclass
class Report:
    result: Explained
    tasks: list[Story] = field(default_factory=list)
    """For the page, the most telling first."""
    with_bodies: set[int] = field(default_factory=set)
    """The tasks whose calls' bodies the report rests on."""
    numbers: range = range(0)
    """Of all the run's tasks."""


def analysis_of(result: Result) -> Analysis | None:
    return result.analysis if isinstance(result, Explained) else None


def gone_wrong(record: Record, result: Result) -> set[int]:
    named = {number for finding in (*result.findings, *result.notes) for number in finding.tasks}
    return {n for n, task in record.tasks.items() if n in named or record.grade(task).outcome != "correct"}


def explain(record: Record, result: Result, history: Iterable[Event]) -> Report:
    """`history` is read once more, for the bodies. The report is the same after the others are dropped."""
    whole = Inquiry(record, result)
    # Of a search's many steps, only those that prove something are told.
    inquiry = Inquiry(proofs(record), result) if record.explored else whole
    findings = (*result.findings, *result.notes)
    witnesses = (weak_points.witness(inquiry, finding) for finding in findings)
    featured = list({number: None for number in witnesses if number is not None})[:_MOST_STORIES]
    told = list(dict.fromkeys([*featured, *(task.number for task in tasks.sample(inquiry))]))[
        : tasks.MOST_TASKS
    ]
    kept = gone_wrong(record, result) | {*featured}
    kept |= twins(whole, (record.tasks[number] for number in kept))
    wanted = {*told, *twins(inquiry, (record.tasks[number] for number in told))}
    # The history has a resumed session's calls under its first task.
    for chosen in (kept, wanted):
        chosen |= {first for number in chosen if (first := record.tasks[number].sent.resumes) is not None}
    bodies = read_bodies(history, wanted if record.start.bodies == "all" else wanted & kept)
    stories = {number: tell(inquiry, record.tasks[number], bodies, Detail()) for number in told}
    analysis = Analysis(
        weak_points=weak_points.weak_points(inquiry, {number: stories[number] for number in featured}),
        faults=faults.fault_effects(inquiry),
        steps=steps.step_figures(inquiry),
        timeline=timeline.timeline(inquiry),
        resources=resources.curves(inquiry),
        repairs=repairs.repairs(inquiry),
        scope=scope.scope(whole),
        stories=[stories[number] for number in featured],
    )
    numbers = range(min(record.tasks, default=0), max(record.tasks, default=-1) + 1)
    explained = Explained(**msgspec.structs.asdict(result), analysis=analysis)
    return Report(explained, list(stories.values()), kept, numbers)
