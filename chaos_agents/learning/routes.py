"""Proposes routes from variables, and corrects them by the connections that the agent makes."""

import ipaddress
import re
import socket
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlsplit

from chaos_agents.learning.command import dns_label
from chaos_agents.learning.requests import Written
from chaos_agents.protocols.stores.catalog import STORES, UNPARSED, is_store, protocol_for
from chaos_agents.spec.addresses import scheme_of, tcp_address
from chaos_agents.spec.wiring import Route, host_of, is_http_url

# Each provider's route and its variables, the usual one first, by the variable that holds its key.
PROVIDERS = {
    "OPENAI_API_KEY": ("openai", "OPENAI_BASE_URL", "OPENAI_API_BASE"),
    "ANTHROPIC_API_KEY": ("anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"),
    "GEMINI_API_KEY": ("gemini", "GOOGLE_GEMINI_BASE_URL"),
    "GOOGLE_API_KEY": ("gemini", "GOOGLE_GEMINI_BASE_URL"),
}
URL_ENDING = re.compile(r"_(BASE_URL|API_URL|API_BASE|URL|URI|ENDPOINT|DSN|ADDR(ESS)?)$|_?HOST$")
NO_KEY = "unset"
"""SDKs do not start with no key at all."""

# Telemetry, proxies and package indexes are not the agent's work, and the rest it only hands out.
_NO_UPSTREAM = re.compile(
    r"(?i)OTEL_|SENTRY|LANG(FUSE|SMITH|CHAIN)_|PROXY$|PUBLIC|CALLBACK|REDIRECT|ISSUER|ORIGIN|INDEX|REGISTRY"
    r"|MIRROR|^(npm|pip|uv|conda|mamba|chaos_agents|kubernetes|docker)_|_SERVICE_HOST$|_PORT(_|$)"
)
_TELEMETRY = re.compile(r"posthog|sentry|langfuse|smith\.langchain|datadog|segment\.|telemetry|logfire")
# Clients of their TLS schemes verify the host's name, which a route changes.
_UNPARSED_SCHEMES = ("mysql", "mariadb", "mongodb", "amqp", "nats")
_PROTOCOL_BY_NAME = {"redis": re.compile("REDIS|VALKEY"), "postgres": re.compile("POSTGRES|^PG")}
_MOST_GUESSED = 12
_MOST_ROUTES = 30
# A route by host on localhost puts all calls there through the proxy, which names those that it passes on.
_WATCHER = {"unrouted": {"host": "localhost:1"}}


def routes_for(variables: Mapping[str, str | None], named: Iterable[str] = ()) -> dict[str, str | Written]:
    """A value is None where it comes from elsewhere, such as a Secret."""
    routes: dict[str, str | Written] = {}
    for key, (route, *spellings) in PROVIDERS.items():
        if present := [name for name in spellings if name in variables] or spellings[: key in variables]:
            routes[route] = present[0]
    guessed = [name for name in variables if _route(name, variables) and not _NO_UPSTREAM.search(name)]
    for variable in dict.fromkeys((*named, *guessed[:_MOST_GUESSED])):
        if variable not in routes.values():
            routes[_unused(routes, URL_ENDING.sub("", variable), variable)] = (
                _route(variable, variables) or variable
            )
    return routes


def _route(variable: str, variables: Mapping[str, str | None]) -> str | Written | None:
    value, port = variables.get(variable) or "", variable.removesuffix("HOST") + "PORT"
    if not re.fullmatch(r"[A-Za-z_]\w{0,127}", variable, re.ASCII):
        return None
    if is_http_url(value):
        return variable
    protocol = protocol_for(scheme_of(value))
    if (protocol != UNPARSED or scheme_of(value) in _UNPARSED_SCHEMES) and tcp_address(value):
        return {"env": variable, "protocol": protocol}
    is_host = variable.endswith("HOST") and variable != "HOST" and re.fullmatch(r"[\w.-]+", value)
    if is_host and value != "0.0.0.0" and str(variables.get(port)).isdigit():
        named = (name for name, words in _PROTOCOL_BY_NAME.items() if words.search(variable))
        protocol = next(named, {"6379": "redis", "5432": "postgres"}.get(str(variables[port]), UNPARSED))
        return {"env": variable, "portEnv": port, "protocol": protocol}
    return None


def _unused(routes: Collection[str], *names: str) -> str:
    labels = [dns_label(name) for name in names if name]
    labels += (f"{labels[-1]}-{number}" for number in range(2, len(routes) + 3))
    return next(label for label in labels if label not in (*routes, "inbound", *_WATCHER))


def _as_route(written: str | Written) -> Route:
    return Route.model_validate({"env": written} if isinstance(written, str) else written)


