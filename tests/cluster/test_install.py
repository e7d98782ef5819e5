"""What the API server enforces once the chart is installed."""

import json

import pytest

from chaos_agents.stages.kubernetes import manifests
from chaos_agents.stages.kubernetes.containers import Workload
from tests.support.campaigns import ROOT, TASK, campaign
from tests.support.cluster import OPERATOR_NAMESPACE
from tests.support.doublers import doubling, errors, names_of

pytestmark = pytest.mark.cluster

AS_OPERATOR = f"--as=system:serviceaccount:{OPERATOR_NAMESPACE}:chaos-agents"
DRY_RUN = ("create", "--dry-run=server", "-f", "-")


def with_fault(**fault):
    return campaign(steps=[{"name": "one", "tasks": 1, "faults": [{"inject": {"hang": {}}, **fault}]}])


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        (with_fault(probabilty=0.5), 'unknown field "spec.steps[0].faults[0].probabilty"'),
        (with_fault(probability=30), "less than or equal to 1"),
        (with_fault(inject={"hang": {}, "kill": {}}), "give exactly one of"),
        (campaign(load={"deadline": "3 seconds"}), "spec.load.deadline"),
        (campaign(steps=[{"name": "twice", "tasks": 1}] * 2), "two steps have the same name"),
        (campaign(task={"expect": []}), "no answer is wrong"),
        (campaign(target={"selector": {}, "service": {"name": "a"}}), "would select everything"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_api_server_refuses_a_mistake(operator, manifest, cause):
    assert cause in operator.refusal(*DRY_RUN, given=manifest)


def test_the_plan_is_stored_as_written_and_frozen(operator):
    operator.apply(campaign())
    assert operator.get("faultcampaign/test")["spec"] == campaign()["spec"]
    other_case = {"cases": [{"given": 21, "doubled": 43}, TASK["cases"][1]]}
    for changed in (campaign(seed=1), campaign(load={"rate": 1}), campaign(task=other_case)):
        assert "its plan cannot change" in operator.refusal("apply", "-f", "-", given=changed)
    operator.kubectl("label", "faultcampaign/test", "team=sales")
    operator.kubectl("delete", "faultcampaign/test")
    assert "The chance for each" in operator.kubectl("explain", "fc.spec.steps.faults.probability")


def test_an_upgrade_renews_the_crd_and_keeps_the_authority_that_running_shims_trust(operator, doubler):
    def trusted():
        (webhook,) = operator.get("mutatingwebhookconfiguration/chaos-agents")["webhooks"]
        return webhook["clientConfig"]["caBundle"]

    crd, field = (
        "crd/faultcampaigns.chaosagents.dev",
        "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/dryRun",
    )
    operator.kubectl("patch", crd, "--type=json", "-p", json.dumps([{"op": "remove", "path": field}]))
    before, operators, agents = trusted(), operator.pods("chaos-agents"), names_of(doubler)
    operator.helm_install("--set=limits.campaigns=9")
    assert operator.pods("chaos-agents")[0]["metadata"]["uid"] != operators[0]["metadata"]["uid"]
    assert trusted() == before
    assert operator.kubectl("get", "secret/chaos-agents", "-o", r"jsonpath={.data.ca\.crt}") == before
    assert '"dryRun"' in operator.kubectl("get", crd, "-o", "json")
    assert "chaos-agents-upgrade" not in operator.kubectl("get", "clusterrolebindings,jobs", "-o", "name")
    doubler.apply(doubling("after", errors()))
    assert (doubler.finished("after")["verdict"], names_of(doubler)) == ("pass", agents)
    assert "Succeeded" in operator.call("helm", "test", "chaos-agents").stdout


def test_the_plain_manifests_are_valid(operator):
    plain = (
        (ROOT / "operator/install.yaml")
        .read_text()
        .replace('namespace: "chaos-agents"', f"namespace: {OPERATOR_NAMESPACE}")
    )
    assert "deployment.apps/chaos-agents" in operator.kubectl(
        "apply", "--dry-run=server", "-f", "-", given=plain
    )


def test_the_sample_network_policy_is_valid(operator):
    made = operator.kubectl(*DRY_RUN, given=(ROOT / "examples/network-policy.yaml").read_text())
    assert made.count("networkpolicy.networking.k8s.io/") == 2


def test_the_chart_refuses_a_misspelt_value(operator):
    chart = ROOT / "charts/chaos-agents"
    assert "tga" in operator.call("helm", "template", chart, "--set=image.tga=1", check=False).stderr


@pytest.mark.parametrize(
    "right",
    ["get secrets", "list configmaps", "create pods", "delete pods", "patch deployments", "create fc"],
)
def test_the_operator_lacks_rights_that_it_does_not_need(operator, right):
    asked = operator.call("kubectl", "auth", "can-i", *right.split(), AS_OPERATOR, check=False)
    assert asked.stdout.strip() == "no"


def test_the_operator_may_make_only_a_plain_load_and_only_where_it_is_invited(hardened, operator):
    def load_in(cluster):
        owner = manifests.Owner(cluster.namespace, "test", "0")
        return manifests.load_job(owner, Workload(image=cluster.image), "CA")

    job = load_in(hardened)
    hardened.kubectl(*DRY_RUN, AS_OPERATOR, given=job)
    assert "only in a namespace with the label" in operator.refusal(
        *DRY_RUN, AS_OPERATOR, given=load_in(operator)
    )
    for more in (
        {"automountServiceAccountToken": True},
        {"volumes": [{"name": "v", "secret": {"secretName": "s"}}]},
    ):
        job = load_in(hardened)
        job["spec"]["template"]["spec"] |= more
        assert "no token, no volume but emptyDir" in hardened.refusal(*DRY_RUN, AS_OPERATOR, given=job)
    services = f"/api/v1/namespaces/{hardened.namespace}/services?labelSelector=!chaosagents.dev/campaign-uid"
    assert "only what a run made" in hardened.refusal("delete", "--raw", services, AS_OPERATOR)


def test_a_pod_that_cannot_be_wired_is_admitted_and_says_why(hardened):
    template = hardened.get("deployment/analyst")["spec"]["template"]
    template["metadata"] |= {"name": "miswired", "annotations": {"chaosagents.dev/shim": "inbound: htp"}}
    pod = {"apiVersion": "v1", "kind": "Pod", **template}
    shown = r"jsonpath={.metadata.annotations.chaosagents\.dev/unwired}"
    admitted = hardened.call("kubectl", *DRY_RUN, "-o", shown, given=pod)
    assert admitted.stdout == "analyst has no port named htp; did you mean http?"
    assert "Warning: the pod gets no shim" in admitted.stderr
