"""What every process of the demo shares: its command line, /healthz and its HTTP server."""

import argparse
import asyncio
import signal
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import web


async def healthz(_: web.Request) -> web.Response:
    return web.json_response({"status": "ok"})


def application(*routes: web.RouteDef) -> web.Application:
    app = web.Application()
    app.add_routes([web.get("/healthz", healthz), *routes])
    return app


async def sigterm() -> None:
    received = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, received.set)
    await received.wait()


def serve(app: web.Application, until: Callable[[], Awaitable[None]] = sigterm) -> None:
    """Listen where the command line says, for as long as `until` runs."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--host", default="127.0.0.1")
    args = parser.parse_args()

    async def run() -> None:
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            await web.TCPSite(runner, args.host, args.port).start()
            await until()
        finally:
            await runner.cleanup()

    with suppress(KeyboardInterrupt):
        asyncio.run(run())
