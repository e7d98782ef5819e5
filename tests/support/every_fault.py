"""Two agents under every kind of fault that can be undone, as seen from outside any campaign."""

import json
import time

from tests.support import doublers
from tests.support.campaigns import ROOT
from tests.support.cluster import eventually

LEAKS = ("connections", "memory", "descriptors", "threads", "asyncioTasks")
LEAKED = 100
TROUBLES = {*LEAKS, "config", "clock", "frozen", "calls"}

_WIRING = (
    "{inbound: http, config: /etc/agent, processControl: true, pythonProbe: true, routes: {tool: TOOL_URL}}"
)
_ON_CALLS = (
    {"delay": {"duration": "50ms"}},
    {"hang": {}},
    {"httpError": {"status": 503}},
    {"dropReply": {}},
    {"leak": {"resource": "replies"}},
)
_ON_INSTANCES = (
    *({"leak": {"resource": each, "rate": 200, "cap": LEAKED}} for each in LEAKS),
    {"badConfig": {"file": "settings.json", "mode": "setKey", "key": "factor", "value": 3}},
    {"clockSkew": {"ahead": "1h"}},
)
_FAULTS = [
    *({"match": {"route": "tool"}, "probability": 0.1, "inject": each} for each in _ON_CALLS),
    {"match": {"route": "tool"}, "inject": {"corrupt": {"numbers": {}}}},
    *({"instances": 2, "inject": each} for each in _ON_INSTANCES),
    {"instances": 1, "inject": {"freeze": {"at": "3s", "duration": "10m", "replace": False}}},
]


class UnderEveryFault:
    def __init__(self, cluster):
        self._cluster = cluster
        cluster.kubectl("create", "configmap", "agent", '--from-literal=settings.json={"factor": 1}')
        doublers.workload(cluster, "tool")
        source = (ROOT / "tests/cluster/witness.py").read_text()
        doublers.workload(cluster, "agent", 2, wiring=_WIRING, source=source, config="agent")
        cluster.wait_until_whole()
        self._before = {pod: self._state(pod) for pod in doublers.names_of(cluster)}
        assert not self.troubles()
        faults = [{"name": f"fault-{number}", **each} for number, each in enumerate(_FAULTS)]
        step = {"name": "all", "duration": "10m", "faults": faults}
        cluster.apply(doublers.doubling("every-fault", step, load={"rate": 2}))
        cluster.status_when("every-fault", lambda status: status.get("fired"))
        eventually(lambda: self.troubles() == TROUBLES, "every fault shows")

    def troubles(self):
        return {trouble for pod in self._before for trouble in self._troubles_of(pod)}

    def _troubles_of(self, pod):
        before, now = self._before[pod], self._state(pod)
        if now is None:
            return {"frozen"}
        is_wrong = {each: now[each] - before[each] > LEAKED / 2 for each in LEAKS} | {
            "config": now["factor"] != 1,
            "clock": abs(now["clock"] - time.time()) > 600,
            "calls": self._through(pod, "create", "ask", "-f", "-") != {"answer": 80},
        }
        return {trouble for trouble, shows in is_wrong.items() if shows}

    def _state(self, pod):
        return self._through(pod, "get", "healthz")

    def _through(self, pod, verb, path, *more):
        url = f"/api/v1/namespaces/{self._cluster.namespace}/pods/{pod}:8080/proxy/{path}"
        arguments = (verb, "--request-timeout=1s", "--raw", url, *more)
        reply = self._cluster.call("kubectl", *arguments, given={"number": 40}, check=False)
        return None if reply.returncode else json.loads(reply.stdout)
