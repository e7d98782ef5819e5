"""The port on which an agent speaks to its own shim. Only the pod or the machine reaches it."""

import contextlib
from collections.abc import AsyncIterator, Iterable

from aiohttp import web

_LARGEST_BODY = 1024 * 1024


@contextlib.asynccontextmanager
async def open_desk(port: int, services: Iterable[web.RouteDef]) -> AsyncIterator[None]:
    """Agents outlive upgrades of the shim, so a service's path and fields are only ever added to."""
    application = web.Application(client_max_size=_LARGEST_BODY)
    application.add_routes(services)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", port).start()
        yield
    finally:
        await runner.cleanup()
