"""What both hardened agents share: the checks that only they can know, and the kit around them."""

import os
from collections.abc import Awaitable, Callable, Mapping

from aiohttp import web
from aiohttp.typedefs import Handler

from chaos_agents import kit
from chaos_agents.demo.calls import Json, agent
from chaos_agents.demo.chat import complete
from chaos_agents.demo.prompts import QUERY

# For a whole request. Every timeout is a share of it, so this one setting suits a slower model.
BUDGET = float(os.environ.get("BUDGET_SECONDS", "2.4"))
lifecycle = kit.Lifecycle()
ask_model = kit.model(name="llm", seconds=BUDGET / 2)(complete)


def check_figures(figures: object, asked: Mapping[str, Json]) -> None:
    """Accept figures only if they are for the product, region and quarter that were asked about."""
    if not isinstance(figures, dict) or not isinstance(figures.get("sales"), int):
        raise kit.Untrusted("the reply has no sales figure")
    for name in QUERY:
        if str(figures.get(name)).casefold() != asked["query"][name].casefold():
            raise kit.Untrusted(f"asked about {asked['query'][name]}, and was told about {figures.get(name)}")


def sourced(answer: str, found: list[Json]) -> Json:
    """The answer with the figures that it quotes. A model that quotes none has made its answer up."""
    for figures in found:
        if str(figures["sales"]) in answer.replace(",", ""):
            return {"answer": answer, "figures": figures}
    raise kit.Untrusted("the answer does not rest on figures that were looked up")


def failed(reason: object, status: int) -> web.Response:
    reply = web.json_response({"status": "failed", "answer": f"I could not answer: {reason}."}, status=status)
    reply.force_close()  # or the caller's retry would come back to this instance
    return reply


def hardened(work: Callable[[Json], Awaitable[Json]], failure_status: int) -> web.Application:
    """Serves /ask, which always replies in time and says so when the work failed, and the health pages."""
    run = kit.Hardened(work, kit.Policy(seconds=BUDGET), goal=lambda task: task["question"])
    health = kit.Health(lifecycle)

    async def ask(request: web.Request) -> web.Response:
        try:
            with lifecycle.working():
                match task := await request.json():
                    case {"question": str(), "requestId": str(request_id)}:
                        done = await run(task, request_id, request.headers.get("traceparent"))
                    case _:
                        raise ValueError("question and requestId must both be text")
        except (kit.Refused, ValueError) as error:
            return failed(error, 503 if isinstance(error, kit.Refused) else 400)
        if done.status != "success":
            return failed(done.error, failure_status)
        return web.json_response({"status": "ok"} | done.output)

    @web.middleware
    async def pages(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path not in health.paths:
            return await handler(request)
        page = await health.page(request.path)
        return web.Response(status=page.status, text=page.text, content_type=page.content_type)

    app = agent(ask)
    app.middlewares.append(pages)
    return app
