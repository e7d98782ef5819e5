"""What only a whole run shows of its tasks."""

import os
from itertools import pairwise
from pathlib import Path

import pytest

from tests.support.campaigns import Run, campaign, chaos_agents, write
from tests.support.placeholders import plain

AGENT = ["$(python)", str(Path(__file__).with_name("agent.py"))]
SLOW_TOOL = {"match": {"route": "tool"}, "inject": {"delay": {"duration": "10ms"}}}
CORRUPTION = {"match": {"route": "tool"}, "inject": {"corrupt": {"replace": {"from": "42", "to": "44"}}}}


def run(folder, written, variables, **options):
    agent = {
        "name": "agent",
        "labels": {"app": "doubler"},
        "command": AGENT,
        "env": {"TOOL_URL": "$(services.tool)/double", **variables},
        "shim": {"health": "/healthz", "routes": {"tool": "TOOL_URL"}},
    }
    processes = [agent, {"name": "tool", "command": AGENT}]
    agents = {"apiVersion": "chaosagents.dev/v1alpha1", "kind": "LocalAgents", "processes": processes}
    files = write(folder / "c.yaml", written), "--local", write(folder / "l.yaml", agents)
    return Run.of(folder / "out", "run", *files, **options)


def test_a_run_with_a_file_of_cases_a_header_from_a_variable_a_warm_up_and_a_ramp(tmp_path):
    (tmp_path / "cases.csv").write_text("\ufeffDoubling\n\nGiven;Doubled\n21;42\n1,25;2,5\n")
    written = campaign(
        task={"cases": None, "casesFrom": {"file": "cases.csv"}},
        load={"headersFrom": [{"name": "X-Pass", "prefix": "Word ", "env": "ENTRY"}]},
        warmUp={"tasks": 3},
        steps=[{"name": "rush", "tasks": 8, "ramp": {"from": 8, "to": 24}, "faults": [CORRUPTION]}],
        record={"bodies": "all"},
    )
    # Neither the header's name nor the variable's looks like a credential's.
    environment = os.environ | {"ENTRY": "planted-word"}
    done = run(tmp_path, written, {"PASS": "Word $(env.ENTRY)"}, env=environment)
    assert done.failures() == {("answers", "rush")}, done.output
    assert done.step("baseline")["tasks"] == {"correct": 4, "wrong": 0, "error": 0, "hang": 0}
    assert done.step("rush")["tasks"] == {"correct": 4, "wrong": 4, "error": 0, "hang": 0}

    sent = done.events("taskSent")
    assert [task["purpose"] for task in sent[:4]] == ["warmUp"] * 3 + ["load"]
    starts = [task["at"] for task in sent if (task["step"], task["purpose"]) == ("rush", "load")]
    gaps = [later - earlier for earlier, later in pairwise(starts)]
    assert gaps == sorted(gaps, reverse=True) and 1 / 8 > gaps[0] > 2 * gaps[-1] > 2 / 24

    stored = {path.name: path.read_text() for path in done.folder.rglob("*") if path.is_file()}
    assert "let in with Word [redacted]" in plain(stored["agent-1.log"])
    assert any("Word [redacted]" in plain(call.get("request", "")) for call in done.events("call"))
    assert all("Word [redacted]" in plain(task["body"]) for task in done.events("taskEnded"))
    assert not [name for name, text in {**stored, "output": done.output}.items() if "planted-word" in text]
    assert "casesFrom" not in stored["campaign.yaml"]


@pytest.mark.slow
def test_an_agent_that_is_wrong_5_times_in_100_is_blamed_only_for_what_a_fault_did(tmp_path):
    request = {"path": "/ask", "json": {"number": "$(given)", "serial": "$(task.number)"}}
    steps = [
        {"name": "harmless", "tasks": 300, "faults": [SLOW_TOOL | {"probability": 0.5}]},
        # Many short cycles, so that some rounds of settling meet the noise.
        {"name": "settling", "tasks": 10, "repeat": 15, "faults": [SLOW_TOOL]},
        {"name": "harmful", "tasks": 300, "faults": [CORRUPTION]},
    ]
    written = campaign(task={"request": request}, steps=steps, defaults=True)
    done = run(tmp_path, written, {"NOISY": "1"})
    assert [step["verdict"] for step in done.result["steps"]] == ["pass", "pass", "pass", "fail"], done.output
    assert (done.code, done.failures()) == (1, {("answers", "harmful")})
    assert all(step["tasks"]["wrong"] for step in done.result["steps"])
    assert done.result["checks"]["recovery"] == done.result["checks"]["ghosts"] == "pass"
    settling = {task["task"] for task in done.events("taskSent") if task["purpose"] == "settle"}
    odd = ('"answer": 43', '"answer": 71')
    assert [t for t in done.events("taskEnded") if t["task"] in settling and any(x in t["body"] for x in odd)]
    assert chaos_agents("check", done.folder).returncode == 1
