"""What `init` proposes for a workload or a command. Nothing here acts, and no variable's value is copied."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from chaos_agents.base.errors import BadInput, suggest
from chaos_agents.learning.campaign import API_VERSION
from chaos_agents.learning.command import Command, dns_label
from chaos_agents.learning.routes import PROVIDERS, URL_ENDING, routes_for
from chaos_agents.spec.wiring import ANNOTATION
from chaos_agents.stages.kubernetes.names import INJECT, Manifest

_MODEL_ROUTES = {route for route, *_ in PROVIDERS.values()}


@dataclass
class Proposal:
    name: str
    wiring: dict[str, Any]
    target: dict[str, Any]
    can_kill: bool
    advice: list[str] = field(default_factory=list)


def for_command(
    command: Command,
    name: str,
    environment: Mapping[str, str],
    named: Sequence[str],
    workers: Mapping[str, Command],
) -> tuple[Proposal, dict[str, Any]]:
    """Also gives the LocalAgents. A shell holds many URLs, so only the providers' are taken unasked."""
    known = {variable for key, (_, *spellings) in PROVIDERS.items() for variable in (key, *spellings)}
    routes = routes_for({each: environment[each] for each in environment if each in (*known, *named)}, named)
    target = {"selector": {"matchLabels": {"app": name}}, "service": {"name": name}}
    proposal = Proposal(name, {"routes": routes}, target, can_kill=True)
    if not command.takes_port:
        proposal.advice.append("The agent must listen on the port in PORT, or take $(PORT) in its command.")
    processes = [
        {"name": own, "labels": {"app": name}}
        | ({"worker": True} if own in workers else {})
        | {"command": each.words}
        | ({"env": each.env} if each.env else {})
        | {"shim": deepcopy(proposal.wiring)}
        for own, each in {name: command, **workers}.items()
    ]
    return proposal, {"apiVersion": API_VERSION, "kind": "LocalAgents", "processes": processes}


def choose_workload(source: str, manifests: Sequence[Manifest], name: str | None) -> Manifest:
    workloads = {
        each["metadata"]["name"]: each
        for each in manifests
        if each.get("kind") in ("Deployment", "StatefulSet")
    }
    if not workloads:
        raise BadInput(f"{source}: it holds no Deployment or StatefulSet; for a command, put -- before it")
    if name is None and len(workloads) > 1:
        raise BadInput(f"{source}: it holds several workloads; add --name with one of {', '.join(workloads)}")
    if name is not None and name not in workloads:
        raise BadInput(f"{source}: it holds no workload named {name}; {suggest(name, workloads)}")
    return workloads[name] if name else next(iter(workloads.values()))


def for_workload(workload: Manifest, services: Sequence[Manifest], named: Sequence[str]) -> Proposal:
    name, template = workload["metadata"]["name"], workload["spec"]["template"]
    pod, agent = template["spec"], template["spec"]["containers"][0]
    variables = {each["name"]: each.get("value") for each in agent.get("env") or []}
    routes = routes_for(variables, named)
    proposal = Proposal(dns_label(name), {"agent": name}, {"selector": workload["spec"]["selector"]}, False)
    service, target_port = _service(template["metadata"].get("labels") or {}, services)
    proposal.target["service"] = service or {"name": proposal.name}
    declared = (port.get("name") or port["containerPort"] for port in agent.get("ports") or [])
    if inbound := target_port or next(declared, None):
        proposal.wiring["inbound"] = inbound
    # Stores' routes are written out, with their protocol.
    if is_worker := not inbound and any(isinstance(route, dict) for route in routes.values()):
        proposal.wiring["worker"] = True
    if folder := _config_folder(pod, agent):
        proposal.wiring["config"] = folder
    if "runAsUser" in (pod.get("securityContext") or {}) | (agent.get("securityContext") or {}):
        proposal.can_kill = proposal.wiring["processControl"] = True
    proposal.wiring["routes"] = routes

    hidden = [v for v, value in variables.items() if value is None and URL_ENDING.search(v)]
    hidden = [variable for variable in hidden if variable not in routes.values()]
    doubts = {
        f"No Service selects its pods, so {proposal.name} is a guess; correct target.service.": not service,
        "With no port it seems a worker: select its front too, or replace `worker` by `inbound`.": is_worker,
        f"{', '.join(hidden)} may hold an HTTP URL; if so, add it to `routes`.": hidden,
        "The variables in its envFrom were not read; add those that hold a URL to `routes`.": "envFrom"
        in agent,
        "To kill and measure it, add `processControl: true` and its `runAsUser`.": not proposal.can_kill,
        f"{agent['name']} is taken for the agent; name another with `container`.": len(pod["containers"]) > 1,
    }
    proposal.advice += [advice for advice, applies in doubts.items() if applies]
    return proposal


def _service(
    labels: Mapping[str, str], services: Sequence[Manifest]
) -> tuple[Manifest | None, str | int | None]:
    for service in services:
        selector, ports = service["spec"].get("selector"), service["spec"].get("ports")
        if selector and ports and selector.items() <= labels.items():
            port = next((each for each in ports if each.get("name") == "http"), ports[0])
            return {"name": service["metadata"]["name"], "port": port["port"]}, port.get(
                "targetPort", port["port"]
            )
    return None, None


def _config_folder(pod: Manifest, agent: Manifest) -> str | None:
    maps = {volume["name"] for volume in pod.get("volumes") or [] if "configMap" in volume}
    mounts = agent.get("volumeMounts") or []
    whole = (
        m["mountPath"] for m in mounts if m["name"] in maps and not m.keys() & {"subPath", "subPathExpr"}
    )
    paths = [PurePosixPath(mount["mountPath"]) for mount in mounts]
    return next((path for path in whole if not any(PurePosixPath(path) in p.parents for p in paths)), None)


def patch_for(annotation: str) -> Manifest:
    metadata = {"labels": {INJECT: "true"}, "annotations": {ANNOTATION: annotation}}
    return {"spec": {"template": {"metadata": metadata}}}


def steps_for(proposal: Proposal) -> list[dict[str, Any]]:
    """Only faults that a sound agent survives, by retrying or by failing openly."""

    def step(name: str, match: dict[str, str], inject: dict[str, Any], **more: float) -> dict[str, Any]:
        return {"name": name, "tasks": 20, "faults": [{"match": match, **more, "inject": inject}]}

    steps = []
    for route, written in proposal.wiring["routes"].items():
        failure = {"rateLimit": {}} if route in _MODEL_ROUTES else {"httpError": {"status": 503}}
        failure = failure if isinstance(written, str) else {"drop": {}}
        steps.append(step(f"{route}-fails", {"route": route}, failure, probability=0.5))
        steps.append(step(f"{route}-hangs", {"route": route}, {"hang": {}}, probability=0.3))
    if proposal.can_kill:
        agent = proposal.wiring.get("agent", proposal.name)
        steps.append(step("killed-while-draining", {"agent": agent}, {"killMidRetirement": {}}))
    return steps
