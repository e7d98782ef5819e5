import base64
import copy
import json

import pytest

from chaos_agents.control.setup import ShimSetup
from chaos_agents.operator.admission import review
from chaos_agents.stages.kubernetes.containers import Workload
from chaos_agents.stages.kubernetes.injection import inject
from chaos_agents.stages.kubernetes.names import INBOUND_PORT, UNWIRED
from chaos_agents.stages.kubernetes.variables import PREFIX

SHIM = Workload(image="chaos-agents:test")
SECRET = {"secretKeyRef": {"name": "keys", "key": "url"}}


def pod(wiring, spec=None, **agent):
    container = {"name": "agent", "ports": [{"name": "http", "containerPort": 8080}], **agent}
    return {
        "metadata": {"annotations": {"chaosagents.dev/shim": wiring}},
        "spec": {"containers": [container], **(spec or {})},
    }


def wired(*arguments, **options):
    result = inject(pod(*arguments, **options), SHIM, "CA")
    assert UNWIRED not in result["metadata"]["annotations"]
    return result["spec"]["containers"][0], result["spec"]["initContainers"][-1]


def setup_of(shim):
    return ShimSetup.model_validate_json(shim["env"][0]["value"])


def test_a_route_is_pointed_at_the_shim_which_gets_no_other_variable():
    env = [{"name": "LLM", "value": "https://llm.example/v1"}, {"name": "API_KEY", "value": "secret"}]
    agent, shim = wired("routes: {llm: LLM}", env=env)
    assert agent["env"] == [{"name": "LLM", "value": "http://127.0.0.1:21710/v1"}, env[1]]
    assert shim["env"][1:] == [{"name": f"{PREFIX}LLM", "value": "https://llm.example/v1"}]


def test_a_url_in_a_secret_is_copied_by_reference():
    agent, shim = wired("routes: {llm: LLM}", env=[{"name": "LLM", "valueFrom": SECRET}])
    assert agent["env"] == [{"name": "LLM", "value": "http://127.0.0.1:21710"}]
    assert shim["env"][1:] == [{"name": f"{PREFIX}LLM", "valueFrom": SECRET}]
    assert setup_of(shim).routes[0].adds_path


def test_a_url_from_env_from_takes_one_key_and_comes_before_what_builds_on_it():
    built_on_it = {"name": "CHAT", "value": "$(APP_LLM)/chat"}
    sources = [{"secretRef": {"name": "keys"}, "prefix": "APP_"}]
    agent, shim = wired("routes: {llm: APP_LLM}", env=[built_on_it], envFrom=sources)
    assert [entry["name"] for entry in agent["env"]] == ["APP_LLM", "CHAT"]
    assert shim["env"][1]["valueFrom"] == {"secretKeyRef": {"name": "keys", "key": "LLM", "optional": True}}
    assert "envFrom" not in shim


def test_the_variables_that_a_url_refers_to_come_with_it():
    env = [{"name": "HOST", "value": "db"}, {"name": "DB", "value": "http://$(HOST):$(DB_SERVICE_PORT)"}]
    _, shim = wired("routes: {db: DB}", env=env)
    assert [entry["value"] for entry in shim["env"][1:]] == [
        "db",
        f"http://$({PREFIX}HOST):$(DB_SERVICE_PORT)",
    ]


def test_the_named_port_moves_to_the_shim_and_probes_stay_with_the_agent():
    agent, shim = wired("inbound: http", readinessProbe={"httpGet": {"port": "http", "path": "/healthz"}})
    assert {"name": "http", "containerPort": INBOUND_PORT} in shim["ports"]
    assert (agent["ports"], agent["readinessProbe"]["httpGet"]["port"]) == ([{"containerPort": 8080}], 8080)
    assert (setup_of(shim).agent_port, setup_of(shim).health) == (8080, "/healthz")


def test_the_agent_gets_the_mirror_and_the_shim_the_config():
    volumes = {"volumes": [{"name": "config", "configMap": {"name": "agent"}}]}
    agent, shim = wired(
        "config: /etc/agent", volumes, volumeMounts=[{"name": "config", "mountPath": "/etc/agent"}]
    )
    mounted = {mount["mountPath"]: mount["name"] for mount in shim["volumeMounts"]}
    config = setup_of(shim).config
    assert (mounted[config.source], mounted[config.mirror]) == ("config", agent["volumeMounts"][0]["name"])


def test_the_shim_takes_the_agents_user_only_to_reach_into_it():
    _, controlling = wired("processControl: true", securityContext={"runAsUser": 0})
    _, forwarding = wired("inbound: http", securityContext={"runAsUser": 0})
    assert controlling["securityContext"]["runAsUser"] == 0
    assert forwarding["securityContext"]["runAsUser"] == 65532


def test_the_probe_comes_first_on_the_agents_own_python_path():
    agent, shim = wired("{pythonProbe: true, runAsUser: 1000}", env=[{"name": "PYTHONPATH", "value": "/app"}])
    assert agent["env"] == [{"name": "PYTHONPATH", "value": f"{setup_of(shim).probe_folder}:/app"}]


def test_injection_changes_a_copy_and_only_once():
    original = pod("inbound: http")
    before = copy.deepcopy(original)
    once = inject(original, SHIM, "CA")
    assert original == before != once == inject(once, SHIM, "CA")


@pytest.mark.parametrize(
    ("miswired", "cause"),
    [
        (pod("rotues: {}"), "did you mean routes?"),
        (pod("routes: {db: DB}"), "does not set DB"),
        (pod("container: agnet"), "did you mean agent?"),
        (pod("processControl: true"), "does not state the agent's uid"),
        (pod("inbound: http", {"hostNetwork": True}), "remove hostNetwork"),
        (pod("inbound: 21701", ports=[{"containerPort": 21701}]), "the shim needs port 21701"),
        (pod("config: /c", volumeMounts=[{"name": "c", "mountPath": "/c", "subPath": "c"}]), "subPath"),
        ({"metadata": {}, "spec": {"containers": [{"name": "agent"}]}}, "it has no annotation"),
        (pod("inbound: http", {"containers": []}), "the webhook crashed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_pod_that_cannot_be_wired_is_admitted_with_only_the_cause_added(miswired, cause):
    response = review({"request": {"uid": "1", "object": miswired}}, SHIM, "CA")["response"]
    (change,) = json.loads(base64.b64decode(response["patch"]))
    assert (response["allowed"], change["path"]) == (True, "/metadata")
    assert cause in change["value"]["annotations"][UNWIRED]
    assert cause in response["warnings"][0]
