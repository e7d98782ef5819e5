import os
import sys

import pytest
import yaml

from chaos_agents.base.errors import BadInput
from chaos_agents.cli.init import initialise
from chaos_agents.cli.starter import for_command
from chaos_agents.learning.command import name_of, read_command
from chaos_agents.spec.campaign import FaultCampaign
from chaos_agents.spec.files import load_one
from chaos_agents.spec.local_agents import LocalAgents
from chaos_agents.spec.wiring import PodWiring
from chaos_agents.stages.kubernetes.containers import Workload
from chaos_agents.stages.kubernetes.injection import inject
from chaos_agents.stages.kubernetes.names import SHIM
from tests.support.campaigns import ROOT, Run, write

KEY = "sk-planted-0123456789"
DEPLOYMENT = f"""
kind: Deployment
metadata: {{name: helper, namespace: staging}}
spec:
  selector: {{matchLabels: {{app: helper}}}}
  template:
    metadata: {{labels: {{app: helper}}}}
    spec:
      securityContext: {{runAsUser: 1000}}
      containers:
        - name: app
          ports: [{{containerPort: 9090}}, {{containerPort: 8000}}]
          env:
            - {{name: ANTHROPIC_API_KEY, value: {KEY}}}
            - {{name: SEARCH_URL, value: "https://user:{KEY}@search.example"}}
            - {{name: CRM_URL, valueFrom: {{secretKeyRef: {{name: crm, key: url}}}}}}
            - {{name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://collector:4318"}}
          volumeMounts: [{{name: settings, mountPath: /etc/helper}}]
      volumes: [{{name: settings, configMap: {{name: helper}}}}]
"""
SERVICE = """
kind: Service
metadata: {name: front}
spec: {selector: {app: helper}, ports: [{port: 80, targetPort: 8000}]}
"""


@pytest.fixture
def init(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.endswith(("_API_KEY", "_BASE_URL"))]:
        monkeypatch.delenv(name)

    def init(*source, text=None, name=None, routes=()):
        if text is not None:
            (tmp_path / source[0]).write_text(text)
        initialise(source, name, None, routes)

    return init


@pytest.mark.parametrize("as_list", [False, True])
def test_a_deployment_gets_wiring_that_the_webhook_takes(init, tmp_path, capsys, as_list):
    objects = [yaml.safe_load(DEPLOYMENT), yaml.safe_load(SERVICE)]
    init("app.yaml", text=yaml.dump_all([{"kind": "List", "items": objects}] if as_list else objects))
    patch, campaign = tmp_path / "helper-wiring.yaml", tmp_path / "helper-campaign.yaml"
    assert load_one(patch, PodWiring).written() == {
        "agent": "helper",
        "inbound": 8000,
        "config": "/etc/helper",
        "processControl": True,
        "routes": {"anthropic": {"env": "ANTHROPIC_BASE_URL"}, "search": {"env": "SEARCH_URL"}},
    }
    pod = objects[0]["spec"]["template"] | yaml.safe_load(patch.read_text())["spec"]["template"]
    assert inject(pod, Workload(image="image"), "ca")["spec"]["initContainers"][-1]["name"] == SHIM
    loaded = load_one(campaign, FaultCampaign)
    assert loaded.metadata.namespace == "staging"
    assert loaded.spec.target.service.written() == {"name": "front", "port": 80}
    assert loaded.spec.steps[-1].faults[0].kind == "killMidRetirement"
    output = capsys.readouterr().out
    assert "CRM_URL may hold" in output
    assert KEY not in output + patch.read_text() + campaign.read_text()


