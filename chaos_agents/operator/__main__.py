"""`python -m chaos_agents.operator`, in a pod, with its settings in the environment."""

import asyncio
import logging
import sys
from pathlib import Path

from aiohttp import web

from chaos_agents.base.errors import CannotRun
from chaos_agents.base.limits import allow_many_sockets
from chaos_agents.base.waiting import cancel
from chaos_agents.control.certificates import Identity, engine_tls, operator_tls
from chaos_agents.control.client import Credentials
from chaos_agents.operator import authority
from chaos_agents.operator.campaigns import Campaigns
from chaos_agents.operator.server import application
from chaos_agents.operator.settings import PORT, Settings
from chaos_agents.operator.store import RunStore
from chaos_agents.operator.watching import watch
from chaos_agents.spec.crd import PLURAL
from chaos_agents.stages.kubernetes.api import Api, ApiError, path_of
from chaos_agents.stages.kubernetes.stage import Cluster

_log = logging.getLogger("chaos_agents.operator")

_UPKEEP_SECONDS = 30
# Within the pod's grace period.
_STOP_SECONDS = 20


async def serve(api: Api, settings: Settings) -> None:
    # kopf would wait for the resource in silence.
    if await api.find(path_of(PLURAL, settings.namespace)) is None:
        raise CannotRun(
            "the cluster has no FaultCampaign resource; run `kubectl apply --server-side -f crds/`"
        )
    ca = await authority.load_or_create(api, settings.namespace)
    store = RunStore(Path(settings.runs_folder), ca.key)
    cluster = Cluster(
        api,
        ca.certificate,
        Credentials(tls=engine_tls(ca)),
        settings.load,
        settings.load_start_within,
        settings.load_pod,
    )
    campaigns, ready = Campaigns(cluster, store, settings.proxy), asyncio.Event()
    server = web.AppRunner(
        application(settings.shim, ca.certificate, store, ready), access_log=None, shutdown_timeout=1
    )
    await server.setup()
    await web.TCPSite(server, None, PORT, ssl_context=operator_tls(ca, [settings.host])).start()
    upkeep = asyncio.create_task(_keep_up(api, ca, campaigns, ready))
    try:
        await watch(campaigns)
    finally:
        await cancel(upkeep)
        await campaigns.stop(_STOP_SECONDS)
        await server.cleanup()


async def _keep_up(api: Api, ca: Identity, campaigns: Campaigns, ready: asyncio.Event) -> None:
    """Again and again, since a tool that replaces the webhook's configuration drops the CA from it."""
    while True:
        try:
            await authority.publish(api, ca)
            await campaigns.sweep()
            ready.set()
        except ApiError as error:
            _log.warning("%s", error)
        await asyncio.sleep(_UPKEEP_SECONDS if ready.is_set() else 1)


async def main() -> None:
    api = Api.in_cluster()
    try:
        await serve(api, Settings.from_environment())
    finally:
        await api.close()


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("chaos_agents").setLevel(logging.INFO)
    allow_many_sockets()
    try:
        asyncio.run(main())
    except CannotRun as cause:
        sys.exit(f"The operator cannot start: {cause}")
