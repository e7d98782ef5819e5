import math
import random

import pytest

from chaos_agents.evidence.intervals import Share, bounds, excess
from chaos_agents.evidence.sequential import _fit, odds_above, odds_within


def test_the_bounds_are_those_of_newcombes_worked_example():
    assert excess(Share(56 / 70, 70), Share(48 / 80, 80), 0.975) == pytest.approx((0.0524, 0.3339), abs=1e-4)
    assert bounds(Share(0, 20), 0.975) == pytest.approx((0, 0.1611), abs=1e-4)


def test_the_fit_is_the_best_that_a_search_finds():
    chance = random.Random(1)
    for _ in range(100):
        sizes = chance.randint(1, 200), chance.randint(1, 200)
        harmed, anyway = (chance.choice([0, size, chance.randint(0, size)]) for size in sizes)
        spoiled = chance.choice([0, 0.1, 0.6])
        best = max(
            (sizes[0] - harmed) * math.log((1 - spoiled) * share)
            + harmed * math.log(1 - (1 - spoiled) * share)
            + (sizes[1] - anyway) * math.log(share)
            + anyway * math.log(1 - share)
            for share in (1e-9, *(step / 500 for step in range(1, 500)), 1 - 1e-9)
        )
        found = _fit(Share(harmed / sizes[0], sizes[0]), Share(anyway / sizes[1], sizes[1]), spoiled)
        assert best - 1e-6 <= found <= best + 0.1


def ever(chance, rates, has_reached, baseline=60):
    """Reads the test after every pair of tasks. The control starts with a noisy agent's baseline."""
    exposed, control = 0, sum(chance.random() < rates[1] for _ in range(baseline))
    for pairs in range(1, 101):
        exposed, control = exposed + (chance.random() < rates[0]), control + (chance.random() < rates[1])
        if has_reached(Share(exposed / pairs, pairs), Share(control / (baseline + pairs), baseline + pairs)):
            return True
    return False


@pytest.mark.parametrize("noise", [0.02, 0.2])
def test_odds_of_20_mislead_at_most_one_time_in_20_however_often_they_are_read(noise):
    chance = random.Random(2)
    false_fails = sum(ever(chance, (noise, noise), lambda *s: odds_above(*s) >= 20) for _ in range(200))
    false_passes = sum(
        ever(chance, (noise + 0.1, noise), lambda *s: odds_within(*s, 0.1) >= 20) for _ in range(200)
    )
    assert false_fails <= 10 and false_passes <= 10
