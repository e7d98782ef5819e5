"""Steering a campaign, through the command line and through kubectl."""

import json
import subprocess
from collections import Counter

import pytest

from tests.support import doublers
from tests.support.campaigns import COMMAND, write
from tests.support.cluster import PATIENCE, eventually
from tests.support.doublers import answers, begin_outage, doubling, errors, wait_until_clean

pytestmark = pytest.mark.cluster

ANNOTATIONS = {
    "pause": "pause=true",
    "resume": "pause-",
    "approve": "approve=down",
    "stop": "stop=true",
    "again": "again=true",
}


def by_cli(cluster, request):
    cluster.steer(request, "day", *(["down"] if request == "approve" else []))


def by_kubectl(cluster, request):
    cluster.kubectl("annotate", "faultcampaign/day", f"chaosagents.dev/{ANNOTATIONS[request]}")


def reasons(cluster, name):
    uid = cluster.get("faultcampaign", name)["metadata"]["uid"]
    return Counter(
        each["reason"]
        for each in cluster.get("events", f"--field-selector=involvedObject.uid={uid}")["items"]
    )


@pytest.mark.parametrize("ask", [by_cli, pytest.param(by_kubectl, marks=pytest.mark.slow)])
def test_a_run_is_approved_paused_resumed_stopped_and_run_again(doubler, tmp_path, ask):
    def until(phase, activity):
        return doubler.status_when(
            "day", lambda s: (s["phase"], s.get("step", {}).get("activity")) == (phase, activity)
        )

    doubler.apply(doubling("day", errors("down", "10m", approval={"note": "Warn the team."})))
    assert "Warn the team." in until("Paused", "approval")["message"]
    doubler.kubectl("annotate", "faultcampaign/day", "chaosagents.dev/approve=dwon")
    ignored = "--field-selector=reason=ApprovalIgnored,type=Warning"
    eventually(lambda: "did you mean down?" in doubler.kubectl("get", "events", ignored), "it is told")
    eventually(lambda: "dwon" not in doubler.kubectl("get", "faultcampaign/day", "-o=yaml"), "it is dropped")
    assert answers(doubler) == {True}
    ask(doubler, "approve")
    doubler.status_when("day", lambda status: status["fired"])
    (fault,) = until("Running", "load")["step"]["faults"]
    assert (fault["kind"], fault["instances"], answers(doubler)) == ("httpError", 2, {False})

    ask(doubler, "pause")
    assert (until("Paused", "paused")["step"]["faults"], answers(doubler)) == ([], {True})
    ask(doubler, "resume")
    until("Running", "load")
    assert answers(doubler) == {False}

    ask(doubler, "stop")
    status = doubler.finished("day")
    assert (status["phase"], status["verdict"], answers(doubler)) == ("Interrupted", "inconclusive", {True})
    told = {"StepStarted", "StepEnded", "AwaitingApproval", "Approved", "Paused", "Resumed", "Inconclusive"}
    eventually(lambda: reasons(doubler, "day").keys() == {*told, "ApprovalIgnored"}, "every event is there")

    ask(doubler, "again")
    eventually(lambda: doubler.status("day")["number"] == 2, "the second run begins")
    assert [run["number"] for run in until("Paused", "approval")["history"]] == [1]
    first = doubler.command(tmp_path, "fetch", "day", "--run", 1)
    assert (first.code, first.step("down")["tasks"]["error"] > 0) == (3, True), first.output


def test_watch_shows_steps_outcomes_and_faults_and_workers_record_each_task_once(doubler, tmp_path):
    doubler.apply(doubling("watched", errors(duration="3s", approval={}), load={"workers": 2}))
    command = [*COMMAND, "watch", "watched", "-n", doubler.namespace]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=doubler.environment, **pipes) as watching:
        try:
            assert any("chaos-agents approve watched errors" in line for line in watching.stdout)
            assert doubler.leftovers().count("pod/watched-load") == 2
            assert "did you mean errors?" in doubler.steer("approve", "watched", "erors", code=2)
            doubler.steer("approve", "watched", "errors")
            shown = watching.stdout.read()
            watching.wait(PATIENCE)
        finally:
            watching.kill()
    assert watching.returncode == 0, shown
    assert "httpError on 2 instances" in shown
    assert "Run 1 is completed: pass. Tasks: 4 correct, 0 wrong, 30 error, 0 hang." in shown
    run = doubler.command(tmp_path, "fetch", "watched")
    sent, ended = (Counter(event["task"] for event in run.events(kind)) for kind in ("taskSent", "taskEnded"))
    assert (set(sent.values()), sent) == ({1}, ended)
    assert Counter(call["task"] for call in run.events("call") if call["route"] == "inbound") == sent


def test_one_switch_stops_every_campaign_and_lets_none_start(doubler, operator):
    home = ("--operator-namespace", operator.namespace)
    begin_outage(doubler)
    doubler.apply(doublers.outage("waiting"))
    assert "has no operator" in doubler.cli("halt", "--operator-namespace", doubler.namespace, code=2)
    try:
        doubler.cli("halt", *home)
        doubler.apply(doublers.outage("later"))
        for name in ("outage", "waiting", "later"):
            status = doubler.finished(name)
            assert (status["phase"], "stop switch is on" in status["message"]) == ("Interrupted", True), (
                status
            )
        wait_until_clean(doubler)
        assert "stop switch is on" in doubler.steer("again", "later", code=3)
        assert "stop switch is on" in doubler.steer("doctor", *home, code=3)
    finally:
        doubler.cli("halt", "--lift", *home)
    assert "is ready for a campaign" in doubler.steer("doctor", *home)


