"""A campaign's status at each turn of its run. These functions do no I/O."""

from collections.abc import Sequence
from typing import Any

from chaos_agents.checks.grading import OUTCOMES
from chaos_agents.checks.judge import Result
from chaos_agents.engine.progress import Progress
from chaos_agents.spec.status import CampaignStatus, Phase, RunAccess, Verdict

_MOST_FINDINGS = 10
_LONGEST_MESSAGE = 1000


def started(now: str) -> CampaignStatus:
    message = "preflight"
    conditions = [
        _condition("Finished", "False", "Running", "The run is under way.", now),
        _condition("Passed", "Unknown", "Running", "There is no verdict yet.", now),
    ]
    fields = {"phase": "Running", "message": message, "startedAt": now, "conditions": conditions}
    return CampaignStatus.model_validate(fields)


def advanced(status: CampaignStatus, progress: Progress) -> CampaignStatus:
    step = {
        "name": progress.step,
        "activity": progress.activity,
        "planned": progress.planned,
        "tasks": progress.outcomes,
    }
    in_step = progress.activity in ("load", "settle")
    message = f"{progress.step}: {progress.activity}" if in_step else progress.activity
    return _with(status, step=step, message=message, tasks=progress.totals, fired=progress.fired)


def judged(status: CampaignStatus, phase: Phase, result: Result, run: RunAccess, now: str) -> CampaignStatus:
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
    counted = _with(
        status,
        tasks={outcome: sum(step.tasks[outcome] for step in result.steps) for outcome in OUTCOMES},
        fired=sum(fault.fired for step in result.steps for fault in step.faults),
        checks=result.checks,
        findings=findings,
        run=run.written(),
    )
    return _ended(counted, phase, result.verdict, message, now)


def unjudged(
    status: CampaignStatus, phase: Phase, cause: str, run: RunAccess | None, now: str
) -> CampaignStatus:
    return _ended(_with(status, run=run and run.written()), phase, "inconclusive", cause, now)


def invalid(mistakes: Sequence[str], now: str) -> CampaignStatus:
    return _ended(CampaignStatus(phase="Invalid"), "Invalid", "inconclusive", "\n".join(mistakes), now)


def _ended(status: CampaignStatus, phase: Phase, verdict: Verdict, message: str, now: str) -> CampaignStatus:
    message = _clip(message)
    conditions = [
        _condition("Finished", "True", phase, f"The verdict is {verdict}.", now),
        _condition("Passed", str(verdict == "pass"), verdict.capitalize(), message, now),
    ]
    return _with(
        status,
        phase=phase,
        verdict=verdict,
        message=message,
        step=None,
        finishedAt=now,
        conditions=conditions,
    )


def _condition(kind: str, holds: str, reason: str, message: str, now: str) -> dict[str, str]:
    return {"type": kind, "status": holds, "reason": reason, "message": message, "lastTransitionTime": now}


def _with(status: CampaignStatus, **changes: Any) -> CampaignStatus:
    return CampaignStatus.model_validate(status.written() | changes)


def _clip(text: str) -> str:
    return text if len(text) <= _LONGEST_MESSAGE else text[: _LONGEST_MESSAGE - 1] + "…"
