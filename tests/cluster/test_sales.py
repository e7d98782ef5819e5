"""The demo's own campaign, and the other faults on instances, against pods."""

import pytest

from tests.support.campaigns import ROOT, write
from tests.support.cluster import DEMO_CAMPAIGN, eventually, sales_campaign, step

pytestmark = pytest.mark.cluster

SHARED_CAMPAIGN = ROOT / "../shared/examples/sales-campaign.yaml"


def assert_every_fault_fired(run):
    assert all(each["ran"] for each in run.result["steps"]), run.output
    assert all(fault["fired"] for each in run.result["steps"] for fault in each["faults"]), run.output


def test_the_fragile_agents_fail_with_evidence(fragile, tmp_path):
    fragile.kubectl("apply", "-f", DEMO_CAMPAIGN)
    status = fragile.finished("sales")
    run = fragile.command(tmp_path, "fetch", "sales")
    assert (status["phase"], status["verdict"], run.code) == ("Completed", "fail", 1), run.output
    assert run.failures() >= {
        ("answers", "wrong-region"),
        ("answers", "database-down"),
        ("effects", "reply-lost"),
        ("answers", "killed-while-draining"),
        ("ghosts", "broken-config"),
    }, run.output
    assert_every_fault_fired(run)
    assert "in South America" in run.output
    assert "South America" not in str(status)
    assert status["findings"][0]["message"] == run.result["findings"][0]["message"]
    assert status["tasks"]["wrong"] == sum(each["tasks"]["wrong"] for each in run.result["steps"]) > 0
    fragile.kubectl("wait", "faultcampaign/sales", "--for=condition=Passed=False", "--timeout=0")
    header, row = (line.split() for line in fragile.kubectl("get", "fc").splitlines())
    assert header[:3] + row[:3] == ["NAME", "PHASE", "VERDICT", "sales", "Completed", "fail"]


def test_the_hardened_agents_pass_and_the_kill_hits_a_draining_process(hardened, tmp_path):
    before = {pod["metadata"]["name"] for pod in hardened.pods("specialist")}
    hardened.kubectl("apply", "-f", DEMO_CAMPAIGN)
    run = hardened.command(tmp_path, "fetch", "sales")
    assert (run.code, run.result["stage"]) == (0, "kubernetes"), run.output
    hardened.kubectl("wait", "faultcampaign/sales", "--for=condition=Passed", "--timeout=0")
    assert_every_fault_fired(run)
    kill, *again = [act["facts"] for act in run.events("faultActed") if act["fault"] == "killMidRetirement"]
    assert kill["tasksInFlight"] > 0
    assert not kill["exitedFirst"]
    # The hardened agent fails its health check only once it has had its SIGTERM.
    assert kill["healthyAtKill"] is False
    gone = before - {pod["metadata"]["name"] for pod in hardened.pods("specialist")}
    assert 1 <= len(gone) <= 1 + len(again)
    eventually(lambda: not hardened.leftovers(), "the load's Job is gone")


@pytest.mark.skipif(not SHARED_CAMPAIGN.exists(), reason="needs the shared examples")
def test_the_shared_campaign_runs_whole(hardened, tmp_path):
    run = hardened.command(tmp_path, "run", SHARED_CAMPAIGN)
    assert run.code == 0, run.output
    assert_every_fault_fired(run)


def test_a_search_runs_from_kubectl_and_its_finding_fails_again(fragile, tmp_path):
    settings = {"faults": ["httpError"], "spare": [{"agent": "analyst"}], "stopAfter": 1}
    fragile.apply(sales_campaign("search", explore=settings))
    status = fragile.finished("search")
    run = fragile.command(tmp_path / "search", "fetch", "search")
    assert (status["verdict"], "Finding 1: a wrong answer" in run.output) == ("fail", True), run.output
    fragile.kubectl("apply", "-f", run.folder / "finding-1.yaml")
    assert fragile.finished("search-finding-1")["checks"]["answers"] == "fail"


def test_the_other_faults_on_instances(hardened, tmp_path):
    faults = {
        "skew": {"clockSkew": {"ahead": "1h"}},
        "memory": {"leak": {"resource": "memory", "cap": 10}},
        "descriptors": {"leak": {"resource": "descriptors"}},
        "deleted": {"badConfig": {"file": "settings.yaml", "mode": "deleted"}},
        "kill": {"kill": {}},
        "retire": {"retire": {}},
        "freeze": {"freeze": {"duration": "1s"}},
    }
    steps = [step(name, inject, {"agent": "specialist"}) for name, inject in faults.items()]
    campaign = write(tmp_path / "faults.yaml", sales_campaign("faults", *steps))
    run = hardened.command(tmp_path / "run", "run", campaign)
    assert run.code == 0, run.output
    assert_every_fault_fired(run)
    remaining = {pod["metadata"]["name"] for pod in hardened.pods("specialist")}
    for name in ("retire", "freeze"):
        struck = {act.partition(":")[0] for act in run.step(name)["faults"][0]["acts"]}
        assert struck and not struck & remaining
    killed = run.step("kill")["faults"][0]["acts"][0].partition(":")[0]
    events = hardened.get("events", "--field-selector", f"involvedObject.name={killed},reason=Started")[
        "items"
    ]
    assert max(event["count"] for event in events) >= 2, "the kubelet started its container again"
