"""Runs a campaign on local processes."""

import asyncio
import contextlib
import os
import signal
import sys
import termios
from pathlib import Path

from chaos_agents.base.errors import BadInput
from chaos_agents.base.limits import allow_many_sockets
from chaos_agents.checks.judge import Result
from chaos_agents.cli.folders import LOGS
from chaos_agents.cli.output import complain, live_progress
from chaos_agents.engine import prometheus
from chaos_agents.engine.steering import Steering
from chaos_agents.history.events import Event, Notice
from chaos_agents.report.folder import close_run
from chaos_agents.search.run import run_or_explore
from chaos_agents.spec.campaign import FaultCampaign
from chaos_agents.spec.local_agents import LocalAgents
from chaos_agents.spec.sources import local_variables
from chaos_agents.stages.local.stage import LocalStage


def check_go_aheads(campaign: FaultCampaign) -> None:
    waiting = next((step for step in campaign.spec.steps if step.approval), None)
    if waiting and not campaign.spec.dry_run and not sys.stdin.isatty():
        raise BadInput(f"The step {waiting.name} waits for a go-ahead; run it in a terminal, or add --yes")


def _steering() -> Steering:
    """Enter gives a step its go-ahead."""
    loop = asyncio.get_running_loop()

    def on_line(step: str) -> None:
        loop.remove_reader(sys.stdin)
        if sys.stdin.readline():
            steering.approved.add(step)
        else:
            steering.stop(f"The run was stopped: the step {step} got no go-ahead.")

    def on_event(event: Event) -> None:
        if isinstance(event, Notice) and event.kind == "awaitingApproval":
            termios.tcflush(sys.stdin, termios.TCIFLUSH)  # A key that was pressed earlier is no answer.
            loop.add_reader(sys.stdin, on_line, event.step)
            complain(f"{event.message} Press Enter to go on, or Ctrl-C to stop.")
        elif isinstance(event, Notice) and event.kind == "allTraffic":
            complain(event.message)

    steering = Steering(prometheus=os.environ.get(prometheus.URL_VARIABLE, ""), on_event=on_event)
    return steering


def run_locally(campaign: FaultCampaign, agents: LocalAgents, home: Path, folder: Path) -> Result:
    """`home` is where the processes run. Ctrl-C and SIGTERM end the run early, and keep it."""
    spec = campaign.spec
    secrets = local_variables(spec.load.header_sources, os.environ, spec.store_sources)

    async def run() -> None:
        stage = LocalStage(agents, home, spec.target, folder / LOGS, secrets, spec.load.workers)
        with live_progress() as on_progress, contextlib.suppress(asyncio.CancelledError):
            running = asyncio.create_task(
                run_or_explore(campaign, stage, folder, on_progress, steering=_steering())
            )
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, running.cancel)
            await running

    allow_many_sockets()
    asyncio.run(run())
    return close_run(folder)