@dataclass
class Routing:
    """The routes of a local agent while they are being learned."""

    routes: dict[str, str | Written]
    dotenv: Mapping[str, str]
    variables: Mapping[str, str]
    keys: list[str] = field(default_factory=list)
    """The keys that it is given in place of real ones."""
    keyless: set[str] = field(default_factory=set)
    """The routes of providers for which nothing is set."""
    from_dotenv: set[str] = field(default_factory=set)
    """The routes whose variables only .env sets."""
    _waiting: dict[str, str | Written] = field(default_factory=dict)
    """Routes to other machines that .env names. The agent gets one only once it is seen to use it."""

    @classmethod
    def guessed(cls, given: Mapping[str, str], dotenv: Mapping[str, str], named: Iterable[str] = ()) -> Self:
        variables = {name: value for name, value in {**dotenv, **given}.items() if value}
        routing = cls(routes_for(variables, named), dotenv, variables)
        for name, written in list(routing.routes.items()):
            variable = _as_route(written).env
            if variable in dotenv and variable not in given:
                routing.from_dotenv.add(name)
                if not _is_loopback(routing._address(written)[0]):
                    routing._waiting[name] = routing.routes.pop(name)
        has_provider = any(
            name in variables for key, (_, *urls) in PROVIDERS.items() for name in (key, *urls)
        )
        for route, key in {route: key for key, (route, *_) in PROVIDERS.items()}.items():
            _, *urls = PROVIDERS[key]
            if not has_provider and route not in routing.routes:
                default = Route(env=urls[0]).fallback or ""
                routing.routes[route] = {"env": urls[0], "default": default}
                routing.routes[f"{route}-api"] = {"host": host_of(default)}
                routing.keyless |= {route, f"{route}-api"}
            has_key = any(each in variables for each, (its, *_) in PROVIDERS.items() if its == route)
            if not has_key and (not has_provider or any(url in variables for url in urls)):
                routing.keys.append(key)
        return routing

    def _address(self, written: str | Written) -> tuple[str, int]:
        route = _as_route(written)
        value = f"http://{route.host}" if route.host else self.variables.get(route.env or "", "")
        if is_store(route.protocol):
            return tcp_address(value, self.variables.get(route.port_env or "", "")) or ("", 0)
        url = urlsplit(value if is_http_url(value) else "")
        return url.hostname or "", url.port or (443 if url.scheme == "https" else 80)

    def is_remote(self, name: str) -> bool:
        return not _is_loopback(self._address(self.routes[name])[0])

    def watching(self) -> dict[str, str | Written]:
        return self.routes | _WATCHER

    def env(self, routes: Iterable[str], has_keys: bool = True) -> dict[str, str]:
        from_file = (_as_route(self.routes[name]) for name in routes if name in self.from_dotenv)
        return {key: f"$(env.{key}:-{NO_KEY})" for key in self.keys if has_keys} | {
            variable: f"$(dotenv.{variable})"
            for route in from_file
            for variable in route.variables
            if variable in self.dotenv
        }

    def follow(self, bypasses: Iterable[str]) -> bool:
        """Adds a route for each connection that went around them all. Says whether there was one to add."""
        known = len(self.routes)
        # A named host comes first, since the same connection may also have been seen by its address.
        for host, port in sorted(map(_split, bypasses), key=lambda each: (_is_address(each[0]), each)):
            for name, written in list(self._waiting.items()):
                its_host, its_port = self._address(written)
                if its_port == port and (
                    its_host == host or (_is_address(host) and host in _addresses_of(its_host))
                ):
                    self.routes[name] = self._waiting.pop(name)
                    break
            else:
                wanted = host_of(f"http://{host}" + (f":{port}" if port not in (80, 443) else ""))
                is_new = {"host": wanted} not in self.routes.values() and len(self.routes) < _MOST_ROUTES
                if wanted and is_new and not _is_address(host) and not _TELEMETRY.search(host):
                    words = host.split(".")
                    name = words[-2] if words[1:] else f"{host}-{port}" if host == "localhost" else host
                    self.routes[_unused(self.routes, name, wanted)] = {"host": wanted}
        return len(self.routes) > known

    def set_providers_urls(self) -> bool:
        """For an SDK that follows no proxy, as on Node 20. Says whether any provider's URL was unset."""
        routes = {name: _as_route(written) for name, written in self.routes.items()}
        unset = {
            name: {"env": route.env, "default": route.fallback}
            for name, route in routes.items()
            if route.fallback and not route.default and route.env not in self.variables
        }
        self.routes |= unset
        return bool(unset)

    def source_of(self, name: str) -> str:
        route = _as_route(self.routes[name])
        where = " in .env" if name in self.from_dotenv else ""
        return f"{route.env or route.host}{where}" + (
            f", {STORES[route.protocol].title}" if is_store(route.protocol) else ""
        )


def unreached(bypasses: Iterable[str]) -> list[str]:
    return sorted(each for each in bypasses if not _TELEMETRY.search(each))


def _split(bypass: str) -> tuple[str, int]:
    host, _, port = bypass.rpartition(":")
    return host.strip("[]"), int(port)


def _addresses_of(host: str) -> set[str]:
    try:
        return {str(found[4][0]) for found in socket.getaddrinfo(host, None)}
    except (OSError, UnicodeError):
        return set()


def _is_address(host: str) -> bool:
    try:
        return bool(ipaddress.ip_address(host))
    except ValueError:
        return False


def _is_loopback(host: str) -> bool:
    return host in ("localhost", "0.0.0.0", "::1") or (host.startswith("127.") and _is_address(host))
