"""Notices when this process did not run: under Ctrl-Z, a throttled container or a sleeping laptop."""

import asyncio
import time
from collections.abc import Callable

TICK_SECONDS = 0.1
_SHORTEST_STALL = 0.1


class StallDetector:
    def __init__(self) -> None:
        self._clocks = time.time(), time.monotonic()

    def tick(self) -> float:
        """The length of the stall that has just ended, or 0. Call it at least every `TICK_SECONDS`."""
        (wall, steady), self._clocks = self._clocks, (time.time(), time.monotonic())
        # Only the wall clock runs while a machine is suspended.
        lost = max(self._clocks[0] - wall, self._clocks[1] - steady) - TICK_SECONDS
        return round(lost, 3) if lost >= _SHORTEST_STALL else 0.0


async def watch_for_stalls(report: Callable[[float, float], object]) -> None:
    """Reports the start and the length of each stall of the running loop."""
    detector = StallDetector()
    while True:
        await asyncio.sleep(TICK_SECONDS)
        if seconds := detector.tick():
            report(time.time() - seconds, seconds)
