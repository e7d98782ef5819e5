"""`run -n` and `fetch`, and the causes that they give for a run that cannot be."""

import pytest
import yaml

from tests.support.campaigns import chaos_agents, write
from tests.support.cluster import OPERATOR_NAMESPACE, eventually, sales_campaign, step

pytestmark = pytest.mark.cluster


def baseline_only(selector=None, service="analyst"):
    labels = selector or {"app.kubernetes.io/part-of": "sales"}
    return sales_campaign("short", target={"selector": {"matchLabels": labels}, "service": {"name": service}})


def test_an_editor_runs_a_campaign_and_only_its_readers_fetch_it(hardened, tmp_path):
    editor, stranger = hardened.account("editor", tmp_path, "edit"), hardened.account("stranger", tmp_path)
    campaign = sales_campaign("short", step("slow", {"delay": {"duration": "10ms"}}, {"route": "llm"}, "1s"))
    run = editor.command(tmp_path / "run", "run", write(tmp_path / "short.yaml", campaign))
    assert run.code == 0, run.output
    fetched = editor.command(tmp_path / "fetched", "fetch", "short")
    assert {path.name for path in fetched.folder.iterdir()} >= {"campaign.yaml", "history.jsonl", "junit.xml"}
    assert chaos_agents("check", fetched.folder).returncode == 0
    assert fetched.result == run.result

    refused = stranger.command(tmp_path / "refused", "fetch", "short")
    assert (refused.code, "forbidden" in refused.output) == (3, True), refused.output
    proxy = f"/api/v1/namespaces/{OPERATOR_NAMESPACE}/services/https:chaos-agents:https/proxy"
    assert "NotFound" in stranger.refusal("get", "--raw", f"{proxy}/run/history.jsonl")
    missing = editor.command(tmp_path / "missing", "fetch", "shrot")
    assert (missing.code, "did you mean short?" in missing.output) == (2, True), missing.output


@pytest.mark.parametrize(
    ("campaign", "cause"),
    [
        (baseline_only({"app.kubernetes.io/part-of": "slaes"}), "app.kubernetes.io/part-of=sales"),
        (baseline_only({"app.kubernetes.io/name": "model"}), "has opted in. Add the label"),
        (baseline_only(service="analsyt"), "There is no Service analsyt"),
    ],
    ids=["selector typo", "only dependencies", "service typo"],
)
def test_a_wrong_target_is_inconclusive_with_the_cause(hardened, tmp_path, campaign, cause):
    run = hardened.command(tmp_path / "run", "run", write(tmp_path / "short.yaml", campaign))
    assert (run.code, cause in run.output) == (3, True), run.output
    status = hardened.status("short")
    assert (status["verdict"], cause in status["message"]) == ("inconclusive", True)


def test_run_replaces_only_a_campaign_that_it_applied(operator, tmp_path):
    file = write(tmp_path / "short.yaml", baseline_only())
    uids = set()
    for name in ("first", "second"):
        run = operator.command(tmp_path / name, "run", file)
        assert (run.code, "has not opted in" in run.output) == (3, True), run.output
        uids.add(operator.get("faultcampaign/short")["metadata"]["uid"])
    assert len(uids) == 2
    operator.kubectl("annotate", "faultcampaign/short", "chaosagents.dev/applied-by-run-")
    refused = operator.command(tmp_path / "third", "run", file)
    assert (refused.code, "kubectl delete faultcampaign short" in refused.output) == (2, True)
    operator.kubectl("delete", "faultcampaign/short")


def test_a_mistake_that_only_the_operator_sees_makes_the_campaign_invalid(hardened, tmp_path):
    campaign = baseline_only()
    campaign["spec"]["load"]["tasks"][0]["expect"] = [{"number": "$(salse)"}]
    hardened.apply(campaign)
    status = hardened.finished("short")
    assert (status["phase"], "did you mean sales?" in status["message"]) == ("Invalid", True), status
    assert hardened.command(tmp_path, "fetch", "short").code == 2


def test_a_service_with_a_numbered_target_port_gets_a_twin_through_the_shims(hardened, tmp_path):
    spec = {"selector": {"app.kubernetes.io/name": "analyst"}, "ports": [{"port": 80, "targetPort": 8080}]}
    hardened.apply({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "numbered"}, "spec": spec})
    campaign = baseline_only(service="numbered")
    refused = step("refused", {"httpError": {"status": 503}}, {"agent": "analyst", "route": "inbound"}, "1s")
    campaign["spec"]["steps"] = [refused]
    run = hardened.command(tmp_path / "run", "run", write(tmp_path / "short.yaml", campaign))
    assert (run.code, run.step("refused")["tasks"]["error"]) == (0, 5), run.output
    eventually(lambda: not hardened.leftovers(), "the twin is gone")


def test_a_job_that_is_refused_ends_the_run_with_the_cause(hardened, tmp_path):
    hardened.kubectl("create", "quota", "no-jobs", "--hard=count/jobs.batch=0")
    try:
        eventually(lambda: hardened.get("quota/no-jobs")["status"].get("used"), "the quota is in force")
        run = hardened.command(tmp_path / "run", "run", write(tmp_path / "short.yaml", baseline_only()))
    finally:
        hardened.kubectl("delete", "quota/no-jobs")
    assert (run.code, "exceeded quota: no-jobs" in run.output) == (3, True), run.output


def test_init_learns_from_a_live_deployment_and_smoke_shows_a_task(hardened, tmp_path):
    asked = '{"question": "What did Alpha sell in North America in 2023 Q4?", "requestId": "a1"}'
    curl = f"curl localhost:8080/ask --json '{asked}'"
    arguments = ("init", "deployment/analyst", "-n", hardened.namespace, "--curl", curl)
    learned = chaos_agents(*arguments, cwd=tmp_path, env=hardened.environment)
    assert (learned.returncode, "number 1250" in learned.stdout) == (0, True), learned.stdout + learned.stderr
    hardened.kubectl(
        "patch", "deployment/analyst", "--dry-run=server", "--patch-file", tmp_path / "analyst-wiring.yaml"
    )
    starter = yaml.safe_load((tmp_path / "analyst-campaign.yaml").read_text())
    hardened.kubectl("apply", "--dry-run=server", "-f", "-", given=starter)
    run = hardened.command(tmp_path / "run", "run", tmp_path / "analyst-campaign.yaml", "--smoke")
    assert run.code == 0, run.output
    assert "Alpha sold 1,250" in run.output and "Route specialist of analyst: 1 call" in run.output
    assert hardened.status("analyst-smoke")["verdict"] == "pass"
