"""The local stage, through the real command."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from chaos_agents.stages.local.ports import free_port
from tests.support.campaigns import COMMAND, Run, campaign, chaos_agents

pytestmark = pytest.mark.system

LONG_STEP = {
    "name": "long",
    "duration": "2m",
    # With no replacement, the set of processes holds still.
    "faults": [{"inject": {"freeze": {"at": "200ms", "duration": "1m", "replace": False}}}],
}


def wait_until(condition):
    gives_up = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < gives_up
        time.sleep(0.02)


def lives(process):
    with contextlib.suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture
def running(files, tmp_path):
    """A command in the middle of a step, with a frozen agent, and all that it started."""
    arguments = files(campaign(steps=[LONG_STEP]), env={"HAS_DAEMON": "1"})
    history = tmp_path / "out/history.jsonl"
    command = subprocess.Popen([*COMMAND, *arguments, "--out", tmp_path / "out"], start_new_session=True)
    try:
        wait_until(lambda: history.exists() and b"faultActed" in history.read_bytes())
        yield command, psutil.Process(command.pid).children(recursive=True)
    finally:
        command.kill()
        command.wait()


def test_ctrl_c_keeps_the_partial_run(running, tmp_path):
    command, started = running
    os.killpg(command.pid, signal.SIGINT)
    done = Run(tmp_path / "out", command.wait(60), "")
    assert (done.code, done.step("baseline")["tasks"]["correct"]) == (3, 4)
    assert done.result["findings"][0]["message"] == "The run was interrupted."
    wait_until(lambda: not any(map(lives, started)))


def test_no_process_outlives_a_sigkill_and_the_history_is_still_judged(running, tmp_path):
    command, started = running
    assert len(started) >= 6
    os.killpg(command.pid, signal.SIGKILL)
    wait_until(lambda: not any(map(lives, started)))
    finished = chaos_agents("check", tmp_path / "out")
    assert finished.returncode == 3
    assert "cut off" in finished.stdout


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        ({"command": ["$(python)", "-c", "import no_such_module"]}, "No module named 'no_such_module'"),
        ({"command": ["no-such-program"]}, "cannot run no-such-program"),
        ({"command": ["sleep", "60"], "startWithin": "2s"}, "did not answer /healthz on $(PORT) within 2s"),
        ({"shim": {"routes": {"llm": "UNSET_URL"}}}, "needs an http(s) URL in UNSET_URL"),
        ({"shim": {"config": "absent"}}, "absent does not exist"),
    ],
)
def test_a_process_that_will_not_start_is_reported_with_the_cause(files, tmp_path, agent, cause):
    finished = chaos_agents(*files(campaign(), **agent), "--out", tmp_path / "out")
    assert finished.returncode == 3
    assert cause in finished.stdout


def test_a_load_that_will_not_start_is_reported_with_the_cause(files, tmp_path, monkeypatch):
    (tmp_path / "locust.py").write_text("raise ImportError('a broken installation')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    finished = chaos_agents(*files(campaign()), "--out", tmp_path / "out")
    assert (finished.returncode, "a broken installation" in finished.stdout) == (3, True), finished.stdout


def instances_by_task(done, step):
    instance = {shim["source"]: shim["instance"] for shim in done.events("shimJoined")}
    calls = [call for call in done.events("call") if call["step"] == step and call["route"] == "inbound"]
    return [instance[call["source"]] for call in sorted(calls, key=lambda call: call["task"])]


def test_the_balancer_spreads_tasks_and_leaves_out_an_unhealthy_replica(run):
    done = run(
        campaign(load={"rate": 20}, baseline={"tasks": 60}), env={"ONE_TURNS_UNHEALTHY": "1"}, replicas=2
    )
    served_by = instances_by_task(done, "baseline")
    assert set(served_by) == {"agent-1", "agent-2"}
    assert len(set(served_by[-6:])) == 1


def test_a_killed_process_starts_again_and_a_retired_one_is_replaced(run):
    steps = [{"name": kind, "tasks": 8, "faults": [{"inject": {kind: {}}}]} for kind in ("kill", "retire")]
    done = run(campaign(steps=steps))
    assert done.code == 0, done.output
    assert instances_by_task(done, "kill")[-1] == "agent-1"
    assert instances_by_task(done, "retire")[-1] == "agent-2"
    assert len({sample["process"] for sample in done.events("sample") if sample.get("alive")}) == 3


def test_another_run_is_not_given_a_port_whose_owner_has_yet_to_listen():
    port = free_port()
    script = f"from chaos_agents.stages.local import ports; ports._RANGE = [{port}] * 999 + [0] * 999"
    other = subprocess.check_output(
        [
            sys.executable,
            "-c",
            f"{script}\nfor _ in range(20): ports._given.clear(); print(ports.free_port())",
        ]
    )
    assert set(other.split()) == {b"0"}


@pytest.mark.slow
def test_a_program_with_a_fixed_port_is_replaced_once_it_has_ended(run):
    retired = {"name": "retired", "tasks": 20, "faults": [{"inject": {"retire": {}}}]}
    done = run(campaign(steps=[retired]), port=free_port())
    assert (done.failures(), done.result["checks"]["recovery"]) == (set(), "pass"), done.output
    assert {joined["instance"] for joined in done.events("shimJoined")} == {"agent-1", "agent-2"}
    assert "already in use" not in "".join(log.read_text() for log in done.folder.glob("logs/*"))
