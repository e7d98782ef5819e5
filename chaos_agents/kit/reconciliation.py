"""Compares what should be with what is, and mends the difference."""

import asyncio
from collections.abc import Callable, Hashable, Mapping
from typing import Generic, TypeVar

from chaos_agents.kit.calling import Eventually, log, settled

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Reconciler(Generic[K, V]):
    """Compares what should be with what is, and mends the difference.

    `mend` gets a key, the wanted value and the actual one. None stands for a missing entry.
    It is called only for a difference that two passes in a row saw, since a write may be on its way.
    """

    def __init__(
        self,
        wanted: Callable[[], Eventually[Mapping[K, V]]],
        actual: Callable[[], Eventually[Mapping[K, V]]],
        mend: Callable[[K, V | None, V | None], object],
        seconds: float = 30.0,
    ) -> None:
        self._wanted, self._actual, self._mend, self._seconds = wanted, actual, mend, seconds
        self.differences: dict[K, tuple[V | None, V | None]] = {}
        """Those that the latest pass saw, and did not mend."""

    async def once(self) -> list[K]:
        """Gives the keys that it mended. A side that cannot be read raises, and nothing is touched."""
        async with asyncio.timeout(self._seconds):
            wanted, actual = dict(await settled(self._wanted())), dict(await settled(self._actual()))
        pairs = {key: (wanted.get(key), actual.get(key)) for key in wanted | actual}
        earlier = self.differences
        self.differences = {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}
        mended = []
        for key in [key for key, pair in self.differences.items() if earlier.get(key) == pair]:
            try:
                async with asyncio.timeout(self._seconds):
                    await settled(self._mend(key, *pairs[key]))
            except Exception as error:
                log.warning("mending %s failed with %s", key, type(error).__name__)
            else:
                del self.differences[key]
                mended.append(key)
        return mended

    async def watch(self, every: float = 60.0) -> None:
        """Runs until it is cancelled. Choose `every` longer than any write takes."""
        while True:
            try:
                await self.once()
            except Exception as error:
                log.warning("reconciling failed with %s", type(error).__name__)
            await asyncio.sleep(every)
