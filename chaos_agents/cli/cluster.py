"""Runs a campaign in a cluster, follows it, and fetches its run."""

import asyncio
import json
import re
import signal
from collections.abc import Awaitable, Callable
from pathlib import Path

from chaos_agents.base.errors import BadInput, CannotRun
from chaos_agents.base.model import NAME_PATTERN
from chaos_agents.base.waiting import cancel
from chaos_agents.checks.judge import Result
from chaos_agents.cli.connection import annotate, checked_namespace, find_campaign, in_cluster, status_when
from chaos_agents.cli.output import BAD_INPUT, EXIT_CODES, complain, live_progress, say
from chaos_agents.engine.progress import APPROVAL, Progress
from chaos_agents.report.folder import RESULT, close_run, read_result
from chaos_agents.spec.campaign import BASELINE, FaultCampaign
from chaos_agents.spec.crd import PLURAL
from chaos_agents.spec.status import CampaignStatus, EarlierRun
from chaos_agents.stages.kubernetes.api import Api, ApiError, path_of
from chaos_agents.stages.kubernetes.manifests import Owner
from chaos_agents.stages.kubernetes.names import APPLIED_BY_RUN, RUN_TOKEN_HEADER, STOP, annotations_of

_STOP_SECONDS = 45


def run_in_cluster(campaign: FaultCampaign, namespace: str | None, out: Path) -> Result:
    """Ctrl-C and SIGTERM end the run early, and keep it."""
    stated = campaign.metadata.namespace
    if namespace and stated and namespace != stated:
        raise BadInput(f"--namespace is {namespace} and metadata.namespace is {stated}; keep one")

    async def run(api: Api) -> CampaignStatus:
        interrupted = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, interrupted.set)
        owner = await _apply(api, campaign, checked_namespace(namespace or stated or api.namespace))
        following = asyncio.create_task(_follow(api, owner))
        stopping = asyncio.create_task(_stop_once(interrupted, api, owner))
        try:
            await asyncio.wait([following, stopping], return_when=asyncio.FIRST_COMPLETED)
            if following.done():
                return following.result()
            raise CannotRun(f"The campaign {owner} did not stop, so it is deleted: {stopping.result()}")
        except CannotRun as cause:
            # Or an operator that comes back would run it with nobody watching.
            try:
                await _delete(api, owner)
            except ApiError as error:
                if error.status != 409:  # Another campaign has its name.
                    fix = f"end it with `chaos-agents stop {owner.name} -n {owner.namespace}`"
                    raise CannotRun(*cause.args, f"The campaign {owner} may still run; {fix}.") from None
            raise
        finally:
            await cancel(following, stopping)

    return _fetched(run, out)


def fetch_run(name: str, namespace: str | None, out: Path, number: int | None = None) -> Result:
    """Waits for a run that is still under way."""

    async def find(api: Api) -> CampaignStatus | EarlierRun:
        manifest = await find_campaign(api, name, namespace)
        status = CampaignStatus.of(manifest)
        if status and status.phase == "Scheduled":
            raise BadInput(f"The campaign {name} has not run yet; its first run is at {status.next_run_at}")
        if number is None or number == (status.number if status else 1):
            return await _follow(api, Owner.of(manifest))
        kept = {run.number: run for run in status.history} if status else {}
        if number not in kept:
            numbers = ", ".join(map(str, sorted([*kept, status.number if status else 1])))
            raise BadInput(f"The campaign {name} has no run {number}; it has kept these: {numbers}")
        return kept[number]

    return _fetched(find, out)


def watch_run(name: str, namespace: str | None) -> int:
    async def follow(api: Api) -> CampaignStatus:
        return await _follow(api, Owner.of(await find_campaign(api, name, namespace)), every_step=True)

    status = in_cluster(follow)
    tasks = ", ".join(f"{number} {outcome}" for outcome, number in status.tasks.model_dump().items())
    if status.verdict:
        say(f"Run {status.number} is {status.phase.lower()}: {status.verdict}. Tasks: {tasks}.")
    for line in (*status.plan, status.message):
        say(line)
    return BAD_INPUT if status.phase == "Invalid" else EXIT_CODES[status.verdict or "inconclusive"]


def _fetched(finished: Callable[[Api], Awaitable[CampaignStatus | EarlierRun]], out: Path) -> Result:
    async def work(api: Api) -> None:
        await _download(api, await finished(api), out)

    in_cluster(work)
    return read_result(out) if (out / RESULT).exists() else close_run(out)