def test_a_dry_run_names_the_pods_and_starts_no_load(doubler, tmp_path):
    half = {"name": "half", "tasks": 5, "faults": [{"instances": "50%", "inject": {"kill": {}}}]}
    run = doubler.command(
        tmp_path / "run", "run", write(tmp_path / "c.yaml", doubling("plan", half)), "--dry-run"
    )
    line = f"half: kill would hit 1 of: {', '.join(sorted(doublers.names_of(doubler)))}"
    assert (run.code, line in run.output, run.events("taskSent")) == (0, True, []), run.output
    status = doubler.status("plan-dry")
    assert (line in status["plan"], status["phase"], "verdict" in status) == (True, "Completed", False)
    assert [each["observedGeneration"] for each in (status, *status["conditions"])] == [1, 1, 1]
    eventually(lambda: reasons(doubler, "plan-dry").keys() == {"DryRun"}, "the end is told")


def test_doctor_says_why_a_namespace_or_a_pod_is_not_ready(empty, operator, tmp_path):
    def doctor(cluster, *pod):
        return cluster.steer("doctor", *pod, "--operator-namespace", operator.namespace, code=3)

    assert "No pod has opted in" in doctor(empty)
    assert "No operator answers in the namespace chaos-agents" in empty.steer("doctor", code=3)
    doublers.workload(empty, "miswired", wiring="inbound: htp")
    doublers.workload(empty, "crashing", wiring="inbound: http", source="raise SystemExit('no key is set')")
    eventually(lambda: "agent exited with code 1: see `kubectl logs" in doctor(empty), "the crash is named")
    (miswired,) = doublers.names_of(empty, "miswired")
    assert "did you mean http?" in doctor(empty, miswired)
    empty.kubectl("label", "namespace", empty.namespace, "chaosagents.dev/enabled-")
    said = doctor(empty.account("viewer", tmp_path, "view"))
    assert "has not opted in. Run `kubectl label namespace" in said
    assert "You may not create campaigns or evict pods or create Jobs" in said


@pytest.mark.slow
def test_a_schedule_is_a_standing_probe_that_keeps_only_its_latest_runs(doubler, operator, tmp_path):
    doubler.apply(doubling("probe", schedule={"cron": "* * * * *", "historyLimit": 1}))
    assert doubler.status_when("probe", lambda status: status)["number"] <= 1
    doubler.status_when("probe", lambda status: (status["number"], status.get("verdict")) == (2, "pass"))
    doubler.steer("pause", "probe")
    held = doubler.status("probe")
    skipped = doubler.status_when("probe", lambda status: status["nextRunAt"] > held["nextRunAt"])
    assert skipped["number"] == 2
    doubler.steer("resume", "probe")
    status = doubler.status_when(
        "probe", lambda status: (status["number"], status.get("verdict")) == (3, "pass")
    )
    assert [run["number"] for run in status["history"]] == [2]
    assert doubler.command(tmp_path / "kept", "fetch", "probe", "--run", 2).code == 0
    assert (
        "it has kept these: 2, 3" in doubler.command(tmp_path / "gone", "fetch", "probe", "--run", 1).output
    )
    uid = doubler.get("faultcampaign/probe")["metadata"]["uid"]
    assert operator.kubectl("exec", "deploy/chaos-agents", "--", "ls", "/runs").count(uid) == 2


@pytest.mark.slow
def test_a_ghost_is_marked_then_isolated_then_restarted_and_a_sound_pod_is_not(empty, operator, tmp_path):
    def haunt(name, agent, up_to):
        once = {"name": "once", "tasks": 20, "faults": [doublers.ERRORS | {"instances": 1}]}
        response = {"upTo": up_to, "study": "1s"}
        empty.apply(doubling(name, once, agent=agent, ghostResponse=response, recovery={"within": "8s"}))
        run = empty.command(tmp_path / name, "fetch", name)
        return run, [notice["message"] for notice in run.events("notice")]

    def suspects():
        return empty.get("pods", "-l", "chaosagents.dev/suspect=true")["items"]

    doublers.deploy(empty, "sound")
    doublers.deploy(empty, "kept", "restarted", env={"STAYS_BROKEN": "1"})
    with operator.with_values({"rbac.ghostResponse": True}):
        run, notices = haunt("sound", "sound", "restart")
        assert (run.code, notices, suspects()) == (0, [], []), run.output

        before = doublers.names_of(empty, "restarted")
        run, notices = haunt("restart", "restarted", "restart")
        assert (("ghosts", "once") in run.failures(), len(notices)) == (True, 3), (notices, run.output)
        assert [each for each in run.events("snapshot") if each["reason"] == "ghost"]
        eventually(lambda: not suspects(), "the ghost is evicted")
        assert len(before & doublers.names_of(empty, "restarted")) == 1

        run, notices = haunt("isolate", "kept", "isolate")
        (ghost,) = suspects()
        assert (ghost["status"]["phase"], "kept for study" in notices[-1]) == ("Running", True)
        empty.wait_until_whole()
        (serving,) = empty.get("endpointslices", "-l", "kubernetes.io/service-name=kept")["items"]
        assert ghost["metadata"]["name"] not in str(serving)
        assert answers(empty, "kept") == {True}

        account = f"{operator.namespace}:chaos-agents"
        # kubectl reads a pod before it patches it.
        empty.kubectl("create", "rolebinding", "reads", "--clusterrole=view", f"--serviceaccount={account}")
        as_operator = f"--as=system:serviceaccount:{account}"
        pod = f"pod/{ghost['metadata']['name']}"
        patch = ("patch", pod, as_operator, "-p")
        for change in ({"metadata": {"labels": {"role": "admin"}}}, {"spec": {"activeDeadlineSeconds": 1}}):
            assert "may only mark a wired pod" in empty.refusal(*patch, json.dumps(change))
