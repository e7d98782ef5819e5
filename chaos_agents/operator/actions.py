"""What is due for a campaign that has no run under way in this operator."""

from datetime import datetime, timedelta
from typing import Literal

from pydantic import ValidationError

from chaos_agents.base.errors import suggest
from chaos_agents.spec.repetition import Repetition
from chaos_agents.spec.status import CampaignStatus
from chaos_agents.stages.kubernetes.names import Manifest

Action = Literal["close", "run", "plan", "wait", "rest"]

# A run that was meant for the night must not begin at noon, when the operator is back.
_LATEST_START = timedelta(minutes=2)
_LONGEST_NAME = 80


def next_action(
    status: CampaignStatus | None, now: datetime, *, is_scheduled: bool, is_asked: bool, is_held: bool
) -> Action:
    """`close` ends a run that was cut off, and `plan` moves on to the schedule's next time."""
    if status and status.phase in ("Running", "Paused"):
        return "close"
    if is_asked or (status and status.phase == "Waiting"):
        return "run"
    if status is None:
        return "plan" if is_scheduled else "run"
    if status.next_run_at is None:
        return "rest"
    due = datetime.fromisoformat(status.next_run_at)
    if now < due:
        return "wait"
    return "plan" if is_held or now - due > _LATEST_START else "run"


def schedule_of(campaign: Manifest) -> Repetition | None:
    """One with a mistake counts as none, so that the run that follows reports the mistake."""
    try:
        return Repetition.model_validate(campaign["spec"].get("schedule"))
    except ValidationError:
        return None


def why_not_approvable(campaign: Manifest, step: str) -> str:
    """Says why a go-ahead for this step would have no effect. Empty where it would have one."""
    gated = [each["name"] for each in campaign["spec"].get("steps", ()) if "approval" in each]
    name, status = campaign["metadata"]["name"], CampaignStatus.of(campaign)
    if step not in gated:
        fix = suggest(step[:_LONGEST_NAME], gated) if gated else "none of its steps has `approval`"
        return f"No step {step[:_LONGEST_NAME]} of {name} waits for a go-ahead; {fix}"
    if status and (status.is_final or status.phase == "Scheduled"):
        return f"No run of {name} is under way; start one with `chaos-agents again`"
    return ""
