import itertools

import pytest

from chaos_agents.cli.running import Venue
from tests.support.campaigns import campaign, write
from tests.support.simulation import simulate


@pytest.fixture
def run(tmp_path):
    """Runs steps on the simulated stage with the default settings, and gives the run's folder."""
    serials = itertools.count()

    def run(agent, *steps, load=None, **spec):
        plan = campaign(steps=list(steps), load={"rate": 50, **(load or {})}, defaults=True, **spec)
        simulate(plan, agent, folder := tmp_path / f"run-{next(serials)}")
        return folder

    return run


@pytest.fixture
def on_simulated_stage(tmp_path, monkeypatch):
    """Has the commands run their campaigns on a simulated agent. Gives the options that they need."""
    serials = itertools.count()

    def use(agent):
        def run(_, loaded, out):
            return simulate(loaded.written(), agent, out, seed=1).result, out

        monkeypatch.setattr(Venue, "run", run)
        processes = [{"name": "agent", "command": ["true"]}]
        agents = {"apiVersion": "chaosagents.dev/v1alpha1", "kind": "LocalAgents", "processes": processes}
        return "--local", write(tmp_path / "local.yaml", agents), "--out", tmp_path / f"out-{next(serials)}"

    return use
