import pytest

from chaos_agents.base.errors import CannotRun
from chaos_agents.base.service import Service
from chaos_agents.stages.kubernetes import manifests, pods
from chaos_agents.stages.kubernetes.containers import Workload
from chaos_agents.stages.kubernetes.injection import inject
from chaos_agents.stages.kubernetes.names import CAMPAIGN_UID, INBOUND_PORT, INJECT
from chaos_agents.stages.kubernetes.services import Entry
from chaos_agents.stages.kubernetes.targets import Targets, trimmed

CA = "first line\nsecond line\n"


def running(address="10.0.0.7", **metadata):
    pod = {
        "metadata": {
            "name": "agent-0",
            "namespace": "sales",
            "uid": "uid-0",
            "labels": {"app": "agent", INJECT: "true"},
            "annotations": {"chaosagents.dev/shim": "inbound: http"},
            **metadata,
        },
        "spec": {"containers": [{"name": "agent", "ports": [{"name": "http", "containerPort": 8080}]}]},
        "status": {"phase": "Running", "podIP": address, "conditions": [{"type": "Ready", "status": "True"}]},
    }
    return inject(pod, Workload(image="chaos-agents:test"), CA)


def entry(target_port, wanted=None, **spec):
    spec = {"selector": {"app": "agent"}, "ports": [{"port": 80, "targetPort": target_port}], **spec}
    return Entry.of({"spec": spec}, Service(name="agent", port=wanted))


def test_a_pod_is_ready_until_it_retires():
    serving = pods.as_instance(running("fd00::7"), INBOUND_PORT, CA)
    assert (serving.ready, serving.control_url) == (True, "https://[fd00::7]:21700")
    retiring = pods.as_instance(running(deletionTimestamp="now"), None, CA)
    assert (retiring.ready, retiring.retiring, retiring.entry_url) == (False, True, None)


def test_targets_follow_changes_and_read_a_trimmed_pod_as_the_whole():
    targets, port = Targets(CA), entry("http")
    whole = running(name="b", managedFields=[{}])
    first = targets.update({"b": trimmed(whole), "model": running(labels={"app": "model"})}, port)
    assert first == targets.instances == [pods.as_instance(whole, port.port_on(whole), CA)]
    assert "managedFields" not in targets.pods["b"]["metadata"]

    new = targets.update({"a": running(name="a"), "b": running(name="b", deletionTimestamp="now")}, port)
    assert [each.name for each in new] == ["a"]
    assert [(each.name, each.retiring) for each in targets.instances] == [("a", False), ("b", True)]
    targets.update({"a": running(name="a", labels={}), "b": None}, port)
    assert (targets.instances, targets.pods) == ([], {})


@pytest.mark.parametrize(
    ("container", "has_crashed"),
    [
        ({"state": {"running": {}}, "lastState": {}}, False),
        ({"lastState": {"terminated": {"finishedAt": "2030-01-01T09:59:59Z"}}}, False),
        ({"lastState": {"terminated": {"finishedAt": None}}}, False),
        ({"lastState": {"terminated": {"finishedAt": "2030-01-01T10:00:00Z"}}}, True),
        ({"state": {"terminated": {"finishedAt": "2030-01-01T10:00:07Z"}}}, True),
    ],
)
def test_only_a_crash_since_the_start_of_a_run_counts(container, has_crashed):
    pod = {"status": {"containerStatuses": [container]}}
    assert pods.has_crashed_since(pod, "2030-01-01T10:00:00Z") == has_crashed


def test_a_shim_of_an_earlier_installation_is_not_commanded():
    instance = pods.as_instance(running(), None, "another\nauthority\n")
    assert (instance.control_url, "earlier installation" in instance.unwired) == (None, True)


def test_dependencies_loads_and_ended_pods_are_no_targets():
    assert pods.is_target(running())
    assert not pods.is_target(running(labels={"app": "model"}))
    assert not pods.is_target(running(labels={INJECT: "true", CAMPAIGN_UID: "1"}))
    assert not pods.is_target(running() | {"status": {"phase": "Succeeded"}})


@pytest.mark.parametrize(
    ("state", "cause", "may_start"),
    [
        ({"waiting": {"reason": "ImagePullBackOff", "message": "no tag"}}, "ImagePullBackOff: no tag", True),
        ({"waiting": {"reason": "ErrImageNeverPull"}}, "ErrImageNeverPull", False),
        ({"terminated": {"exitCode": 1, "message": "a\nb\n"}}, "it exited with code 1: b", False),
    ],
)
def test_a_load_that_does_not_run_says_why(state, cause, may_start):
    assert pods.why_not_running({"status": {"containerStatuses": [{"state": state}]}}) == (cause, may_start)


def test_a_twin_is_needed_only_where_the_service_would_skip_the_shim():
    assert entry("http").port_on(running()) == INBOUND_PORT
    assert entry("http").twin("twin", [running()]) is None
    assert entry(9090).twin("twin", [running()]) is None
    assert entry(8080).twin("twin", [running()]).target_port == INBOUND_PORT
    assert entry("http", clusterIP="None").twin("twin", [running()]).target_port == "http"


def test_a_service_that_leads_elsewhere_is_refused():
    with pytest.raises(CannotRun, match="these TCP ports: 80"):
        entry("http", wanted=8080)
    with pytest.raises(CannotRun, match="selects no pods"):
        entry("http", type="ExternalName")


def test_an_eviction_cannot_hit_a_later_pod_of_the_same_name():
    assert manifests.eviction(running())["deleteOptions"]["preconditions"] == {"uid": "uid-0"}


def test_names_fit_and_differ_for_each_campaign_object():
    first, second = (manifests.Owner("sales", "a." * 31 + "a", uid) for uid in "12")
    names = {owner.name_for(owner.name, "load") for owner in (first, second)}
    assert len(names) == 2
    assert all(len(name) <= 57 and "." not in name for name in names)
