"""Puts a shim into a pod. These are functions of the manifest alone."""

import copy
from collections.abc import Iterator
from pathlib import PurePosixPath

from chaos_agents.base.errors import BadInput, suggest
from chaos_agents.control.setup import (
    DESK_VARIABLE,
    ORIGINAL_PREFIX,
    HostsSetup,
    ProxySetup,
    ShimSetup,
    loopback_url,
)
from chaos_agents.spec.files import parse_pod_wiring
from chaos_agents.spec.own_urls import AWS_KEY_VARIABLES, with_urls_kept
from chaos_agents.spec.wiring import ANNOTATION, PodWiring
from chaos_agents.stages.kubernetes import image_reader, variables
from chaos_agents.stages.kubernetes.containers import (
    ANY_HOST,
    Workload,
    container,
    control_setup,
    with_cpu_limit,
)
from chaos_agents.stages.kubernetes.credential_variables import credential_variables
from chaos_agents.stages.kubernetes.names import (
    CONTROL_PORT,
    DESK_PORT,
    FIRST_ROUTE_PORT,
    INBOUND,
    INBOUND_PORT,
    METRICS_PORT,
    SHIM,
    UNWIRED,
    Manifest,
)
from chaos_agents.stages.kubernetes.trust import share_tls_files, share_trust

_MARKER = "/chaos-agents/agent"
_PROBE = "/chaos-agents/probe"
_WITH_TLS = {"http", "redis", "postgres"}
_BUNDLES = "/chaos-agents/trust"
_WRAPPER = "/chaos-agents/bin"
_HOSTS = "/chaos-agents/hosts"
_CONFIG_SOURCE = "/chaos-agents/config-source"
_CONFIG_MIRROR = "/chaos-agents/config-mirror"
_CONFIG_SIGNS = "/chaos-agents/config-signs"
_TOKEN = "/var/run/secrets/kubernetes.io/serviceaccount"
_EMPTY_VOLUME = "chaos-agents-empty"
_PROBE_VOLUME = "chaos-agents-probe"
_READ_ONLY_VOLUMES = {"configMap", "secret", "projected", "downwardAPI", "image"}
_IMAGE_USER = 65532
_LONGEST_ANNOTATION = 16_384


def inject(pod: Manifest, workload: Workload, client_ca: str) -> Manifest:
    """The pod with its shim. One that cannot be wired gains only an annotation that says why."""
    if any(existing["name"] == SHIM for existing in pod["spec"].get("initContainers", [])):
        return pod
    wired = copy.deepcopy(pod)
    try:
        _wire(wired, workload, client_ca)
    except BadInput as error:
        return unwired(pod, str(error))
    return wired


def unwired(pod: Manifest, cause: str) -> Manifest:
    annotations = pod["metadata"].get("annotations", {}) | {UNWIRED: cause[:2000]}
    return pod | {"metadata": pod["metadata"] | {"annotations": annotations}}


