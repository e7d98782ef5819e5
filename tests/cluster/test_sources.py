"""Cases from a ConfigMap and a header from a Secret: only those that the chart names and that opted in."""

import json

import pytest

from chaos_agents.spec.sources import READABLE, HeaderSource
from chaos_agents.stages.kubernetes import manifests
from chaos_agents.stages.kubernetes.containers import Workload
from tests.support.campaigns import ROOT, write
from tests.support.cluster import OPERATOR_NAMESPACE, eventually, sales_campaign, step
from tests.support.placeholders import plain

pytestmark = pytest.mark.cluster

AS_OPERATOR = f"--as=system:serviceaccount:{OPERATOR_NAMESPACE}:chaos-agents"
# Shims record this header, so the history shows both that it arrived and that it was masked.
HEADER = "x-stainless-retry-count"


def header_from(secret):
    return {"name": HEADER, "secret": {"name": secret, "key": "token"}}


def sourced(name, secret="pass"):
    slow = step("slow", {"delay": {"duration": "10ms"}}, {"route": "llm"}, "1s")
    campaign = sales_campaign(name, slow, record={"bodies": "all"})
    load = campaign["spec"]["load"]
    load["headersFrom"] = [header_from(secret)]
    del load["tasks"][0]["cases"]
    load["tasks"][0]["casesFrom"] = {"configMap": {"name": "cases", "key": "sales.csv"}}
    return campaign


@pytest.fixture
def granted(hardened, operator):
    for secret in ("pass", "private"):
        hardened.kubectl("create", "secret", "generic", secret, "--from-literal=token=planted-word\n")
    hardened.kubectl("create", "configmap", "cases", f"--from-file={ROOT / 'loadtests/sales.csv'}")
    names = {"secrets": [f"{hardened.namespace}/pass"], "configMaps": [f"{hardened.namespace}/cases"]}
    try:
        operator.helm_install(*(f"--set-json=rbac.{key}={json.dumps(value)}" for key, value in names.items()))
        yield hardened
    finally:
        operator.helm_install()
        hardened.kubectl("delete", "secret/pass", "secret/private", "configmap/cases")


def test_a_campaign_uses_a_config_map_and_a_secret_only_once_they_have_opted_in(granted, operator, tmp_path):
    def make_load_with(secret):
        owner, header = manifests.Owner(granted.namespace, "test", "0"), header_from(secret)
        job = manifests.load_job(owner, Workload(image=granted.image), "CA", [HeaderSource(**header)])
        arguments = ("create", "--dry-run=server", "-f", "-", AS_OPERATOR)
        return granted.call("kubectl", *arguments, given=job, check=False)

    def may(*right):
        return not granted.call("kubectl", "auth", "can-i", *right, AS_OPERATOR, check=False).returncode

    def refusal_of(campaign):
        granted.apply(campaign)
        status = granted.finished(campaign["metadata"]["name"])
        assert status["phase"] == "Invalid", status
        return status["message"]

    eventually(lambda: may("get", "secret/pass") and may("get", "configmap/cases"), "the roles are in force")
    eventually(lambda: not make_load_with("pass").returncode, "the policy admits a load with the Secret")
    assert not may("list", "secrets")
    assert "outside rbac.secrets" in make_load_with("private").stderr

    granted.kubectl("label", "secret/private", f"{READABLE}=true")
    assert "/private to the chart's rbac.secrets" in refusal_of(sourced("unlisted", "private"))
    assert "No Secret pass has opted in" in refusal_of(sourced("no-secret"))
    granted.kubectl("label", "secret/pass", f"{READABLE}=true")
    assert "No ConfigMap cases has opted in" in refusal_of(sourced("no-config-map"))
    granted.kubectl("label", "configmap/cases", f"{READABLE}=true")

    run = granted.command(tmp_path / "out", "run", write(tmp_path / "sourced.yaml", sourced("sourced")))
    assert (run.code, run.step("baseline")["tasks"]["correct"]) == (0, 4), run.output
    assert {plain(call["headers"][HEADER]) for call in run.events("call") if call.get("entry")} == {
        "[redacted]"
    }
    kept = {path.name: path.read_text() for path in run.folder.rglob("*") if path.is_file()}
    assert "Asia Pacific" in kept["campaign.yaml"]
    kept["output"], kept["status"] = run.output, json.dumps(granted.status("sourced"))
    kept["operator's log"] = operator.kubectl("logs", "deployment/chaos-agents")
    assert not [name for name, text in kept.items() if "planted" in text]
