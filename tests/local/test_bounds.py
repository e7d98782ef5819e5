"""Limits, abort rules, dry runs, go-aheads and workers, on whole runs."""

import os
import pty
import subprocess
import time
from collections import Counter

import pytest

from tests.local.test_verdicts import ERRORS, step
from tests.support.campaigns import COMMAND, Run, campaign, chaos_agents
from tests.support.prometheus import needs_prometheus, running_prometheus

HANG = {"match": {"route": "tool"}, "inject": {"hang": {}}}


def causes(done):
    return [obstacle["cause"] for obstacle in done.events("obstacle")]


def sent_in(done, name):
    return [task for task in done.events("taskSent") if task["step"] == name and task["purpose"] == "load"]


def test_a_dry_run_names_what_would_be_hit_and_sends_nothing(files, tmp_path):
    half = ERRORS | {"instances": "50%", "probability": 0.25}
    done = Run.of(tmp_path / "out", *files(campaign(steps=[step("s", half)]), replicas=2), "--dry-run")
    assert done.code == 0, done.output
    assert "s: httpError would hit 25% of the matching calls of 1 of: agent-1, agent-2" in done.output
    assert "12 tasks would go to agent" in done.output
    assert (done.events("taskSent"), done.events("cycleStarted")) == ([], [])
    assert done.result["verdict"] == "inconclusive"


@pytest.mark.slow
def test_a_dry_run_that_is_left_in_the_file_does_not_pass(run):
    assert run(campaign(dryRun=True, steps=[step("s", ERRORS)])).code == 3


def test_too_many_errors_abort_the_run(run):
    rule = {"errorShare": {"above": 0.5, "ofLast": 10}}
    done = run(campaign(abortWhen=rule, steps=[step("s", ERRORS, tasks=2000), step("later", ERRORS)]))
    assert done.code == 3
    assert "6 of the last 10 tasks failed" in done.output
    assert len(sent_in(done, "s")) < 2000
    assert not sent_in(done, "later")


@pytest.mark.slow
def test_errors_below_the_share_abort_nothing(run):
    rule = {"errorShare": {"above": 0.9, "ofLast": 20}}
    assert run(campaign(abortWhen=rule, steps=[step("s", ERRORS | {"probability": 0.3}, tasks=40)])).code == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("limits", "fault", "cause"),
    [
        ({"inFlight": 5}, HANG, "limits.inFlight"),
        ({"tasks": 24}, ERRORS, "limits.tasks"),
        ({"duration": "5s"}, HANG, "limits.duration"),
    ],
)
def test_a_run_stops_at_each_limit(run, limits, fault, cause):
    done = run(campaign(limits=limits, load={"deadline": "8s"}, steps=[step("s", fault, tasks=20)]))
    assert [cause in each for each in causes(done)] == [True], done.output
    assert done.code in (1, 3)
    assert len(sent_in(done, "s")) <= limits.get("inFlight", 20)
    assert len(done.events("taskSent")) <= limits.get("tasks", 24)


@needs_prometheus
@pytest.mark.slow
def test_a_prometheus_query_aborts_the_run_once_it_holds(files, tmp_path):
    def run(query, tasks):
        rule = {"prometheus": {"query": query, "every": "200ms"}}
        arguments = files(campaign(abortWhen=rule, steps=[step("s", ERRORS, tasks=tasks)]))
        return Run.of(tmp_path / "out", *arguments, env=os.environ | {"CHAOS_AGENTS_PROMETHEUS": server.url})

    with running_prometheus(tmp_path) as server:
        assert run("vector(1) > 2", 40).code == 0
        assert "holds already" in run("vector(1) > 0", 40).output
        assert "correct its query" in run("rate(", 40).output
        aborted = run(f"vector(time()) > {time.time() + 20}", 10_000)
    assert (aborted.code, causes(aborted)) == (3, ["The run was aborted: abortWhen.prometheus holds."])


def test_a_step_that_needs_a_go_ahead_is_refused_where_nobody_can_give_one(files, tmp_path):
    arguments = files(campaign(steps=[step("s", ERRORS, approval={})]))
    refused = chaos_agents(*arguments, stdin=subprocess.DEVNULL, cwd=tmp_path)
    assert (refused.returncode, "add --yes" in refused.stderr) == (2, True)


@pytest.mark.slow
def test_a_go_ahead_comes_from_the_terminal_or_from_the_flag(files, tmp_path):
    arguments = files(campaign(steps=[step("s", ERRORS, approval={"note": "Tell the team."})]))
    assert Run.of(tmp_path / "yes", *arguments, "--yes", stdin=subprocess.DEVNULL).code == 0

    keyboard, terminal = pty.openpty()
    command = [*COMMAND, *arguments, "--out", tmp_path / "out"]
    with subprocess.Popen(command, stdin=terminal, stderr=subprocess.PIPE, text=True) as running:
        assert any("Tell the team. Press Enter" in line for line in running.stderr)
        assert not sent_in(Run(tmp_path / "out", 0, ""), "s")
        os.write(keyboard, b"\n")
        running.communicate()
    os.close(keyboard)
    os.close(terminal)
    assert running.returncode == 0


def test_workers_share_the_tasks_and_each_is_recorded_once(run):
    done = run(campaign(load={"workers": 2}, steps=[step("s", ERRORS, tasks=21)]))
    assert done.code == 0, done.output
    assert done.step("s")["tasks"]["error"] == 21
    sent, ended = (
        Counter(event["task"] for event in done.events(kind)) for kind in ("taskSent", "taskEnded")
    )
    assert sent == ended
    assert set(sent.values()) == {1}
    assert Counter(call["task"] for call in done.events("call") if call["route"] == "tool") == sent
