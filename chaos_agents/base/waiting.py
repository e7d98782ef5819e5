"""Waiting with a limit, and background work that never outlives its owner."""

import asyncio
import contextlib
from collections.abc import Callable


async def cancel(*tasks: asyncio.Task[object] | None) -> None:
    """Cancels the tasks and waits until their clean-up has run."""
    running = [task for task in tasks if task is not None]
    for task in running:
        task.cancel()
    await asyncio.gather(*running, return_exceptions=True)


async def until(holds: Callable[[], object], seconds: float | None, every: float = 0.02) -> bool:
    """Waits for a condition, and says whether it came to hold in time."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while not holds():
                await asyncio.sleep(every)
    return bool(holds())


async def wait_for_event(event: asyncio.Event, seconds: float) -> bool:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
