"""Hot reloading of the specialist's settings. What to make of the file is left to the agent."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from pathlib import Path

from aiohttp import web

POLL_SECONDS = 0.2
SETTINGS = Path(os.environ.get("CONFIG_DIR", Path(__file__).parent / "config")) / "settings.yaml"


def watch(app: web.Application, reload: Callable[[Path], None]) -> None:
    """Call `reload` before the application listens, and again whenever the file changes."""

    async def poll(seen: tuple[int, int] | None) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if (version := _version(SETTINGS)) != seen:
                seen = version
                reload(SETTINGS)

    async def watching(_: web.Application) -> AsyncIterator[None]:
        task = asyncio.create_task(poll(_version(SETTINGS)))
        reload(SETTINGS)
        yield
        task.cancel()

    app.cleanup_ctx.append(watching)


def _version(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    # The kubelet swaps a symlink, and the new target may have the old one's mtime.
    return status.st_mtime_ns, status.st_ino
