"""Runs kopf, which watches the campaigns, keeps an index of their statuses, and posts Events.

It has no daemon or timer, since kopf adds a finalizer for those.
"""

import asyncio
import signal
from collections.abc import Awaitable, Callable
from typing import Any

import kopf

from chaos_agents.base.waiting import cancel
from chaos_agents.operator.campaigns import Campaigns
from chaos_agents.operator.events import EventRecorder
from chaos_agents.spec.campaign import GROUP, VERSION
from chaos_agents.spec.crd import PLURAL
from chaos_agents.spec.status import CampaignStatus
from chaos_agents.stages.kubernetes.manifests import Owner
from chaos_agents.stages.kubernetes.names import OPERATOR


async def watch(
    campaigns: Campaigns, events: EventRecorder, shut_down: Callable[[], Awaitable[None]]
) -> None:
    """Returns on SIGTERM. `shut_down` runs first, while kopf still posts Events."""
    # kopf.operator() would also cancel every other task as it ends, the runs among them.
    tasks = await kopf.spawn_tasks(
        registry=_handlers(campaigns, events), settings=_settings(), standalone=True, clusterwide=True
    )
    terminated = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, terminated.set)
    running = [*tasks, asyncio.create_task(terminated.wait())]
    try:
        ended, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await shut_down()
        await cancel(*(task for task in running if not task.done()))
    for task in ended:
        task.result()


def _handlers(campaigns: Campaigns, events: EventRecorder) -> kopf.OperatorRegistry:
    registry = kopf.OperatorRegistry()

    @kopf.on.login(registry=registry)
    async def login(**arguments: Any) -> kopf.ConnectionInfo | None:
        return kopf.login_with_service_account(**arguments)

    @kopf.index(GROUP, VERSION, PLURAL, id="statuses", registry=registry)
    async def statuses(body: kopf.Body, **_: Any) -> dict[Owner, CampaignStatus | None]:
        return {Owner.of(dict(body)): CampaignStatus.of(dict(body))}

    @kopf.on.startup(registry=registry)
    async def share_index(**arguments: Any) -> None:
        campaigns.statuses.index = arguments["statuses"]

    @kopf.on.event(GROUP, VERSION, PLURAL, registry=registry)
    async def reconcile(event: kopf.RawEvent, **_: Any) -> None:
        events.attach()
        campaigns.see(dict(event["object"]), is_deleted=event["type"] == "DELETED")

    return registry


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    # It would need the rights to list namespaces and CRDs.
    settings.scanning.disabled = True
    settings.posting.reporting_component = settings.posting.reporting_instance = OPERATOR
    settings.posting.event_name_prefix = f"{OPERATOR}-"
    settings.posting.default_backoffs = (1,)
    settings.networking.connect_timeout = 15
    settings.networking.request_timeout = 30
    settings.watching.chunk_size = 100
    settings.watching.server_timeout = 300
    settings.watching.client_timeout = 330
    return settings