def _wire(pod: Manifest, workload: Workload, client_ca: str) -> None:
    spec, wiring = pod["spec"], _wiring(pod)
    agent = _agent(spec, wiring)
    _check_room(spec, wiring)
    workload = with_cpu_limit(workload, agent)
    wiring, host_variables = variables.leave_unseen_alone(agent, wiring)
    wiring = with_urls_kept(wiring, lambda name: variables.seen_value(agent, name))
    own_urls = variables.give_defaults(agent, wiring.routes)
    readers = _image_readers(spec, agent, wiring, workload)
    inbound = None if wiring.inbound is None else _port_number(agent, wiring.inbound)
    agent_port, health = _health(agent, wiring, inbound)
    originals = variables.originals(agent, wiring.routes, AWS_KEY_VARIABLES if wiring.sign_aws else ())
    secret_variables, secret_sources = credential_variables(agent)
    protocols = {route.protocol for route in wiring.routes.values()}
    trust, trust_mounts = share_trust(agent) if protocols & _WITH_TLS and not readers else ({}, [])
    files, file_mounts = share_tls_files(agent, wiring.routes)
    routes = [
        each.model_copy(update={"files": files or None}) for each in variables.redirect(agent, wiring.routes)
    ]
    setup = ShimSetup.model_validate(
        {
            "agent": wiring.agent or agent["name"],
            "control": control_setup(client_ca),
            "routes": routes,
            "agentPort": agent_port,
            "worker": _worker_sign(agent) if wiring.worker else None,
            "health": health,
            "healthHeaders": _probe_headers(agent) if health else None,
            "metricsPort": METRICS_PORT if workload.metrics else None,
            "metricsClient": workload.scraper,
            "inbound": {"host": ANY_HOST, "port": INBOUND_PORT} if inbound else None,
            "config": {"source": _CONFIG_SOURCE, "mirror": _CONFIG_MIRROR, "signs": _CONFIG_SIGNS}
            if wiring.config
            else None,
            "process": {"markerMount": _MARKER} if wiring.process_control else None,
            "probeFolder": _PROBE if wiring.python_probe else None,
            "proxy": _proxy(agent, wiring, host_variables),
            "imageFolder": image_reader.FOLDER if readers else None,
            "trust": trust,
            "wrapperFolder": _WRAPPER if "stdio" in protocols else None,
            "deskPort": DESK_PORT,
        }
    )
    if any(route.by_alias for route in setup.routes):
        setup = setup.model_copy(update={"hosts": _hosts(spec, agent, agent_port)})
    agent.setdefault("env", []).append({"name": DESK_VARIABLE, "value": loopback_url(DESK_PORT)})

    shim = container(SHIM, "chaos_agents.shim", setup, workload)
    shim["restartPolicy"] = "Always"
    # Holds the agent back until the routes listen and the mirror is filled.
    shim["startupProbe"] = {"tcpSocket": {"port": CONTROL_PORT}, "periodSeconds": 1, "failureThreshold": 120}
    shim["env"] += [*originals, *secret_variables]
    if secret_sources:
        shim["envFrom"] = secret_sources
    shim["securityContext"] |= _user(spec, agent, wiring)
    # Kubernetes mounts the pod's token in each container that has nothing at this path.
    _add_volume(spec, _EMPTY_VOLUME)
    _mount(shim, _EMPTY_VOLUME, _TOKEN, read_only=True)
    shim["volumeMounts"] += [*trust_mounts, *file_mounts]

    if workload.metrics:
        shim["ports"].append({"name": "chaos-metrics", "containerPort": METRICS_PORT})
    if setup.proxy:
        _share(spec, agent, shim, "chaos-agents-trust", _BUNDLES)
        variables.use_proxy(agent, setup.proxy, own_urls)
    elif "http" in protocols:
        variables.keep_loopback_off_proxies(agent)
    if setup.hosts:
        _share(spec, agent, shim, "chaos-agents-hosts", _HOSTS)
        agent["volumeMounts"][-1] |= {"mountPath": "/etc/hosts", "subPath": "hosts"}
    if setup.wrapper_folder:
        _share(spec, agent, shim, "chaos-agents-bin", _WRAPPER)
    if inbound:
        shim["ports"].append(_take_over(agent, inbound))
        pod["metadata"].setdefault("labels", {})[INBOUND] = str(inbound)
    if wiring.config:
        _mirror_config(spec, agent, shim, wiring.config)
    if wiring.process_control:
        spec["shareProcessNamespace"] = True
        _mount(agent, _EMPTY_VOLUME, _MARKER, read_only=True)
    if wiring.python_probe:
        _share(spec, agent, shim, _PROBE_VOLUME, _PROBE, read_only=False)
        variables.prepend(agent, "PYTHONPATH", _PROBE, ":")
    if setup.proxy:
        variables.prepend(agent, "PYTHONPATH", _BUNDLES, ":")
    if readers:
        _mount(shim, image_reader.VOLUME, image_reader.FOLDER, read_only=True)
        _mount(readers[0], _EMPTY_VOLUME, _TOKEN, read_only=True)
    # Last, so that the pod's own init containers have prepared what the shim reads.
    spec.setdefault("initContainers", []).extend([*readers, shim])
    pod["metadata"]["annotations"].pop(UNWIRED, None)


def _wiring(pod: Manifest) -> PodWiring:
    text = pod["metadata"].get("annotations", {}).get(ANNOTATION)
    if text is None:
        raise BadInput(f"it has no annotation {ANNOTATION}; add one that names its routes")
    if len(text) > _LONGEST_ANNOTATION:
        raise BadInput(f"{ANNOTATION}: use at most {_LONGEST_ANNOTATION:,} characters")
    return parse_pod_wiring(ANNOTATION, text)


def _agent(spec: Manifest, wiring: PodWiring) -> Manifest:
    containers: dict[str, Manifest] = {each["name"]: each for each in spec["containers"]}
    name = wiring.container or spec["containers"][0]["name"]
    if name not in containers:
        raise BadInput(f"container: the pod has none named {name}; {suggest(name, containers)}")
    return containers[name]


