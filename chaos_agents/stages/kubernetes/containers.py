"""What the shim's container and the load's have in common."""

from typing import Any, Literal

from kubernetes.utils.quantity import parse_quantity
from pydantic import Field

from chaos_agents.base.model import SETUP_VARIABLE, Model
from chaos_agents.control.setup import ControlSetup, Setup
from chaos_agents.stages.kubernetes.names import CONTROL_PORT, Manifest

# Every address of the pod, IPv4 or IPv6.
ANY_HOST = ""

_MOST_MILLICORES = 500


class Workload(Model):
    """The chart's choices for a container that the operator puts in a user's namespace."""

    image: str
    image_pull_policy: Literal["Always", "IfNotPresent", "Never"] = "IfNotPresent"
    resources: dict[str, Any] = Field(default={})
    metrics: bool = False
    scraper: str | None = None
    """The client certificate that may read those metrics. The operator fills it in."""


class LoadPod(Model):
    """The chart's choices for the pods of a run: its runner and its load."""

    labels: dict[str, str] = Field(default={})
    annotations: dict[str, str] = Field(default={})
    spec: dict[str, Any] = Field(default={})


def with_cpu_limit(workload: Workload, agent: Manifest) -> Workload:
    """Adds a CPU limit where the agent has one, since a ResourceQuota on them refuses a container without.

    It is no higher than the agent's, which a LimitRange has already allowed.
    """
    limits, wanted = workload.resources.get("limits", {}), agent.get("resources", {}).get("limits", {})
    if "cpu" in limits or "cpu" not in wanted:
        return workload
    request = _millicores(workload.resources.get("requests", {}).get("cpu", 0))
    limit = max(request, min(_millicores(wanted["cpu"]), _MOST_MILLICORES))
    resources = workload.resources | {"limits": limits | {"cpu": f"{limit}m"}}
    return workload.model_copy(update={"resources": resources})


def _millicores(quantity: object) -> int:
    return int(parse_quantity(quantity) * 1000)  # type: ignore[no-untyped-call]


def control_setup(client_ca: str) -> ControlSetup:
    return ControlSetup.model_validate({"host": ANY_HOST, "port": CONTROL_PORT, "clientCa": client_ca})


def container(name: str, module: str, setup: Setup, workload: Workload) -> Manifest:
    return own_container(name, [module], workload) | {
        # The kubelet expands $(NAME) in a value. JSON's own escape hides it, and reads back the same.
        "env": [{"name": SETUP_VARIABLE, "value": setup.to_json().replace("$", r"\u0024")}],
        "ports": [{"name": "chaos-control", "containerPort": CONTROL_PORT}],
    }


def own_container(name: str, arguments: list[str], workload: Workload) -> Manifest:
    """It is valid under the restricted Pod Security level, whatever the pod's own settings are."""
    return {
        "name": name,
        "image": workload.image,
        "imagePullPolicy": workload.image_pull_policy,
        "command": ["python", "-m", *arguments],
        "resources": workload.resources,
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "runAsNonRoot": True,
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }
