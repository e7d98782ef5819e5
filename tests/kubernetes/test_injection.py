import base64
import copy
import json

import pytest

from chaos_agents.control.setup import ShimSetup
from chaos_agents.operator.admission import review
from chaos_agents.shim.agent import Agent
from chaos_agents.stages.kubernetes.containers import Workload
from chaos_agents.stages.kubernetes.injection import inject
from chaos_agents.stages.kubernetes.names import INBOUND_PORT, UNWIRED
from chaos_agents.stages.kubernetes.variables import PREFIX
from tests.support.shims import serving

SHIM = Workload(image="chaos-agents:test")
DESK = {"name": "CHAOS_AGENTS_SHIM_URL", "value": "http://127.0.0.1:21702"}
SECRET = {"secretKeyRef": {"name": "keys", "key": "url"}}
OPTIONAL = SECRET["secretKeyRef"] | {"optional": True}


def pod(wiring, spec=None, **agent):
    container = {"name": "agent", "ports": [{"name": "http", "containerPort": 8080}], **agent}
    return {
        "metadata": {"annotations": {"chaosagents.dev/shim": wiring}},
        "spec": {"containers": [container], **(spec or {})},
    }


def wired(*arguments, **options):
    result = inject(pod(*arguments, **options), SHIM, "CA")
    assert UNWIRED not in result["metadata"]["annotations"]
    agent = result["spec"]["containers"][0]
    agent["env"].remove(DESK)
    return agent, result["spec"]["initContainers"][-1]


def originals(shim):
    return [entry for entry in shim["env"] if entry["name"].startswith(PREFIX)]


def setup_of(shim):
    return ShimSetup.model_validate_json(shim["env"][0]["value"])


@pytest.mark.parametrize(
    ("variable", "given", "is_kept"),
    [
        ("AWS_ENDPOINT_URL", {"value": "http://minio.team.svc:9000"}, True),
        ("AWS_ENDPOINT_URL", {"valueFrom": SECRET}, True),
        ("QUEUE", {"value": "https://sqs.eu-west-1.amazonaws.com/1/jobs"}, True),
        ("SEARCH", {"value": "https://ours.search.windows.net"}, True),
        ("TOOLS", {"value": "https://tools.example/mcp"}, True),
        ("TOOLS", {"value": "http://tools/mcp"}, False),
        ("AZURE_OPENAI_ENDPOINT", {"value": "https://ours.openai.azure.com"}, False),
    ],
)
def test_a_client_that_needs_its_own_url_keeps_it(variable, given, is_kept):
    entry = {"name": variable, **given}
    agent, shim = wired(f"routes: {{up: {variable}}}", env=[entry, {"name": "NO_PROXY", "value": ".svc"}])
    assert (entry in agent["env"], setup_of(shim).route_names) == (is_kept, ["up"])
    if is_kept:
        assert setup_of(shim).proxy.urls == {"up": PREFIX + variable}
        assert entry | {"name": PREFIX + variable} in originals(shim)
        exempt = next(each["value"] for each in agent["env"] if each["name"] == "NO_PROXY")
        assert (".svc" in exempt) == ("svc" not in given.get("value", ""))


@pytest.mark.parametrize("may_sign", [False, True])
def test_the_shim_may_sign_only_where_the_wiring_says_so(may_sign):
    _, shim = wired(f"signAws: {may_sign}", env=[{"name": "AWS_SECRET_ACCESS_KEY", "valueFrom": SECRET}])
    assert bool(originals(shim)) == may_sign


def test_a_route_is_pointed_at_the_shim_which_gets_its_original():
    env = [{"name": "LLM", "value": "https://llm.example/v1"}, {"name": "API_KEY", "value": "secret"}]
    agent, shim = wired("routes: {llm: LLM}", env=env)
    assert agent["env"] == [{"name": "LLM", "value": "http://127.0.0.1:21710/v1"}, env[1]]
    assert originals(shim) == [{"name": f"{PREFIX}LLM", "value": "https://llm.example/v1"}]


def test_every_agent_is_told_where_the_desk_of_its_shim_is():
    spec = inject(pod("inbound: http"), SHIM, "CA")["spec"]
    assert spec["containers"][0]["env"] == [DESK]
    assert setup_of(spec["initContainers"][-1]).desk_port == 21702


def test_a_url_in_a_secret_is_copied_by_reference():
    agent, shim = wired("routes: {llm: LLM}", env=[{"name": "LLM", "valueFrom": SECRET}])
    assert agent["env"] == [{"name": "LLM", "value": "http://127.0.0.1:21710"}]
    assert originals(shim) == [{"name": f"{PREFIX}LLM", "valueFrom": SECRET}]
    assert setup_of(shim).routes[0].adds_path


def test_a_url_from_env_from_takes_one_key_and_comes_before_what_builds_on_it():
    built_on_it = {"name": "CHAT", "value": "$(APP_LLM)/chat"}
    sources = [{"secretRef": {"name": "keys"}, "prefix": "APP_"}]
    agent, shim = wired("routes: {llm: APP_LLM}", env=[built_on_it], envFrom=sources)
    assert [entry["name"] for entry in agent["env"]] == ["APP_LLM", "CHAT"]
    assert shim["env"][1]["valueFrom"] == {"secretKeyRef": {"name": "keys", "key": "LLM", "optional": True}}


def test_the_variables_that_a_url_refers_to_come_with_it():
    env = [{"name": "HOST", "value": "db"}, {"name": "DB", "value": "http://$(HOST):$(DB_SERVICE_PORT)"}]
    _, shim = wired("routes: {db: DB}", env=env)
    assert [entry["value"] for entry in originals(shim)] == [
        "db",
        f"http://$({PREFIX}HOST):$(DB_SERVICE_PORT)",
    ]


def test_the_named_port_moves_to_the_shim_and_probes_stay_with_the_agent():
    agent, shim = wired("inbound: http", readinessProbe={"httpGet": {"port": "http", "path": "/healthz"}})
    assert {"name": "http", "containerPort": INBOUND_PORT} in shim["ports"]
    assert (agent["ports"], agent["readinessProbe"]["httpGet"]["port"]) == ([{"containerPort": 8080}], 8080)
    assert (setup_of(shim).agent_port, setup_of(shim).health) == (8080, "/healthz")


async def test_the_shim_asks_for_health_with_the_headers_of_the_probe():
    headers = [{"name": "Host", "value": "agent.example"}, {"name": "X-Probe", "value": "$(kept)"}]
    async with serving() as server:
        probe = {"port": int(server.url.rpartition(":")[2]), "path": "/healthz", "httpHeaders": headers}
        _, shim = wired("{}", readinessProbe={"httpGet": probe})
        agent = Agent(setup_of(shim))
        assert await agent.is_healthy()
        await agent.close()
    (asked,) = server.received
    assert (asked.headers.getall("Host"), asked.headers["X-Probe"]) == (["agent.example"], "$(kept)")


