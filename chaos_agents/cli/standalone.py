"""`chaos-agents shim`: a shim beside an agent that something else starts."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from chaos_agents.base.errors import BadInput
from chaos_agents.base.matching import INBOUND
from chaos_agents.base.model import NAME_PATTERN, PATH_PATTERN
from chaos_agents.control.setup import (
    DESK_VARIABLE,
    PROBES_VARIABLE,
    ControlSetup,
    InboundSetup,
    MirrorSetup,
    RouteSetup,
    ShimSetup,
    probe_ports,
)
from chaos_agents.spec.wiring import is_http_url

# As in a pod, counted from the control port.
_INBOUND_OFFSET = 1
_DESK_OFFSET = 2
_ROUTES_OFFSET = 10
# In place of a route's URL.
_PROBE = "probe"


class Options(NamedTuple):
    agent: str
    routes: list[str]
    agent_port: int | None
    health: str | None
    config: tuple[Path, Path] | None
    host: str
    port: int


def plan_shim(options: Options, secret: str) -> tuple[ShimSetup, dict[str, str]]:
    """The setup, and the variables that hold its upstreams' URLs."""
    pairs = [(name, url) for name, _, url in (route.partition("=") for route in options.routes)]
    if mistakes := list(_mistakes(options, pairs)):
        raise BadInput(*mistakes)
    variables = {f"CHAOS_AGENTS_ROUTE_{index}": url for index, (_, url) in enumerate(pairs)}
    routes = [
        RouteSetup(
            name=name,
            port=options.port + _ROUTES_OFFSET + index,
            protocol="probe" if url == _PROBE else "http",
            upstream_variable=variable,
            adds_path=True,
        )
        for index, ((name, url), variable) in enumerate(zip(pairs, variables, strict=True))
    ]
    inbound = InboundSetup(host=options.host, port=options.port + _INBOUND_OFFSET)
    setup = ShimSetup(
        agent=options.agent,
        control=ControlSetup(host=options.host, port=options.port, secret=secret),
        routes=routes,
        agent_port=options.agent_port,
        inbound=inbound if options.agent_port else None,
        health=options.health,
        desk_port=options.port + _DESK_OFFSET,
        config=options.config and MirrorSetup(source=str(options.config[0]), mirror=str(options.config[1])),
    )
    return setup, variables


def _mistakes(options: Options, pairs: list[tuple[str, str]]) -> Iterator[str]:
    if not re.fullmatch(NAME_PATTERN, options.agent):
        yield f"{options.agent} cannot be an agent's name; use letters, digits, dots and dashes"
    names = [INBOUND]
    # No message quotes a URL, which may hold a password.
    for number, (name, url) in enumerate(pairs, 1):
        if not re.fullmatch(NAME_PATTERN, name) or not (url == _PROBE or is_http_url(url)):
            yield f"--route number {number}: write NAME=URL, such as llm=https://api.openai.com/v1"
        elif name in names:
            yield f"--route {name}: this name is taken; use another"
        names.append(name)
    if not (pairs or options.agent_port or options.config):
        yield "The shim would have nothing to do; add --route or --agent-port"
    if options.health and not (options.agent_port and re.fullmatch(PATH_PATTERN, options.health)):
        yield f"--health {options.health}: write a path that starts with /, and add --agent-port"
    if options.config and not options.config[0].is_dir():
        yield f"--config {options.config[0]}: there is no such folder"
    if options.config and options.config[1].is_dir() and _holds_others_files(options.config[1]):
        yield f"--config {options.config[1]}: the mirror would replace its files; name an empty folder"


def _holds_others_files(mirror: Path) -> bool:
    return any(not (entry.is_symlink() or entry.name.startswith("..")) for entry in mirror.iterdir())


def directions(setup: ShimSetup) -> Iterator[str]:
    yield f"Starting the shim of {setup.agent}, with its control port at {setup.control.port}."
    if setup.inbound:
        yield f"Send the agent's callers to port {setup.inbound.port}."
    for route in setup.routes:
        if route.protocol != _PROBE:
            yield f"Give the agent http://127.0.0.1:{route.port} in place of the URL of {route.name}."
    if ports := probe_ports(setup.routes):
        yield f"Give the agent {PROBES_VARIABLE}={ports}."
    yield f"If it uses the kit, also give it {DESK_VARIABLE}=http://127.0.0.1:{setup.desk_port}."
