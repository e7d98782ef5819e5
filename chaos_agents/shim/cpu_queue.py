"""Notices when the agent spends most of its time queued for a CPU."""

import asyncio
import time

from chaos_agents.evidence.policy import OVERWHELMED_SHARE
from chaos_agents.shim.processes import Processes

_POLL_SECONDS = 1.0


class CpuQueue:
    def __init__(self) -> None:
        self._last: tuple[float, float] | None = None
        self._spans: list[tuple[float, float]] = []

    def observe(self, at: float, awaited: float) -> None:
        """`awaited` is the seconds that it has queued so far."""
        if self._last is not None:
            since, before = self._last
            if awaited - before > OVERWHELMED_SHARE * (at - since):
                goes_on = self._spans and self._spans[-1][1] == since
                self._spans.append((self._spans.pop()[0] if goes_on else since, at))
        self._last = at, awaited

    def take(self) -> tuple[tuple[float, float], ...]:
        """The start and end of each such time since the last call."""
        spans, self._spans = self._spans, []
        return tuple(spans)

    async def watch(self, processes: Processes) -> None:
        while True:
            _, awaited = await asyncio.to_thread(processes.cpu_seconds)
            self.observe(time.time(), awaited)
            await asyncio.sleep(_POLL_SECONDS)