@pytest.mark.parametrize(("agents", "ours"), [(None, None), ("2", "500m"), ("250m", "250m"), ("10m", "20m")])
def test_our_containers_have_a_cpu_limit_where_the_agent_has_one(agents, ours):
    workload = Workload(image="image", resources={"requests": {"cpu": "20m"}, "limits": {"memory": "1Gi"}})
    given = pod("{pythonProbe: true, runAsUser: 1}", resources={"limits": {"cpu": agents} if agents else {}})
    added = inject(given, workload, "CA")["spec"]["initContainers"]
    assert [each["resources"]["limits"].get("cpu") for each in added] == [ours] * 3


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
        (pod("routes: {a: {host: 'https://a/v1'}}"), "write one name"),
        (pod("routes: {a: {host: a}, b: {host: A}}"), "two routes use a"),
        (pod("routes: {a: {host: a, protocol: tcp}}"), "takes no host"),
        (pod("routes: {a: {}}"), "add one of: env, host"),
        (
            pod("routes: {a: {env: A, default: 'http://a'}}", env=[{"name": "HTTP_PROXY", "value": "p"}]),
            "write NO_PROXY under",
        ),
        (
            pod(
                "routes: {a: {env: A, protocol: tcp}}",
                env=[{"name": "A", "valueFrom": SECRET}],
                volumeMounts=[{"name": "own", "mountPath": "/etc/hosts"}],
            ),
            "use hostAliases",
        ),
        (pod("routes: {a: {env: A, protocol: tcp}}", env=[{"name": "A", "value": "db"}]), "HOST:PORT"),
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
    response = review({"request": {"uid": "1", "namespace": "team", "object": miswired}}, SHIM, str)[
        "response"
    ]
    (change,) = json.loads(base64.b64decode(response["patch"]))
    assert (response["allowed"], change["path"]) == (True, "/metadata")
    assert cause in change["value"]["annotations"][UNWIRED]
    assert cause in response["warnings"][0]


def values(container):
    return {entry["name"]: entry.get("value") for entry in container["env"]}


def test_a_route_by_host_leaves_the_agents_proxy_and_bundle_to_the_shim():
    env = [
        {"name": "HTTPS_PROXY", "valueFrom": SECRET},
        {"name": "NO_PROXY", "value": ".svc,10.0.0.0/8"},
        {"name": "REQUESTS_CA_BUNDLE", "value": "/etc/ca/company.pem"},
    ]
    mounts = [{"name": "ca", "mountPath": "/etc/ca/company.pem", "subPath": "ca.crt"}]
    agent, shim = wired("routes: {tools: {host: tools.team.svc}}", env=env, volumeMounts=mounts)
    setup, given = setup_of(shim), values(agent)
    assert given["HTTPS_PROXY"] == given["http_proxy"] == f"http://127.0.0.1:{setup.proxy.port}"
    assert given["NO_PROXY"] == "127.0.0.1,localhost,10.0.0.0/8"
    assert given["REQUESTS_CA_BUNDLE"].startswith(f"{setup.proxy.folder}/")
    assert agent["volumeMounts"][-1]["mountPath"] == setup.proxy.folder
    assert originals(shim) == [entry | {"name": PREFIX + entry["name"]} for entry in env[:2]]
    assert setup.image_folder in [mount["mountPath"] for mount in shim["volumeMounts"]]


def test_a_route_by_variable_shows_the_shim_the_agents_bundle():
    env = [{"name": "LLM", "value": "https://llm"}, {"name": "SSL_CERT_FILE", "value": "/etc/ca/ca.pem"}]
    mounts = [{"name": "ca", "mountPath": "/etc/ca/ca.pem", "subPath": "ca.crt"}]
    _, shim = wired("routes: {llm: LLM}", env=env, volumeMounts=mounts)
    own = mounts[0] | {"mountPath": setup_of(shim).trust["SSL_CERT_FILE"], "readOnly": True}
    assert own in shim["volumeMounts"]


@pytest.mark.parametrize(
    "agent",
    [
        {},
        {"envFrom": [{"secretRef": {"name": "keys"}}]},
        {"env": [{"name": "OPENAI_BASE_URL", "valueFrom": {"secretKeyRef": OPTIONAL}}]},
    ],
)
def test_a_providers_variable_that_the_manifest_does_not_state_is_left_alone(agent):
    changed, shim = wired("routes: {llm: OPENAI_BASE_URL}", **agent)
    assert [each for each in changed["env"] if each["name"] == "OPENAI_BASE_URL"] == agent.get("env", [])
    proxy = setup_of(shim).proxy
    assert (proxy.hosts, proxy.host_variables) == ({"llm": "api.openai.com"}, {"llm": "OPENAI_BASE_URL"})


