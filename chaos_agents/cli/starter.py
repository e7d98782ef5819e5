"""What `init` proposes for a workload or a command. Nothing here acts, and no variable's value is copied."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from chaos_agents.base.errors import BadInput, suggest
from chaos_agents.spec.campaign import GROUP, VERSION
from chaos_agents.spec.wiring import ANNOTATION, is_http_url
from chaos_agents.stages.kubernetes.names import INJECT, Manifest

# Each provider's route and its variables, the usual one first, by the variable that holds its key.
_PROVIDERS = {
    "OPENAI_API_KEY": ("openai", "OPENAI_BASE_URL", "OPENAI_API_BASE"),
    "ANTHROPIC_API_KEY": ("anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"),
    "GEMINI_API_KEY": ("gemini", "GOOGLE_GEMINI_BASE_URL"),
    "GOOGLE_API_KEY": ("gemini", "GOOGLE_GEMINI_BASE_URL"),
}
_MODEL_ROUTES = {route for route, *_ in _PROVIDERS.values()}
_URL_ENDING = re.compile(r"_(BASE_URL|API_URL|API_BASE|URL|URI|ENDPOINT)$")
# Telemetry and proxies are not the agent's work, and the rest are addresses that it only hands out.
_NO_UPSTREAM = re.compile(r"(?i)OTEL_|SENTRY|_PROXY$|PUBLIC|CALLBACK|REDIRECT|ISSUER|ORIGIN|INDEX_URL")
_PORT_OPTION = re.compile(r"(--port=)\d+|((?:[\d.]+|localhost)?:)\d+")
_MOST_ROUTES = 12


@dataclass
class Proposal:
    name: str
    wiring: dict[str, Any]
    target: dict[str, Any]
    can_kill: bool
    advice: list[str] = field(default_factory=list)


def dns_label(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:50].strip("-") or "agent"


def routes_for(variables: Mapping[str, str | None], named: Iterable[str]) -> dict[str, str]:
    """A value is None where it comes from elsewhere, such as a Secret."""
    routes: dict[str, str] = {}
    for key, (route, *spellings) in _PROVIDERS.items():
        if present := [name for name in spellings if name in variables] or spellings[: key in variables]:
            routes[route] = present[0]
    guessed = (
        name
        for name, value in variables.items()
        if value and is_http_url(value) and not _NO_UPSTREAM.search(name)
    )
    for variable in (*named, *guessed):
        if variable not in routes.values():
            route = dns_label(_URL_ENDING.sub("", variable))
            routes[dns_label(variable) if route in (*routes, "inbound") else route] = variable
    return dict(list(routes.items())[:_MOST_ROUTES])


def for_command(
    command: Sequence[str], name: str | None, environment: Mapping[str, str], named: Sequence[str]
) -> tuple[Proposal, dict[str, Any]]:
    """Also gives the LocalAgents. A shell holds many URLs, so only the providers' are taken unasked."""
    script = next((PurePosixPath(word).stem for word in command if word.endswith((".py", ".js", ".ts"))), "")
    name = dns_label(name or script)
    known = {variable for key, (_, *spellings) in _PROVIDERS.items() for variable in (key, *spellings)}
    routes = routes_for({variable: None for variable in environment if variable in known}, named)
    words = [word.replace("$(", "$$(") for word in command]
    for index, word in enumerate(words):
        if word.isdigit() and words[index - 1] in ("--port", "-p"):
            words[index] = "$(PORT)"
        elif found := _PORT_OPTION.fullmatch(word):
            words[index] = f"{found[1] or found[2]}$(PORT)"
    target = {"selector": {"matchLabels": {"app": name}}, "service": {"name": name}}
    proposal = Proposal(name, {"routes": routes}, target, can_kill=True)
    if not any(word.endswith("$(PORT)") and "$$(" not in word for word in words):
        proposal.advice.append("The agent must listen on the port in PORT, or take $(PORT) in its command.")
    process = {"name": name, "labels": {"app": name}, "command": words, "shim": proposal.wiring}
    return proposal, {"apiVersion": f"{GROUP}/{VERSION}", "kind": "LocalAgents", "processes": [process]}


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
    if folder := _config_folder(pod, agent):
        proposal.wiring["config"] = folder
    if "runAsUser" in (pod.get("securityContext") or {}) | (agent.get("securityContext") or {}):
        proposal.can_kill = proposal.wiring["processControl"] = True
    proposal.wiring["routes"] = routes

    hidden = [v for v, value in variables.items() if value is None and _URL_ENDING.search(v)]
    hidden = [variable for variable in hidden if variable not in routes.values()]
    doubts = {
        f"No Service selects its pods, so {proposal.name} is a guess; correct target.service.": not service,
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
    for route in proposal.wiring["routes"]:
        failure = {"rateLimit": {}} if route in _MODEL_ROUTES else {"httpError": {"status": 503}}
        steps.append(step(f"{route}-fails", {"route": route}, failure, probability=0.5))
        steps.append(step(f"{route}-hangs", {"route": route}, {"hang": {}}, probability=0.3))
    if proposal.can_kill:
        agent = proposal.wiring.get("agent", proposal.name)
        steps.append(step("killed-while-draining", {"agent": agent}, {"killMidRetirement": {}}))
    return steps
