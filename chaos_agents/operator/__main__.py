"""`python -m chaos_agents.operator`, in a pod, with its settings in the environment."""

import asyncio
import contextlib
import logging
import os
import ssl
import sys
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

from aiohttp import web

from chaos_agents.base.errors import CannotRun
from chaos_agents.base.limits import allow_many_sockets
from chaos_agents.base.waiting import cancel
from chaos_agents.control.certificates import Identity, operator_client_tls, operator_tls
from chaos_agents.operator import authority, housekeeping, metrics, server
from chaos_agents.operator.campaigns import Campaigns
from chaos_agents.operator.context import OperatorContext
from chaos_agents.operator.events import EventRecorder
from chaos_agents.operator.run_queue import RunQueue
from chaos_agents.operator.settings import METRICS_PORT, NOTIFY_VARIABLE, PORT, Settings
from chaos_agents.operator.store import RunStore
from chaos_agents.operator.validator import Validator
from chaos_agents.operator.watching import watch
from chaos_agents.spec.crd import PLURAL
from chaos_agents.stages.kubernetes.api import Api, path_of
from chaos_agents.stages.kubernetes.names import SCRAPER
from chaos_agents.stages.kubernetes.stage import Cluster

_RESYNC_SECONDS = 30
_STORE_SECONDS = 2
# Together within the pod's grace period.
_STOP_SECONDS, _FLUSH_SECONDS = 20, 3


def _context(api: Api, settings: Settings, ca: Identity) -> OperatorContext:
    return OperatorContext(
        settings,
        Cluster(
            api,
            ca,
            operator_client_tls(ca),
            settings.runner,
            settings.load,
            settings.load_start_within,
            settings.load_pod,
        ),
        RunStore(Path(settings.runs_folder), ca.key, settings.quota_mebibytes * 2**20),
        EventRecorder(os.environ.get(NOTIFY_VARIABLE, "").strip(), settings.notify_on),
        Validator(api, settings.most_tasks, settings.judges),
        RunQueue(settings.most_campaigns, settings.most_instances),
    )


async def serve(api: Api, settings: Settings) -> None:
    # kopf would wait for the resource in silence.
    if await api.find(path_of(PLURAL, settings.namespace)) is None:
        raise CannotRun(
            "the cluster has no FaultCampaign resource; run `kubectl apply --server-side -f crds/`"
        )
    ca = await authority.load_or_create(api, settings.namespace)
    shim = settings.shim
    if shim.metrics:
        scraper = await authority.load_or_create(api, settings.namespace, SCRAPER)
        shim = shim.model_copy(update={"scraper": scraper.certificate})
    context = _context(api, settings, ca)
    campaigns, ready, switch_is_known = Campaigns(context), asyncio.Event(), asyncio.Event()

    async def resync() -> None:
        # A tool that replaces the webhook's configuration drops the CA from it.
        await authority.publish(api, ca)
        await campaigns.sweep()
        await switch_is_known.wait()
        ready.set()

    async def shut_down() -> None:
        await campaigns.stop(_STOP_SECONDS)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(context.events.finish(), _FLUSH_SECONDS)

    def health(namespace: str) -> dict[str, object] | None:
        facts = {
            "halted": context.is_halted,
            "serves": not settings.namespaces or namespace in settings.namespaces,
            "image": settings.shim.image,
            "storageAdvice": settings.storage_advice,
            "ca": context.cluster.client_ca(namespace),
        }
        return dict(facts) if ready.is_set() else None

    app = server.application(shim, context.cluster.client_ca, context.store, health)
    app.add_routes([metrics.guarded_route(context, campaigns.statuses)])
    work = [
        context.events.serve(),
        housekeeping.repeat(resync, _RESYNC_SECONDS),
        housekeeping.repeat(partial(housekeeping.watch_stop_switch, context, switch_is_known), 0),
        housekeeping.repeat(
            partial(housekeeping.maintain_store, context, campaigns.statuses), _STORE_SECONDS
        ),
    ]
    async with (
        _listening(app, PORT, operator_tls(ca, [settings.host])),
        _listening(metrics.open_application(context), METRICS_PORT),
    ):
        background = [asyncio.create_task(each) for each in work]
        try:
            await switch_is_known.wait()
            await watch(campaigns, context.events, shut_down)
        finally:
            await cancel(*background)


@contextlib.asynccontextmanager
async def _listening(
    app: web.Application, port: int, tls: ssl.SSLContext | None = None
) -> AsyncIterator[None]:
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, None, port, ssl_context=tls).start()
        yield
    finally:
        await runner.cleanup()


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
