"""Whether the agent works well enough with no fault for anything to be compared with it."""

from typing import NamedTuple

from chaos_agents.evidence import policy
from chaos_agents.evidence.comparison import fail_odds
from chaos_agents.evidence.facts import OUTSIDE, TaskRecord
from chaos_agents.evidence.intervals import Share, bounds
from chaos_agents.evidence.record import Record
from chaos_agents.evidence.sequential import odds_above
from chaos_agents.grading.grades import UNCLEAR


class BrokenBaseline(NamedTuple):
    tasks: list[TaskRecord]
    kind: str
    """Set where one kind of task is broken, and hides among the others."""
    is_sure: bool
    """More tasks would not mend it."""


def baseline_tasks(record: Record) -> list[TaskRecord]:
    return [task for task in record.baseline.tasks if task.ended and task.sent.purpose in ("load", "extra")]


def broken_baseline(record: Record) -> BrokenBaseline | None:
    return record.derived("baseline", lambda: _broken(record))


def can_prove_lasting_harm(record: Record) -> bool:
    """Even if the agent is as good as the baseline allows, so that the harm shows least."""
    tasks = [task for task in baseline_tasks(record) if record.grade(task).outcome != "ungraded"]
    failed = Share(1 - _correct(record, tasks).value, len(tasks))
    harmed = 1 - (1 - bounds(failed, 0.95)[0]) * (1 - policy.LASTING_HARM)
    odds = odds_above(Share(harmed, policy.MOST_OVERTIME_TASKS), failed)
    return record.tolerance.compare == "exact" or odds >= policy.LASTING_HARM_ODDS * fail_odds(record)


def _broken(record: Record) -> BrokenBaseline | None:
    settings, sent = record.tolerance, baseline_tasks(record)
    is_exact = settings.compare == "exact"
    least = 1.0 if is_exact else settings.min_baseline
    own = [task for task in sent if record.grade(task).rule != OUTSIDE]
    if sent and not own:
        return BrokenBaseline(sent, "", is_sure=False)
    clear = [task for task in own if record.grade(task).rule != UNCLEAR]
    for share, floor in (
        (Share(len(clear) / (len(own) or 1), len(own)), 1 - policy.MOST_UNCLEAR_SHARE),
        (_correct(record, clear), least),
    ):
        if share.size and round(share.value, 6) < floor:
            return BrokenBaseline(own, "", is_exact or bounds(share, policy.BROKEN_CONFIDENCE)[1] < floor)
    for kind in dict.fromkeys(task.sent.name for task in clear):
        share = _correct(record, tasks := [task for task in clear if task.sent.name == kind])
        if share.value < 1 and bounds(share, policy.BROKEN_CONFIDENCE)[1] < least:
            return BrokenBaseline(tasks, kind, is_sure=True)
    return None


def _correct(record: Record, tasks: list[TaskRecord]) -> Share:
    return Share(
        sum(record.grade(task).outcome == "correct" for task in tasks) / (len(tasks) or 1), len(tasks)
    )
