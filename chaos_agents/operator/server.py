"""The operator's TLS port: the webhook, the download of runs, and the kubelet's probes."""

from collections.abc import Callable

from aiohttp import web

from chaos_agents.operator.admission import review
from chaos_agents.operator.store import RunStore
from chaos_agents.stages.kubernetes.containers import Workload
from chaos_agents.stages.kubernetes.names import RUN_TOKEN_HEADER

# The API server takes an object of 3 MiB at most.
_LARGEST_REVIEW = 4 * 2**20
_GONE = "The operator does not have this run, or the token is not its own. See the campaign's status.run."

Health = Callable[[str], dict[str, object] | None]
"""What `doctor` needs to know for a namespace, or None until the operator is ready."""


def application(
    shim: Workload, client_ca: Callable[[str], str], store: RunStore, health: Health
) -> web.Application:
    async def inject(request: web.Request) -> web.Response:
        try:
            return web.json_response(review(await request.json(), shim, client_ca))
        except (ValueError, LookupError, TypeError, AttributeError):
            return web.Response(status=400, text="Send an AdmissionReview of a pod.")

    async def run(request: web.Request) -> web.StreamResponse:
        # kubectl can send no header, but it can send a body.
        token = request.headers.get(RUN_TOKEN_HEADER) or (await request.read()).decode("latin-1").strip()
        files = store.files(token)
        name = request.match_info.get("file")
        if not files or (name and name not in files):
            return web.Response(status=404, text=_GONE)
        if name is None:
            return web.json_response(list(files))
        # The API server's proxy would rewrite the links in HTML.
        return web.FileResponse(files[name], headers={"Content-Type": "application/octet-stream"})

    async def readiness(request: web.Request) -> web.Response:
        facts = health(request.query.get("namespace", ""))
        return web.json_response(facts, status=200 if facts else 503)

    app = web.Application(client_max_size=_LARGEST_REVIEW)
    app.add_routes(
        [
            web.post("/inject", inject),
            web.get("/run", run),
            web.get("/run/{file}", run),
            web.post("/run/{file}", run),
            web.get("/ready", readiness),
        ]
    )
    return app