def _check_room(spec: Manifest, wiring: PodWiring) -> None:
    if spec.get("hostNetwork"):
        raise BadInput("the shim would open its ports on the node; remove hostNetwork")
    if spec.get("hostPID") and wiring.process_control:
        raise BadInput("processControl: it would reach the node's processes; remove it or hostPID")
    needed = {
        CONTROL_PORT,
        INBOUND_PORT,
        DESK_PORT,
        METRICS_PORT,
        *range(FIRST_ROUTE_PORT, FIRST_ROUTE_PORT + len(wiring.routes)),
    }
    for each in (*spec["containers"], *spec.get("initContainers", [])):
        for port in each.get("ports", []):
            if port["containerPort"] in needed:
                raise BadInput(f"the shim needs port {port['containerPort']}; move {each['name']} off it")


def _image_readers(spec: Manifest, agent: Manifest, wiring: PodWiring, workload: Workload) -> list[Manifest]:
    """Only where the wiring sets a variable that the image may set too."""
    hides_path = wiring.python_probe and not variables.is_stated(agent, "PYTHONPATH")
    replaced = (name for route in wiring.routes.values() if not route.default for name in route.variables)
    if (
        not wiring.uses_proxy
        and not hides_path
        and all(variables.is_stated(agent, name) for name in replaced)
    ):
        return []
    _add_volume(spec, image_reader.VOLUME)
    probe_mount = {"name": _PROBE_VOLUME, "mountPath": _PROBE} if hides_path else None
    return image_reader.reader_containers(agent, workload, probe_mount)


def _proxy(agent: Manifest, wiring: PodWiring, host_variables: dict[str, str]) -> ProxySetup | None:
    """It takes the port of the first route that goes through it."""
    urls = {name: f"{ORIGINAL_PREFIX}{route.env}" for name, route in wiring.routes.items() if route.keep_url}
    # The probe gives the image's PYTHONPATH back by itself.
    hides_path = not wiring.python_probe and not variables.is_stated(agent, "PYTHONPATH")
    for port, route in enumerate(wiring.routes.values(), start=FIRST_ROUTE_PORT):
        if route.is_proxied:
            return ProxySetup(
                port=port,
                hosts=wiring.hosts,
                host_variables=host_variables,
                urls=urls,
                hides_python_path=hides_path,
                folder=_BUNDLES,
            )
    return None


def _hosts(spec: Manifest, agent: Manifest, agent_port: int | None) -> HostsSetup:
    """For a database URL that is wholly in a Secret or ConfigMap. See shim/host_aliases.py."""
    if any(mount["mountPath"].rstrip("/") == "/etc/hosts" for mount in agent.get("volumeMounts", [])):
        raise BadInput(
            "routes: the shim needs /etc/hosts for a URL that the webhook cannot see into; use hostAliases "
            "in place of that mount, or write the URL under `env`, as in redis://:$(PASSWORD)@cache:6379"
        )
    containers = (*spec["containers"], *spec.get("initContainers", []))
    taken = {port["containerPort"] for each in containers for port in each.get("ports", [])}
    return HostsSetup(file=f"{_HOSTS}/hosts", taken_ports=sorted(filter(None, {*taken, agent_port})))


def _port_number(agent: Manifest, port: str | int) -> int:
    if isinstance(port, int):
        return port
    named: dict[str, int] = {p["name"]: p["containerPort"] for p in agent.get("ports", []) if "name" in p}
    if port not in named:
        raise BadInput(f"{agent['name']} has no port named {port}; {suggest(port, named)}")
    return named[port]


def _health(agent: Manifest, wiring: PodWiring, inbound: int | None) -> tuple[int | None, str | None]:
    """The one port on which the shim calls the agent, and the health path there."""
    probe = agent.get("readinessProbe", {}).get("httpGet")
    probed = _port_number(agent, probe["port"]) if probe and probe.get("scheme") != "HTTPS" else None
    port = inbound or probed or next((each["containerPort"] for each in agent.get("ports", [])), None)
    if wiring.health and port is None:
        fix = "remove it, and give a worker a readinessProbe" if wiring.worker else "add `inbound: PORT`"
        raise BadInput(f"health: the container states no port; {fix}")
    if wiring.health or probed is None or probed != port:
        return port, wiring.health
    return port, "/" + probe.get("path", "").removeprefix("/")


def _worker_sign(agent: Manifest) -> str:
    """The kubelet calls a container with no probe ready as soon as it runs."""
    return "probe" if agent.keys() & {"readinessProbe", "startupProbe"} else "connection"


