"""The report on whole runs of the demo."""

import re
import subprocess
import sys

import pytest
import yaml

from tests.support.campaigns import ROOT, Run, chaos_agents, write
from tests.support.first_hops import first_hops

pytestmark = pytest.mark.slow

EXPERIMENT = ROOT / "examples/sales/experiment.yaml"
MANUAL = (ROOT / "docs/report.md").read_text()


def agents(version):
    return ROOT / f"chaos_agents/demo/{version}.yaml"


def counts(markdown):
    """The outcomes of each step. Times differ from run to run."""
    return re.findall(
        r"^\| (baseline|wrong-region|database-down|added-instruction) ((?:\|[^|]+){5})", markdown, re.M
    )


def test_the_experiment_gives_the_manuals_table_and_its_export_fails_again(tmp_path):
    fragile, hardened = (
        Run.of(tmp_path / version, "run", EXPERIMENT, "--local", agents(version))
        for version in ("fragile", "hardened")
    )
    compared = chaos_agents("compare", fragile.folder, hardened.folder, "--markdown")
    assert (compared.returncode, len(counts(MANUAL)), counts(compared.stdout)) == (0, 4, counts(MANUAL))
    assert chaos_agents("compare", hardened.folder, fragile.folder).returncode == 1

    (regression := tmp_path / "regression.yaml").write_text(chaos_agents("export", fragile.folder).stdout)
    again = Run.of(tmp_path / "again", "run", regression, "--local", agents("fragile"))
    assert again.failures() == fragile.failures() and len(again.result["steps"]) == 3


def test_the_first_hop_is_found_at_every_depth_of_two_agents(tmp_path):
    numbers = {"corrupt": {"numbers": {}}}
    south = {"corrupt": {"replace": {"from": "North America", "to": "South America"}}}
    sites = [
        ({"agent": "analyst", "route": "llm"}, south),
        ({"agent": "analyst", "route": "llm", "contains": "units in"}, numbers),
        ({"agent": "analyst", "route": "specialist", "phase": "request"}, south),
        ({"agent": "analyst", "route": "specialist"}, numbers),
        ({"agent": "specialist", "route": "inbound"}, {"httpError": {"status": 500}}),
        ({"agent": "specialist", "route": "llm"}, {"falseCompletion": {}}),
        ({"agent": "specialist", "route": "llm", "part": "toolResult"}, numbers),
        ({"route": "sales-db"}, {"dropReply": {}}),
        ({"route": "audit"}, {"hang": {}}),
    ]
    plan = yaml.safe_load(EXPERIMENT.read_text())
    plan["spec"] |= {"baseline": {"tasks": 10}, "checks": {"leaks": {"enabled": False}}}
    plan["spec"]["steps"] = [
        {
            "name": f"site-{index}",
            "tasks": 20,
            "faults": [{"match": match, "probability": 0.6, "inject": inject}],
        }
        for index, (match, inject) in enumerate(sites)
    ]
    done = Run.of(tmp_path / "out", "run", write(tmp_path / "sites.yaml", plan), "--local", agents("fragile"))
    assert len({step for _, step in done.failures()}) == len(sites), done.output
    found = first_hops(done.folder)
    print(dict(found))
    assert found["named"] >= 0.95 * found["tasks"] > 50


def test_the_manuals_pytest_example_passes_on_sound_agents_and_fails_with_the_findings(tmp_path):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)
    plan = yaml.safe_load(EXPERIMENT.read_text())
    plan["spec"] |= {"baseline": {"tasks": 5}, "steps": [plan["spec"]["steps"][0] | {"tasks": 10}]}
    write(tmp_path / "campaign.yaml", plan)

    def run_test(local):
        (tmp_path / "test_it.py").write_text(example.replace("agents.yaml", str(local)))
        command = [sys.executable, "-m", "pytest", "-p", "no:locust", "--basetemp", tmp_path / "runs"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert run_test(agents("hardened")).returncode == 0
    failed = run_test(agents("fragile"))
    assert failed.returncode == 1 and "FAIL answers in wrong-region" in failed.stdout, failed.stdout
    assert "report.html" in failed.stdout and "absent.yaml" in run_test("absent.yaml").stdout
