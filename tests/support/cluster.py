"""kubectl, helm and the real command, on the one cluster that the tests were pointed at."""

import contextlib
import json
import os
import re
import secrets
import subprocess
import time
from dataclasses import dataclass, replace

import yaml

from tests.support.campaigns import ROOT, Run, chaos_agents, write

DEMO_CAMPAIGN = ROOT / "chaos_agents/demo/campaign.yaml"
OPERATOR_NAMESPACE = "chaos-agents-test"
PATIENCE = 240

_SIGNAL = """
import os, psutil, signal, sys
others = [each for each in psutil.process_iter() if each.pid != os.getpid()]
victim = next(each for each in others if sys.argv[1] in "".join(each.cmdline()[-1:]))
print("found", flush=True)
victim.send_signal(signal.Signals[sys.argv[2]])
"""
_PEAK_MEMORY = """
import psutil, re
(operator,) = [each for each in psutil.process_iter() if each.cmdline()[-1:] == ["chaos_agents.operator"]]
print(int(re.search(r"VmHWM:\\s*(\\d+)", open(f"/proc/{operator.pid}/status").read())[1]) / 1024)
"""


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
    campaign["spec"] |= {
        "baseline": {"tasks": 4},
        "steps": list(steps),
        "recovery": {"within": "90s", "watch": "0s"},
        "checks": {"answers": {"compare": "exact"}},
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

    def call(self, program, *arguments, given=None, check=True, timeout=2 * PATIENCE):
        finished = subprocess.run(
            [program, "--namespace", self.namespace, *map(str, arguments)],
            input=given if given is None or isinstance(given, str) else json.dumps(given),
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=timeout,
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

    def cli(self, *arguments, code=0):
        finished = chaos_agents(*arguments, env=self.environment)
        output = finished.stdout + finished.stderr
        assert (finished.returncode, "Traceback" in output) == (code, False), output
        return output

    def steer(self, *arguments, code=0):
        return self.cli(*arguments, "-n", self.namespace, code=code)

    def status_when(self, campaign, holds):
        def look():
            status = self.status(campaign)
            if status and holds(status):
                return status
            assert "verdict" not in status or "nextRunAt" in status, status
            return None

        return eventually(look, f"{campaign} gets there")

    def account(self, name, folder, role=None):
        """The same cluster, as a new service account with at most this one cluster role in the namespace."""
        self.kubectl("create", "serviceaccount", name)
        if role:
            self.grant(name, role)
        config = yaml.safe_load(self.kubectl("config", "view", "--minify", "--flatten"))
        config["users"][0]["user"] = {"token": self.kubectl("create", "token", name).strip()}
        return replace(self, kubeconfig=str(write(folder / f"{name}.kubeconfig", config)))

    def grant(self, account, role, kind="clusterrole"):
        subject = f"--serviceaccount={self.namespace}:{account}"
        self.kubectl("create", "rolebinding", f"{account}-{role}", f"--{kind}={role}", subject)

    def scraper_token(self):
        """That of a new account which may read the metrics. Its binding goes with the chart's role."""
        name = f"scraper-{secrets.token_hex(2)}"
        self.kubectl("create", "serviceaccount", name)
        role = self.get("clusterrole/chaos-agents-metrics")
        named = {"kind": "ClusterRole", "name": role["metadata"]["name"]}
        owner = named | {"apiVersion": role["apiVersion"], "uid": role["metadata"]["uid"]}
        binding = {
            "metadata": {"name": f"chaos-test-{name}", "ownerReferences": [owner]},
            "roleRef": named | {"apiGroup": "rbac.authorization.k8s.io"},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": self.namespace}],
        }
        self.apply({"apiVersion": role["apiVersion"], "kind": "ClusterRoleBinding", **binding})
        return self.kubectl("create", "token", name).strip()

    def python(self, where, script, *arguments, container=None):
        chosen = ("-c", container) if container else ()
        return self.kubectl("exec", where, *chosen, "--", "python", "-c", script, *arguments)

    def helm_install(self, *options, chart=ROOT / "charts/chaos-agents", values_from="--reset-values"):
        repository, _, tag = self.image.rpartition(":")
        values = f"--set-string=image.repository={repository},image.tag={tag}"
        self.call(
            "helm",
            "upgrade",
            "--install",
            "chaos-agents",
            chart,
            values,
            "--wait",
            values_from,
            *options,
        )

    @contextlib.contextmanager
    def installed(self):
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        ending = f"metadata.name={self.namespace},status.phase=Terminating"
        self.kubectl("wait", "--for=delete", "namespaces", "--field-selector", ending, "--timeout=120s")
        self.apply(
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace, "labels": labels}}
        )
        try:
            if self.kubectl("get", "-f", ROOT / "crds", "--ignore-not-found"):
                # Helm would keep the resource of an earlier installation, or refuse to change it.
                self.kubectl("apply", "--server-side", "--force-conflicts", "-f", ROOT / "crds")
                self.helm_install("--skip-crds")
            else:
                self.helm_install()
            yield self
        finally:
            self.call("helm", "uninstall", "chaos-agents", "--ignore-not-found")
            self.kubectl("delete", "namespace", self.namespace, "--wait=false")

    @contextlib.contextmanager
    def scratch(self, name):
        """A namespace's name of its own. Whoever uses it makes the namespace."""
        cluster = self.within(f"chaos-test-{name}-{secrets.token_hex(2)}")
        try:
            yield cluster
        finally:
            cluster.kubectl("delete", "namespace", cluster.namespace, "--wait=false", "--ignore-not-found")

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

    @contextlib.contextmanager
    def with_values(self, values):
        """The operator, with other values for a while. It keeps its CA, so running shims go on working."""
        quick = "--no-hooks"
        try:
            self.helm_install(
                quick, *(f"--set-json={key}={json.dumps(value)}" for key, value in values.items())
            )
            yield
        finally:
            self.helm_install(quick)

    @contextlib.contextmanager
    def authority_kept(self):
        """Installs the operator again afterwards, with the CA that the pods of other tests trust."""
        authority = {"data": self.get("secret/chaos-agents")["data"]}
        try:
            yield
        finally:
            self.helm_install("--skip-crds", "--no-hooks")
            self.kubectl("patch", "secret/chaos-agents", "--patch-file=/dev/stdin", given=authority)
            self.kubectl("delete", "pods", "-l", "app.kubernetes.io/name=chaos-agents")
            self.wait_until_whole()

    @contextlib.contextmanager
    def operator_killed(self):
        """The operator gets no chance to undo anything, and stays down."""
        try:
            assert self.signal("deploy/chaos-agents", "chaos_agents.operator", "SIGSTOP")
            (pod,) = self.pods("chaos-agents")
            self.kubectl("scale", "deployment/chaos-agents", "--replicas=0")
            eventually(lambda: not self.pods("chaos-agents"), "the operator's pod is not restarted")
            self.kill_operator(pod["metadata"]["name"])
            yield
        finally:
            self.kubectl("scale", "deployment/chaos-agents", "--replicas=1")
            self.wait_until_whole()

    def signal(self, where, program, name="SIGKILL", container=None):
        """Says whether the pod has a process whose last argument holds `program`.

        The command may end with the container, so its exit code means nothing.
        """
        chosen = ("-c", container) if container else ()
        arguments = ("exec", where, *chosen, "--", "python", "-c", _SIGNAL, program, name)
        return "found" in self.call("kubectl", *arguments, check=False).stdout.split("\n")

    def kill_operator(self, where):
        self.signal(where, "chaos_agents.operator")

    def pod_of_run(self, campaign, component):
        """The name of its runner's or load's pod, once that is running."""
        uid = self.get("faultcampaign", campaign)["metadata"]["uid"]
        own = f"chaosagents.dev/campaign-uid={uid},app.kubernetes.io/component={component}"
        query = ("get", "pods", "-l", own, "--field-selector=status.phase=Running", "-o", "name")
        return eventually(lambda: self.kubectl(*query).split(), f"the {component} runs")[0]

    def operator_memory(self):
        """The most that the operator's process has held since it started, in MiB."""
        return float(self.python("deploy/chaos-agents", _PEAK_MEMORY))

    def make_operator_killable(self):
        """As PID 1 it could not be killed from inside its pod."""
        shared = '{"spec": {"template": {"spec": {"shareProcessNamespace": true}}}}'
        self.kubectl("patch", "deployment/chaos-agents", "-p", shared)
        self.wait_until_whole()

    def analyst_answers(self):
        """Whether a question from outside any campaign gets its right answer."""
        path = f"/api/v1/namespaces/{self.namespace}/services/analyst:8080/proxy/ask"
        question = {"question": "What did Alpha sell in North America in 2023 Q4?", "requestId": "by-hand"}
        reply = self.call("kubectl", "create", "--raw", path, "-f", "-", given=question, check=False)
        return "1250" in reply.stdout.replace(",", "")
