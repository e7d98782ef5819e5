"""The time limits of the task and the steps that enclose the running code."""

import asyncio
import contextlib
import math
from collections.abc import AsyncIterator
from contextvars import ContextVar

_limits: ContextVar[tuple[asyncio.Timeout, ...]] = ContextVar("limits", default=())


@contextlib.asynccontextmanager
async def time_limit(seconds: float | None) -> AsyncIterator[asyncio.Timeout]:
    """An `asyncio.timeout` that the code inside it can ask about."""
    async with asyncio.timeout(seconds) as limit:
        token = _limits.set((*_limits.get(), limit))
        try:
            yield limit
        finally:
            _limits.reset(token)


def has_timed_out() -> bool:
    """Whether a cancellation comes from one of the limits."""
    return any(limit.expired() for limit in _limits.get())


def seconds_left() -> float:
    ends = [end for limit in _limits.get() if (end := limit.when()) is not None]
    return min(ends, default=math.inf) - asyncio.get_running_loop().time()
