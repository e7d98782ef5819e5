"""How much CPU the agent's processes have used, and waited for."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from chaos_agents.control.setup import ProcessSetup
from chaos_agents.shim.cpu_queue import CpuQueue
from chaos_agents.shim.processes import Processes

# Two processes on one CPU, of which each must wait for the other.
RIVALS = """
import os, sys, time
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
os.fork()
while time.process_time() < 0.2:
    pass
os.write(1, b"done\\n")
sys.stdin.read()
"""


@pytest.mark.skipif(not Path(f"/proc/{os.getpid()}/schedstat").exists(), reason="the kernel does not say")
def test_it_sums_the_whole_tree(tmp_path):
    with subprocess.Popen(
        [sys.executable, "-c", RIVALS], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as agent:
        (tmp_path / "pid").write_text(str(agent.pid))
        assert agent.stdout.readline() and agent.stdout.readline()
        used, awaited = Processes(ProcessSetup(pid_file=str(tmp_path / "pid"))).cpu_seconds()
    assert 0.3 < used < 1 and awaited > 0.1


@pytest.mark.skipif(not Path(f"/proc/{os.getpid()}/schedstat").exists(), reason="the kernel does not say")
def test_a_child_that_has_ended_is_taken_to_have_waited_as_its_parent_did(tmp_path):
    """RQ forks for each job."""
    ending = "os.wait() if child else os._exit(0)\nos.write("
    source = RIVALS.replace("os.fork()", "child = os.fork()").replace("os.write(", ending)
    with subprocess.Popen(
        [sys.executable, "-c", source], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as agent:
        (tmp_path / "pid").write_text(str(agent.pid))
        assert agent.stdout.readline()
        own = int(Path(f"/proc/{agent.pid}/schedstat").read_text().split()[1]) / 1e9
        _, awaited = Processes(ProcessSetup(pid_file=str(tmp_path / "pid"))).cpu_seconds()
    assert awaited > 1.5 * own > 0


@pytest.mark.skipif(not Path(f"/proc/{os.getpid()}/schedstat").exists(), reason="the kernel does not say")
def test_what_a_process_waited_still_counts_once_it_has_ended(tmp_path):
    source = RIVALS.replace("os.fork()", "child = os.fork()").replace(
        "sys.stdin.read()", "sys.stdin.read() if child else time.sleep(60)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", source], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as agent:
        (tmp_path / "pid").write_text(str(agent.pid))
        assert agent.stdout.readline() and agent.stdout.readline()
        processes = Processes(ProcessSetup(pid_file=str(tmp_path / "pid")))
        _, with_both = processes.cpu_seconds()
        for process in processes.tree():
            process.kill()
    assert processes.cpu_seconds()[1] == with_both > 0.1


def test_the_times_in_which_it_mostly_queued_are_joined_and_given_once():
    queue = CpuQueue()
    for at, awaited in enumerate([50, 50.1, 51, 51.9, 52.2, 53]):
        queue.observe(at, awaited)
    assert (queue.take(), queue.take()) == (((1, 3), (4, 5)), ())
