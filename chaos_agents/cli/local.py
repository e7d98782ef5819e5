"""Runs a campaign on local processes."""

import asyncio
import contextlib
import os
import signal
from pathlib import Path

from chaos_agents.base.limits import allow_many_sockets
from chaos_agents.checks.judge import Result
from chaos_agents.cli.folders import LOGS
from chaos_agents.cli.output import live_progress
from chaos_agents.engine.run import run_campaign
from chaos_agents.report.folder import close_run
from chaos_agents.spec.campaign import FaultCampaign
from chaos_agents.spec.local_agents import LocalAgents
from chaos_agents.spec.sources import local_variables
from chaos_agents.stages.local.stage import LocalStage


def run_locally(campaign: FaultCampaign, agents: LocalAgents, home: Path, folder: Path) -> Result:
    """`home` is where the processes run. Ctrl-C and SIGTERM end the run early, and keep it."""

    secrets = local_variables(campaign.spec.load.header_sources, os.environ)

    async def run() -> None:
        stage = LocalStage(agents, home, campaign.spec.target, folder / LOGS, secrets)
        with live_progress() as on_progress, contextlib.suppress(asyncio.CancelledError):
            running = asyncio.create_task(run_campaign(campaign, stage, folder, on_progress))
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, running.cancel)
            await running

    allow_many_sockets()
    asyncio.run(run())
    return close_run(folder)
