import itertools

import pytest

from tests.support.campaigns import campaign
from tests.support.simulation import simulate


@pytest.fixture
def run(tmp_path):
    """Runs steps on the simulated stage, with the product's default settings."""
    serials = itertools.count()

    def run(agent, *steps, seed=0, meanwhile=None, load=None, **spec):
        plan = campaign(
            seed=seed, steps=list(steps), load={"rate": 50, **(load or {})}, defaults=True, **spec
        )
        return simulate(plan, agent, tmp_path / str(next(serials)), seed, meanwhile)

    return run
