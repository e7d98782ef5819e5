"""Runs a campaign in a cluster, and fetches its run."""

import asyncio
import contextlib
import json
import re
import signal
from collections.abc import Awaitable, Callable
from pathlib import Path

from chaos_agents.base.errors import BadInput, CannotRun, suggest
from chaos_agents.base.model import DNS_LABEL_PATTERN, NAME_PATTERN, RESOURCE_NAME_PATTERN
from chaos_agents.base.waiting import cancel
from chaos_agents.checks.judge import Result
from chaos_agents.cli.output import complain, live_progress
from chaos_agents.engine.progress import Progress
from chaos_agents.report.folder import RESULT, close_run, read_result
from chaos_agents.spec.campaign import FaultCampaign
from chaos_agents.spec.crd import PLURAL
from chaos_agents.spec.status import CampaignStatus
from chaos_agents.stages.kubernetes.api import Api, ApiError, path_of
from chaos_agents.stages.kubernetes.manifests import Owner
from chaos_agents.stages.kubernetes.names import APPLIED_BY_RUN, RUN_TOKEN_HEADER, STOP, Manifest

_PICK_UP_SECONDS = 60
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
        except CannotRun:
            # Or an operator that comes back would run it with nobody watching.
            with contextlib.suppress(ApiError):
                await _delete(api, owner)
            raise
        finally:
            await cancel(following, stopping)

    return _fetched(run, out)


def fetch_run(name: str, namespace: str | None, out: Path) -> Result:
    """Waits for a run that is still under way."""
    if not re.fullmatch(RESOURCE_NAME_PATTERN, name):
        raise BadInput(f"{name} is no campaign's name; give one that `kubectl get {PLURAL}` shows")

    async def find(api: Api) -> CampaignStatus:
        where = checked_namespace(namespace or api.namespace)
        if manifest := await api.find(path_of(PLURAL, where, name)):
            return await _follow(api, Owner.of(manifest))
        listing = await api.find(path_of(PLURAL, where)) or {"items": []}
        names = [each["metadata"]["name"] for each in listing["items"]]
        raise BadInput(f"The namespace {where} has no campaign {name}; {suggest(name, names)}")

    return _fetched(find, out)


def checked_namespace(namespace: str) -> str:
    if not re.fullmatch(DNS_LABEL_PATTERN, namespace):
        raise BadInput(f"{namespace} is no namespace's name; give one that `kubectl get namespaces` shows")
    return namespace


def _fetched(finished: Callable[[Api], Awaitable[CampaignStatus]], out: Path) -> Result:
    async def work() -> None:
        with contextlib.suppress(asyncio.CancelledError):
            api = await Api.from_kubeconfig()
            try:
                return await _download(api, await finished(api), out)
            finally:
                await api.close()
        raise CannotRun("Interrupted. The campaign is left as it is.")

    asyncio.run(work())
    return read_result(out) if (out / RESULT).exists() else close_run(out)


async def _apply(api: Api, campaign: FaultCampaign, namespace: str) -> Owner:
    name = campaign.metadata.name
    if earlier := await api.find(path_of(PLURAL, namespace, name)):
        is_over = "status" in earlier and CampaignStatus.model_validate(earlier["status"]).is_final
        if not is_over or APPLIED_BY_RUN not in earlier["metadata"].get("annotations", {}):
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
    request: Manifest = {
        "op": "add",
        "path": f"/metadata/annotations/{STOP.replace('/', '~1')}",
        "value": "true",
    }
    try:
        await api.patch(path_of(PLURAL, owner.namespace, owner.name), [request])
    except ApiError as error:
        return str(error)
    await asyncio.sleep(_STOP_SECONDS)
    return "the operator did not answer"


async def _follow(api: Api, owner: Owner) -> CampaignStatus:
    changes = api.watch(path_of(PLURAL, owner.namespace), fieldSelector=f"metadata.name={owner.name}")
    with live_progress() as on_progress, contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_PICK_UP_SECONDS) as patience, contextlib.aclosing(changes):
            async for found in changes:
                manifest = found.get(owner.name)
                if manifest is None or Owner.of(manifest) != owner:
                    raise CannotRun(f"The campaign {owner} was deleted, and its run with it.")
                if "status" not in manifest:
                    continue
                patience.reschedule(None)
                status = CampaignStatus.model_validate(manifest["status"])
                if status.is_final:
                    return status
                if step := status.step:
                    tasks, totals = step.tasks.model_dump(), status.tasks.model_dump()
                    on_progress(Progress(step.name, step.activity, step.planned, tasks, totals, status.fired))
    raise CannotRun(
        f"No operator took up the campaign {owner} within {_PICK_UP_SECONDS}s. "
        "See whether it runs: `kubectl get pods -A -l app.kubernetes.io/name=chaos-agents`."
    )


async def _download(api: Api, status: CampaignStatus, out: Path) -> None:
    if status.phase == "Invalid":
        raise BadInput(status.message)
    if status.run is None:
        raise CannotRun(status.message)
    path, headers = f"{status.run.proxy}/run", {RUN_TOKEN_HEADER: status.run.token}
    try:
        names = json.loads(b"".join([chunk async for chunk in api.stream(path, headers)]))
        for name in filter(re.compile(NAME_PATTERN).fullmatch, names):
            with (out / name).open("wb") as file:
                async for chunk in api.stream(f"{path}/{name}", headers):
                    file.write(chunk)
    except ApiError as error:
        raise CannotRun(f"The verdict is {status.verdict}, but the run cannot be fetched. {error}") from None
    except OSError as error:
        raise BadInput(f"{out}: {error.strerror}; give --out a folder that you can write to") from None
