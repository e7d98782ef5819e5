"""The webhook's answer to a new pod. It never refuses one."""

import base64
import json
import logging
from collections.abc import Callable

from chaos_agents.stages.kubernetes.containers import Workload
from chaos_agents.stages.kubernetes.injection import inject, unwired
from chaos_agents.stages.kubernetes.names import UNWIRED, Manifest

_log = logging.getLogger(__name__)


def review(asked: Manifest, shim: Workload, client_ca: Callable[[str], str]) -> Manifest:
    """`client_ca` gives the CA for a namespace."""
    pod = asked["request"]["object"]
    try:
        wired = inject(pod, shim, client_ca(asked["request"]["namespace"]))
    except Exception as error:
        _log.exception("The webhook crashed")
        wired = unwired(pod, f"the webhook crashed with {type(error).__name__}; that is a bug, so report it")
    patch = [
        {"op": "add", "path": f"/{part}", "value": wired[part]}
        for part in ("metadata", "spec")
        if wired[part] != pod[part]
    ]
    response = {"uid": asked["request"]["uid"], "allowed": True}
    if patch:
        response |= {"patchType": "JSONPatch", "patch": base64.b64encode(json.dumps(patch).encode()).decode()}
    if cause := wired["metadata"].get("annotations", {}).get(UNWIRED):
        # The API server drops a warning that has a line break.
        response["warnings"] = [f"the pod gets no shim: {' '.join(cause.split())}"]
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
