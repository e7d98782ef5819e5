"""What the operator does beside its campaigns, for as long as it runs."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from chaos_agents.operator.house import HALTED, House
from chaos_agents.operator.retention import surplus
from chaos_agents.stages.kubernetes.api import ApiError, path_of
from chaos_agents.stages.kubernetes.names import HALT

_log = logging.getLogger(__name__)


async def again_and_again(chore: Callable[[], Awaitable[None]], seconds: float) -> None:
    while True:
        try:
            await chore()
            await asyncio.sleep(seconds)
        except (ApiError, OSError) as error:
            _log.warning("%s", error)
            await asyncio.sleep(1)


async def follow_the_switch(house: House, is_known: asyncio.Event) -> None:
    path = path_of("configmaps", house.settings.namespace)
    async for found in house.cluster.api.watch(path, fieldSelector=f"metadata.name={HALT}"):
        house.is_halted = bool(found)
        is_known.set()
        if found:
            house.stop_all(HALTED)


async def hold_to_the_quota(house: House) -> None:
    settings, runs = house.settings, await asyncio.to_thread(house.store.inventory)
    house.stored_bytes = sum(run.size for run in runs)
    oldest = time.time() - settings.keep_days * 86_400
    for key in surplus(runs, house.live, settings.quota_mebibytes * 2**20, oldest):
        if key in house.live:
            quota = f"{settings.quota_mebibytes} MiB"
            house.live[key].stop(
                f"The run was stopped: the runs fill their quota of {quota}; see runs.quota."
            )
        else:
            house.store.remove(key)
