"""What the chart's values switch on: caps, notifications and metrics."""

import base64
import contextlib
import json
import re
import subprocess

import pytest
import yaml

from tests.support import doublers
from tests.support.campaigns import ROOT, write
from tests.support.cluster import eventually
from tests.support.doublers import ERRORS, answers, begin_outage, doubling, errors, wait_until_clean, wordy
from tests.support.prometheus import needs_prometheus, running_prometheus

pytestmark = [pytest.mark.cluster, pytest.mark.slow]

CHART = ROOT / "charts/chaos-agents"
LISTENER = """
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
    def do_POST(self):
        print(self.path, self.rfile.read(int(self.headers["Content-Length"])).decode(), flush=True)
        self.do_GET()
    def log_message(self, *_):
        pass
ThreadingHTTPServer(("", 8080), Handler).serve_forever()
"""


def test_a_namespace_has_a_cap_on_instances_and_campaigns(empty, operator):
    def on(name, agent, instances):
        return doubling(name, errors("down", "10m", faults=[ERRORS | {"instances": instances}]), agent=agent)

    doublers.deploy(empty, "agent", "other")
    with operator.with_values({"limits": {"instances": 1, "campaigns": 1}}):
        empty.apply(on("wide", "agent", "100%"))
        assert "on 2 instances, and the cluster allows 1" in empty.finished("wide")["message"]
        empty.apply(on("narrow", "agent", "50%"))
        empty.status_when("narrow", lambda status: status.get("fired"))
        assert answers(empty) == {True, False}
        empty.apply(on("second", "other", 1))
        empty.status_when("second", lambda status: "at most 1 campaigns" in status.get("message", ""))
        empty.kubectl("delete", "faultcampaign/narrow")
        empty.status_when("second", lambda status: status.get("fired"))


def test_a_full_disk_ends_the_run_and_says_so(doubler, operator):
    with operator.with_values({"runs.emptyDir": {"medium": "Memory", "sizeLimit": "8Mi"}}):
        doubler.apply(wordy("large", "10m"))
        status = doubler.finished("large")
        assert (status["verdict"], "no space is left" in status["message"]) == ("inconclusive", True), status
        wait_until_clean(doubler)


def test_the_end_of_a_run_is_posted_and_the_address_stays_secret(doubler, empty, operator):
    doublers.workload(empty, "chat", source=LISTENER)
    empty.wait_until_whole()
    url = f"http://chat.{empty.namespace}:8080/hooks/planted"
    operator.kubectl("create", "secret", "generic", "chat", f"--from-literal=url={url}")
    with operator.with_values({"notify": {"secret": "chat", "verdicts": ["fail"]}}):
        doubler.apply(doubling("sound", errors()))
        doubler.apply(doubling("strict", errors(require="correct")))
        doubler.finished("sound")
        path, posted = eventually(lambda: empty.kubectl("logs", "deploy/chat"), "it is posted").split(" ", 1)
        assert "planted" not in operator.kubectl("logs", "deploy/chaos-agents")
    told = json.loads(posted)
    assert (path, told["campaign"], told["verdict"]) == ("/hooks/planted", "strict", "fail")
    assert told["text"].endswith("is completed: fail (answers)")


@contextlib.contextmanager
def forwarded(cluster, pod, port):
    command = ["kubectl", "-n", cluster.namespace, "port-forward", pod, f":{port}"]
    with subprocess.Popen(command, env=cluster.environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"127\.0\.0\.1:\d+", process.stdout.readline())[0]
        finally:
            process.kill()


@needs_prometheus
def test_prometheus_scrapes_the_metrics_and_runs_the_dashboard_and_the_alerts(empty, operator, tmp_path):
    def alerts():
        return {alert["labels"]["alertname"] for alert in prometheus.api("alerts")["alerts"]}

    def saved(key):
        path = tmp_path / f"{key['name']}-{key['key']}"
        path.write_bytes(base64.b64decode(operator.get("secret", key["name"])["data"][key["key"]]))
        return str(path)

    switches = "--set=metrics.shims=true,metrics.serviceMonitor=true,metrics.alerts=true"
    rendered = list(yaml.safe_load_all(operator.call("helm", "template", CHART, switches).stdout))
    made = {each["kind"]: each for each in rendered if each}
    rules = write(tmp_path / "rules.yaml", made["PrometheusRule"]["spec"])
    (endpoint,) = made["ServiceMonitor"]["spec"]["endpoints"]
    (pod_endpoint,) = made["PodMonitor"]["spec"]["podMetricsEndpoints"]

    with (
        operator.with_values({"metrics": {"shims": True, "dashboard": True}}),
        contextlib.ExitStack() as stack,
    ):
        doublers.deploy(empty)
        address = stack.enter_context(forwarded(operator, "service/chaos-agents", endpoint["port"]))
        operators = {
            "scheme": endpoint["scheme"],
            "authorization": {"credentials": operator.scraper_token()},
            "tls_config": {
                "server_name": endpoint["tlsConfig"]["serverName"],
                "ca_file": saved(endpoint["tlsConfig"]["ca"]["secret"]),
            },
            "static_configs": [{"targets": [address]}],
        }
        targets = []
        for pod in empty.pods("agent"):
            (shim,) = pod["spec"]["initContainers"]
            (port,) = (
                each["containerPort"] for each in shim["ports"] if each["name"] == pod_endpoint["port"]
            )
            targets.append(stack.enter_context(forwarded(empty, pod["metadata"]["name"], port)))
        shims = {
            "scheme": pod_endpoint["scheme"],
            "tls_config": {
                "insecure_skip_verify": pod_endpoint["tlsConfig"]["insecureSkipVerify"],
                "cert_file": saved(pod_endpoint["tlsConfig"]["cert"]["secret"]),
                "key_file": saved(pod_endpoint["tlsConfig"]["keySecret"]),
            },
            "static_configs": [{"targets": targets}],
        }
        prometheus = stack.enter_context(running_prometheus(tmp_path, [operators, shims], [rules]))
        empty.apply(doubling("strict", errors(require="correct")))
        empty.finished("strict")
        begin_outage(empty)
        eventually(lambda: prometheus.values("sum(chaos_agents_shim_faults_on)") == [2], "both are scraped")
        dashboard = json.loads(operator.get("configmap/chaos-agents-dashboard")["data"]["chaos-agents.json"])
        queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
        eventually(lambda: all(map(prometheus.values, queries)), "every panel has data")
        assert prometheus.values("chaos_agents_faulted_instances") == [2]
        eventually(lambda: alerts() == {"ChaosAgentsCampaignFailed"}, "the failure alone is alerted")
        (group,) = prometheus.api("rules")["groups"]
        assert {rule["health"] for rule in group["rules"]} == {"ok"}
        named = {name for rule in group["rules"] for name in re.findall(r"chaos_agents_\w+", rule["query"])}
        assert all(map(prometheus.values, named))
