from pathlib import Path

import pytest

from tests.support.campaigns import Run, write

DOUBLER = ["$(python)", str(Path(__file__).with_name("doubler.py"))]


def doubler_agents(env=None, **agent):
    processes = [
        {
            "name": "agent",
            "labels": {"app": "doubler"},
            "command": DOUBLER,
            "env": {"TOOL_URL": "$(services.tool)", **(env or {})},
            "shim": {"health": "/healthz", "routes": {"tool": "TOOL_URL"}},
            **agent,
        },
        {"name": "tool", "command": DOUBLER},
    ]
    return {"apiVersion": "chaosagents.dev/v1alpha1", "kind": "LocalAgents", "processes": processes}


@pytest.fixture
def files(tmp_path):
    """Writes a campaign and the doubler's LocalAgents, and gives the arguments that run them."""

    def files(campaign, env=None, **agent):
        agents = doubler_agents(env, **agent)
        return ["run", write(tmp_path / "c.yaml", campaign), "--local", write(tmp_path / "l.yaml", agents)]

    return files


@pytest.fixture
def run(files, tmp_path):
    return lambda campaign, **options: Run.of(tmp_path / "out", *files(campaign, **options))
