"""`chaos-agents doctor`: what stands between a namespace and its first campaign."""

from collections.abc import AsyncIterator, Iterator
from typing import Literal

from chaos_agents.base.errors import BadInput, suggest
from chaos_agents.cli.connection import checked_namespace, in_cluster
from chaos_agents.cli.output import say
from chaos_agents.spec.campaign import GROUP
from chaos_agents.spec.crd import PLURAL
from chaos_agents.spec.wiring import ANNOTATION
from chaos_agents.stages.kubernetes import pods
from chaos_agents.stages.kubernetes.api import Api, ApiError, path_of
from chaos_agents.stages.kubernetes.names import (
    CONTROL_PORT,
    ENABLED,
    INBOUND_PORT,
    INJECT,
    RUNS_CLAIM,
    SHIM,
    Manifest,
    annotations_of,
    operator_proxy,
)

Line = tuple[Literal["ok", "note", "problem"], str]

_UNSERVED_CLAIM = (
    f"No storage class serves the operator's claim {RUNS_CLAIM}. Delete it, and set the chart's "
    "runs.storageClass to one that `kubectl get storageclasses` shows, or runs.existingClaim if none does."
)
_RIGHTS = {
    "create campaigns": {"group": GROUP, "resource": PLURAL},
    "evict pods": {"resource": "pods", "subresource": "eviction"},
    "create Jobs": {"group": "batch", "resource": "jobs"},
}


def examine(pod: str | None, namespace: str | None, operator_namespace: str) -> bool:
    async def work(api: Api) -> bool:
        where, is_ready = checked_namespace(namespace or api.namespace), True
        async for level, text in _lines(api, where, checked_namespace(operator_namespace), pod):
            say(f"{level:8}{text}")
            is_ready &= level != "problem"
        say(f"{pod or where} is {'ready' if is_ready else 'not ready'} for a campaign.")
        return is_ready

    return in_cluster(work)


async def _lines(api: Api, namespace: str, home: str, pod: str | None) -> AsyncIterator[Line]:
    found = await api.find(path_of("namespaces", name=namespace))
    if found is None:
        raise BadInput(f"There is no namespace {namespace}; give one that `kubectl get namespaces` shows")
    try:
        operator = await api.get(f"{operator_proxy(home)}/ready", namespace=namespace)
    except ApiError as error:
        operator = {}
        is_absent = error.status in (403, 404)
        fix = "install it, or give --operator-namespace" if is_absent else f"see `kubectl get pods -n {home}`"
        yield "problem", f"No operator answers in the namespace {home}; {fix}."
        for claim in await _visible(api, "persistentvolumeclaims", home):
            if claim["metadata"]["name"] == RUNS_CLAIM and claim["status"].get("phase") == "Pending":
                yield "problem", _UNSERVED_CLAIM
    for line in _about_the_namespace(found, operator):
        yield line
    if lacking := [right for right, what in _RIGHTS.items() if not await _may_create(api, namespace, what)]:
        yield "problem", f"You may not {' or '.join(lacking)} here; ask for the role edit."
    for line in about_refused_pods(await _visible(api, "deployments", namespace)):
        yield line
    for line in about_pods([each async for each in api.items(path_of("pods", namespace))], pod, operator):
        yield line
    if (await api.get(path_of("networkpolicies", namespace), limit="1"))["items"]:
        ports = f"the operator reach port {CONTROL_PORT}, and callers port {INBOUND_PORT}"
        yield "note", f"It has NetworkPolicies. They must let {ports}; a dry run tests the first."


async def _visible(api: Api, plural: str, namespace: str) -> list[Manifest]:
    """None where the user may not list them."""
    try:
        return [each async for each in api.items(path_of(plural, namespace))]
    except ApiError as error:
        if error.status != 403:
            raise
        return []


async def _may_create(api: Api, namespace: str, what: dict[str, str]) -> bool:
    spec = {"resourceAttributes": {"namespace": namespace, "verb": "create", **what}}
    review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "spec": spec}
    return bool((await api.create(path_of("selfsubjectaccessreviews"), review))["status"]["allowed"])


def _about_the_namespace(namespace: Manifest, operator: Manifest) -> Iterator[Line]:
    name = namespace["metadata"]["name"]
    if operator:
        yield "ok", "The operator is ready."
    if operator.get("halted"):
        yield "problem", "The cluster's stop switch is on; `chaos-agents halt --lift` turns it off."
    if advice := operator.get("storageAdvice"):
        yield "note", advice
    if not operator.get("serves", True):
        yield "problem", f"The operator may not act here; add {name} to the chart's rbac.namespaces."
    if pods.labels_of(namespace).get(ENABLED) == "true":
        yield "ok", f"The namespace {name} has opted in."
    else:
        yield "problem", pods.not_opted_in(name)


def about_refused_pods(deployments: list[Manifest]) -> Iterator[Line]:
    """A pod that a ResourceQuota refuses is never made, so only its Deployment shows the cause."""
    for deployment in deployments:
        is_wired = INJECT in pods.labels_of(deployment["spec"]["template"])
        for each in deployment["status"].get("conditions", []) if is_wired else ():
            if (each["type"], each["status"]) == ("ReplicaFailure", "True"):
                name = deployment["metadata"]["name"]
                yield "problem", f"{name}: its pods, whose shims count too, are refused: {each['message']}"


def about_pods(present: list[Manifest], wanted: str | None, operator: Manifest) -> Iterator[Line]:
    running = {p["metadata"]["name"]: p for p in present if pods.is_candidate(p) and not pods.is_retiring(p)}
    if wanted and wanted not in running:
        raise BadInput(f"No pod {wanted} is running there; {suggest(wanted, running)}")
    meant = [
        n for n, pod in running.items() if INJECT in pods.labels_of(pod) or ANNOTATION in annotations_of(pod)
    ]
    if not wanted and not meant:
        yield "problem", "No pod has opted in. `chaos-agents init deployment/NAME` writes the wiring."
    for name in [wanted] if wanted else meant:
        level, text = _about_pod(running[name], operator)
        yield level, f"{name}: {text}" if text.endswith((".", "?")) else f"{name}: {text}."


def _about_pod(pod: Manifest, operator: Manifest) -> Line:
    if pods.is_isolated(pod):
        return "note", "it is a ghost that was kept for study; delete it when you are done"
    if not pods.is_target(pod):
        return "problem", f'it has not opted in; add the label {INJECT}: "true" to its pod template'
    if cause := pods.why_unwired(pod, operator.get("ca", "")):
        return "problem", f"it has no working shim: {cause}"
    if not pods.is_ready(pod):
        return "problem", f"it is not ready: {pods.why_not_ready(pod)}"
    image = next(each["image"] for each in pod["spec"]["initContainers"] if each["name"] == SHIM)
    if image != operator.get("image", image):
        return "note", f"its shim is {image}; restart it to get {operator['image']}"
    return "ok", "it is ready, with its shim"
