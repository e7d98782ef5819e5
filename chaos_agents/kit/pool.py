"""Instances that are costly to make, and must carry nothing from one task to the next."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Generic, TypeVar

from chaos_agents.kit.calling import Eventually, log, settled

T = TypeVar("T")


class Pool(Generic[T]):
    """Lends out instances that are costly to make, and resets each between tasks.

    An instance is thrown away where its task raised, its reset failed, or it has served `uses` tasks.
    """

    def __init__(
        self,
        make: Callable[[], Eventually[T]],
        reset: Callable[[T], object],
        *,
        size: int = 8,
        uses: int = 1000,
        close: Callable[[T], object] = lambda _: None,
        seconds: float = 5.0,
    ) -> None:
        if size < 1:
            raise ValueError(f"size is {size}; use 1 or more")
        self._make, self._reset, self._close, self._uses, self._seconds = make, reset, close, uses, seconds
        self._room = asyncio.Semaphore(size)
        self._idle: list[tuple[T, int]] = []

    @contextlib.asynccontextmanager
    async def lease(self) -> AsyncIterator[T]:
        """Waits while all are in use."""
        async with self._room:
            instance, used = self._idle.pop() if self._idle else (await settled(self._make()), 0)
            is_clean = False
            try:
                yield instance
                is_clean = used + 1 < self._uses and await self._tried(self._reset, instance)
            finally:
                if is_clean:
                    self._idle.append((instance, used + 1))
                else:
                    await self._tried(self._close, instance)

    async def close(self) -> None:
        """Closes those that are idle, which after a drain is all of them."""
        while self._idle:
            await self._tried(self._close, self._idle.pop()[0])

    async def _tried(self, action: Callable[[T], object], instance: T) -> bool:
        try:
            async with asyncio.timeout(self._seconds):
                await settled(action(instance))
        except Exception as error:
            log.warning("resetting or closing a pooled instance failed with %s", type(error).__name__)
            return False
        return True
