"""Confidence bounds on shares, and on the difference of two."""

import math
from statistics import NormalDist
from typing import NamedTuple

_MOST_NEEDED = 100_000


class Share(NamedTuple):
    value: float
    size: float
    """Of the sample. With weights, its effective size."""


def bounds(share: Share, confidence: float) -> tuple[float, float]:
    """Wilson's, each one-sided. Unlike the normal approximation's, they are not empty at 0 and 1."""
    if not share.size:
        return 0.0, 1.0
    spread = NormalDist().inv_cdf(confidence) ** 2 / share.size
    reach = math.sqrt(spread * (max(0.0, share.value * (1 - share.value)) + spread / 4))
    centre = share.value + spread / 2
    return max(0.0, (centre - reach) / (1 + spread)), min(1.0, (centre + reach) / (1 + spread))


def excess(one: Share, other: Share, confidence: float) -> tuple[float, float]:
    """Newcombe's bounds on how far the one is above the other."""
    (low, high), (other_low, other_high) = bounds(one, confidence), bounds(other, confidence)
    difference = one.value - other.value
    return (
        difference - math.hypot(one.value - low, other_high - other.value),
        difference + math.hypot(high - one.value, other.value - other_low),
    )


def size_needed(one: Share, other: Share, margin: float, confidence: float) -> int | None:
    """The size of both samples at which these shares would be clear of the margin. None if it is huge."""
    size = 10
    while size <= _MOST_NEEDED:
        grown, other_grown = (Share(share.value, max(share.size, size)) for share in (one, other))
        low, high = excess(grown, other_grown, confidence)
        if low > margin or high <= margin:
            return size
        size += 10 ** max(1, len(str(size)) - 2)
    return None


def at_least(hits: int, tries: int, chance: float) -> float:
    """The chance of so many hits, or more."""
    if hits <= 0 or chance >= 1:
        return 1.0
    if chance <= 0:
        return 0.0

    def exactly(count: int) -> float:
        ways = math.lgamma(tries + 1) - math.lgamma(count + 1) - math.lgamma(tries - count + 1)
        return math.exp(ways + count * math.log(chance) + (tries - count) * math.log1p(-chance))

    return sum(map(exactly, range(hits, tries + 1)))
