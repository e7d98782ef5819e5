"""The doubler and its tool as pods: the smallest system that a campaign can run on."""

from tests.support.campaigns import ROOT, campaign
from tests.support.cluster import eventually

SOURCE = (ROOT / "tests/local/doubler.py").read_text()
# Tests ask from outside the campaign whether the fault is on.
ERRORS = {"match": {"route": "tool", "traffic": "all"}, "inject": {"httpError": {"status": 503}}}
SLIGHT_DELAY = {"match": {"route": "tool"}, "inject": {"delay": {"duration": "1ms"}}}
RESTRICTED = {
    "runAsNonRoot": True,
    "runAsUser": 65532,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


def opt_in(cluster):
    labels = {"chaosagents.dev/enabled": "true", "pod-security.kubernetes.io/enforce": "restricted"}
    cluster.apply(
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": cluster.namespace, "labels": labels}}
    )


def workload(cluster, name, replicas=1, env=None, wiring=None, source=SOURCE, config=None, cpu=None):
    labels = {"app.kubernetes.io/name": name}
    variables = {"PORT": "8080", "DOUBLER_HOST": "0.0.0.0", "TOOL_URL": "http://tool:8080", **(env or {})}
    probe = {"httpGet": {"path": "/healthz", "port": "http"}, "periodSeconds": 1, "timeoutSeconds": 10}
    container = {
        "name": "agent",
        "image": cluster.image,
        "command": ["python", "-c", source],
        "env": [{"name": key, "value": value} for key, value in variables.items()],
        "ports": [{"name": "http", "containerPort": 8080}],
        "readinessProbe": probe,
        "livenessProbe": probe | {"initialDelaySeconds": 5, "failureThreshold": 5},
        "securityContext": RESTRICTED,
        "resources": {"limits": {"cpu": cpu}, "requests": {"cpu": "10m"}} if cpu else {},
    }
    metadata = {"labels": labels}
    if wiring:
        metadata = {
            "labels": labels | {"chaosagents.dev/inject": "true"},
            "annotations": {"chaosagents.dev/shim": wiring},
        }
    template = {"metadata": metadata, "spec": {"containers": [container], "terminationGracePeriodSeconds": 1}}
    if config:
        container["volumeMounts"] = [{"name": "config", "mountPath": "/etc/agent"}]
        template["spec"]["volumes"] = [{"name": "config", "configMap": {"name": config}}]
    deployment = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    service = {"selector": labels, "ports": [{"port": 8080, "targetPort": "http"}]}
    items = [
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": deployment},
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": service},
    ]
    cluster.apply({"apiVersion": "v1", "kind": "List", "items": items})


def deploy(cluster, *names, replicas=2, env=None):
    workload(cluster, "tool")
    for name in names or ["agent"]:
        workload(
            cluster, name, replicas, env, "{inbound: http, processControl: true, routes: {tool: TOOL_URL}}"
        )
    cluster.wait_until_whole()


def doubling(name, *steps, agent="agent", load=None, **spec):
    target = {"selector": {"matchLabels": {"app.kubernetes.io/name": agent}}, "service": {"name": agent}}
    spec = {"target": target, "steps": list(steps), "recovery": {"within": "90s"}, **spec}
    return campaign(load={"rate": 10, **(load or {})}, **spec) | {"metadata": {"name": name}}


def errors(name="errors", duration="1s", **more):
    return {"name": name, "duration": duration, "faults": [ERRORS], **more}


def wordy(name, duration):
    """A campaign whose history grows fast."""
    request = {"path": "/ask", "json": {"number": "$(given)", "notes": "lorem ipsum " * 2000}}
    return doubling(name, errors(duration=duration), task={"request": request})


def outage(name="outage", **spec):
    return doubling(name, errors("down", "10m"), **spec)


def bulky(name, mebibytes):
    """A campaign whose history grows by about 1.5 MiB a second, to at least this size."""
    request = {"path": "/ask", "json": {"number": "$(given)", "notes": "lorem ipsum " * 5000}}
    calm = {"name": "calm", "tasks": 12 * mebibytes, "faults": [SLIGHT_DELAY]}
    return doubling(name, calm, task={"request": request}, load={"rate": 16}, record={"bodies": "all"})


def names_of(cluster, agent="agent"):
    return {pod["metadata"]["name"] for pod in cluster.pods(agent) if pod["status"]["phase"] != "Succeeded"}


def answers(cluster, agent="agent"):
    """Whether each replica doubles a number, asked from outside any campaign."""

    def doubles(pod):
        path = f"/api/v1/namespaces/{cluster.namespace}/pods/{pod}:8080/proxy/eight"
        reply = cluster.call("kubectl", "get", "--raw", path, check=False)
        return '"answer": 8' in reply.stdout

    return {doubles(pod) for pod in names_of(cluster, agent)}


def begin_outage(cluster, name="outage", **spec):
    cluster.apply(outage(name, **spec))
    cluster.status_when(name, lambda status: status.get("fired"))
    assert answers(cluster) == {False}


def wait_until_clean(cluster):
    eventually(lambda: answers(cluster) == {True}, "the fault is gone")
    eventually(lambda: not cluster.leftovers(), "the run's Jobs are gone")
