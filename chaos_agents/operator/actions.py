"""What is due for a campaign that has no run under way in this operator."""

from datetime import datetime, timedelta
from typing import Literal

from chaos_agents.spec.status import CampaignStatus

Action = Literal["close", "run", "plan", "wait", "rest"]

# A run that was meant for the night must not begin at noon, when the operator is back.
_LATEST_START = timedelta(minutes=2)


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
