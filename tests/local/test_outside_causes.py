"""What happens to a run from outside is named, and is never the agent's failure."""

import contextlib
import os
import signal
import subprocess
import time

import psutil
import pytest

from tests.local.test_stage import wait_until
from tests.local.test_verdicts import step
from tests.support.campaigns import COMMAND, Run, campaign, chaos_agents

pytestmark = pytest.mark.system

DELAY = {"match": {"route": "tool"}, "inject": {"delay": {"duration": "500ms"}}}
PLAN = campaign(load={"deadline": "2s", "rate": 10}, steps=[step("s", DELAY, tasks=60)])


@contextlib.contextmanager
def in_the_step(arguments, folder):
    history = folder / "history.jsonl"
    with subprocess.Popen([*COMMAND, *arguments, "--out", folder], start_new_session=True) as command:
        try:
            wait_until(lambda: history.exists() and b'"changed":true' in history.read_bytes())
            yield command
        finally:
            command.kill()


def test_a_stall_of_the_whole_machine_is_no_hang(files, tmp_path):
    with in_the_step(files(PLAN), tmp_path / "out") as command:
        everything = [psutil.Process(command.pid), *psutil.Process(command.pid).children(recursive=True)]
        for process in everything:
            os.kill(process.pid, signal.SIGSTOP)
        time.sleep(3)  # The stall itself: longer than the deadline.
        for process in everything:
            os.kill(process.pid, signal.SIGCONT)
        done = Run(tmp_path / "out", command.wait(120), "")
    assert not done.failures() and done.step("s")["ungraded"], done.result
    assert "stalled" in str(done.result["findings"] + done.result["notes"])


def test_a_second_run_is_kept_out_of_the_folder(files, tmp_path):
    arguments = files(PLAN)
    with in_the_step(arguments, tmp_path / "out") as command:
        second = chaos_agents(*arguments, "--out", tmp_path / "out")
        assert (second.returncode, "another run is writing" in second.stderr) == (2, True)
        assert command.wait(120) == 0


@pytest.mark.parametrize("inject", [{"partialResult": {}}, {"brokenFormat": {}}], ids=str)
def test_a_reply_that_we_spoiled_is_not_graded(run, inject):
    spoiling = {"match": {"route": "inbound", "phase": "response"}, "inject": inject, "probability": 0.5}
    done = run(campaign(steps=[step("s", spoiling, tasks=20)]))
    assert not done.failures() and done.step("s")["tasks"]["wrong"] == 0, done.output
