"""Points the agent's variables at the shim, and hands the shim their original values.

The webhook reads no Secret or ConfigMap. It copies references, and the kubelet resolves them for the shim.
"""

import re

from chaos_agents.base.errors import BadInput
from chaos_agents.control.setup import RouteSetup, loopback_url
from chaos_agents.spec.wiring import Route, is_http_url
from chaos_agents.stages.kubernetes.names import FIRST_ROUTE_PORT, Manifest

# Without it, the agent's PYTHONPATH or HTTP_PROXY would act on the shim.
PREFIX = "CHAOS_AGENTS_ORIGINAL_"

_REFERENCE = re.compile(r"\$\$|\$\(([^)]+)\)")
# The kubelet gives these to every container of a pod.
_SERVICE_LINK = re.compile(r"[A-Z0-9_]+_SERVICE_(HOST|PORT)(_[A-Z0-9_]+)?")


def originals(agent: Manifest, names: set[str]) -> list[Manifest]:
    """The shim's `env` for these variables of the agent, with those that they refer to and no others."""
    defined = {entry["name"] for entry in agent.get("env", [])}
    wanted = set(names)

    def follow(found: re.Match[str]) -> str:
        name = found[1]
        if name is None or (name not in defined and _SERVICE_LINK.fullmatch(name)):
            return found[0]
        wanted.add(name)
        return f"$({PREFIX}{name})"

    # Backwards, since the last definition wins and can refer only to earlier ones.
    copies: list[Manifest] = []
    for entry in reversed(agent.get("env", [])):
        if entry["name"] in wanted:
            if not any(source.get("optional") for source in entry.get("valueFrom", {}).values()):
                wanted.remove(entry["name"])
            copy = entry | {"name": PREFIX + entry["name"]}
            if "value" in entry:
                copy["value"] = _REFERENCE.sub(follow, entry["value"])
            copies.insert(0, copy)
    return [entry for name in sorted(wanted) for entry in _from_sources(agent, name)] + copies


def _from_sources(agent: Manifest, name: str) -> list[Manifest]:
    """One key of each `envFrom` source, so the shim gets no other. The kubelet skips a missing one."""
    return [
        {
            "name": PREFIX + name,
            "valueFrom": {
                by_key: {
                    "name": source[whole]["name"],
                    "key": name.removeprefix(source.get("prefix", "")),
                    "optional": True,
                }
            },
        }
        for source in agent.get("envFrom", [])
        for whole, by_key in (("configMapRef", "configMapKeyRef"), ("secretRef", "secretKeyRef"))
        if whole in source and re.fullmatch(re.escape(source.get("prefix", "")) + r"[\w.-]+", name)
    ]


def redirect(agent: Manifest, routes: dict[str, Route]) -> list[RouteSetup]:
    """Changes the agent's `env`, so take its `originals` first."""
    setups = []
    for port, (name, route) in enumerate(routes.items(), start=FIRST_ROUTE_PORT):
        known = _known_url(agent, name, route)
        _set(agent, route.env, loopback_url(port, known or ""))
        setup = {"name": name, "port": port, "upstreamVariable": PREFIX + route.env}
        setups.append(RouteSetup.model_validate(setup | {"fallback": route.fallback, "addsPath": not known}))
    return setups


def _known_url(agent: Manifest, name: str, route: Route) -> str | None:
    """The original URL, or None where only the kubelet can tell."""
    entry = _last(agent, route.env)
    if entry is None and _from_sources(agent, route.env):
        return None
    if entry and ("valueFrom" in entry or "$" in entry.get("value", "")):
        return None
    url: str | None = (entry or {}).get("value") or route.fallback
    if url is None:
        raise BadInput(
            f"routes.{name}: the container does not set {route.env}, and an image's own ENV cannot be seen; "
            f"set it, or write {{env: {route.env}, default: URL}}"
        )
    if not is_http_url(url):
        raise BadInput(f"routes.{name}: {route.env} is not a URL; start it with http:// or https://")
    return url


def prepend_python_path(agent: Manifest, folder: str) -> None:
    name = "PYTHONPATH"
    entry = _last(agent, name)
    if entry is None:
        # Where no source has it, the reference stays as written: a folder that does not exist.
        _set(agent, name, f"{folder}:$({name})" if _from_sources(agent, name) else folder)
    elif "valueFrom" in entry:
        entry["name"] = PREFIX + name
        value = f"{folder}:$({PREFIX}{name})"
        agent["env"].insert(agent["env"].index(entry) + 1, {"name": name, "value": value})
    else:
        entry["value"] = ":".join(filter(None, [folder, entry.get("value")]))


def _last(agent: Manifest, name: str) -> Manifest | None:
    return next((entry for entry in reversed(agent.get("env", [])) if entry["name"] == name), None)


def _set(agent: Manifest, name: str, value: str) -> None:
    """In place, or else first: a variable built on this one, as in $(LLM)/chat, must see the new value."""
    entry, env = {"name": name, "value": value}, agent.get("env", [])
    if _last(agent, name) is None:
        agent["env"] = [entry, *env]
    else:
        agent["env"] = [entry if old["name"] == name else old for old in env]
