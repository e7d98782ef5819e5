"""What others do to a cluster during a run is named, and is never the agents' failure."""

import pytest

from tests.support import doublers
from tests.support.campaigns import write
from tests.support.cluster import sales_campaign, step

pytestmark = pytest.mark.cluster

DOUBLE = {"path": "/double", "json": {"number": "$(given)"}}
DELAY = {"match": {"route": "tool"}, "inject": {"delay": {"duration": "50ms"}}}


@pytest.fixture
def callees(operator):
    """Another team's namespace, whose campaigns do not wait for ours."""
    with operator.scratch("callees") as cluster:
        doublers.opt_in(cluster)
        yield cluster


def test_another_campaigns_fault_on_a_callee_fails_nothing(empty, callees, tmp_path):
    doublers.workload(callees, "tool", wiring="{inbound: http}")
    url = {"TOOL_URL": f"http://tool.{callees.namespace}:8080"}
    doublers.workload(empty, "agent", env=url, wiring="{inbound: http, routes: {tool: TOOL_URL}}")
    empty.wait_until_whole()
    callees.wait_until_whole()
    wrong = {
        "match": {"route": "inbound", "traffic": "all"},
        "inject": {"corrupt": {"replace": {"from": "42", "to": "43"}}},
    }
    empty.apply(doublers.doubling("ours", {"name": "s", "duration": "25s", "faults": [DELAY]}))
    empty.status_when("ours", lambda status: status.get("fired"))
    theirs = {"name": "s", "duration": "3s", "faults": [wrong]}
    callees.apply(doublers.doubling("theirs", theirs, agent="tool", task={"request": DOUBLE}))
    run = empty.command(tmp_path, "fetch", "ours")
    assert any("43" in ended["body"] for ended in run.events("taskEnded")), "their fault reached our tasks"
    assert not run.failures(), run.output
    assert "a campaign in another namespace had faults on" in " ".join(run.output.split()), run.output


def test_a_scale_down_is_no_failure_to_recover(empty, tmp_path):
    doublers.deploy(empty)
    slow = {"name": "s", "duration": "8s", "faults": [DELAY]}
    empty.apply(doublers.doubling("scaled", slow, recovery={"within": "15s"}))
    empty.status_when("scaled", lambda status: status.get("fired"))
    empty.kubectl("scale", "deployment/agent", "--replicas=1")
    run = empty.command(tmp_path, "fetch", "scaled")
    assert not run.failures(), run.output
    assert any("removed agent-" in note["message"] for note in run.result["notes"]), run.result["notes"]


def test_a_request_that_reached_no_pod_is_no_hang(hardened, tmp_path):
    retirement = step("retire", {"retire": {}}, {"agent": "analyst"}, "6s")
    run = hardened.command(
        tmp_path / "run", "run", write(tmp_path / "c.yaml", sales_campaign("c", retirement))
    )
    tasks = run.step("retire")["tasks"]
    assert (run.failures(), tasks["hang"], tasks["error"] > 0) == (set(), 0, True), run.output
