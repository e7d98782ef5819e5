"""How a shim is put beside an agent: the pod annotation, and the `shim` key of a local process."""

import re
from typing import Annotated, Any, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from chaos_agents.base.matching import INBOUND
from chaos_agents.base.model import Model, Name, Text, UrlPath
from chaos_agents.protocols.stores.catalog import is_store
from chaos_agents.spec.addresses import HOW_TO_WRITE, tcp_address

ANNOTATION = "chaosagents.dev/shim"

RouteProtocol = Literal["http", "redis", "postgres", "tcp", "stdio", "probe"]
VariableName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_.-]*$", max_length=128)]

# What the providers' SDKs use when their variable is unset.
_WELL_KNOWN = {
    "OPENAI_BASE_URL": "https://api.openai.com/v1",
    "OPENAI_API_BASE": "https://api.openai.com/v1",
    "ANTHROPIC_BASE_URL": "https://api.anthropic.com",
    "ANTHROPIC_API_URL": "https://api.anthropic.com",
    "GOOGLE_GEMINI_BASE_URL": "https://generativelanguage.googleapis.com",
}


def is_http_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        host = (url.hostname or "").encode("idna")
        return url.scheme in ("http", "https") and bool(host) and "\\" not in url.netloc and url.port != 0
    except ValueError:
        return False


def host_and_port(host: str) -> tuple[str, int | None]:
    name, _, port = host.lower().partition(":")
    return name, int(port) if port else None


def host_of(url: str) -> str | None:
    """As a route by host writes it. None where the URL cannot have such a route."""
    try:
        return _host(urlsplit(url).netloc.rpartition("@")[2]) if is_http_url(url) else None
    except ValueError:
        return None


def _host(text: str) -> str:
    found = re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*(:(?P<port>[0-9]{1,5}))?", text, re.ASCII)
    if not found or not 0 < int(found["port"] or 1) < 65536:
        raise ValueError("write one name, perhaps with a port, such as api.search.example: no URL, no *")
    if host_and_port(text)[0] == "127.0.0.1":
        raise ValueError("the shim's own ports are there; have the agent call it as localhost")
    return text.lower()


class Route(Model):
    """Calls from the agent to one upstream."""

    at_most_one_of: ClassVar[tuple[str, ...]] = ("env", "host")

    env: VariableName | None = None
    """The variable that holds the upstream's base URL. For a database it may also hold HOST:PORT."""
    default: Text | None = None
    """The URL to use where the variable is not under `env`, whatever the agent's image sets."""
    keep_url: bool | None = None
    """Leaves the variable as it is, and reaches its calls as a route by host does. Default: true for AWS's
    and Azure's URLs and for MCP over HTTPS, whose clients cannot work with another."""
    host: Annotated[str, Field(max_length=260), AfterValidator(_host)] | None = None
    """For a URL that is fixed in code or config: its host, perhaps with a port. The agent's HTTP and HTTPS
    calls then go through a forward proxy in the shim."""
    protocol: RouteProtocol = "http"
    """`redis` and `postgres` are parsed, and `tcp` passes any other database or queue unread. `stdio` is for
    an MCP server that the agent starts through the wrapper `mcp-stdio`, and `probe` for calls inside the
    agent that a probe shows. Those two take no other field."""
    port_env: VariableName | None = None
    """For a database: the variable that holds the port, where `env` holds only the host."""

    @model_validator(mode="after")
    def _fields_fit_together(self) -> Self:
        if self.protocol in ("stdio", "probe"):
            allowed: tuple[str, ...] = ()
        elif is_store(self.protocol):
            allowed = ("env", "default", "portEnv")
        else:
            allowed = ("host",) if self.host else ("env", "default", "keepUrl")
        for name in self.given(("env", "default", "host", "portEnv", "keepUrl")):
            if name not in allowed:
                kind = "by host" if allowed == ("host",) else f"with protocol {self.protocol}"
                raise ValueError(f"a route {kind} takes no {name}; remove it")
        if "env" in allowed and not self.env:
            raise ValueError("add env" if is_store(self.protocol) else "add one of: env, host")
        if self.default and is_store(self.protocol) and not tcp_address(self.default):
            raise ValueError(f"default: {HOW_TO_WRITE}")
        if self.default and self.protocol == "http" and not is_http_url(self.default):
            raise ValueError("default: write a URL that starts with http:// or https://")
        return self

    @property
    def is_proxied(self) -> bool:
        return bool(self.host or self.keep_url)

    @property
    def variables(self) -> list[str]:
        return [name for name in (self.env, self.port_env) if name]

    @property
    def fallback(self) -> str | None:
        return self.default or (_WELL_KNOWN.get(self.env or "") if self.protocol == "http" else None)


def _short_form(written: Any) -> Any:
    return {"env": written} if isinstance(written, str) else written


def _distinct(routes: dict[str, Route]) -> dict[str, Route]:
    if INBOUND in routes:
        raise ValueError(f"the name {INBOUND} is taken by calls to the agent; rename that route")
    used = [name for route in routes.values() for name in (*route.variables, route.host) if name]
    if shared := sorted({name for name in used if used.count(name) > 1}):
        raise ValueError(f"two routes use {shared[0]}; keep one, and tell its calls apart with match.path")
    return routes


Routes = Annotated[
    dict[Name, Annotated[Route, BeforeValidator(_short_form)]],
    Field(max_length=32),
    AfterValidator(_distinct),
]


class Wiring(Model):
    """The `shim` of a local process. It has process control and, except for a worker, an inbound route."""

    agent: Name | None = None
    """Its name in campaigns and reports. Default: the name of the process or container."""
    health: UrlPath | None = None
    """The path that says whether it is healthy. Default in a pod: that of its readiness probe."""
    config: Text | None = None
    """A folder of config files, which the shim mirrors."""
    python_probe: bool = False
    """Lets faults and checks reach inside a Python agent, through PYTHONPATH."""
    sign_aws: bool = False
    """Gives the shim the agent's AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, so that it can sign a request
    again after a fault has edited it."""
    routes: Routes = Field(default={})
    """Each route's name, with the variable that holds its base URL, or an object."""

    @property
    def uses_proxy(self) -> bool:
        return any(route.is_proxied for route in self.routes.values())

    @property
    def hosts(self) -> dict[str, str]:
        """The host of each route that goes through the forward proxy."""
        return {name: route.host for name, route in self.routes.items() if route.host}


def _port(written: Any) -> Any:
    is_number = type(written) is int and 1 <= written <= 65535
    if not is_number and not (isinstance(written, str) and written):
        raise ValueError("write the name or the number of one of the container's ports")
    return written


class PodWiring(Wiring):
    """The annotation on a pod."""

    container: Name | None = None
    """The agent's container. Default: the first."""
    inbound: Annotated[str | int | None, BeforeValidator(_port)] = None
    """The container's port, by name or number, whose calls pass through the shim."""
    worker: bool = False
    """It serves no calls and takes its work from a queue. It is ready when its readiness probe says so, or
    with no probe once it has made a connection."""
    process_control: bool = False
    """Lets the shim signal and measure the agent. The pod's containers then share their processes."""
    run_as_user: int | None = Field(default=None, ge=0)
    """For process control: the agent's uid, where the pod does not state it."""
    run_as_group: int | None = Field(default=None, ge=0)
    """For process control: the agent's gid, where the pod does not state it."""

    @model_validator(mode="after")
    def _a_worker_takes_no_calls(self) -> Self:
        if self.worker and self.inbound is not None:
            raise ValueError("a worker takes no calls; remove one of worker and inbound")
        return self
