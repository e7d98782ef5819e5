"""The pods that a run targets, kept up to date at the cost of the pods that change."""

from chaos_agents.base.model import SETUP_VARIABLE
from chaos_agents.engine.stage import Instance
from chaos_agents.stages.kubernetes.api import Changes
from chaos_agents.stages.kubernetes.names import Manifest
from chaos_agents.stages.kubernetes.pods import as_instance, is_target
from chaos_agents.stages.kubernetes.services import Entry


class Targets:
    def __init__(self, client_ca: str) -> None:
        self.pods: dict[str, Manifest] = {}
        self._client_ca = client_ca
        self._instances: dict[str, Instance] = {}
        self._in_order: list[Instance] | None = None

    @property
    def instances(self) -> list[Instance]:
        if self._in_order is None:
            self._in_order = [self._instances[name] for name in sorted(self._instances)]
        return self._in_order

    def update(self, changes: Changes, entry: Entry) -> list[Instance]:
        """Gives the instances that are new."""
        new, self._in_order = [], None
        for name, pod in changes.items():
            if pod is None or not is_target(pod):
                self.pods.pop(name, None)
                self._instances.pop(name, None)
                continue
            self._instances[name] = as_instance(pod, entry.port_on(pod), self._client_ca)
            if name not in self.pods:
                new.append(self._instances[name])
            self.pods[name] = pod
        return new


def trimmed(pod: Manifest) -> Manifest:
    """The parts of a pod that a run reads. The operator holds these for each pod of each run."""
    return {
        "metadata": {key: value for key, value in pod["metadata"].items() if key != "managedFields"},
        "spec": {
            kind: [_trimmed_container(each) for each in pod["spec"].get(kind, [])]
            for kind in ("containers", "initContainers")
        },
        "status": _only(pod["status"], "phase", "podIP", "conditions"),
    }


def _trimmed_container(container: Manifest) -> Manifest:
    setup = [each for each in container.get("env", []) if each["name"] == SETUP_VARIABLE]
    return _only(container, "name", "image", "ports") | {"env": setup}


def _only(fields: Manifest, *keys: str) -> Manifest:
    return {key: fields[key] for key in keys if key in fields}
