"""Points the agent's variables at the shim, and hands the shim their original values.

The webhook reads no Secret or ConfigMap. It copies references, and the kubelet resolves them for the shim.
"""

import re
from collections.abc import Iterable, Mapping

from chaos_agents.base.errors import BadInput
from chaos_agents.control.proxying import NO_PROXY, PROXY_VARIABLES, through_the_shim
from chaos_agents.control.setup import ORIGINAL_PREFIX as PREFIX
from chaos_agents.control.setup import (
    PROBES_VARIABLE,
    STDIO_VARIABLE,
    ProxySetup,
    RouteSetup,
    loopback_url,
    probe_ports,
    stdio_ports,
)
from chaos_agents.protocols.stores.catalog import is_store
from chaos_agents.spec.addresses import HOW_TO_WRITE, only_address, tcp_address
from chaos_agents.spec.store_urls import for_the_agent, for_the_shim
from chaos_agents.spec.wiring import PodWiring, Route, host_of, is_http_url
from chaos_agents.stages.kubernetes.names import FIRST_ROUTE_PORT, Manifest

_LOOPBACK = "127.0.0.1"
_REFERENCE = re.compile(r"\$\$|\$\(([^)]+)\)")
# The kubelet gives these to every container of a pod.
_SERVICE_LINK = re.compile(r"[A-Z0-9_]+_SERVICE_(HOST|PORT)(_[A-Z0-9_]+)?")


def is_stated(agent: Manifest, name: str) -> bool:
    """Whether the manifest surely gives it a value, so that neither the image nor a .env file does."""
    entry = _last(agent, name)
    return entry is not None and not any(each.get("optional") for each in entry.get("valueFrom", {}).values())


def leave_unseen_alone(agent: Manifest, wiring: PodWiring) -> tuple[PodWiring, dict[str, str]]:
    """Turns a route on a provider's variable into one by host, unless the manifest states that variable.

    Setting it would hide what the image or a .env file says, and send prompts and key to the provider.
    Also gives the variables of those routes.
    """
    routes, unseen = dict(wiring.routes), {}
    for name, route in wiring.routes.items():
        if route.env and route.fallback and not route.default and not is_stated(agent, route.env):
            routes[name], unseen[name] = Route(host=host_of(route.fallback)), route.env
    return wiring.model_copy(update={"routes": routes}), unseen


def originals(agent: Manifest, routes: Mapping[str, Route], others: Iterable[str] = ()) -> list[Manifest]:
    """The shim's `env`: the routes' variables, the agent's proxy, those that they refer to and no others."""
    defined = {entry["name"] for entry in agent.get("env", [])}
    wanted = {name for route in routes.values() for name in route.variables} | set(others)
    if any(route.protocol == "http" for route in routes.values()):
        wanted.update(PROXY_VARIABLES)
    # The agent logs in by itself, so the route needs only the address.
    addresses = {route.env for route in routes.values() if is_store(route.protocol)}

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
                address = for_the_shim(entry["value"]) if entry["name"] in addresses else None
                copy["value"] = _REFERENCE.sub(follow, address or entry["value"])
            copies.insert(0, copy)
    return [entry for name in sorted(wanted) for entry in _from_sources(agent, name)] + copies


def _from_sources(agent: Manifest, name: str) -> list[Manifest]:
    """One key of each `envFrom` source. The kubelet skips a missing one."""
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


def redirect(agent: Manifest, routes: Mapping[str, Route]) -> list[RouteSetup]:
    """Changes the agent's `env`, so take its `originals` first."""
    setups = [
        _redirect(agent, name, route, port)
        for port, (name, route) in enumerate(routes.items(), start=FIRST_ROUTE_PORT)
        if not route.is_proxied
    ]
    if ports := stdio_ports(setups):
        _set(agent, STDIO_VARIABLE, ports)
    if ports := probe_ports(setups):
        _set(agent, PROBES_VARIABLE, ports)
    return setups


def _redirect(agent: Manifest, name: str, route: Route, port: int) -> RouteSetup:
    setup = RouteSetup(name=name, port=port, protocol=route.protocol, fallback=route.fallback)
    if route.env is None:
        return setup
    changes: dict[str, object] = {"upstream_variable": PREFIX + route.env}
    if route.protocol == "http":
        known = _known_url(agent, name, route.env, route.fallback)
        _set(agent, route.env, loopback_url(port, known or ""))
        changes["adds_path"] = not known
    elif route.port_env:
        for variable, value in ((route.env, _LOOPBACK), (route.port_env, str(port))):
            if not (route.default or _last(agent, variable) or _from_sources(agent, variable)):
                raise BadInput(f"routes.{name}: the container does not set {variable}; set it, or `default`")
            _set(agent, variable, value)
        changes["port_variable"] = PREFIX + route.port_env
    elif _is_hidden(agent, route.env):
        changes["by_alias"] = True
    else:
        written = _written_address(agent, name, route.env, route.default)
        _set(agent, route.env, for_the_agent(route.protocol, written, f"{_LOOPBACK}:{port}"))
    return setup.model_copy(update=changes)