@pytest.mark.parametrize(
    ("wiring", "env", "is_read"),
    [
        ("routes: {a: {host: a}}", [], True),
        ("routes: {a: A}", [{"name": "A", "valueFrom": {"secretKeyRef": OPTIONAL}}], True),
        ("{pythonProbe: true, runAsUser: 1}", [], True),
        ("{pythonProbe: true, runAsUser: 1}", [{"name": "PYTHONPATH", "value": ""}], False),
        ("routes: {llm: OPENAI_BASE_URL}", [{"name": "OPENAI_BASE_URL", "valueFrom": SECRET}], False),
    ],
)
def test_the_image_is_read_only_where_the_wiring_would_hide_one_of_its_variables(wiring, env, is_read):
    spec = inject(pod(wiring, image="theirs", env=env), SHIM, "CA")["spec"]
    images = [each["image"] for each in spec["initContainers"]]
    assert images == [SHIM.image, "theirs"] * is_read + [SHIM.image]
    mounted = {mount["name"] for each in spec["initContainers"] for mount in each["volumeMounts"]}
    assert mounted == {volume["name"] for volume in spec["volumes"]}


def test_the_shim_is_shown_the_variables_that_may_hold_credentials():
    env = [
        {"name": "REGION", "value": "north"},
        {"name": "API_KEY", "value": "written"},
        {"name": "DB", "valueFrom": SECRET},
    ]
    _, shim = wired("inbound: http", env=env, envFrom=[{"secretRef": {"name": "keys"}, "prefix": "APP_"}])
    assert shim["env"][1:] == [
        {"name": "CHAOS_AGENTS_AGENT_API_KEY", "value": "written"},
        {"name": "CHAOS_AGENTS_FROM_SECRET_DB", "valueFrom": {"secretKeyRef": OPTIONAL}},
    ]
    source = {"name": "keys", "optional": True}
    assert shim["envFrom"] == [{"prefix": "CHAOS_AGENTS_FROM_SECRET_APP_", "secretRef": source}]


def test_an_agent_behind_a_proxy_calls_the_shims_ports_directly():
    env = [{"name": "HTTP_PROXY", "value": "http://proxy:3128"}, {"name": "no_proxy", "value": ".svc"}]
    agent, shim = wired("routes: {llm: {env: LLM, default: 'http://llm'}}", env=env)
    assert (values(agent)["HTTP_PROXY"], values(agent)["no_proxy"]) == ("http://proxy:3128", "127.0.0.1,.svc")
    assert values(shim)[f"{PREFIX}HTTP_PROXY"] == "http://proxy:3128"


def test_a_tcp_route_leaves_the_login_to_the_agent():
    env = [
        {"name": "PASSWORD", "valueFrom": SECRET},
        {"name": "DB", "value": "postgres://app:$(PASSWORD)@db:5432/app"},
    ]
    agent, shim = wired("routes: {db: {env: DB, protocol: tcp}}", env=env)
    assert values(agent)["DB"] == "postgres://app:$(PASSWORD)@127.0.0.1:21710/app"
    assert originals(shim) == [{"name": f"{PREFIX}DB", "value": "postgres://db:5432"}]


