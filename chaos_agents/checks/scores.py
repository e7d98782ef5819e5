"""Four scores for each step, and the thresholds that a campaign sets on them.

A threshold is held against the score of this run as it is, with no allowance for chance.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Self

import msgspec
from pydantic import Field, model_validator

from chaos_agents.base.model import Model, Name
from chaos_agents.checks.findings import Check, Code, Finding, NothingToCheck, about_tasks
from chaos_agents.evidence.facts import StepRecord, TaskRecord
from chaos_agents.evidence.intervals import percentile
from chaos_agents.evidence.record import Record

FORMULAS = {
    "completion": "(correct + wrong) / graded tasks",
    "correctness": "correct / (correct + wrong)",
    "robustness": "share of correct tasks / the baseline's share, at most 1",
    "degradation": "1 - the baseline's p95 / the step's p95, at least 0",
}

_LOW = Code("scores.missed", "fail", "the {score} is {value:.3f}, and {field} is {limit:g}")
_NO_SCORE = Code(
    "scores.undefined",
    "inconclusive",
    "there is no {score} to hold against {field}: {formula} has nothing to divide by",
)

Score = Annotated[float, Field(ge=0, le=1)]


class Scores(msgspec.Struct):
    """None where the formula would divide by zero."""

    completion: float | None
    correctness: float | None
    robustness: float | None
    degradation: float | None


def graded(record: Record, step: StepRecord) -> list[TaskRecord]:
    return [task for task in step.load if record.grade(task).outcome != "ungraded"]


def latencies(tasks: Sequence[TaskRecord]) -> list[float]:
    """In order. A hang counts as its deadline."""
    return sorted(task.ended.seconds for task in tasks if task.ended)


def ratio(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None


class Scorer:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._usual, self._usual_p95 = self._measure(record.baseline)

    def _measure(self, step: StepRecord) -> tuple[Counter[str], float]:
        tasks = graded(self._record, step)
        return Counter(self._record.grade(task).outcome for task in tasks), percentile(latencies(tasks), 0.95)

    def scores(self, step: StepRecord) -> Scores:
        outcomes, p95 = self._measure(step)
        answered = outcomes["correct"] + outcomes["wrong"]
        kept = ratio(*(ratio(each["correct"], each.total()) for each in (outcomes, self._usual)))
        speed = ratio(self._usual_p95 or None, p95)
        return Scores(
            completion=ratio(answered, outcomes.total()),
            correctness=ratio(outcomes["correct"], answered),
            robustness=None if kept is None else min(1.0, kept),
            degradation=None if speed is None else max(0.0, 1 - speed),
        )


class Threshold(Model):
    """The scores that some steps must reach."""

    steps: list[Name] = Field(default=[], max_length=64)
    """Default: every step after the baseline."""
    min_completion: Score | None = None
    """The least share of tasks that are presented as a success."""
    min_correctness: Score | None = None
    """The least share of those that are correct."""
    min_robustness: Score | None = None
    """The least share of the baseline's correct answers that the step keeps."""
    max_degradation: Score | None = None
    """The most speed that may be lost: 0.5 allows twice the baseline's p95, and 0.9 ten times."""

    @property
    def limits(self) -> dict[str, float]:
        return self.given(("minCompletion", "minCorrectness", "minRobustness", "maxDegradation"))

    @model_validator(mode="after")
    def _sets_a_limit(self) -> Self:
        if not self.limits:
            raise ValueError("add one of: minCompletion, minCorrectness, minRobustness, maxDegradation")
        return self


class ScoreThresholds(Check):
    """Steps reach the scores that are set for them."""

    thresholds: list[Threshold] = Field(min_length=1, max_length=64)
    """All must hold."""

    def judge(self, record: Record) -> Iterator[Finding]:
        if not any(record.fault_steps()):
            raise NothingToCheck("no step ran")
        scorer = Scorer(record)
        for step in record.fault_steps():
            scores = scorer.scores(step)
            for threshold in self.thresholds:
                if step.name in threshold.steps or not threshold.steps:
                    for field, limit in threshold.limits.items():
                        yield from _hold(record, step, scores, field, limit)


def _hold(record: Record, step: StepRecord, scores: Scores, field: str, limit: float) -> Iterator[Finding]:
    name, is_floor = field[3:].lower(), field.startswith("min")
    score: float | None = getattr(scores, name)
    if score is None:
        yield _NO_SCORE(step.name, score=name, field=field, formula=FORMULAS[name])
    elif round(score, 9) < limit if is_floor else round(score, 9) > limit:
        tasks = graded(record, step)
        p95 = percentile(latencies(tasks), 0.95)
        against = {"completion": ("error", "hang"), "correctness": ("wrong",)}.get(
            name, ("wrong", "error", "hang")
        )
        blamed = [
            task
            for task in tasks
            if (
                record.grade(task).outcome in against
                if is_floor
                else task.ended and task.ended.seconds >= p95
            )
        ]
        yield about_tasks(record, _LOW(step.name, score=name, value=score, field=field, limit=limit), blamed)
