"""The demo and the LangChain example, through the real command."""

import subprocess
import sys

import pytest

from tests.support.campaigns import ROOT, Run


@pytest.mark.system
def test_the_fragile_agents_fail_with_evidence(tmp_path):
    done = Run.of(tmp_path, "demo")
    assert (done.code, done.result["verdict"]) == (0, "fail")
    assert done.failures() >= {
        ("answers", "wrong-region"),
        ("answers", "database-down"),
        ("leaks", "database-down"),
        ("effects", "reply-lost"),
        ("answers", "killed-while-draining"),
        ("ghosts", "broken-config"),
    }, done.output
    assert "in South America" in done.output and "kit.Idempotency" in done.output
    # Progress goes to the other stream, and follows this line here.
    assert len(done.output.partition("with --hardened.")[0].splitlines()) <= 40


@pytest.mark.slow
@pytest.mark.parametrize("attempt", range(10))
def test_the_hardened_agents_pass_the_same_campaign(tmp_path, attempt):
    done = Run.of(tmp_path, "demo", "--hardened")
    assert (done.code, done.result["verdict"]) == (0, "pass"), done.output
    assert all(fault["fired"] for step in done.result["steps"] for fault in step["faults"])
    kill, *_ = [act["facts"] for act in done.events("faultActed") if act["fault"] == "killMidRetirement"]
    assert kill["tasksInFlight"] > 0
    assert not kill["exitedFirst"]
    # For each task, the analyst's model calls the specialist, whose model calls the database.
    usage = done.step("baseline")["usage"]
    assert [usage["toolCalls"][name] for name in ("total", "mean", "most", "unattributed")] == [120, 2, 2, 0]
    assert usage["inputTokens"]["mean"] > usage["outputTokens"]["mean"] > 0


@pytest.mark.slow
def test_a_campaign_finds_a_wrong_answer_in_the_langchain_agent(tmp_path):
    example = ROOT / "examples/langchain"
    assert "chaos_agents" not in (example / "agent.py").read_text()
    done = Run.of(tmp_path, "run", example / "campaign.yaml", "--local", example / "local.yaml")
    assert (done.code, done.failures()) == (1, {("answers", "wrong-region")}), done.output
    assert done.step("wrong-region")["tasks"] == {"correct": 5, "wrong": 5, "error": 0, "hang": 0}
    assert "South America" in done.result["findings"][0]["examples"][0]["actual"]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_works_in_an_empty_folder_after_pip_install(tmp_path, source):
    def run(*command, **options):
        return subprocess.run(command, check=True, capture_output=True, text=True, timeout=600, **options)

    run(sys.executable, "-m", "venv", tmp_path / "venv")
    pip, command = tmp_path / "venv/bin/pip", tmp_path / "venv/bin/chaos-agents"
    if source == "wheel":
        run(pip, "wheel", "--no-deps", "-w", tmp_path, ROOT)
    run(pip, "install", next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+file://{ROOT}")
    (empty := tmp_path / "empty").mkdir()
    assert "Verdict: FAIL" in run(command, "demo", cwd=empty).stdout
    assert "Verdict: PASS" in run(command, "demo", "--hardened", cwd=empty).stdout
