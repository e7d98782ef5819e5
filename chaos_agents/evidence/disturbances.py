"""When something other than the agents and this run's faults could have harmed tasks."""

import bisect
import math
from typing import NamedTuple

from chaos_agents.history.events import Disturbance, DisturbanceEnded


class _Stall(NamedTuple):
    at: float
    seconds: float
    cause: str


class Disturbances:
    def __init__(self) -> None:
        self.spans: list[tuple[Disturbance, float]] = []
        """All but stalls, each with its end."""
        self._stalls: list[_Stall] = []
        self._longest = 0.0

    def __bool__(self) -> bool:
        return bool(self.spans or self._stalls)

    def add(self, event: Disturbance | DisturbanceEnded) -> None:
        if isinstance(event, DisturbanceEnded):
            self.spans = [
                (began, min(end, event.at) if began.cause == event.cause else end)
                for began, end in self.spans
            ]
        elif event.stall:
            bisect.insort(self._stalls, _Stall(event.at, event.stall, event.cause))
            self._longest = max(self._longest, event.stall)
        else:
            self.spans.append((event, math.inf))

    def cause_during(self, start: float, end: float) -> str:
        return next((began.cause for began, until in self.spans if began.at <= end and start <= until), "")

    def stalls_during(self, start: float, end: float) -> dict[str, float]:
        """The seconds that each part lost. What queued up in a stall takes as long again to clear."""
        lost: dict[str, float] = {}
        first = bisect.bisect_left(self._stalls, (start - 2 * self._longest,))
        for stall in self._stalls[first : bisect.bisect_left(self._stalls, (end,))]:
            if start <= stall.at + 2 * stall.seconds:
                lost[stall.cause] = lost.get(stall.cause, 0.0) + stall.seconds
        return lost
