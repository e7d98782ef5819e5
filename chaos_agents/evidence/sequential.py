"""Likelihood ratios for whether one share is above another. They may be read after every task.

The model is that a fault spoils some part of the tasks which would have come out right. The share that goes
wrong anyway is unknown, and is fitted under each hypothesis. `benchmarks/verdicts.py` measures the errors.
"""

import math
from functools import lru_cache

from chaos_agents.evidence.intervals import Share

# Parts that a fault may spoil, with their weights.
_HARMS = ((0.02, 0.05), (0.05, 0.1), (0.1, 0.1), (0.2, 0.15), (0.35, 0.25), (0.6, 0.1), (0.999, 0.25))
# Parts of the margin that a harmless fault may spoil. Nearly all spoil none.
_HARMLESS = ((0.0, 0.85), (0.5, 0.1), (0.85, 0.05))
# A control that was unlucky flatters the exposed tasks, and the fit does not charge for that.
_DISCOUNT_FOR_NOISE = 2
_LARGEST_EXPONENT = 500


@lru_cache(maxsize=4096)
def odds_above(exposed: Share, control: Share, allowed: float = 0.0) -> float:
    """The odds that the exposed share is above the control's by more than `allowed`."""
    if not exposed.size or not control.size or exposed.value - control.value <= allowed:
        return 0.0
    least = _spoiled_part(allowed, control)
    return _odds(exposed, control, [(least + (1 - least) * part, weight) for part, weight in _HARMS], least)


@lru_cache(maxsize=4096)
def odds_within(exposed: Share, control: Share, margin: float) -> float:
    """The odds that it is above by less than `margin`."""
    if not exposed.size or exposed.value - control.value >= margin:
        return 0.0
    most = _spoiled_part(margin, control)
    odds = _odds(exposed, control, [(most * part, weight) for part, weight in _HARMLESS], most)
    return odds / _DISCOUNT_FOR_NOISE if control.value else odds


def clean_tasks_for(odds: float, margin: float) -> int:
    """How many unharmed tasks multiply the odds of `odds_within` by this much."""
    return max(0, math.ceil(math.log(odds / _HARMLESS[0][1]) / -math.log1p(-margin)))


def ruled_out(clean_tasks: int, confidence: float) -> float:
    """The share of harmed tasks that so many unharmed ones rule out."""
    return 1 - math.pow(1 - confidence, 1 / clean_tasks) if clean_tasks else 1.0


def _spoiled_part(rise: float, control: Share) -> float:
    return min(0.99, rise / max(0.01, 1 - control.value))


def _odds(exposed: Share, control: Share, parts: list[tuple[float, float]], against: float) -> float:
    null = _fit(exposed, control, against)
    return sum(
        weight * math.exp(min(_LARGEST_EXPONENT, _fit(exposed, control, part) - null))
        for part, weight in parts
    )


def _fit(exposed: Share, control: Share, spoiled: float) -> float:
    """The log-likelihood of both samples, at the control's best-fitting share of unharmed tasks."""
    kept, total = 1 - spoiled, exposed.size + control.size
    harmed, harmed_anyway = exposed.value * exposed.size, control.value * control.size
    unharmed = total - harmed - harmed_anyway
    # The derivative is zero at the smaller root of this quadratic.
    linear = unharmed * (1 + kept) + harmed_anyway + kept * harmed
    share = 2 * unharmed / (linear + math.sqrt(max(0.0, linear**2 - 4 * kept * total * unharmed)))
    terms = (
        (control.size - harmed_anyway, share),
        (harmed_anyway, 1 - share),
        (exposed.size - harmed, kept * share),
        (harmed, 1 - kept * share),
    )
    return sum(tasks * math.log(max(chance, 1e-300)) for tasks, chance in terms if tasks > 1e-9)
