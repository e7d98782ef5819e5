"""The operator's one port: the webhook, the download of runs, and the kubelet's probes."""

import asyncio

from aiohttp import web

from chaos_agents.operator.admission import review
from chaos_agents.operator.store import RunStore
from chaos_agents.stages.kubernetes.containers import Workload
from chaos_agents.stages.kubernetes.names import RUN_TOKEN_HEADER

# The API server takes an object of 3 MiB at most.
_LARGEST_REVIEW = 4 * 2**20
_GONE = (
    "The operator no longer has this run: its pod was replaced. "
    "Set the chart's runs.existingClaim to keep runs."
)


def application(shim: Workload, client_ca: str, store: RunStore, ready: asyncio.Event) -> web.Application:
    async def inject(request: web.Request) -> web.Response:
        try:
            return web.json_response(review(await request.json(), shim, client_ca))
        except (ValueError, LookupError, TypeError, AttributeError):
            return web.Response(status=400, text="Send an AdmissionReview of a pod.")

    async def run(request: web.Request) -> web.StreamResponse:
        files = store.files(request.headers.get(RUN_TOKEN_HEADER, ""))
        name = request.match_info.get("file")
        if not files or (name and name not in files):
            return web.Response(status=404, text=_GONE)
        if name is None:
            return web.json_response(list(files))
        # The API server's proxy would rewrite the links in HTML.
        return web.FileResponse(files[name], headers={"Content-Type": "application/octet-stream"})

    async def readiness(_: web.Request) -> web.Response:
        return web.Response(status=200 if ready.is_set() else 503)

    app = web.Application(client_max_size=_LARGEST_REVIEW)
    app.add_routes(
        [
            web.post("/inject", inject),
            web.get("/run", run),
            web.get("/run/{file}", run),
            web.get("/ready", readiness),
        ]
    )
    return app
