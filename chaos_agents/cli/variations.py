"""What the flags of `run` make of a campaign."""

from pathlib import Path

from chaos_agents.cli.output import EXIT_CODES, say
from chaos_agents.engine.steering import DRY_RUN
from chaos_agents.report.folder import judge_folder
from chaos_agents.spec.campaign import FaultCampaign


def for_one_run(campaign: FaultCampaign, *, dry_run: bool, yes: bool) -> FaultCampaign:
    """It runs now and once, whatever its schedule. A variation has its own name, to replace nothing."""
    if not (dry_run or yes or campaign.spec.schedule):
        return campaign
    written = campaign.written()
    if written["spec"].pop("schedule", None):
        written["metadata"]["name"] = name_beside(campaign, "once")
    if dry_run:
        written["spec"]["dryRun"] = True
        written["metadata"]["name"] = name_beside(campaign, "dry")
    for step in written["spec"].get("steps", ()) if yes else ():
        step.pop("approval", None)
    return campaign.revised(written)


def name_beside(campaign: FaultCampaign, suffix: str) -> str:
    return f"{campaign.metadata.name[: 62 - len(suffix)].rstrip('.-')}-{suffix}"


def show_plan(folder: Path) -> int:
    """Gives 0 where the preflight found nothing in the way."""
    record, _ = judge_folder(folder)
    causes = [obstacle.cause for obstacle in record.obstacles]
    for line in (*(notice.message for notice in record.notices if notice.kind == "plan"), *causes):
        say(line)
    return EXIT_CODES["pass" if causes == [DRY_RUN] else "inconclusive"]
