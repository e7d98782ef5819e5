"""An agent's HTTP calls. Timeouts and retries are left to the agent."""

from collections.abc import AsyncIterator, Mapping
from contextvars import ContextVar
from typing import Any

import aiohttp
from aiohttp import web
from aiohttp.typedefs import Handler

from chaos_agents.demo.serving import application

Json = dict[str, Any]

_SESSION = web.AppKey("session", aiohttp.ClientSession)
_incoming: ContextVar[web.Request] = ContextVar("incoming")


async def post(url: str, body: Json, headers: Mapping[str, str] | None = None) -> Json:
    """Send JSON as part of the trace of the request being served. An error status raises."""
    incoming = _incoming.get()
    headers = dict(headers or {})
    if trace := incoming.headers.get("traceparent"):
        headers["traceparent"] = trace
    async with incoming.app[_SESSION].post(url, json=body, headers=headers, raise_for_status=True) as reply:
        result: Json = await reply.json()
        return result


def agent(ask: Handler) -> web.Application:
    """An application that serves POST /ask with a handler that may call `post`."""

    async def handle(request: web.Request) -> web.StreamResponse:
        _incoming.set(request)
        return await ask(request)

    app = application(web.post("/ask", handle))
    app.cleanup_ctx.append(_client)
    return app


async def _client(app: web.Application) -> AsyncIterator[None]:
    # Idle connections close soon, so that a burst of work leaves no descriptors behind.
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=1)
    async with aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout()) as session:
        app[_SESSION] = session
        yield
