"""kubectl, helm and the real command, on the one cluster that the tests were pointed at."""

import json
import os
import re
import subprocess
import time
from dataclasses import dataclass, replace

import yaml

from tests.support.campaigns import ROOT, Run

DEMO_CAMPAIGN = ROOT / "chaos_agents/demo/campaign.yaml"
OPERATOR_NAMESPACE = "chaos-agents-test"
PATIENCE = 240


def eventually(holds, what):
    gives_up = time.monotonic() + PATIENCE
    while not (result := holds()):
        assert time.monotonic() < gives_up, f"gave up waiting until {what}"
        time.sleep(0.3)
    return result


def sales_campaign(name, *steps, **spec):
    """The demo's tasks, fewer of them, under other faults."""
    campaign = yaml.safe_load(DEMO_CAMPAIGN.read_text())
    campaign["metadata"]["name"] = name
    campaign["spec"]["load"] |= {"rate": 5, "deadline": "6s"}
    del campaign["spec"]["checks"]
    campaign["spec"] |= {
        "baseline": {"tasks": 4},
        "steps": list(steps),
        "recovery": {"within": "90s"},
        **spec,
    }
    return campaign


def step(name, inject, match, duration="2s"):
    return {"name": name, "duration": duration, "faults": [{"match": match, "inject": inject}]}


@dataclass(frozen=True)
class Cluster:
    kubeconfig: str
    image: str
    namespace: str = OPERATOR_NAMESPACE

    def within(self, namespace):
        return replace(self, namespace=namespace)

    @property
    def environment(self):
        return {**os.environ, "KUBECONFIG": self.kubeconfig}

    def call(self, program, *arguments, given=None, check=True):
        finished = subprocess.run(
            [program, "--namespace", self.namespace, *map(str, arguments)],
            input=given if given is None or isinstance(given, str) else json.dumps(given),
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=2 * PATIENCE,
        )
        assert not (check and finished.returncode), finished.stderr
        return finished

    def kubectl(self, *arguments, given=None):
        return self.call("kubectl", *arguments, given=given).stdout

    def refusal(self, *arguments, given=None):
        finished = self.call("kubectl", *arguments, given=given, check=False)
        assert finished.returncode, f"it was not refused: {finished.stdout}"
        return finished.stderr

    def apply(self, manifest):
        self.kubectl("apply", "-f", "-", given=manifest)

    def get(self, *arguments):
        return json.loads(self.kubectl("get", *arguments, "-o", "json"))

    def pods(self, name):
        pods = self.get("pods", "-l", f"app.kubernetes.io/name={name}")["items"]
        return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]

    def status(self, campaign):
        return self.get("faultcampaign", campaign).get("status", {})

    def finished(self, campaign):
        self.kubectl(
            "wait", f"faultcampaign/{campaign}", "--for=condition=Finished", f"--timeout={PATIENCE}s"
        )
        return self.status(campaign)

    def leftovers(self):
        return self.kubectl("get", "jobs,pods,services", "-l", "chaosagents.dev/campaign-uid", "-o", "name")

    def command(self, folder, *arguments):
        return Run.of(folder, *arguments, "-n", self.namespace, env=self.environment)

    def helm_install(self, *options):
        repository, _, tag = self.image.rpartition(":")
        values = f"--set-string=image.repository={repository},image.tag={tag}"
        chart = ROOT / "charts/chaos-agents"
        self.call("helm", "upgrade", "--install", "chaos-agents", chart, values, "--wait", *options)

    def deploy_sales(self, version):
        manifests = self.kubectl("kustomize", ROOT / "examples/sales" / version)
        manifests = re.sub(r"image: chaos-agents:.*", f"image: {self.image}", manifests)
        self.apply(re.sub(r"(?m)^(  name(?:space)?): sales$", rf"\1: {self.namespace}", manifests))
        self.wait_until_whole()

    def wait_until_whole(self):
        def is_whole():
            deployments = self.get("deployments")["items"]
            counts = ("replicas", "updatedReplicas", "readyReplicas")
            return all(
                each["status"].get("observedGeneration") == each["metadata"]["generation"]
                and all(each["status"].get(count, 0) == each["spec"]["replicas"] for count in counts)
                for each in deployments
            )

        eventually(is_whole, f"the deployments of {self.namespace} are ready")

    def analyst_answers(self):
        """Whether a question from outside any campaign gets its right answer."""
        path = f"/api/v1/namespaces/{self.namespace}/services/analyst:8080/proxy/ask"
        question = {"question": "What did Alpha sell in North America in 2023 Q4?", "requestId": "by-hand"}
        reply = self.call("kubectl", "create", "--raw", path, "-f", "-", given=question, check=False)
        return "1250" in reply.stdout.replace(",", "")
