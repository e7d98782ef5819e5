"""What the shim's container and the load's have in common."""

from typing import Any, Literal

from pydantic import Field

from chaos_agents.base.model import SETUP_VARIABLE, Model
from chaos_agents.control.setup import ControlSetup, Setup
from chaos_agents.stages.kubernetes.names import CONTROL_PORT, Manifest

# Every address of the pod, IPv4 or IPv6.
ANY_HOST = ""


class Workload(Model):
    """The chart's choices for a container that the operator puts in a user's namespace."""

    image: str
    image_pull_policy: Literal["Always", "IfNotPresent", "Never"] = "IfNotPresent"
    resources: dict[str, Any] = Field(default={})
    metrics: bool = False


class LoadPod(Model):
    """The chart's choices for the pods of a load."""

    labels: dict[str, str] = Field(default={})
    annotations: dict[str, str] = Field(default={})
    spec: dict[str, Any] = Field(default={})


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
