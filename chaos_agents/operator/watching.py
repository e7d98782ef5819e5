"""The kopf shell: it watches campaigns, and hands each event on."""

import asyncio
from typing import Any

import kopf

from chaos_agents.operator.campaigns import Campaigns
from chaos_agents.spec.campaign import GROUP, VERSION
from chaos_agents.spec.crd import PLURAL


async def watch(campaigns: Campaigns) -> None:
    """Returns on SIGTERM."""
    registry = kopf.OperatorRegistry()

    @kopf.on.login(registry=registry)
    def login(**arguments: Any) -> kopf.ConnectionInfo | None:
        return kopf.login_with_service_account(**arguments)

    # Not a daemon, for which kopf would add a finalizer.
    @kopf.on.event(GROUP, VERSION, PLURAL, registry=registry)
    async def on_event(event: kopf.RawEvent, **_: Any) -> None:
        campaigns.see(dict(event["object"]), is_deleted=event["type"] == "DELETED")

    settings = kopf.OperatorSettings()
    # Each would need more rights.
    settings.scanning.disabled = True
    settings.posting.enabled = False
    settings.networking.connect_timeout = 15
    settings.networking.request_timeout = 30
    settings.watching.server_timeout = 300
    settings.watching.client_timeout = 330
    # kopf.operator() would also cancel every other task as it ends, the runs among them.
    tasks = await kopf.spawn_tasks(registry=registry, settings=settings, standalone=True, clusterwide=True)
    ended, others = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in others:
        task.cancel()
    await asyncio.gather(*others, return_exceptions=True)
    for task in ended:
        task.result()
