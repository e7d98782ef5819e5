"""Confidence bounds on shares, and on the difference of two, and percentiles."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple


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


def percentile(ordered: Sequence[float], share: float) -> float:
    """By nearest rank, so it is a value that really occurred."""
    return ordered[max(0, math.ceil(round(share * len(ordered), 9)) - 1)] if ordered else 0.0
