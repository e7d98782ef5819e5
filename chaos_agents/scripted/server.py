"""The scripted model as a server of its own, for agents that also run outside a campaign."""

from aiohttp import web

from chaos_agents.protocols.catalog import MODEL_FORMATS, recognise
from chaos_agents.protocols.messages import BODY_LIMIT, Request
from chaos_agents.protocols.model import ModelProtocol
from chaos_agents.protocols.reading import documents_of
from chaos_agents.protocols.view import Memory
from chaos_agents.scripted.script import Script
from chaos_agents.scripted.serving import respond


def application(script: Script) -> web.Application:
    memory = Memory()

    async def answer(incoming: web.Request) -> web.Response:
        # aiohttp has undone any compression.
        headers = [pair for pair in incoming.headers.items() if pair[0].lower() != "content-encoding"]
        body = await incoming.read()
        request = Request(headers=headers, body=body, method=incoming.method, target=incoming.raw_path)
        protocol = recognise(request, memory)
        if not isinstance(protocol, ModelProtocol):
            message = f"This is no call to a model. The formats are {MODEL_FORMATS}."
            return web.json_response({"error": {"message": message}}, status=404)
        response = respond(protocol, script)
        if protocol.keeps_conversations:
            protocol.learn(documents_of(protocol, response)[0])
        return web.Response(status=response.status, headers=response.headers, body=response.body)

    async def health(_: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    app = web.Application(client_max_size=BODY_LIMIT)
    app.add_routes([web.get("/healthz", health), web.route("*", "/{path:.*}", answer)])
    return app