async def _apply(api: Api, campaign: FaultCampaign, namespace: str) -> Owner:
    name = campaign.metadata.name
    if earlier := await api.find(path_of(PLURAL, namespace, name)):
        is_over = (status := CampaignStatus.of(earlier)) and status.is_final
        if not is_over or APPLIED_BY_RUN not in annotations_of(earlier):
            why = "that this command did not apply" if is_over else "that has not finished"
            raise BadInput(
                f"The namespace {namespace} has a campaign {name} {why}. "
                f"Get its run with `chaos-agents fetch {name} -n {namespace}`, "
                f"and remove it with `kubectl delete faultcampaign {name} -n {namespace}`."
            )
        await _delete(api, Owner.of(earlier))
    manifest = campaign.written()
    manifest["metadata"]["annotations"] = campaign.metadata.annotations | {APPLIED_BY_RUN: "true"}
    try:
        return Owner.of(await api.create(path_of(PLURAL, namespace), manifest))
    except ApiError as error:
        if error.status == 404 and "namespaces" not in str(error):
            raise CannotRun("The cluster has no FaultCampaign resource; install the operator.") from None
        if error.status in (400, 404, 422):
            raise BadInput(f"The cluster refused the campaign: {error}") from None
        raise


async def _delete(api: Api, owner: Owner) -> None:
    await api.delete(path_of(PLURAL, owner.namespace, owner.name), {"preconditions": {"uid": owner.uid}})


async def _stop_once(interrupted: asyncio.Event, api: Api, owner: Owner) -> str:
    """Returns only if the run has not ended in time, with the cause."""
    await interrupted.wait()
    complain("Stopping the run ...")
    try:
        await annotate(api, owner, STOP, "true")
    except ApiError as error:
        return str(error)
    await asyncio.sleep(_STOP_SECONDS)
    return "the operator did not answer"


async def _follow(api: Api, owner: Owner, every_step: bool = False) -> CampaignStatus:
    def is_final(status: CampaignStatus) -> bool:
        if not status.is_final and status.message:
            on_progress(_progress(owner, status))
        return status.is_final

    with live_progress(every_step) as on_progress:
        status = await status_when(api, owner, is_final)
    if status.crash_looping:
        complain(status.crash_loop_note)
    return status


def _progress(owner: Owner, status: CampaignStatus) -> Progress:
    totals = status.tasks.model_dump()
    if (step := status.step) is None:
        activity = "preflight" if status.phase == "Running" else status.phase
        return Progress(
            BASELINE, activity, 0, {}, totals, 0, note="" if status.phase == "Running" else status.message
        )
    note = status.message if status.phase == "Paused" else ""
    if step.activity == APPROVAL:
        note += f" Give it with `chaos-agents approve {owner.name} {step.name} -n {owner.namespace}`."
    tasks = step.tasks.model_dump()
    return Progress(step.name, step.activity, step.planned, tasks, totals, status.fired, step.faults, note)


async def _download(api: Api, status: CampaignStatus | EarlierRun, out: Path) -> None:
    if status.run is None:
        cause = (
            status.message if isinstance(status, CampaignStatus) else f"Run {status.number} left no folder."
        )
        raise BadInput(cause) if status.phase == "Invalid" else CannotRun(cause)
    if status.run.removed:
        raise CannotRun(f"The verdict is {status.verdict}, but the run is gone. {status.run.removed}")
    path, headers = f"{status.run.proxy}/run", {RUN_TOKEN_HEADER: status.run.token}
    try:
        names = json.loads(b"".join([chunk async for chunk in api.stream(path, headers)]))
        for name in filter(re.compile(NAME_PATTERN).fullmatch, names):
            with (out / name).open("wb") as file:
                async for chunk in api.stream(f"{path}/{name}", headers):
                    file.write(chunk)
    except ApiError as error:
        outcome = f"The verdict is {status.verdict}" if status.verdict else "The dry run is over"
        is_down = error.is_temporary or "services" in str(error)
        advice = ["The operator serves it; see whether that is up with `chaos-agents doctor`."] * is_down
        raise CannotRun(f"{outcome}, but the run cannot be fetched. {error}", *advice) from None
    except OSError as error:
        raise BadInput(f"{out}: {error.strerror}; give --out a folder that you can write to") from None
