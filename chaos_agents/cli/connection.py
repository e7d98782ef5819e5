"""How commands reach a cluster, and a campaign in it."""

import asyncio
import contextlib
import re
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import TypeVar

from chaos_agents.base.errors import BadInput, CannotRun, suggest
from chaos_agents.base.model import DNS_LABEL_PATTERN, RESOURCE_NAME_PATTERN
from chaos_agents.cli.output import complain
from chaos_agents.spec.crd import PLURAL
from chaos_agents.spec.status import CampaignStatus
from chaos_agents.stages.kubernetes.api import Api, path_of
from chaos_agents.stages.kubernetes.manifests import Owner
from chaos_agents.stages.kubernetes.names import AGAIN, Manifest, annotations_of

T = TypeVar("T")

_SILENT_SECONDS, _PICK_UP_SECONDS = 10, 60


def in_cluster(work: Callable[[Api], Awaitable[T]]) -> T:
    async def connected() -> T:
        with contextlib.suppress(asyncio.CancelledError):
            api = await Api.from_kubeconfig()
            try:
                return await work(api)
            finally:
                await api.close()
        raise CannotRun("Interrupted. The campaign is left as it is.")

    return asyncio.run(connected())


def checked_namespace(namespace: str) -> str:
    if not re.fullmatch(DNS_LABEL_PATTERN, namespace):
        raise BadInput(f"{namespace} is no namespace's name; give one that `kubectl get namespaces` shows")
    return namespace


async def find_campaign(api: Api, name: str, namespace: str | None) -> Manifest:
    if not re.fullmatch(RESOURCE_NAME_PATTERN, name):
        raise BadInput(f"{name} is no campaign's name; give one that `kubectl get {PLURAL}` shows")
    where = checked_namespace(namespace or api.namespace)
    if manifest := await api.find(path_of(PLURAL, where, name)):
        return manifest
    listing = await api.find(path_of(PLURAL, where)) or {"items": []}
    names = [each["metadata"]["name"] for each in listing["items"]]
    fix = suggest(name, names) if names else "name its namespace with -n"
    raise BadInput(f"The namespace {where} has no campaign {name}; {fix}")


async def annotate(api: Api, owner: Owner, annotation: str, value: str | None) -> None:
    changes = {"metadata": {"uid": owner.uid, "annotations": {annotation: value}}}
    await api.merge(path_of(PLURAL, owner.namespace, owner.name), changes)


async def status_when(api: Api, owner: Owner, holds: Callable[[CampaignStatus], object]) -> CampaignStatus:
    """`holds` is shown each status, except that of a run which someone has asked to replace."""
    waiting = f"Waiting for the operator to take up {owner} ..."
    reminder = asyncio.get_running_loop().call_later(_SILENT_SECONDS, complain, waiting)
    with contextlib.suppress(TimeoutError), contextlib.ExitStack() as stack:
        stack.callback(reminder.cancel)
        async with asyncio.timeout(_PICK_UP_SECONDS) as patience, _changes(api, owner) as changes:
            async for found in changes:
                manifest = found.get(owner.name)
                if manifest is None or Owner.of(manifest) != owner:
                    raise CannotRun(f"The campaign {owner} was deleted, and its run with it.")
                status = CampaignStatus.of(manifest)
                if status is None or (status.is_final and annotations_of(manifest).get(AGAIN) == "true"):
                    continue
                patience.reschedule(None)
                reminder.cancel()
                if holds(status):
                    return status
    raise CannotRun(
        f"No operator took up the campaign {owner} within {_PICK_UP_SECONDS}s. "
        "See whether it runs: `kubectl get pods -A -l app.kubernetes.io/name=chaos-agents`."
    )


def _changes(api: Api, owner: Owner) -> contextlib.aclosing[AsyncGenerator[dict[str, Manifest]]]:
    return contextlib.aclosing(
        api.watch(path_of(PLURAL, owner.namespace), fieldSelector=f"metadata.name={owner.name}")
    )
