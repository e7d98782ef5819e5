"""What the operator does beside its campaigns, for as long as it runs."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping

from chaos_agents.operator.context import HALTED, OperatorContext
from chaos_agents.operator.resource import Resource
from chaos_agents.operator.run_access import corrections
from chaos_agents.spec.status import CampaignStatus
from chaos_agents.stages.kubernetes.api import ApiError, path_of
from chaos_agents.stages.kubernetes.manifests import Owner
from chaos_agents.stages.kubernetes.names import HALT

_log = logging.getLogger(__name__)


async def repeat(job: Callable[[], Awaitable[None]], seconds: float) -> None:
    while True:
        try:
            await job()
            await asyncio.sleep(seconds)
        except (ApiError, OSError) as error:
            _log.warning("%s", error)
            await asyncio.sleep(1)


async def watch_stop_switch(context: OperatorContext, is_known: asyncio.Event) -> None:
    path = path_of("configmaps", context.settings.namespace)
    async for found in context.cluster.api.watch(path, fieldSelector=f"metadata.name={HALT}"):
        context.is_halted = bool(found)
        is_known.set()
        if found:
            context.stop_all(HALTED)


async def maintain_store(context: OperatorContext, statuses: Mapping[Owner, CampaignStatus | None]) -> None:
    """Removes the runs that are too old, and tells each campaign of the runs that it has lost."""
    store, settings = context.store, context.settings
    store.adopt(statuses)
    store.expire(time.time() - settings.keep_days * 86_400)
    # A run that is under way writes the whole status, and would undo a correction.
    due = [
        (owner, each)
        for owner, status in statuses.items()
        if status and status.is_final
        for each in corrections(owner.uid, status, store, settings.proxy)
    ]
    for owner, (path, number, stated, true) in due:
        is_taken = await Resource(context.cluster.api, owner).correct_access(path, stated, true)
        if is_taken and true.removed and not stated.removed:
            context.events.record(owner, "RunRemoved", f"Run {number} is gone. {true.removed}", True)
