"""One command, with no YAML, on the matrix's agent: it finds the defects on calls that need no rule."""

import json
import sys

import pytest
import yaml

from tests.matrix.defects import HERE
from tests.support.campaigns import Run, chaos_agents, write
from tests.support.searches import ON_CALLS, weaknesses

# The other checks need a rule of the user's, and so do gauges and a demand for retries.
_WITH_NO_RULE = ("answers.wrong", "hangs", "cost", "recovery", "isolation", "ghosts.failing", "leaks.growth")
DEFECTS = [defect for defect in ON_CALLS if defect.code.startswith(_WITH_NO_RULE)]
ORDERS = [json.dumps({"item": item, "id": "a1", "reference": "first"}) for item in ("lamp", "desk")]
CURLS = [word for order in ORDERS for word in ("--curl", f"curl localhost:8000/work/order --json '{order}'")]


@pytest.fixture
def command(tmp_path, backend, keyless):
    def command(defect, *arguments):
        urls = dict.fromkeys(("TOOL_URL", "MODEL_URL", "STORE_URL"), f"http://127.0.0.1:{backend}")
        env = keyless | urls | {"DEFECT": defect, "CONFIG_DIR": str(HERE / "config")}
        return chaos_agents(*arguments, cwd=tmp_path, env=env, timeout=600)

    return command


def explore(command, folder, defect):
    """The agent gives up after 3 s, so a deadline of 5 s only saves time."""
    options = "--deadline", "5s", "--stop-after", 1, "--out", folder
    done = command(defect, "explore", *CURLS, *options, "--", sys.executable, HERE / "agent.py")
    return Run(folder, done.returncode, done.stdout + done.stderr)


@pytest.mark.slow
@pytest.mark.parametrize("defect", DEFECTS, ids=lambda defect: defect.name)
def test_it_finds_each_defect(command, tmp_path, defect):
    done = explore(command, tmp_path / "out", defect.name)
    assert done.code == 1, done.output
    assert {each["check"] for each in weaknesses(done)} <= {defect.check, *defect.also}, done.output


@pytest.mark.system
def test_one_command_goes_from_a_request_to_a_finding(command, tmp_path):
    done = explore(command, tmp_path / "out", "invents-a-price")
    assert "number 42; number 170 (as a tool gave it)" in done.output
    assert done.code == 1 and "a wrong answer is presented as a success (tool: " in done.output, done.output


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 6))
def test_it_finds_nothing_on_the_sound_agent(command, tmp_path, seed):
    learned = command("", "init", *CURLS, "--", sys.executable, HERE / "agent.py")
    assert learned.returncode == 0, learned.stderr
    campaign = tmp_path / "agent-campaign.yaml"
    plan = yaml.safe_load(campaign.read_text())
    plan["spec"] |= {"seed": seed, "explore": {"budget": {"tasks": 600}}}
    write(campaign, plan)
    done = command("", "explore", campaign, "--local", "agent-local.yaml", "--out", "out")
    run = Run(tmp_path / "out", done.returncode, done.stdout + done.stderr)
    assert (run.code, weaknesses(run)) == (0, []), run.output
    assert run.result["explored"]["plans"]["held"] > 50
