"""Whole runs that record, and then replay with nothing upstream."""

import pytest
import yaml

from tests.support.campaigns import ROOT, Run, chaos_agents, write

EXAMPLE = ROOT / "examples/langgraph-mcp"


def served(run, route):
    return {call.get("served") for call in run.events("call") if call["route"] == route}


def outcome(run):
    return run.code, run.failures(), [step["tasks"] for step in run.result["steps"]]


@pytest.mark.slow
def test_the_langgraph_example_replays_with_its_model_stopped(tmp_path):
    campaign, agents = (
        yaml.safe_load((EXAMPLE / name).read_text()) for name in ("campaign.yaml", "local.yaml")
    )
    campaign["spec"]["routes"] = [{"replay": {}}]
    first = Run.of(
        tmp_path / "first",
        "run",
        write(tmp_path / "record.yaml", campaign),
        "--local",
        EXAMPLE / "local.yaml",
    )
    assert (first.code, first.failures()) == (1, {("answers", "figure-missing")}), first.output

    assistant, _ = agents["processes"]
    assistant["command"] = [
        str(EXAMPLE / word) if word.endswith(".py") else word for word in assistant["command"]
    ]
    assistant["env"]["OPENAI_BASE_URL"] = "$(services.stopped)/v1"
    # It keeps a port of ours for the model, and hangs up on every call.
    hang_up = (
        "import socket, os\n"
        "server = socket.create_server(('127.0.0.1', int(os.environ['PORT'])))\n"
        "while True: server.accept()[0].close()"
    )
    agents["processes"] = [assistant, {"name": "stopped", "command": ["$(python)", "-c", hang_up]}]
    local = write(tmp_path / "local.yaml", agents)
    campaign["spec"] |= {
        "routes": [{"replay": {"onMiss": "ungraded"}}],
        "recordingFrom": {"file": "first/recording.jsonl"},
    }
    second = Run.of(tmp_path / "second", "run", write(tmp_path / "replay.yaml", campaign), "--local", local)
    assert outcome(second) == outcome(first), second.output
    assert served(second, "llm") == served(second, "tools") == {"recording"}

    # A fault that the recording has never seen leads to new prompts. Nobody is blamed for those.
    unseen = {"match": {"route": "tools"}, "inject": {"toolError": {"message": "Error: something new."}}}
    campaign["spec"]["steps"] = [{"name": "new", "tasks": 4, "require": "correct", "faults": [unseen]}]
    third = Run.of(tmp_path / "third", "run", write(tmp_path / "miss.yaml", campaign), "--local", local)
    assert (third.code, third.failures(), third.step("new")["ungraded"]) == (3, set(), 4), third.output
    assert "no recorded reply" in third.output


def test_a_recording_that_is_missing_or_unused_is_bad_input(tmp_path):
    campaign = yaml.safe_load((EXAMPLE / "campaign.yaml").read_text())
    campaign["spec"]["recordingFrom"] = {"file": "nowhere.jsonl"}
    unused = write(tmp_path / "unused.yaml", campaign)
    campaign["spec"]["routes"] = [{"replay": {}}]
    done = chaos_agents("validate", unused, write(tmp_path / "missing.yaml", campaign))
    assert done.returncode == 2
    assert "add a rule with `replay`" in done.stderr and "nowhere.jsonl: No such file" in done.stderr
