"""Takes only as much work as can be done in time, and refuses the rest at once."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable

from chaos_agents.kit.errors import Refused


class Intake:
    """Bounds the tasks that run and wait, and their rate.

    `at_once` tasks run, and `waiting` more wait, in order, for at most `wait_seconds`.
    `rate` is the most tasks a second, after a first `burst`.
    """

    def __init__(
        self,
        at_once: int,
        *,
        waiting: int = 0,
        wait_seconds: float = 1.0,
        rate: float | None = None,
        burst: int = 1,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        if at_once < 1 or burst < 1 or waiting < 0 or (rate is not None and rate <= 0):
            raise ValueError("at_once, burst and rate must be above 0, and waiting 0 or more")
        self._room = asyncio.Semaphore(at_once)
        self._capacity, self._wait_seconds = at_once + waiting, wait_seconds
        self._rate, self._burst, self._clock = rate, burst, clock
        self._allowance, self._counted = float(burst), clock()
        self.held = 0
        """Running or waiting."""

    @contextlib.asynccontextmanager
    async def admit(self) -> AsyncIterator[None]:
        """Around each task. Raises Refused."""
        if self.held >= self._capacity:
            raise Refused("too many tasks at once", self._wait_seconds)
        self._spend()
        self.held += 1
        try:
            try:
                async with asyncio.timeout(self._wait_seconds):
                    await self._room.acquire()
            except TimeoutError:
                raise Refused("the task waited too long for its turn", self._wait_seconds) from None
            try:
                yield
            finally:
                self._room.release()
        finally:
            self.held -= 1

    def _spend(self) -> None:
        if self._rate is None:
            return
        now = self._clock()
        self._allowance = min(self._burst, self._allowance + (now - self._counted) * self._rate)
        self._counted = now
        if self._allowance < 1:
            raise Refused("too many tasks a second", (1 - self._allowance) / self._rate)
        self._allowance -= 1
