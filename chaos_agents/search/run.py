"""Runs a campaign, with the search as the source of its steps where it has `explore`."""

import asyncio
import contextlib
import json
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from chaos_agents.base.draws import draw
from chaos_agents.base.errors import CannotRun
from chaos_agents.base.waiting import cancel, until
from chaos_agents.engine.progress import Progress
from chaos_agents.engine.run import run_campaign
from chaos_agents.engine.stage import Stage
from chaos_agents.engine.steering import Steering
from chaos_agents.engine.step_source import Controls
from chaos_agents.history.events import Explored
from chaos_agents.search.budget import HALTED, NO_RESTART, Budget
from chaos_agents.spec.campaign import CampaignSpec, FaultCampaign, FaultSpec, Step

_LONGEST_ORDER = 64 * 2**20
_SECONDS_TO_CONCLUDE = 60


async def run_or_explore(
    campaign: FaultCampaign,
    stage: Stage,
    folder: Path,
    on_progress: Callable[[Progress], None],
    steering: Steering | None = None,
    program: str = "chaos_agents.search",
) -> None:
    if not campaign.spec.explore:
        return await run_campaign(campaign, stage, folder, on_progress, steering=steering)
    campaign = prepared(campaign)
    search = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", program, folder),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        limit=_LONGEST_ORDER,
        start_new_session=True,  # Ctrl-C is for the engine.
    )
    try:
        await run_campaign(
            campaign, stage, folder, on_progress, partial(_supply_steps, campaign.spec, search), steering
        )
    finally:
        with contextlib.suppress(ProcessLookupError):
            search.kill()
        await search.wait()


def prepared(campaign: FaultCampaign) -> FaultCampaign:
    """With few cases, each of which the baseline shows, so that a plan soon finds a task that suits it."""
    spec, written = campaign.spec, campaign.written()
    assert spec.explore is not None
    tasks = written["spec"]["load"]["tasks"]
    for task in tasks:
        task.pop("weight", None)
        if cases := task.get("cases"):
            chosen = sorted(range(len(cases)), key=partial(draw, spec.seed, task["name"]))[
                : spec.explore.cases
            ]
            task["cases"] = [cases[index] for index in sorted(chosen)]
    twice_each = 2 * len(tasks) * max(len(task.get("cases") or [{}]) for task in tasks)
    if spec.baseline.task_count(spec.load.rate) < twice_each:
        written["spec"]["baseline"] = {"tasks": twice_each}
    written["spec"]["recovery"] = {"onUnsettled": "restart"} | written["spec"].get("recovery", {})
    return campaign.revised(written)


async def _supply_steps(spec: CampaignSpec, search: asyncio.subprocess.Process, controls: Controls) -> None:
    assert search.stdin is not None and search.stdout is not None
    record = controls.recorder.record
    budget = Budget(spec, record)
    for call in record.baseline.calls:
        budget.count(call)
    controls.recorder.listeners.append(budget.count)
    answer = ""
    while not (record.explored and record.explored.ending):
        search.stdin.write(json.dumps(answer).encode() + b"\n")
        patience = max(0, budget.seconds_left) + _SECONDS_TO_CONCLUDE
        try:
            line = await asyncio.wait_for(search.stdout.readline(), patience)
        except TimeoutError:
            raise CannotRun("The search did not end with its budget; simplify the checks.") from None
        if not line:
            raise CannotRun("The search crashed. That is a bug in chaos-agents; report it.")
        answer = await _obey(json.loads(line), spec, controls, budget)


async def _obey(order: dict[str, Any], spec: CampaignSpec, controls: Controls, budget: Budget) -> str:
    """Gives the cause where it was not carried out."""
    if "explored" in order:
        controls.recorder.add(msgspec.convert(order["explored"], Explored))
    elif "read" in order:
        await asyncio.sleep(order["read"])
        for rule in spec.checks.reconcile.rules if spec.checks.reconcile else ():
            await controls.read_state(rule)
    elif "await_writes" in order:
        await controls.await_writes()
    elif "restart" in order:
        return await _within_budget(controls.restart(), NO_RESTART, controls, budget)
    else:
        # A batch holds more faults than a campaign's step may.
        faults = [FaultSpec.model_validate(fault) for fault in order["step"].pop("faults")]
        step = Step.model_validate(order["step"]).model_copy(update={"faults": faults})
        return await _within_budget(controls.run_step(step, order["effort"]), HALTED, controls, budget)
    return ""


async def _within_budget(work: Awaitable[bool], failure: str, controls: Controls, budget: Budget) -> str:
    running = asyncio.ensure_future(work)
    watching = asyncio.create_task(until(lambda: bool(budget.overrun()), None))
    try:
        await asyncio.wait([running, watching], return_when=asyncio.FIRST_COMPLETED)
        if running.done():
            return "" if running.result() else failure
    finally:
        await cancel(running, watching)
    await controls.undo()
    return budget.overrun()
