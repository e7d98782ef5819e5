"""The command, variables and shim setup of one local instance."""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from chaos_agents.base.errors import CannotRun
from chaos_agents.base.model import SETUP_VARIABLE
from chaos_agents.base.substitution import names_in
from chaos_agents.control.proxying import NO_PROXY, PROXY_VARIABLES, TRUST_VARIABLES, through_the_shim
from chaos_agents.control.setup import (
    DESK_VARIABLE,
    ORIGINAL_PREFIX,
    PROBES_VARIABLE,
    STDIO_VARIABLE,
    ControlSetup,
    InboundSetup,
    MirrorSetup,
    ProcessSetup,
    ProxySetup,
    RouteSetup,
    ShimSetup,
    loopback_url,
    probe_ports,
    stdio_ports,
)
from chaos_agents.protocols.stores.catalog import protocol_for
from chaos_agents.spec.addresses import HOW_TO_WRITE, scheme_of, tcp_address
from chaos_agents.spec.local_agents import Process, fill_setting
from chaos_agents.spec.own_urls import AWS_KEY_VARIABLES, with_urls_kept
from chaos_agents.spec.store_urls import files_named, for_the_agent
from chaos_agents.spec.wiring import Route, Wiring, is_http_url
from chaos_agents.stages.local.dotenv_file import leave_unset_alone, read_dotenv
from chaos_agents.stages.local.ports import LOOPBACK

_RUNS_PYTHON = re.compile(
    r"python[0-9.]*|uv|uvicorn|gunicorn|fastapi|flask|poetry|adk|langgraph|hypercorn|.*\.py"
    r"|celery|rq|arq|dramatiq|taskiq"
)


@dataclass(frozen=True)
class Surroundings:
    """What all processes of a stage share."""

    folder: Path
    environment: Mapping[str, str]
    services: Mapping[str, str]
    secret: str
    free_port: Callable[[], int]


@dataclass
class Launch:
    command: list[str]
    environment: dict[str, str]
    port: int
    """A worker is not told of it."""
    ready_command: list[str] = field(default_factory=list)
    ready_environment: dict[str, str] = field(default_factory=dict)
    """Without the wiring, so that the command's own calls meet no fault."""
    shim: ShimSetup | None = None
    shim_environment: dict[str, str] = field(default_factory=dict)

    @property
    def serving_port(self) -> int:
        return self.shim.inbound.port if self.shim and self.shim.inbound else self.port


def plan_launch(process: Process, scratch: Path, around: Surroundings) -> Launch:
    port = process.port or around.free_port()
    own_port = {} if process.worker else {"PORT": str(port)}
    values = {
        **own_port,
        "python": sys.executable,
        "config": str(scratch / "config"),
        **{f"services.{name}": url for name, url in around.services.items()},
        **_from_dotenv(process, around),
    }
    own = {name: fill_setting(value, values, around.environment) for name, value in process.env.items()}
    launch = Launch(
        command=[fill_setting(word, values, around.environment) for word in process.command],
        environment={**around.environment, **own_port, **own},
        port=port,
        ready_command=[fill_setting(word, values, around.environment) for word in process.ready or ()],
    )
    _keep_loopback_off_proxies(launch.environment)
    launch.ready_environment = dict(launch.environment)
    if process.shim:
        launch.shim_environment = dict(around.environment)
        _wire(launch, process, process.shim, scratch, around)
    return launch


def runs_python(command: Sequence[str]) -> bool:
    return bool(_RUNS_PYTHON.fullmatch(Path(command[0]).name))


def _from_dotenv(process: Process, around: Surroundings) -> dict[str, str]:
    """As with a loader, a variable that is exported wins over the file."""
    used = (name for text in process.templates for name in names_in(text))
    wanted = [name.removeprefix("dotenv.") for name in used if name.startswith("dotenv.")]
    known = {**read_dotenv(around.folder), **around.environment} if wanted else {}
    if missing := [name for name in wanted if name not in known]:
        raise CannotRun(
            f"{process.name} needs $(dotenv.{missing[0]}), and no .env file sets it; add it there."
        )
    return {f"dotenv.{name}": known[name] for name in wanted}


def _keep_loopback_off_proxies(environment: dict[str, str]) -> None:
    if any(name.lower() in ("http_proxy", "all_proxy") for name in environment):
        exempt = environment.get("no_proxy") or environment.get("NO_PROXY")
        environment["no_proxy"] = environment["NO_PROXY"] = f"{exempt},{LOOPBACK}" if exempt else LOOPBACK


def _url(environment: Mapping[str, str], agent: str, name: str, route: Route) -> str:
    url = environment.get(route.env or "") or route.fallback or ""
    if not is_http_url(url):
        fix = "set it under `env`"
        if scheme_of(url) and tcp_address(url):
            fix = f"for its database, write {{env: {route.env}, protocol: {protocol_for(scheme_of(url))}}}"
        raise CannotRun(f"The route {name} of {agent} needs an http(s) URL in {route.env}; {fix}.")
    return url


