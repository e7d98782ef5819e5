"""Two teams on one operator, each with the role `edit` in its own namespace and no other right."""

import json

import pytest

from tests.support import doublers
from tests.support.campaigns import ROOT
from tests.support.cluster import eventually
from tests.support.doublers import doubling, errors, wordy

pytestmark = pytest.mark.cluster

WIRING = "{inbound: http, routes: {tool: TOOL_URL}}"
READ_METRICS = """
import ssl, sys, urllib.error, urllib.request
for url, token in zip(sys.argv[1::2], sys.argv[2::2]):
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"} if token else {})
    try:
        reply = urllib.request.urlopen(request, context=ssl._create_unverified_context())
    except urllib.error.HTTPError as error:
        reply = error
    print(reply.status, b"chaos-test-" in reply.read())
"""


@pytest.fixture(scope="module")
def _teams(operator, tmp_path_factory):
    """The second has a ResourceQuota on CPU limits, under which its agents and its runs must start."""
    with operator.scratch("ours") as ours, operator.scratch("theirs") as theirs:
        judges = [f"http://tool.{theirs.namespace}:8080/listed"]
        with operator.with_values({"runs.quota": "1Mi", "limits.campaigns": 1, "judges": judges}):
            for team in (ours, theirs):
                doublers.opt_in(team)
            theirs.kubectl("create", "quota", "cpu", "--hard=limits.cpu=6")
            eventually(lambda: theirs.get("quota/cpu")["status"].get("used"), "the quota is in force")
            for team in (ours, theirs):
                doublers.workload(team, "tool", cpu="200m")
                doublers.workload(team, "agent", wiring=WIRING, cpu="200m")
            for team in (ours, theirs):
                team.wait_until_whole()
            yield [team.account("editor", tmp_path_factory.mktemp("team"), "edit") for team in (ours, theirs)]


@pytest.fixture(scope="module")
def ours(_teams):
    """Its only slot is taken by the campaign `held`, which waits for a go-ahead."""
    _teams[0].apply(doubling("held", errors(approval={})))
    _teams[0].status_when("held", lambda status: status["phase"] == "Paused")
    return _teams[0]


@pytest.fixture(scope="module")
def theirs(_teams, ours):
    """It has run the campaign `kept` meanwhile."""
    _teams[1].apply(doubling("kept"))
    _teams[1].finished("kept")
    return _teams[1]


def cause_for(team, campaign):
    """Why a campaign waits or is invalid. It is deleted again."""
    name = campaign["metadata"]["name"]
    team.apply(campaign)
    cause = team.status_when(name, lambda status: status.get("message"))["message"]
    team.kubectl("delete", "faultcampaign", name)
    return cause


def test_a_pause_holds_the_slots_of_its_own_team_alone(ours, theirs):
    assert theirs.status("kept")["verdict"] == "pass", theirs.status("kept")
    assert "a namespace runs at most 1" in cause_for(ours, doubling("second", agent="tool"))
    assert ours.status("held")["phase"] == "Paused"


def test_a_campaign_waits_for_one_on_agents_that_its_own_call_by_way_of_others(ours):
    doublers.workload(ours, "front", env={"TOOL_URL": "http://middle:8080"}, wiring=WIRING)
    doublers.workload(ours, "middle", env={"TOOL_URL": "http://agent:8080"})
    eventually(lambda: ours.pods("front") and ours.pods("middle"), "their pods are made")
    cause = cause_for(ours, doubling("front", agent="front"))
    ours.kubectl("delete", "deployments", "front", "middle")
    assert cause == "It waits for the campaign held, which is on agents that ours call."


def test_a_judge_is_in_the_campaigns_namespace_or_on_the_charts_list(ours, theirs):
    def is_taken(url):
        cause = cause_for(ours, doubling("judged", load={"judge": {"url": url, "model": "any"}}))
        assert cause.startswith(("It waits for", "load.judge.url")), cause
        return cause.startswith("It waits for")

    other = f"tool.{theirs.namespace}"
    ours.kubectl("create", "service", "externalname", "alias", f"--external-name={other}.svc.cluster.local")
    allowed = ["http://tool:8080/v1", f"http://{other}:8080/listed"]
    assert list(filter(is_taken, [*allowed, f"http://{other}:8080/v1", "http://alias:8080/v1"])) == allowed


def test_a_pod_reads_names_and_verdicts_in_metrics_only_with_the_right_to(ours, theirs, operator):
    host = f"chaos-agents.{operator.namespace}.svc"
    tokens = ["", "made-up", operator.within(ours.namespace).kubectl("create", "token", "editor").strip()]
    asked = [f"http://{host}:8080/metrics", ""]
    for token in (*tokens, operator.scraper_token()):
        asked += [f"https://{host}/metrics", token]
    replies = ours.python("deploy/tool", READ_METRICS, *asked).splitlines()
    assert replies == ["200 False", "401 False", "401 False", "403 False", "200 True"]


def test_doctor_names_the_quota_that_refuses_a_wired_pod(theirs, operator):
    def doctor():
        arguments = ("doctor", "-n", theirs.namespace, "--operator-namespace", operator.namespace)
        return " ".join(theirs.cli(*arguments, code=3).split())

    doublers.workload(theirs, "large", wiring=WIRING, cpu="5")
    eventually(
        lambda: "ReplicaFailure" in json.dumps(theirs.get("deployment/large")["status"]), "it is refused"
    )
    said = doctor()
    theirs.kubectl("delete", "deployment/large")
    assert ("large: its pods, whose shims count too" in said, "exceeded quota: cpu" in said) == (True, True)


def test_a_large_run_makes_room_among_its_own_teams_runs_alone(ours, theirs, tmp_path):
    ours.kubectl("annotate", "faultcampaign/held", "chaosagents.dev/stop=true")
    ours.apply(wordy("large", "10m"))
    status = ours.finished("large")
    assert (status["phase"], "fill their quota of 1 MiB" in status["message"]) == ("Interrupted", True), (
        status
    )
    assert ours.command(tmp_path / "large", "fetch", "large").events("taskEnded")

    assert "had to make room" in eventually(lambda: ours.status("held")["run"].get("removed"), "it is marked")
    told = eventually(lambda: ours.get("events", "--field-selector=reason=RunRemoved")["items"], "it is told")
    assert [event["involvedObject"]["name"] for event in told] == ["held"]
    assert "had to make room" in " ".join(ours.command(tmp_path / "held", "fetch", "held").output.split())
    assert "removed" not in theirs.status("kept")["run"]


def test_a_report_outlasts_the_operators_pod_and_comes_with_kubectl_alone(theirs, operator, tmp_path):
    operator.kubectl("delete", "pods", "-l", "app.kubernetes.io/component=operator")
    operator.wait_until_whole()
    run = theirs.command(tmp_path, "fetch", "kept")
    assert run.code == 0, run.output

    access = theirs.status("kept")["run"]
    ask = ("create", "--raw", f"{access['proxy']}/run/report.html", "-f", "-")
    shown = " ".join(ask).replace(operator.namespace, "chaos-agents")
    assert shown in (ROOT / "docs/kubernetes.md").read_text()
    assert theirs.kubectl(*ask, given=access["token"]) == (tmp_path / "report.html").read_text()
    theirs.refusal(*ask, given=access["token"].partition(".")[0])
