"""A campaign's status at each turn of its run. These functions read nothing but the clock."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from chaos_agents.checks.judge import Result
from chaos_agents.engine.progress import APPROVAL, PAUSED, Progress
from chaos_agents.grading.grades import OUTCOMES
from chaos_agents.spec.repetition import Repetition
from chaos_agents.spec.status import CampaignStatus, EarlierRun, Phase, RunAccess, Verdict

_MOST_FINDINGS = 10
_LONGEST_MESSAGE = 1000


def timestamp(moment: datetime | None = None) -> str:
    return (moment or datetime.now(UTC)).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def scheduled() -> CampaignStatus:
    conditions = _unfinished("Scheduled", "No run has begun.")
    return _with(
        CampaignStatus(phase="Scheduled"), number=0, message="It has not run yet.", conditions=conditions
    )


def planned(status: CampaignStatus, schedule: Repetition | None) -> CampaignStatus:
    moment = schedule.next_after(datetime.now(UTC)) if schedule else None
    return _with(status, nextRunAt=timestamp(moment) if moment else None)


def queued(before: CampaignStatus | None, history_limit: int) -> CampaignStatus:
    """The first status of a run. One that was waiting when the operator restarted keeps its number."""
    if before and before.phase == "Waiting":
        return before
    history = (
        [EarlierRun.model_validate(before.written()), *before.history] if before and before.is_final else []
    )
    return _with(
        CampaignStatus(phase="Waiting"),
        number=before.number + 1 if before else 1,
        history=[earlier.written() for earlier in history[:history_limit]],
        conditions=_unfinished("Waiting", "The run has not begun."),
    )


def waiting(status: CampaignStatus, cause: str) -> CampaignStatus:
    return _with(status, message=cause)


def started(status: CampaignStatus) -> CampaignStatus:
    conditions = _unfinished("Running", "The run is under way.")
    return _with(status, phase="Running", message="preflight", startedAt=timestamp(), conditions=conditions)


def advanced(status: CampaignStatus, progress: Progress) -> CampaignStatus:
    step = {
        "name": progress.step,
        "activity": progress.activity,
        "planned": progress.planned,
        "tasks": progress.outcomes,
        "faults": [fault.written() for fault in progress.faults],
    }
    in_step = progress.activity in ("arm", "load", "settle")
    return _with(
        status,
        phase="Paused" if progress.activity in (PAUSED, APPROVAL) else "Running",
        step=step,
        message=progress.note or (f"{progress.step}: {progress.activity}" if in_step else progress.activity),
        tasks=progress.totals,
        fired=progress.fired,
    )


def judged(
    status: CampaignStatus, phase: Phase, result: Result, run: RunAccess, stop_cause: str = ""
) -> CampaignStatus:
    findings = [
        {
            "check": each.check,
            "verdict": each.verdict,
            "step": each.step or None,
            "message": _clip(each.message),
        }
        for each in result.findings[:_MOST_FINDINGS]
    ]
    message = "Every check passed."
    for first in result.findings[:1]:
        message = f"{first.step}: {first.message}" if first.step else first.message
    if stop_cause and stop_cause not in message:
        message = f"{stop_cause} {message}" if result.verdict == "fail" else stop_cause
    counted = _with(
        status,
        tasks={outcome: sum(step.tasks[outcome] for step in result.steps) for outcome in OUTCOMES},
        fired=sum(fault.fired for step in result.steps for fault in step.faults),
        checks=result.checks,
        findings=findings,
        run=run.written(),
    )
    return _ended(counted, phase, result.verdict, message)


def unjudged(status: CampaignStatus, phase: Phase, cause: str, run: RunAccess | None) -> CampaignStatus:
    return _ended(_with(status, run=run and run.written()), phase, "inconclusive", cause)


def invalid(status: CampaignStatus, mistakes: Sequence[str]) -> CampaignStatus:
    return _ended(status, "Invalid", "inconclusive", "\n".join(mistakes))


def _ended(status: CampaignStatus, phase: Phase, verdict: Verdict, message: str) -> CampaignStatus:
    message = _clip(message)
    conditions = [
        _condition("Finished", "True", phase, f"The verdict is {verdict}."),
        _condition("Passed", str(verdict == "pass"), verdict.capitalize(), message),
    ]
    return _with(
        status,
        phase=phase,
        verdict=verdict,
        message=message,
        step=None,
        finishedAt=timestamp(),
        conditions=conditions,
    )


def _unfinished(reason: str, message: str) -> list[dict[str, str]]:
    return [
        _condition("Finished", "False", reason, message),
        _condition("Passed", "Unknown", reason, "There is no verdict yet."),
    ]


def _condition(kind: str, holds: str, reason: str, message: str) -> dict[str, str]:
    return {
        "type": kind,
        "status": holds,
        "reason": reason,
        "message": message,
        "lastTransitionTime": timestamp(),
    }


def _with(status: CampaignStatus, **changes: Any) -> CampaignStatus:
    return CampaignStatus.model_validate(status.written() | changes)


def _clip(text: str) -> str:
    return text if len(text) <= _LONGEST_MESSAGE else text[: _LONGEST_MESSAGE - 1] + "…"