def _probe_headers(agent: Manifest) -> list[list[str]] | None:
    """A server may answer only to a certain Host or token, also on the path that the wiring names."""
    headers = agent.get("readinessProbe", {}).get("httpGet", {}).get("httpHeaders", [])
    return [[header["name"], header.get("value", "")] for header in headers] or None


def _take_over(agent: Manifest, number: int) -> Manifest:
    """Moves the port's name to the shim, and with it every Service that targets that name."""
    taken: Manifest = {"containerPort": INBOUND_PORT}
    for port in agent.get("ports", []):
        if port["containerPort"] == number and port.get("protocol", "TCP") == "TCP" and "name" in port:
            taken["name"] = port.pop("name")
            break
    # A fault on inbound calls must not make the kubelet restart the agent.
    for action in _kubelet_calls(agent):
        if action["port"] == taken.get("name"):
            action["port"] = number
    return taken


def _kubelet_calls(agent: Manifest) -> Iterator[Manifest]:
    probes = [agent.get(kind, {}) for kind in ("startupProbe", "readinessProbe", "livenessProbe")]
    hooks = [agent.get("lifecycle", {}).get(kind, {}) for kind in ("postStart", "preStop")]
    for handler in (*probes, *hooks):
        yield from (handler[kind] for kind in ("httpGet", "tcpSocket") if kind in handler)


def _user(spec: Manifest, agent: Manifest, wiring: PodWiring) -> Manifest:
    """With no capabilities, only the agent's own user may signal it, measure it or read its files."""
    stated = spec.get("securityContext", {}) | agent.get("securityContext", {})
    user = stated.get("runAsUser", wiring.run_as_user)
    group = stated.get("runAsGroup", wiring.run_as_group)
    reaches_in = wiring.process_control or wiring.python_probe
    if user is None and reaches_in:
        key = "processControl" if wiring.process_control else "pythonProbe"
        raise BadInput(
            f"{key}: the pod does not state the agent's uid; "
            f"add runAsUser and runAsGroup to its securityContext or to {ANNOTATION}"
        )
    if user == 0 and not reaches_in:
        user = _IMAGE_USER
    settings = {"runAsUser": user, "runAsGroup": group, "runAsNonRoot": user != 0}
    return {key: value for key, value in settings.items() if value is not None}


def _mirror_config(spec: Manifest, agent: Manifest, shim: Manifest, folder: str) -> None:
    mounts = {PurePosixPath(mount["mountPath"]): mount for mount in agent.get("volumeMounts", [])}
    path = PurePosixPath(folder)
    if path not in mounts:
        others = {str(other) for other in mounts} - {_TOKEN}
        raise BadInput(f"config: no volume is mounted at {folder}; {suggest(folder, others)}")
    if inner := next((other for other in mounts if path in other.parents), None):
        raise BadInput(f"config: the mount at {inner} would hide the mirror; use one projected volume")
    mount = mounts[path]
    if "subPath" in mount or "subPathExpr" in mount:
        raise BadInput(f"config: {folder} is a subPath, which never sees a change; mount the whole volume")
    volume: Manifest = next((each for each in spec["volumes"] if each["name"] == mount["name"]), {})
    if not mount.get("readOnly") and not volume.keys() & _READ_ONLY_VOLUMES:
        raise BadInput(f"config: the agent's writes to {folder} would be lost; mount it with readOnly: true")
    _add_volume(spec, "chaos-agents-config")
    _mount(shim, mount["name"], _CONFIG_SOURCE, read_only=True)
    _mount(shim, "chaos-agents-config", _CONFIG_MIRROR)
    mount.update(name="chaos-agents-config", readOnly=True)
    _share(spec, agent, shim, "chaos-agents-signs", _CONFIG_SIGNS, read_only=False)


def _share(
    spec: Manifest, agent: Manifest, shim: Manifest, volume: str, path: str, *, read_only: bool = True
) -> None:
    """`read_only` is for the agent. The shim always writes."""
    _add_volume(spec, volume)
    _mount(shim, volume, path)
    _mount(agent, volume, path, read_only=read_only)


def _add_volume(spec: Manifest, name: str) -> None:
    # In memory, as Secrets are, since a mirror may hold one.
    spec.setdefault("volumes", []).append({"name": name, "emptyDir": {"medium": "Memory"}})


def _mount(target: Manifest, volume: str, path: str, *, read_only: bool = False) -> None:
    target.setdefault("volumeMounts", []).append({"name": volume, "mountPath": path, "readOnly": read_only})
