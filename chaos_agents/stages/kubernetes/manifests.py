"""What a run makes in its campaign's namespace. The campaign owns it, so it cannot outlive the campaign."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from chaos_agents.base.value_source import ValueSource
from chaos_agents.control.setup import RunnerSetup
from chaos_agents.spec.campaign import GROUP, VERSION
from chaos_agents.spec.crd import KIND
from chaos_agents.stages.kubernetes.containers import LoadPod, Workload, container, control_setup
from chaos_agents.stages.kubernetes.names import CAMPAIGN_UID, Manifest
from chaos_agents.stages.kubernetes.services import Entry

COMPONENT = "app.kubernetes.io/component"
RUNNER = "runner"
_SCRATCH = "/scratch"


@dataclass(frozen=True)
class Owner:
    """One campaign object. Another of the same name, applied later, has another uid."""

    namespace: str
    name: str
    uid: str

    @classmethod
    def of(cls, campaign: Manifest) -> Self:
        metadata = campaign["metadata"]
        return cls(metadata["namespace"], metadata["name"], metadata["uid"])

    @property
    def selector(self) -> str:
        """Selects all that its run made."""
        return f"{CAMPAIGN_UID}={self.uid}"

    def name_for(self, stem: str, role: str, *more: object) -> str:
        """Short enough for a Service, and for a Job's pods."""
        digest = hashlib.sha256(repr((self.uid, stem, more)).encode()).hexdigest()[:6]
        return f"{stem.replace('.', '-')[:40].rstrip('-')}-{role}-{digest}"

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


def load_job(
    owner: Owner,
    workload: Workload,
    client_ca: str,
    sources: Sequence[ValueSource] = (),
    workers: int = 1,
    pod: LoadPod | None = None,
) -> Manifest:
    load = container("load", "chaos_agents.load", control_setup(client_ca), workload)
    secrets = {source.variable: source.secret.written() for source in sources if source.secret}
    load["env"] += [{"name": name, "valueFrom": {"secretKeyRef": key}} for name, key in secrets.items()]
    return _job(owner, load, workers, pod or LoadPod(), {"terminationGracePeriodSeconds": 1})


def runner_job(owner: Owner, workload: Workload, operator_ca: str, pod: LoadPod | None = None) -> Manifest:
    """It holds no credential and no campaign: the operator connects to the pod, and hands both over."""
    setup = RunnerSetup(control=control_setup(operator_ca), folder=f"{_SCRATCH}/run")
    runner = container(RUNNER, "chaos_agents.runner", setup, workload)
    runner["volumeMounts"] = [{"name": "scratch", "mountPath": _SCRATCH}]
    spec = {
        # Time to undo the faults and hand over the run, when the pod is evicted.
        "terminationGracePeriodSeconds": 30,
        # As PID 1 it would ignore a SIGTERM that comes while it starts, and use up all that time.
        "shareProcessNamespace": True,
        "volumes": [{"name": "scratch", "emptyDir": {}}],
    }
    return _job(owner, runner, 1, pod or LoadPod(), spec)


def _job(owner: Owner, only: Manifest, workers: int, pod: LoadPod, spec: Manifest) -> Manifest:
    metadata = _metadata(owner, owner.name_for(owner.name, only["name"]), only["name"])
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": metadata,
        "spec": {
            "parallelism": workers,
            "completions": workers,
            # A pod that replaced another would know nothing of the run.
            "backoffLimit": 0,
            # The pods exit by themselves when the operator is gone, and this then removes the Job.
            "ttlSecondsAfterFinished": 60,
            "template": {
                "metadata": {"labels": pod.labels | metadata["labels"], "annotations": pod.annotations},
                "spec": {
                    **pod.spec,
                    "restartPolicy": "Never",
                    "automountServiceAccountToken": False,
                    "enableServiceLinks": False,
                    "containers": [only],
                    **spec,
                },
            },
        },
    }


def twin_service(owner: Owner, twin: Entry) -> Manifest:
    return {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": _metadata(owner, twin.name, "twin"),
        "spec": {
            "selector": twin.selector,
            "ports": [{"name": "http", "port": twin.port, "targetPort": twin.target_port}],
        },
    }


def eviction(pod: Manifest) -> Manifest:
    metadata = pod["metadata"]
    return {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": metadata["name"], "namespace": metadata["namespace"]},
        # A StatefulSet gives the same name to the next pod.
        "deleteOptions": {"preconditions": {"uid": metadata["uid"]}},
    }


def _metadata(owner: Owner, name: str, component: str) -> Manifest:
    return {
        "name": name,
        "namespace": owner.namespace,
        "labels": {
            "app.kubernetes.io/name": "chaos-agents",
            COMPONENT: component,
            CAMPAIGN_UID: owner.uid,
        },
        "ownerReferences": [
            {
                "apiVersion": f"{GROUP}/{VERSION}",
                "kind": KIND,
                "name": owner.name,
                "uid": owner.uid,
                "controller": True,
                "blockOwnerDeletion": True,
            }
        ],
    }
