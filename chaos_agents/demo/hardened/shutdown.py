"""How the hardened agents stop."""

import asyncio

from aiohttp import web
from aiohttp.typedefs import Handler

from chaos_agents.demo.serving import serve, sigterm


def serve_and_drain(app: web.Application) -> None:
    """On SIGTERM, keep listening, turn away new work and health checks, and finish what was begun."""
    draining = False
    in_flight = 0

    @web.middleware
    async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
        nonlocal in_flight
        if draining:
            refusal = web.json_response({"status": "failed", "answer": "Shutting down."}, status=503)
            refusal.force_close()  # or the caller's retry would come back on this connection
            return refusal
        in_flight += 1
        try:
            return await handler(request)
        finally:
            in_flight -= 1

    async def drained() -> None:
        nonlocal draining
        await sigterm()
        draining = True
        print("draining", flush=True)
        while in_flight:  # ends, because every request has a budget
            await asyncio.sleep(0.02)

    app.middlewares.append(admit)
    serve(app, until=drained)
