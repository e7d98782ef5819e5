"""What a stage tells a shim or the load when it starts it. It travels as JSON in one variable."""

import os
from typing import ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field

from chaos_agents.base.model import SETUP_VARIABLE
from chaos_agents.control.model import Internal
from chaos_agents.spec.wiring import RouteProtocol

# Before the name of a variable as the agent had it. Without it, its PYTHONPATH would act on the shim.
ORIGINAL_PREFIX = "CHAOS_AGENTS_ORIGINAL_"
# Before the names of the agent's variables that may hold a credential, and of those that a Secret fills.
AGENT_PREFIX = "CHAOS_AGENTS_AGENT_"
AGENT_SECRET_PREFIX = "CHAOS_AGENTS_FROM_SECRET_"
STDIO_VARIABLE = "CHAOS_AGENTS_STDIO"
PROBES_VARIABLE = "CHAOS_AGENTS_PROBES"
# The loopback URL at which an agent reaches its own shim.
DESK_VARIABLE = "CHAOS_AGENTS_SHIM_URL"
STDIO_WRAPPER = "mcp-stdio"


class Setup(Internal):
    def to_json(self) -> str:
        return self.model_dump_json(exclude_none=True)

    @classmethod
    def from_environment(cls) -> Self:
        return cls.model_validate_json(os.environ[SETUP_VARIABLE])


class ControlSetup(Setup):
    """The port that the engine commands, and how the engine proves who it is. The load needs no more."""

    exactly_one_of: ClassVar[tuple[str, ...]] = ("secret", "clientCa")

    host: str
    port: int
    secret: str | None = None
    """A bearer token, for loopback."""
    client_ca: str | None = None
    """A PEM certificate. The port then speaks TLS, and only to clients that this CA signed."""


class RunnerSetup(Setup):
    control: ControlSetup
    """The port that the operator commands."""
    folder: str
    """Where it writes the run."""


class RouteSetup(Internal):
    name: str
    port: int
    """On loopback."""
    protocol: RouteProtocol = "http"
    upstream_variable: str = ""
    """The shim's variable that holds the original URL, which may come from a Secret."""
    fallback: str | None = None
    """The original URL where that variable is unset or empty."""
    by_alias: bool | None = None
    """The agent has kept its URL, and `ShimSetup.hosts` leads it to the shim."""
    adds_path: bool = False
    """The agent was given a bare loopback URL, so the shim puts the original's path in front."""
    port_variable: str | None = None
    """For a database: the shim's variable that holds the original port, where the other has only the host."""
    files: dict[str, str] | None = None
    """For each file that the URL names for TLS, where the shim finds it."""


class ProxySetup(Internal):
    port: int
    """On loopback."""
    hosts: dict[str, str]
    """The host of each route."""
    host_variables: dict[str, str] = Field(default={})
    """For a route whose variable was left alone: that variable. If the image sets it, its host counts."""
    urls: dict[str, str] = Field(default={})
    """For a route that keeps the agent's own URL: the shim's variable that holds it."""
    hides_python_path: bool = False
    """`folder` has taken the place of the image's PYTHONPATH, and is to give it back."""
    folder: str
    """Shared with the agent, and kept when the shim restarts. The shim puts the CA bundles there, and a hook
    for Python, so it is first on the agent's PYTHONPATH."""


class HostsSetup(Internal):
    file: str
    """The shim writes it, and the agent has it as /etc/hosts."""
    original: str = "/etc/hosts"
    taken_ports: list[int] = Field(default=[])
    """The pod's containers listen on these, perhaps at every address."""


class InboundSetup(Internal):
    host: str
    port: int


class MirrorSetup(Internal):
    source: str
    mirror: str
    signs: str | None = None
    """A folder that both see at this path, and the agent not as read-only, where that is so of the mirror."""


class ProcessSetup(Internal):
    """How the shim finds the agent's processes."""

    exactly_one_of: ClassVar[tuple[str, ...]] = ("pidFile", "markerMount")

    pid_file: str | None = None
    """Holds the id of the agent's first process, which leads a session."""
    marker_mount: str | None = None
    """A mount point that only the agent's container has."""


class ShimSetup(Setup):
    agent: str
    control: ControlSetup
    """Opened last, so it also serves as a startup probe."""
    routes: list[RouteSetup]
    agent_port: int | None = None
    """Where the agent listens on loopback. `inbound` and `health` need it."""
    inbound: InboundSetup | None = None
    worker: Literal["connection", "probe"] | None = None
    """For a worker, what shows that it is ready: its first connection, or a probe that the stage runs."""
    health: str | None = None
    health_headers: list[list[str]] | None = None
    """The names and values that the readiness probe sends."""
    metrics_port: int | None = None
    metrics_client: str | None = None
    """A PEM certificate. The metrics port speaks TLS, and only to the holder of its key."""
    config: MirrorSetup | None = None
    process: ProcessSetup | None = None
    probe_folder: str | None = None
    """Shared with the agent and first on its PYTHONPATH. The shim puts the probe there."""
    proxy: ProxySetup | None = None
    hosts: HostsSetup | None = None
    trust: dict[str, str] = Field(default={})
    """For each of the agent's variables that names CAs, where the shim finds that file or folder."""
    image_folder: str | None = None
    """Where an init container has put the variables and CAs of the agent's image."""
    wrapper_folder: str | None = None
    """Shared with the agent. The shim puts the wrapper for MCP servers on stdio there."""
    desk_port: int | None = None
    """On loopback, for what the agent has to tell or ask its shim."""

    @property
    def route_names(self) -> list[str]:
        proxied = [*self.proxy.hosts, *self.proxy.urls] if self.proxy else []
        return [*(route.name for route in self.routes), *proxied]


def stdio_ports(routes: list[RouteSetup]) -> str:
    """What the wrapper reads in STDIO_VARIABLE."""
    return _ports(routes, "stdio")


def probe_ports(routes: list[RouteSetup]) -> str:
    """What the probes read in PROBES_VARIABLE."""
    return _ports(routes, "probe")


def _ports(routes: list[RouteSetup], protocol: str) -> str:
    return ",".join(f"{route.name}={route.port}" for route in routes if route.protocol == protocol)


def loopback_url(port: int, original: str = "") -> str:
    """What a route's variable becomes. It keeps the original's path, which agents build on."""
    url = urlsplit(original)
    return url._replace(scheme="http", netloc=f"127.0.0.1:{port}").geturl()