@pytest.mark.parametrize(
    ("agents", "shims"),
    [
        ({"env": [{"name": "DB", "valueFrom": SECRET}]}, [{"name": f"{PREFIX}DB", "valueFrom": SECRET}]),
        (
            {"env": [{"name": "URL", "valueFrom": SECRET}, {"name": "DB", "value": "$(URL)"}]},
            [
                {"name": f"{PREFIX}URL", "valueFrom": SECRET},
                {"name": f"{PREFIX}DB", "value": f"$({PREFIX}URL)"},
            ],
        ),
        (
            {"envFrom": [{"secretRef": {"name": "keys"}}]},
            [{"name": f"{PREFIX}DB", "valueFrom": {"secretKeyRef": OPTIONAL | {"key": "DB"}}}],
        ),
    ],
)
def test_a_database_url_in_a_secret_stays_and_the_agent_gets_its_hosts_from_the_shim(agents, shims):
    agent, shim = wired("routes: {db: {env: DB, protocol: tcp}}", **agents)
    assert (agent["env"], originals(shim)) == (agents.get("env", []), shims)
    setup = setup_of(shim)
    assert (setup.routes[0].by_alias, setup.hosts.taken_ports) == (True, [8080])
    (read,) = agent["volumeMounts"]
    (written,) = (mount for mount in shim["volumeMounts"] if mount["name"] == read["name"])
    assert (read["mountPath"], read["readOnly"], written["readOnly"]) == ("/etc/hosts", True, False)
    assert f"{written['mountPath']}/{read['subPath']}" == setup.hosts.file


def test_a_tcp_routes_host_and_port_may_be_apart_and_hidden():
    env = [{"name": "PGHOST", "valueFrom": SECRET}, {"name": "PGPORT", "value": "6432"}]
    agent, shim = wired("routes: {db: {env: PGHOST, portEnv: PGPORT, protocol: tcp}}", env=env)
    assert values(agent) == {"PGHOST": "127.0.0.1", "PGPORT": "21710"}
    (route,) = setup_of(shim).routes
    assert [entry["name"] for entry in originals(shim)] == [route.upstream_variable, route.port_variable]


def test_the_shim_gets_a_databases_tls_options_and_files_and_not_its_login():
    url = "postgresql://app:$(PASSWORD)@db/app?sslmode=verify-full&sslrootcert=/etc/db/ca.crt"
    env, wiring = [{"name": "DB", "value": url}], "routes: {db: {env: DB, protocol: postgres}}"
    agent, shim = wired(wiring, env=env, volumeMounts=[{"name": "ca", "mountPath": "/etc/db"}])
    assert values(agent) == {"DB": "postgresql://app:$(PASSWORD)@127.0.0.1:21710/app?sslmode=disable"}
    assert originals(shim)[0]["value"] == "postgresql://db?sslmode=verify-full&sslrootcert=/etc/db/ca.crt"
    (mount,) = (each for each in shim["volumeMounts"] if each["name"] == "ca")
    assert setup_of(shim).routes[0].files == {"/etc/db/ca.crt": f"{mount['mountPath']}/ca.crt"}
    assert "mount it from" in inject(pod(wiring, env=env), SHIM, "CA")["metadata"]["annotations"][UNWIRED]


def test_a_stdio_route_gives_the_agent_the_wrapper_and_its_port():
    agent, shim = wired("routes: {files: {protocol: stdio}}")
    assert values(agent) == {"CHAOS_AGENTS_STDIO": "files=21710"}
    assert agent["volumeMounts"][0]["mountPath"] == setup_of(shim).wrapper_folder == "/chaos-agents/bin"


@pytest.mark.parametrize(
    ("probes", "sign"), [({}, "connection"), ({"readinessProbe": {"exec": {"command": ["true"]}}}, "probe")]
)
def test_a_worker_needs_no_port_and_is_ready_by_its_probe_or_a_connection(probes, sign):
    agent, shim = wired("{worker: true, routes: {llm: OPENAI_BASE_URL}}", ports=[], **probes)
    setup = setup_of(shim)
    assert (setup.worker, setup.agent_port, setup.inbound, setup.health) == (sign, None, None, None)
    assert agent.get("readinessProbe") == probes.get("readinessProbe")


@pytest.mark.parametrize(
    ("wiring", "fix"),
    [
        ("{worker: true, inbound: 80}", "remove one of worker and inbound"),
        ("{worker: true, health: /}", "readinessProbe"),
    ],
)
def test_a_worker_with_what_needs_a_port_is_told_the_fix(wiring, fix):
    assert fix in inject(pod(wiring, ports=[]), SHIM, "CA")["metadata"]["annotations"][UNWIRED]
