"""Mistakes that chaos tools are known for: faults that stay, and experiments that never end."""

import random
import time

import pytest

from tests.support import doublers
from tests.support.cluster import eventually
from tests.support.doublers import answers, begin_outage, doubling, errors, names_of, wait_until_clean
from tests.support.every_fault import UnderEveryFault

pytestmark = pytest.mark.cluster

END_THE_SHIM = """
import os, psutil
(shim,) = [each for each in psutil.process_iter() if each.cmdline()[-1:] == ["chaos_agents.shim"]]
shim.kill()
"""


def restarts(cluster):
    statuses = (pod["status"] for pod in cluster.pods("agent"))
    return sum(
        c["restartCount"] for s in statuses for c in s["containerStatuses"] + s["initContainerStatuses"]
    )


@pytest.mark.parametrize("times", [5, pytest.param(50, marks=pytest.mark.slow)])
def test_a_campaign_that_is_deleted_at_once_leaves_no_rule_and_no_load(doubler, times):
    draws = random.Random(times)
    for _ in range(times):
        doubler.apply(doublers.outage())
        time.sleep(draws.uniform(0, 0.5))  # The moment of the deletion is the input.
        doubler.kubectl("delete", "faultcampaign/outage")
    wait_until_clean(doubler)
    doubler.apply(doubling("after", errors()))
    assert doubler.finished("after")["verdict"] == "pass"


def test_with_the_operator_killed_every_fault_ends_by_itself(empty, operator):
    operator.make_operator_killable()
    agents = UnderEveryFault(empty)
    with operator.operator_killed():
        eventually(lambda: not agents.troubles(), "every fault is undone")
        assert (restarts(empty), empty.status("every-fault")["phase"]) == (0, "Running")
    status = empty.finished("every-fault")
    assert (status["phase"], status["verdict"]) == ("Interrupted", "inconclusive")
    eventually(lambda: not empty.leftovers(), "the load's Job is gone")


def test_probes_pass_while_every_call_to_the_agent_fails(doubler, tmp_path):
    before = restarts(doubler)
    inbound = {"match": {"route": "inbound"}, "inject": {"httpError": {"status": 500}}}
    # Longer than the five failures that the liveness probe allows.
    doubler.apply(doubling("inbound", {"name": "down", "duration": "8s", "faults": [inbound]}))
    run = doubler.command(tmp_path, "fetch", "inbound")
    assert (run.code, run.step("down")["tasks"]["error"], restarts(doubler)) == (0, 80, before), run.output
    assert {sample["healthy"] for sample in run.events("sample")} == {True}
    assert "statuscode: 500" not in doubler.kubectl("get", "events")