@pytest.mark.parametrize(("ports", "is_worker"), [([], True), ([{"containerPort": 80}], False)])
def test_a_deployment_with_a_queue_and_no_port_is_a_worker(init, tmp_path, ports, is_worker):
    deployment = yaml.safe_load(DEPLOYMENT)
    queue = {"name": "REDIS_URL", "value": "redis://cache:6379/0"}
    deployment["spec"]["template"]["spec"]["containers"][0] |= {"ports": ports, "env": [queue]}
    init("app.yaml", text=yaml.dump(deployment))
    assert load_one(tmp_path / "helper-wiring.yaml", PodWiring).worker == is_worker


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        (SERVICE, None, "holds no Deployment"),
        (DEPLOYMENT, "helpr", "did you mean helper"),
        (f"{DEPLOYMENT}---{DEPLOYMENT.replace('helper', 'other')}", None, "add --name"),
        ("kind: Deployment\nmetadata: {name: a}", None, "it has no 'spec'"),
        ("kind: Deployment\nmetadata: []", None, "wrong type"),
    ],
)
def test_a_file_that_will_not_do_is_explained_and_nothing_is_written(init, tmp_path, text, name, cause):
    with pytest.raises(BadInput, match=cause):
        init("app.yaml", text=text, name=name)
    assert [path.name for path in tmp_path.iterdir()] == ["app.yaml"]


def test_nothing_is_overwritten(init, tmp_path):
    (tmp_path / "helper-campaign.yaml").write_text("mine")
    with pytest.raises(BadInput, match="already there"):
        init("app.yaml", text=DEPLOYMENT)
    assert (tmp_path / "helper-campaign.yaml").read_text() == "mine"
    assert not (tmp_path / "helper-wiring.yaml").exists()


@pytest.mark.parametrize(
    ("given", "written"),
    [
        (["--port", "8000"], ["--port", "$(PORT)"]),
        (["--port=8000"], ["--port=$(PORT)"]),
        (["-b", "0.0.0.0:8000", "-w", "4"], ["-b", "0.0.0.0:$(PORT)", "-w", "4"]),
        (["no", "$(date)"], ["no", "$$(date)"]),
    ],
)
def test_a_command_is_moved_to_the_stages_port(given, written):
    command = read_command(words := ["python", "src/My_Bot.py", *given])
    shell = {"OPENAI_API_KEY": KEY, "UNRELATED_URL": "http://unrelated.example"}
    (process,) = LocalAgents.model_validate(for_command(command, name_of(words), shell, (), {})[1]).processes
    assert (process.name, process.command[2:]) == ("my-bot", written)
    assert {name: route.env for name, route in process.shim.routes.items()} == {"openai": "OPENAI_BASE_URL"}


@pytest.mark.system
def test_smoke_shows_each_kind_of_task_and_the_route_that_saw_nothing(init, tmp_path, monkeypatch):
    monkeypatch.setenv("TOOL_URL", "http://127.0.0.1:9")
    init(sys.executable, str(ROOT / "tests/local/doubler.py"), routes=["TOOL_URL"])
    campaign = yaml.safe_load((tmp_path / "doubler-campaign.yaml").read_text())
    task = {"request": {"path": "/double", "json": {"number": 21}}, "reply": {"answerAt": "$.answer"}}
    campaign["spec"]["load"] |= {
        "rate": 50,
        "tasks": [
            task | {"name": "right", "weight": 9, "expect": [{"number": 42}]},
            task | {"name": "mistaken", "expect": [{"number": 43}]},
        ],
    }
    edited = write(tmp_path / "edited.yaml", campaign)
    run = Run.of(tmp_path / "out", "run", edited, "--local", "doubler-local.yaml", "--smoke")
    lines = [" ".join(line.split()) for line in run.output.splitlines()]
    assert run.code == 3
    assert lines.count('reply {"answer": 42}') == lines.count("answer 42") == 2
    assert "grade correct" in lines and "grade wrong: expected number 43" in " ".join(lines)
    assert "Route inbound of doubler: 2 calls" in lines
    assert "Route tool of doubler: 0 calls; does the agent use it" in run.output
    assert [step["name"] for step in run.result["steps"]] == ["baseline"]
