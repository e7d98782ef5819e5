"""When a step's tasks start."""

import math
from typing import NamedTuple, Self

from pydantic import Field

from chaos_agents.base.model import Model


class Ramp(Model):
    """A rate that changes evenly over the step."""

    start: float | None = Field(default=None, alias="from", ge=0.001, le=5000)
    """Tasks a second at the step's start. Default: the load's rate."""
    to: float = Field(ge=0.001, le=5000)
    """Tasks a second at its end."""


def mean_rate(rate: float, ramp: Ramp | None) -> float:
    return ((ramp.start or rate) + ramp.to) / 2 if ramp else rate


class Schedule(NamedTuple):
    seconds: float
    first_rate: float
    last_rate: float

    @classmethod
    def of(cls, tasks: int, rate: float, ramp: Ramp | None = None) -> Self:
        first, last = (ramp.start or rate, ramp.to) if ramp else (rate, rate)
        return cls(tasks / mean_rate(rate, ramp), first, last)

    def start_of(self, index: int) -> float:
        """The moment at which the area under the rate reaches `index`."""
        slope = (self.last_rate - self.first_rate) / self.seconds
        rate_then = math.sqrt(max(0.0, self.first_rate**2 + 2 * slope * index))
        return 2 * index / (self.first_rate + rate_then)
