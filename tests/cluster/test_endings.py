"""However a run ends, no fault and no Job outlives it."""

import signal
import subprocess

import pytest

from tests.support.campaigns import COMMAND, write
from tests.support.cluster import PATIENCE, eventually, sales_campaign, step

pytestmark = pytest.mark.cluster

EVERY_CALL = {"route": "llm", "traffic": "all"}
OUTAGE = sales_campaign("outage", step("down", {"httpError": {"status": 503}}, EVERY_CALL, "10m"))
CALM = sales_campaign("calm", step("slow", {"delay": {"duration": "10ms"}}, {"route": "llm"}, "1s"))


def wait_for_the_outage(cluster):
    eventually(lambda: (s := cluster.status("outage")).get("fired") or s.get("verdict"), "the fault fires")
    assert (status := cluster.status("outage"))["phase"] == "Running", status
    assert not cluster.analyst_answers()
    assert "job.batch/" in cluster.leftovers()


def wait_until_clean(cluster):
    eventually(cluster.analyst_answers, "the fault is gone")
    eventually(lambda: not cluster.leftovers(), "the load's Job is gone")


def test_a_second_campaign_waits_until_the_first_is_deleted_with_all_its_faults(hardened):
    hardened.apply(OUTAGE)
    wait_for_the_outage(hardened)
    hardened.apply(CALM)
    waiting = hardened.status_when(
        "calm", lambda status: "waits for the campaign outage" in status["message"]
    )
    assert waiting["phase"] == "Waiting"
    assert not hardened.analyst_answers()
    hardened.kubectl("delete", "faultcampaign", "outage")
    status = hardened.finished("calm")
    assert status["verdict"] == "pass", status
    wait_until_clean(hardened)


def test_ctrl_c_stops_the_run_and_keeps_it(hardened, tmp_path):
    arguments = ["run", write(tmp_path / "outage.yaml", OUTAGE), "-n", hardened.namespace, "--out", tmp_path]
    with subprocess.Popen(
        [*COMMAND, *arguments], env=hardened.environment, stdout=subprocess.PIPE
    ) as command:
        try:
            hardened.kubectl("wait", "faultcampaign/outage", "--for=create", f"--timeout={PATIENCE}s")
            wait_for_the_outage(hardened)
            command.send_signal(signal.SIGINT)
            output, _ = command.communicate(timeout=PATIENCE)
        finally:
            command.kill()
    assert (command.returncode, hardened.status("outage")["phase"]) == (3, "Interrupted")
    assert b"The run was interrupted" in output
    assert hardened.analyst_answers()
    wait_until_clean(hardened)


def test_after_a_crash_the_operator_ends_the_run_and_injects_nothing_again(hardened, operator, tmp_path):
    operator.make_operator_killable()
    hardened.apply(OUTAGE)
    wait_for_the_outage(hardened)
    operator.kill_operator("deploy/chaos-agents")
    status = hardened.finished("outage")
    assert (status["phase"], status["verdict"]) == ("Interrupted", "inconclusive")
    wait_until_clean(hardened)
    operator.wait_until_whole()
    run = hardened.command(tmp_path, "fetch", "outage")
    assert (run.code, "The history is cut off" in run.output) == (3, True), run.output
    assert [each["step"] for each in run.events("cycleStarted")] == ["baseline", "down"]
    assert run.step("down")["faults"][0]["fired"] > 0


def test_while_the_operator_is_down_pods_start_and_deletions_complete(hardened, operator, tmp_path):
    hardened.apply(OUTAGE)
    wait_for_the_outage(hardened)
    try:
        operator.kubectl("scale", "deployment/chaos-agents", "--replicas=0")
        status = hardened.finished("outage")
        assert (status["phase"], status["verdict"]) == ("Interrupted", "inconclusive")
        assert hardened.analyst_answers()
        eventually(lambda: not operator.get("pods")["items"], "the operator is gone")
        said = hardened.steer("fetch", "outage", "--out", str(tmp_path / "early"), code=3)
        assert said.startswith("The verdict is inconclusive, but the run cannot be fetched."), said
        assert "\nThe operator serves it" in said
        hardened.apply(CALM)
        hardened.kubectl("delete", "faultcampaign", "calm", f"--timeout={PATIENCE}s")
        hardened.kubectl("scale", "deployment/analyst", "--replicas=2")
        hardened.wait_until_whole()
    finally:
        operator.kubectl("scale", "deployment/chaos-agents", "--replicas=1")
        operator.wait_until_whole()
    try:
        hardened.apply(CALM)
        assert "while the operator was down; restart it" in hardened.finished("calm")["message"]
    finally:
        bare = [
            pod["metadata"]["name"] for pod in hardened.pods("analyst") if "initContainers" not in pod["spec"]
        ]
        hardened.kubectl("annotate", "pod", *bare, "controller.kubernetes.io/pod-deletion-cost=-1")
        hardened.kubectl("scale", "deployment/analyst", "--replicas=1")
    assert hardened.status("outage") == status
    kept = hardened.command(tmp_path / "late", "fetch", "outage")
    assert (kept.code, bool(kept.events("taskEnded"))) == (3, True), kept.output
