"""A run's own pods: when one is killed, deleted or refused, only its campaign ends, and says why."""

import pytest

from tests.support import doublers
from tests.support.cluster import eventually
from tests.support.doublers import answers, begin_outage, doubling, errors, wait_until_clean

pytestmark = pytest.mark.cluster


def test_a_killed_runner_ends_only_its_own_campaign_with_what_was_recorded(doubler, empty, tmp_path):
    doublers.deploy(empty, replicas=1)
    empty.apply(doubling("other", errors(approval={})))
    begin_outage(doubler)
    empty.status_when("other", lambda status: status["phase"] == "Paused")
    runner = doubler.pod_of_run("outage", "runner")
    assert doubler.signal(runner, "chaos_agents.runner")
    empty.kubectl("annotate", "faultcampaign/other", "chaosagents.dev/approve=errors")

    status = doubler.finished("outage")
    assert (status["phase"], status["verdict"]) == ("Interrupted", "inconclusive")
    assert f"The runner's pod {runner.removeprefix('pod/')} was killed." in status["message"]
    assert empty.finished("other")["verdict"] == "pass"
    wait_until_clean(doubler)
    run = doubler.command(tmp_path, "fetch", "outage")
    assert (run.code, run.step("down")["faults"][0]["fired"] > 0) == (3, True), run.output


@pytest.mark.parametrize(
    ("component", "cause"),
    [
        ("load", "The load's pod {} was deleted."),
        pytest.param("runner", "Its runner's pod was deleted or evicted.", marks=pytest.mark.slow),
    ],
)
def test_a_deleted_pod_gives_a_sentence_and_a_judged_run(doubler, component, cause):
    begin_outage(doubler)
    pod = doubler.pod_of_run("outage", component)
    doubler.kubectl("delete", pod, "--wait=false")
    status = doubler.finished("outage")
    assert cause.format(pod.removeprefix("pod/")) in status["message"], status
    assert (status["verdict"], bool(status["checks"]), answers(doubler)) == ("inconclusive", True, {True})


@pytest.mark.slow
def test_a_run_starts_under_a_quota_on_cpu_limits_or_is_refused_with_the_cause(empty, operator):
    def under(name, hard):
        empty.kubectl("delete", "quota", "--all")
        empty.kubectl("create", "quota", name, f"--hard={hard}")
        eventually(lambda: empty.get("quota", name)["status"].get("used"), "the quota is in force")
        empty.apply(doubling(name, errors()))
        return empty.finished(name)

    doublers.deploy(empty, replicas=1)
    assert under("roomy", "limits.cpu=20,limits.memory=20Gi")["verdict"] == "pass"
    with operator.with_values({"load.startWithin": "8s"}):
        message = under("tight", "limits.cpu=100m")["message"]
    assert "exceeded quota: tight" in message and "the chart's runner.resources" in message, message


@pytest.mark.slow
def test_a_large_run_does_not_grow_the_operator(doubler, operator):
    operator.kubectl("delete", "pods", "-l", "app.kubernetes.io/component=operator")
    operator.wait_until_whole()
    before = operator.operator_memory()
    doubler.apply(doublers.bulky("large", 100))
    status = doubler.finished("large")
    assert (status["phase"], bool(status["checks"])) == ("Completed", True), status
    assert operator.operator_memory() < min(before + 25, 150)
