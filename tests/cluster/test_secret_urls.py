"""A pod whose database URL is wholly in a Secret."""

import pytest

from tests.support import doublers
from tests.support.campaigns import write

pytestmark = pytest.mark.cluster

WIRING = "{inbound: http, routes: {db: {env: DB_URL, protocol: tcp}}}"
# The doubler, which calls its tool at the host and port of a database's URL.
SOURCE = (
    "import os; os.environ['FIXED_URL'] = 'http://' + os.environ['DB_URL'].split('@')[1]\n" + doublers.SOURCE
)
DROP = {
    "name": "cut",
    "tasks": 4,
    "faults": [{"match": {"route": "db", "traffic": "all"}, "inject": {"drop": {}}}],
}


def deploy(cluster, name, host, reference):
    url = f"--from-literal=DB_URL=postgres://app:planted-word@{host}:5432"
    cluster.kubectl("create", "secret", "generic", name, url)
    doublers.workload(cluster, name, replicas=0, wiring=WIRING, source=SOURCE)
    template = {"spec": {"containers": [{"name": "agent", **reference}]}}
    patch = {"spec": {"replicas": 1, "template": template}}
    cluster.kubectl("patch", f"deployment/{name}", "--patch-file=/dev/stdin", given=patch)


def test_a_name_in_a_secret_is_wired_and_an_ip_address_is_an_obstacle(empty, tmp_path):
    doublers.workload(empty, "tool")
    service = {
        "selector": {"app.kubernetes.io/name": "tool"},
        "ports": [{"port": 5432, "targetPort": "http"}],
    }
    empty.apply({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "db"}, "spec": service})
    by_key = {"name": "DB_URL", "valueFrom": {"secretKeyRef": {"name": "named", "key": "DB_URL"}}}
    deploy(empty, "named", "db", {"env": [by_key]})
    address = empty.get("service/db")["spec"]["clusterIP"]
    deploy(empty, "numbered", address, {"envFrom": [{"secretRef": {"name": "numbered"}}]})
    empty.wait_until_whole()
    assert doublers.answers(empty, "named") == doublers.answers(empty, "numbered") == {True}

    def run(agent):
        campaign = write(tmp_path / f"{agent}.yaml", doublers.doubling(agent, DROP, agent=agent))
        return empty.command(tmp_path / agent, "run", campaign)

    named = run("named")
    assert named.step("baseline")["tasks"]["correct"] == 4, named.output
    assert named.step("cut")["tasks"]["error"] >= 4, named.output
    assert not [path for path in named.folder.rglob("*") if path.is_file() and "planted" in path.read_text()]
    numbered = run("numbered")
    assert numbered.code == 3 and "its host is an IP address" in " ".join(numbered.output.split())
