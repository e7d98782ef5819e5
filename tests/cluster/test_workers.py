"""A worker's pod has no port and no Service."""

import pytest

from tests.support import doublers
from tests.support.campaigns import ROOT, write

pytestmark = pytest.mark.cluster

SOURCE = (ROOT / "tests/workers/http_queue.py").read_text()
WIRING = "{agent: jobs, worker: true, processControl: true, routes: {queue: QUEUE_URL, tool: TOOL_URL}}"


def deploy_worker(cluster):
    variables = {"QUEUE_URL": "http://agent:8080", "TOOL_URL": "http://tool:8080"}
    container = {
        "name": "jobs",
        "image": cluster.image,
        "command": ["python", "-c", SOURCE],
        "env": [{"name": name, "value": value} for name, value in variables.items()],
        "securityContext": doublers.RESTRICTED,
    }
    labels = {"app.kubernetes.io/name": "jobs"}
    metadata = {
        "labels": labels | {"chaosagents.dev/inject": "true"},
        "annotations": {"chaosagents.dev/shim": WIRING},
    }
    template = {"metadata": metadata, "spec": {"containers": [container]}}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    cluster.apply({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "jobs"}, "spec": spec})


def test_a_worker_pod_is_killed_and_retired_at_a_job_and_passes(empty, tmp_path):
    doublers.workload(empty, "tool")
    doublers.workload(empty, "agent", source=SOURCE)
    deploy_worker(empty)
    empty.wait_until_whole()
    steps = [
        {"name": kind, "tasks": 8, "faults": [{"match": {"route": "tool"}, "inject": {kind: {}}}]}
        for kind in ("kill", "retire")
    ]
    target = {"selector": {"matchLabels": {"app.kubernetes.io/name": "jobs"}}, "service": {"name": "agent"}}
    campaign = doublers.doubling("workers", *steps, target=target, load={"rate": 5})
    run = empty.command(tmp_path / "out", "run", write(tmp_path / "campaign.yaml", campaign))
    assert run.code == 0, run.output
    assert {run.result["checks"][name] for name in ("fired", "ghosts", "leaks", "recovery")} == {"pass"}
    assert len({shim["instance"] for shim in run.events("shimJoined")}) == 2
