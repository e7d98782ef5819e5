"""A campaign's status at each turn of its run. These functions read nothing but the clock."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from chaos_agents.engine.progress import APPROVAL, PAUSED, Progress
from chaos_agents.engine.steering import DRY_RUN
from chaos_agents.runner.messages import Summary
from chaos_agents.spec.repetition import Repetition
from chaos_agents.spec.status import CampaignStatus, EarlierRun, Phase, RunAccess, Verdict, clipped
from chaos_agents.stages.kubernetes.names import Manifest

_MOST_PODS = 100


def timestamp(moment: datetime | None = None) -> str:
    return (moment or datetime.now(UTC)).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def scheduled() -> CampaignStatus:
    conditions = _unfinished("Scheduled", "No run has begun.")
    return _with(
        CampaignStatus(phase="Scheduled"), number=0, message="It has not run yet.", conditions=conditions
    )


def observed(status: CampaignStatus, campaign: Manifest) -> CampaignStatus:
    return _with(status, observedGeneration=campaign["metadata"]["generation"])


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
    status: CampaignStatus, phase: Phase, result: Summary, run: RunAccess, stop_cause: str = ""
) -> CampaignStatus:
    message = "Every check passed."
    for first in result.findings[:1]:
        message = f"{first.step}: {first.message}" if first.step else first.message
    if stop_cause and stop_cause not in message:
        message = f"{stop_cause} {message}" if result.verdict == "fail" else stop_cause
    counted = _with(
        status,
        tasks=result.tasks.written(),
        fired=result.fired,
        checks=result.checks,
        findings=[each.written() for each in result.findings],
        run=run.written(),
    )
    return _ended(counted, phase, result.verdict, message)


def unjudged(status: CampaignStatus, phase: Phase, cause: str, run: RunAccess | None) -> CampaignStatus:
    return _ended(_with(status, run=run and run.written()), phase, "inconclusive", cause)


def invalid(status: CampaignStatus, mistakes: Sequence[str]) -> CampaignStatus:
    return _ended(status, "Invalid", "inconclusive", "\n".join(mistakes))


def with_plan(status: CampaignStatus, plan: Sequence[str]) -> CampaignStatus:
    """Only a dry run that met no obstacle has a plan. It tested nothing, so it gets no verdict."""
    if not plan or status.phase != "Completed":
        return _with(status, plan=plan)
    conditions = [
        _condition("Finished", "True", "DryRun", DRY_RUN),
        _condition("Passed", "Unknown", "DryRun", "A dry run has no verdict."),
    ]
    unset: dict[str, Any] = {"verdict": None, "checks": {}, "findings": []}
    return _with(status, plan=plan, message=DRY_RUN, conditions=conditions, **unset)


def with_crash_loops(status: CampaignStatus, pods: Sequence[str]) -> CampaignStatus:
    return _with(status, crashLooping=sorted(pods)[:_MOST_PODS])


def _ended(status: CampaignStatus, phase: Phase, verdict: Verdict, message: str) -> CampaignStatus:
    message = clipped(message)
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
    fields = status.written() | changes
    generation = {"observedGeneration": fields.get("observedGeneration")}
    conditions = [each | generation for each in fields.get("conditions", ())]
    return CampaignStatus.model_validate(fields | {"conditions": conditions})
