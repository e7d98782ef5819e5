"""What a pod's manifest says about it."""

from collections.abc import Iterable

from chaos_agents.base.model import SETUP_VARIABLE
from chaos_agents.engine.stage import Instance
from chaos_agents.spec.selector import Selector
from chaos_agents.spec.wiring import ANNOTATION
from chaos_agents.stages.kubernetes.names import (
    CAMPAIGN_UID,
    CONTROL_PORT,
    ENABLED,
    INJECT,
    ISOLATED,
    SHIM,
    UNWIRED,
    Manifest,
    annotations_of,
)

# Controllers set these, and they differ from one rollout or pod to the next.
_GENERATED_LABELS = (
    "pod-template-hash",
    "controller-revision-hash",
    "controller-uid",
    "pod-name",
    "pod-index",
)
_MOST_LABELS = 20
_HOPELESS = ("ErrImageNeverPull", "InvalidImageName", "CreateContainerConfigError")


def labels_of(manifest: Manifest) -> dict[str, str]:
    return dict(manifest["metadata"].get("labels", {}))


def is_candidate(pod: Manifest) -> bool:
    """A runner or a load is never a target, even of a selector such as `!some-label`."""
    return not has_ended(pod) and CAMPAIGN_UID not in labels_of(pod)


def is_target(pod: Manifest) -> bool:
    """A selected pod that has not opted in is a dependency."""
    return is_candidate(pod) and labels_of(pod).get(INJECT) == "true" and not is_isolated(pod)


def is_isolated(pod: Manifest) -> bool:
    """A ghost that is kept for study."""
    return ISOLATED in annotations_of(pod)


def has_ended(pod: Manifest) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def is_ready(pod: Manifest) -> bool:
    return any(
        (each["type"], each["status"]) == ("Ready", "True") for each in pod["status"].get("conditions", [])
    )


def is_retiring(pod: Manifest) -> bool:
    return "deletionTimestamp" in pod["metadata"]


def has_crashed_since(pod: Manifest, moment: str) -> bool:
    """`moment` is a time as the API server writes it, which sorts as text."""
    states = (
        container.get(key, {})
        for container in pod["status"].get("containerStatuses", [])
        for key in ("state", "lastState")
    )
    return any((state.get("terminated", {}).get("finishedAt") or "") >= moment for state in states)


def url_of(pod: Manifest, scheme: str, port: int | None) -> str | None:
    address = pod["status"].get("podIP")
    if not address or port is None:
        return None
    return f"{scheme}://[{address}]:{port}" if ":" in address else f"{scheme}://{address}:{port}"


def as_instance(pod: Manifest, entry_port: int | None, client_ca: str) -> Instance:
    unwired = why_unwired(pod, client_ca)
    return Instance(
        name=pod["metadata"]["name"],
        control_url=None if unwired else url_of(pod, "https", CONTROL_PORT),
        ready=is_ready(pod) and not is_retiring(pod),
        retiring=is_retiring(pod),
        entry_url=url_of(pod, "http", entry_port),
        unwired=unwired,
        images=tuple(each.get("image", "") for each in pod["spec"]["containers"]),
    )


def why_unwired(pod: Manifest, client_ca: str) -> str:
    """Empty for a pod that has a shim which obeys this operator."""
    shim = next((each for each in pod["spec"].get("initContainers", []) if each["name"] == SHIM), None)
    if shim is None:
        return str(
            annotations_of(pod).get(UNWIRED)
            or "it was created before its namespace opted in, or while the operator was down; restart it"
        )
    setup = next(
        (each.get("value", "") for each in shim.get("env", []) if each["name"] == SETUP_VARIABLE), ""
    )
    if client_ca.replace("\n", r"\n") not in setup:
        return "its shim trusts an earlier installation or release of the operator; restart it"
    return ""


def nothing_selected(selector: Selector, namespace: str, pods: Iterable[Manifest]) -> str:
    """The cause, with the labels that are there. Those with a key of the selector come first."""
    keys = {*selector.match_labels, *(each.key for each in selector.match_expressions)}
    seen = {
        (key not in keys, f"{key}={value}")
        for pod in filter(is_candidate, pods)
        for key, value in labels_of(pod).items()
        if not key.endswith(_GENERATED_LABELS)
    }
    cause = f"The selector {selector} matches no running pod in the namespace {namespace}."
    if not seen:
        return f"{cause} Deploy the agents there, or apply the campaign where they are."
    labels = ", ".join(label for _, label in sorted(seen)[:_MOST_LABELS])
    return f"{cause} Correct target.selector; the pods there have these labels: {labels}."


def not_opted_in(namespace: str) -> str:
    return (
        f"The namespace {namespace} has not opted in. "
        f"Run `kubectl label namespace {namespace} {ENABLED}=true`, then restart the agents."
    )


def none_opted_in(selector: Selector) -> str:
    return (
        f"No pod that the selector {selector} matches has opted in. "
        f'Add the label {INJECT}: "true" and the annotation {ANNOTATION} to the agents\' pod templates.'
    )


def why_not_running(pod: Manifest) -> tuple[str, bool]:
    """For a pod with one container: what keeps it from running, and whether waiting could help."""
    status = pod["status"]
    for container in status.get("containerStatuses", []):
        if ended := container["state"].get("terminated"):
            last_line = ended.get("message", "").strip().rpartition("\n")[2]
            return _joined(f"it exited with code {ended['exitCode']}", last_line), False
        if waiting := container["state"].get("waiting"):
            reason = waiting.get("reason")
            return _joined(reason, waiting.get("message")), reason not in _HOPELESS
    for condition in status.get("conditions", []):
        if condition["type"] == "PodScheduled" and condition["status"] == "False":
            return _joined(condition.get("reason"), condition.get("message")), True
    return _joined(f"it is {status.get('phase', 'Pending')}", status.get("message")), not has_ended(pod)


def why_not_ready(pod: Manifest) -> str:
    status = pod["status"]
    for each in (*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])):
        if each["ready"]:
            continue
        if ended := each["state"].get("terminated") or each.get("lastState", {}).get("terminated"):
            last_line = ended.get("message", "").strip().rpartition("\n")[2]
            log = f"see `kubectl logs {pod['metadata']['name']} -c {each['name']}`"
            return _joined(f"{each['name']} exited with code {ended['exitCode']}", last_line or log)
        waiting = each["state"].get("waiting", {"reason": "its probe does not succeed"})
        return _joined(each["name"], waiting.get("reason"), waiting.get("message"))
    return why_not_running(pod)[0]


def _joined(*parts: str | None) -> str:
    return ": ".join(filter(None, parts))