@pytest.mark.slow
def test_a_campaign_whose_pods_were_replaced_is_deleted_cleanly(empty):
    doublers.deploy(empty)
    template = empty.get("deployment/agent")["spec"]["template"]
    template["metadata"]["name"] = "completed"
    template["spec"] |= {"restartPolicy": "Never"}
    template["spec"]["containers"][0]["command"] = ["true"]
    empty.apply({"apiVersion": "v1", "kind": "Pod", **template})
    empty.kubectl("wait", "pod/completed", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=2m")
    begin_outage(empty)
    empty.kubectl("delete", "pods", *names_of(empty))
    empty.wait_until_whole()
    eventually(lambda: answers(empty) == {False}, "the new pods have the fault")
    empty.kubectl("delete", "faultcampaign/outage", "--timeout=30s")
    wait_until_clean(empty)


@pytest.mark.slow
def test_a_restarted_shim_and_a_new_replica_get_the_fault_and_the_gap_is_reported(empty, tmp_path):
    def has_the_fault_on(count):
        status = empty.status_when("outage", lambda status: status.get("step", {}).get("faults"))
        fired.append(status["fired"])
        return len(names_of(empty)) == count and answers(empty) == {False}

    fired = []
    doublers.deploy(empty)
    begin_outage(empty)
    struck = min(names_of(empty))
    empty.call("kubectl", "exec", struck, "-c", "agent", "--", "python", "-c", END_THE_SHIM)
    eventually(lambda: restarts(empty) == 1, "the shim starts again")
    empty.kubectl("scale", "deployment/agent", "--replicas=3")
    empty.wait_until_whole()
    eventually(lambda: has_the_fault_on(3), "all three have the fault")
    before = fired[-1]
    eventually(lambda: has_the_fault_on(3) and fired[-1] > before + 30, "tasks go on")
    empty.steer("stop", "outage")
    run = empty.command(tmp_path, "fetch", "outage")
    assert (fired, run.code) == (sorted(fired), 3)
    assert [lost["instance"] for lost in run.events("shimLost")] == [struck]
    assert f"the shim of {struck} was lost" in str(run.result)
    latest = {joined["instance"]: joined["source"] for joined in run.events("shimJoined")}
    assert len(latest) == 3
    assert {call["source"] for call in run.events("call") if call.get("faults")} >= set(latest.values())


@pytest.mark.slow
def test_a_run_that_cannot_be_scheduled_ends_and_blames_no_agent(doubler, operator):
    values = {"load.startWithin": "5s", "load.pod": {"spec": {"nodeSelector": {"pool": "none"}}}}
    with operator.with_values(values):
        doubler.apply(doubling("stuck", errors()))
        status = doubler.finished("stuck")
    assert status["verdict"] == "inconclusive"
    assert "The runner's pod did not start within 5s" in status["message"]
    assert "node affinity/selector" in status["message"]
    wait_until_clean(doubler)


@pytest.mark.slow
def test_a_pod_that_a_bad_config_left_in_a_crash_loop_is_named_until_it_is_back(empty):
    """After the third restart the kubelet waits 40 s, in which the run ends."""
    empty.kubectl("create", "configmap", "settings", '--from-literal=settings.json={"factor": 2}')
    source = f"import json; json.load(open('/etc/agent/settings.json'))\n{doublers.SOURCE}"
    wiring = "{inbound: http, processControl: true, config: /etc/agent}"
    doublers.workload(empty, "tool")
    doublers.workload(empty, "agent", wiring=wiring, source=source, config="settings")
    empty.wait_until_whole()
    damage = {"file": "settings.json", "mode": "truncated", "reload": {"restart": {}}}
    empty.apply(
        doubling("bad", {"name": "bad", "duration": "5m", "faults": [{"inject": {"badConfig": damage}}]})
    )
    (name,) = names_of(empty)
    eventually(lambda: restarts(empty) >= 3, "the agent is in a crash loop")
    empty.kubectl("annotate", "faultcampaign/bad", "chaosagents.dev/stop=true")
    assert empty.finished("bad")["crashLooping"] == [name]
    eventually(lambda: not empty.status("bad")["crashLooping"], "it is no longer named")
    (pod,) = empty.pods("agent")
    assert (pod["metadata"]["name"], pod["status"]["containerStatuses"][0]["ready"]) == (name, True)


@pytest.mark.slow
def test_after_an_uninstall_another_installation_finds_nothing_stuck(empty, operator):
    elsewhere = operator.within(f"{operator.namespace}-other")
    doublers.deploy(empty)
    begin_outage(empty)
    empty.apply(doublers.outage("waiting"))
    empty.status_when("waiting", lambda status: "It waits" in status["message"])
    with operator.authority_kept():
        operator.call("helm", "uninstall", "chaos-agents", "--wait")
        assert [empty.status(name)["phase"] for name in ("outage", "waiting")] == ["Interrupted"] * 2
        assert "was uninstalled" in empty.status("waiting")["message"]
        assert empty.kubectl("get", "events", "-o=name", "--field-selector=reason=Inconclusive")
        eventually(lambda: answers(empty) == {True}, "the fault is gone")
        kinds = "mutatingwebhookconfigurations,validatingadmissionpolicies,clusterroles,clusterrolebindings"
        assert "chaos-agents" not in operator.kubectl("get", kinds, "-o", "name")
        try:
            elsewhere.helm_install("--skip-crds", "--create-namespace")
            wait_until_clean(empty)
            empty.kubectl("delete", "faultcampaign/outage", "--timeout=30s")
            empty.apply(doubling("after", errors()))
            assert "restart it" in empty.finished("after")["message"]
        finally:
            elsewhere.call("helm", "uninstall", "chaos-agents", "--wait", "--ignore-not-found")
            elsewhere.kubectl("delete", "namespace", elsewhere.namespace, "--wait=false")