def _is_hidden(agent: Manifest, variable: str) -> bool:
    """Whether only the kubelet can tell any of its value, so that its host cannot be changed."""
    if (entry := _last(agent, variable)) is None:
        return bool(_from_sources(agent, variable))
    return "valueFrom" in entry or bool(_REFERENCE.fullmatch(entry.get("value", "")))


def _written_address(agent: Manifest, name: str, variable: str, default: str | None) -> str:
    """The shim cannot put a login back into bytes that it does not parse, so the agent must keep its own."""
    text: str = (_last(agent, variable) or {}).get("value") or default or ""
    if not text:
        raise BadInput(f"routes.{name}: the container does not set {variable}; set it, or `default`")
    if "$(" not in (only_address(text) or "") and not tcp_address(text):
        raise BadInput(f"routes.{name}: in {variable}, {HOW_TO_WRITE}")
    return text


def give_defaults(agent: Manifest, routes: Mapping[str, Route]) -> list[str]:
    """For routes that keep the agent's own URL: sets a variable that is unset, and gives the URLs it sees."""
    urls = []
    for name, route in routes.items():
        if route.keep_url and route.env and (url := _known_url(agent, name, route.env, route.fallback)):
            _set(agent, route.env, url)
            urls.append(url)
    return urls


def seen_value(agent: Manifest, name: str) -> str | None:
    """Empty where the manifest does not set it, and None where only the kubelet can tell."""
    return None if not _last(agent, name) and _from_sources(agent, name) else written_value(agent, name)


def use_proxy(agent: Manifest, proxy: ProxySetup, urls: Iterable[str]) -> None:
    """Exemptions that only the kubelet can read are left to the shim to apply."""
    written = ((_last(agent, name) or {}).get("value", "") for name in NO_PROXY)
    no_proxy = ",".join(each for each in next(filter(None, written), "").split(",") if "$" not in each)
    changes = through_the_shim(proxy.port, proxy.folder, proxy.hosts.values(), no_proxy, urls)
    for name, value in changes.items():
        _set(agent, name, value)


def keep_loopback_off_proxies(agent: Manifest) -> None:
    """Or the agent would ask its own proxy for the shim's ports."""
    if any(_last(agent, name) for name in PROXY_VARIABLES if name not in NO_PROXY):
        if not (stated := [name for name in NO_PROXY if _last(agent, name)]):
            raise BadInput(
                "routes: the container sets a proxy, so the shim must be added to NO_PROXY, which the image "
                'may set; write NO_PROXY under `env`, with "" for none'
            )
        for name in stated:
            prepend(agent, name, _LOOPBACK, ",")


def written_value(agent: Manifest, name: str) -> str | None:
    """Empty where `env` does not set it, and None where only the kubelet can tell."""
    entry = _last(agent, name) or {}
    value: str = entry.get("value", "")
    return None if "valueFrom" in entry or "$(" in value else value


def _known_url(agent: Manifest, name: str, variable: str, fallback: str | None) -> str | None:
    """The original URL, or None where only the kubelet can tell."""
    entry = _last(agent, variable)
    if entry is None and _from_sources(agent, variable):
        return None
    if entry and ("valueFrom" in entry or "$" in entry.get("value", "")):
        return None
    url: str | None = (entry or {}).get("value") or fallback
    if url is None:
        raise BadInput(
            f"routes.{name}: the container does not set {variable}, and an image's own ENV cannot be seen; "
            f"set it, or write {{env: {variable}, default: URL}}"
        )
    if not is_http_url(url):
        raise BadInput(f"routes.{name}: {variable} is not a URL; start it with http:// or https://")
    return url


def prepend(agent: Manifest, name: str, first: str, separator: str) -> None:
    entry = _last(agent, name)
    if entry is None:
        _set(agent, name, first)
    elif "valueFrom" in entry:
        entry["name"] = PREFIX + name
        value = f"{first}{separator}$({PREFIX}{name})"
        agent["env"].insert(agent["env"].index(entry) + 1, {"name": name, "value": value})
    else:
        entry["value"] = separator.join(filter(None, [first, entry.get("value")]))


def _last(agent: Manifest, name: str) -> Manifest | None:
    return next((entry for entry in reversed(agent.get("env", [])) if entry["name"] == name), None)


def _set(agent: Manifest, name: str, value: str) -> None:
    """In place, or else first: a variable built on this one, as in $(LLM)/chat, must see the new value."""
    entry, env = {"name": name, "value": value}, agent.get("env", [])
    if _last(agent, name) is None:
        agent["env"] = [entry, *env]
    else:
        agent["env"] = [entry if old["name"] == name else old for old in env]