def _own_url(launch: Launch, agent: str, name: str, route: Route) -> str:
    """The variable gets its `default` where it is unset."""
    url = launch.environment[route.env or ""] = _url(launch.environment, agent, name, route)
    return url


def _redirect(launch: Launch, agent: str, name: str, route: Route, port: int, folder: Path) -> RouteSetup:
    environment = launch.environment
    if route.env is None:
        return RouteSetup(name=name, port=port, protocol=route.protocol)
    original = environment.get(route.env) or route.fallback or ""
    if route.protocol == "http":
        changes = {route.env: loopback_url(port, _url(environment, agent, name, route))}
    elif route.port_env:
        changes = {route.env: LOOPBACK, route.port_env: str(port)}
    elif tcp_address(original):
        changes = {route.env: for_the_agent(route.protocol, original, f"{LOOPBACK}:{port}")}
    else:
        raise CannotRun(f"The route {name} of {agent} needs an address in {route.env}; {HOW_TO_WRITE}.")
    environment |= changes
    return RouteSetup(
        name=name,
        port=port,
        protocol=route.protocol,
        upstream_variable=ORIGINAL_PREFIX + route.env,
        port_variable=route.port_env and ORIGINAL_PREFIX + route.port_env,
        fallback=route.fallback,
        files={path: str(folder.absolute() / Path(path).expanduser()) for path in files_named(original)}
        or None,
    )


def _wire(launch: Launch, process: Process, wiring: Wiring, scratch: Path, around: Surroundings) -> None:
    name, environment, dotenv = process.name, launch.environment, read_dotenv(around.folder)
    wiring = leave_unset_alone(name, wiring, environment, dotenv)
    wiring = with_urls_kept(
        wiring, lambda variable: environment.get(variable, ""), runs_python(launch.command)
    )
    urls = {
        each: _own_url(launch, name, each, route) for each, route in wiring.routes.items() if route.keep_url
    }
    # What the wiring sets would hide the file's own value, so that value is passed on.
    replaced = [*PROXY_VARIABLES, *TRUST_VARIABLES] if wiring.uses_proxy else []
    replaced += ["PYTHONPATH"] if wiring.python_probe or wiring.uses_proxy else []
    environment |= {each: dotenv[each] for each in replaced if each in dotenv and each not in environment}
    kept = [*PROXY_VARIABLES, *(variable for route in wiring.routes.values() for variable in route.variables)]
    launch.shim_environment |= {ORIGINAL_PREFIX + each: environment.get(each, "") for each in kept}
    if wiring.sign_aws:
        given = dotenv | environment
        launch.shim_environment |= {ORIGINAL_PREFIX + each: given.get(each, "") for each in AWS_KEY_VARIABLES}
    trust = {
        each: str(around.folder / environment[each]) for each in TRUST_VARIABLES if environment.get(each)
    }
    routes = [
        _redirect(launch, name, route_name, route, around.free_port(), around.folder)
        for route_name, route in wiring.routes.items()
        if not route.is_proxied
    ]
    if ports := stdio_ports(routes):
        environment[STDIO_VARIABLE] = ports
    if ports := probe_ports(routes):
        environment[PROBES_VARIABLE] = ports
    proxy = None
    if wiring.uses_proxy:
        variables = {each: f"{ORIGINAL_PREFIX}{wiring.routes[each].env}" for each in urls}
        proxy = ProxySetup(
            port=around.free_port(), hosts=wiring.hosts, urls=variables, folder=str(scratch / "trust")
        )
        no_proxy = next(filter(None, map(environment.get, NO_PROXY)), "")
        environment |= through_the_shim(
            proxy.port, proxy.folder, proxy.hosts.values(), no_proxy, urls.values()
        )
    probe = str(scratch / "probe") if wiring.python_probe else None
    if hooks := list(filter(None, (proxy.folder if proxy else None, probe))):
        environment["PYTHONPATH"] = ":".join(filter(None, (*hooks, environment.get("PYTHONPATH"))))
    mirror = wiring.config and MirrorSetup(
        source=str(around.folder / wiring.config), mirror=str(scratch / "config")
    )
    desk_port = around.free_port()
    environment[DESK_VARIABLE] = loopback_url(desk_port)
    launch.shim = ShimSetup(
        agent=wiring.agent or name,
        control=ControlSetup(host=LOOPBACK, port=around.free_port(), secret=around.secret),
        routes=routes,
        agent_port=None if process.worker else launch.port,
        inbound=None if process.worker else InboundSetup(host=LOOPBACK, port=around.free_port()),
        worker="probe" if process.ready else "connection" if process.worker else None,
        health=wiring.health,
        config=mirror or None,
        process=ProcessSetup(pid_file=str(scratch / "pid")),
        probe_folder=probe,
        proxy=proxy,
        trust=trust,
        desk_port=desk_port,
    )
    launch.shim_environment[SETUP_VARIABLE] = launch.shim.to_json()
