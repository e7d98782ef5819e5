"""What the operator does beside its campaigns, for as long as it runs."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from chaos_agents.operator.context import HALTED, OperatorContext
from chaos_agents.operator.retention import surplus
from chaos_agents.stages.kubernetes.api import ApiError, path_of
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


async def enforce_quota(context: OperatorContext) -> None:
    settings, runs = context.settings, await asyncio.to_thread(context.store.inventory)
    context.stored_bytes = sum(run.size for run in runs)
    oldest = time.time() - settings.keep_days * 86_400
    for key in surplus(runs, context.live, settings.quota_mebibytes * 2**20, oldest):
        if key in context.live:
            quota = f"{settings.quota_mebibytes} MiB"
            context.live[key].stop(
                f"The run was stopped: the runs fill their quota of {quota}; see runs.quota."
            )
        else:
            context.store.remove(key)
