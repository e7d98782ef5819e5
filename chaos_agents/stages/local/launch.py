"""The command, variables and shim setup of one local instance."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from chaos_agents.base.errors import CannotRun
from chaos_agents.control.setup import (
    SETUP_VARIABLE,
    ControlSetup,
    InboundSetup,
    MirrorSetup,
    ProcessSetup,
    RouteSetup,
    ShimSetup,
    loopback_url,
)
from chaos_agents.spec.local_agents import Process, fill_setting
from chaos_agents.spec.wiring import Wiring, is_http_url
from chaos_agents.stages.local.ports import LOOPBACK

# A private CA that the agent trusts must be trusted by the shim that now makes its calls.
_TRUST_VARIABLES = {
    "SSL_CERT_FILE": "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE": "SSL_CERT_FILE",
    "SSL_CERT_DIR": "SSL_CERT_DIR",
}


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
    shim: ShimSetup | None = None
    shim_environment: dict[str, str] = field(default_factory=dict)

    @property
    def serving_port(self) -> int:
        return self.shim.inbound.port if self.shim and self.shim.inbound else self.port


def plan_launch(process: Process, scratch: Path, around: Surroundings) -> Launch:
    port = around.free_port()
    values = {
        "PORT": str(port),
        "python": sys.executable,
        "config": str(scratch / "config"),
        **{f"services.{name}": url for name, url in around.services.items()},
    }
    own = {name: fill_setting(value, values, around.environment) for name, value in process.env.items()}
    launch = Launch(
        command=[fill_setting(word, values, around.environment) for word in process.command],
        environment={**around.environment, "PORT": str(port), **own},
        port=port,
    )
    _keep_loopback_off_proxies(launch.environment)
    if process.shim:
        trust = {to: str(around.folder / own[name]) for name, to in _TRUST_VARIABLES.items() if name in own}
        launch.shim_environment = {**around.environment, **trust}
        _wire(launch, process.name, process.shim, scratch, around)
    return launch


def _keep_loopback_off_proxies(environment: dict[str, str]) -> None:
    if any(name.lower() in ("http_proxy", "all_proxy") for name in environment):
        exempt = environment.get("no_proxy") or environment.get("NO_PROXY")
        environment["no_proxy"] = environment["NO_PROXY"] = f"{exempt},{LOOPBACK}" if exempt else LOOPBACK


def _wire(launch: Launch, name: str, wiring: Wiring, scratch: Path, around: Surroundings) -> None:
    routes = []
    for index, (route_name, route) in enumerate(wiring.routes.items()):
        original = launch.environment.get(route.env) or route.fallback or ""
        if not is_http_url(original):
            raise CannotRun(
                f"The route {route_name} of {name} needs an http(s) URL in {route.env}; set it under `env`."
            )
        routes.append(
            RouteSetup(
                name=route_name, port=around.free_port(), upstream_variable=f"CHAOS_AGENTS_ROUTE_{index}"
            )
        )
        launch.shim_environment[routes[-1].upstream_variable] = original
        launch.environment[route.env] = loopback_url(routes[-1].port, original)
    probe = str(scratch / "probe") if wiring.python_probe else None
    if probe:
        launch.environment["PYTHONPATH"] = ":".join(
            filter(None, (probe, launch.environment.get("PYTHONPATH")))
        )
    mirror = wiring.config and MirrorSetup(
        source=str(around.folder / wiring.config), mirror=str(scratch / "config")
    )
    launch.shim = ShimSetup(
        agent=wiring.agent or name,
        control=ControlSetup(host=LOOPBACK, port=around.free_port(), secret=around.secret),
        routes=routes,
        agent_port=launch.port,
        inbound=InboundSetup(host=LOOPBACK, port=around.free_port()),
        health=wiring.health,
        config=mirror or None,
        process=ProcessSetup(pid_file=str(scratch / "pid")),
        probe_folder=probe,
    )
    launch.shim_environment[SETUP_VARIABLE] = launch.shim.to_json()
