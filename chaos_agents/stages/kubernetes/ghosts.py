"""Marks, isolates and restarts a pod that is a ghost."""

import json
from collections.abc import Iterable

from chaos_agents.base.errors import CannotRun
from chaos_agents.engine.stage import Handling
from chaos_agents.spec.campaign import GROUP
from chaos_agents.stages.kubernetes.api import Api, ApiError, path_of
from chaos_agents.stages.kubernetes.manifests import eviction
from chaos_agents.stages.kubernetes.names import ISOLATED, SUSPECT, Manifest
from chaos_agents.stages.kubernetes.pods import labels_of


def routing_labels(pod: Manifest, services: Iterable[Manifest]) -> dict[str, str]:
    """Those by which Services select the pod. Ours stay, or the operator could no longer touch it."""
    labels = labels_of(pod)
    selectors = (service["spec"].get("selector", {}) for service in services)
    chosen = (key for selector in selectors if selector.items() <= labels.items() for key in selector)
    return {key: labels[key] for key in chosen if not key.startswith(f"{GROUP}/")}


class Ghosts:
    def __init__(self, api: Api, namespace: str) -> None:
        self._api = api
        self._namespace = namespace
        self._isolated: dict[str, Manifest] = {}

    async def handle(self, name: str, selected: Manifest | None, handling: Handling) -> None:
        pod, path = selected or self._isolated.get(name), path_of("pods", self._namespace, name)
        if pod is None:
            raise CannotRun("the pod is gone.")
        try:
            if handling == "restart":
                await self._api.create(f"{path}/eviction", eviction(pod))
                return
            changes: Manifest = {"labels": {SUSPECT: None if handling == "clear" else "true"}}
            if handling == "isolate":
                changes = await self._isolation(pod)
                self._isolated[name] = pod
            await self._api.merge(path, {"metadata": {"uid": pod["metadata"]["uid"], **changes}})
        except ApiError as error:
            fix = " Set the chart's rbac.ghostResponse to true." if error.status == 403 else ""
            raise CannotRun(f"{str(error).rstrip('.')}.{fix}") from None

    async def _isolation(self, pod: Manifest) -> Manifest:
        if not any(owner.get("controller") for owner in pod["metadata"].get("ownerReferences", [])):
            raise CannotRun("nothing would replace it; run it from a Deployment.")
        services = await self._api.get(path_of("services", self._namespace))
        if not (labels := routing_labels(pod, services["items"])):
            raise CannotRun("no Service selects it by a label of its own.")
        return {"labels": dict.fromkeys(labels), "annotations": {ISOLATED: json.dumps(labels)}}
