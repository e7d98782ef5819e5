"""How a shim is put beside an agent: the pod annotation, and the `shim` key of a local process."""

from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field

from chaos_agents.base.matching import INBOUND
from chaos_agents.base.model import Model, Name, Text, UrlPath

ANNOTATION = "chaosagents.dev/shim"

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
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False


def _http_url(text: str) -> str:
    if not is_http_url(text):
        raise ValueError("write a URL that starts with http:// or https://")
    return text


class Route(Model):
    """Calls from the agent to one upstream."""

    env: VariableName
    """The variable that holds the upstream's base URL."""
    default: Annotated[Text, AfterValidator(_http_url)] | None = None
    """The URL to use where the variable is unset."""

    @property
    def fallback(self) -> str | None:
        return self.default or _WELL_KNOWN.get(self.env)


def _short_form(written: Any) -> Any:
    return {"env": written} if isinstance(written, str) else written


def _distinct(routes: dict[str, Route]) -> dict[str, Route]:
    if INBOUND in routes:
        raise ValueError(f"the name {INBOUND} is taken by calls to the agent; rename that route")
    variables = [route.env for route in routes.values()]
    if shared := sorted({name for name in variables if variables.count(name) > 1}):
        raise ValueError(f"two routes use {shared[0]}; keep one, and tell its calls apart with match.path")
    return routes


Routes = Annotated[
    dict[Name, Annotated[Route, BeforeValidator(_short_form)]],
    Field(max_length=32),
    AfterValidator(_distinct),
]


class Wiring(Model):
    """The `shim` of a local process. It always has an inbound route and process control."""

    agent: Name | None = None
    """Its name in campaigns and reports. Default: the name of the process or container."""
    health: UrlPath | None = None
    """The path that says whether it is healthy. Default in a pod: that of its readiness probe."""
    config: Text | None = None
    """A folder of config files, which the shim mirrors."""
    python_probe: bool = False
    """Lets faults and checks reach inside a Python agent, through PYTHONPATH."""
    routes: Routes = Field(default={})
    """Each route's name, with the variable that holds its base URL, or an object."""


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
    process_control: bool = False
    """Lets the shim signal and measure the agent. The pod's containers then share their processes."""
    run_as_user: int | None = Field(default=None, ge=0)
    """For process control: the agent's uid, where the pod does not state it."""
    run_as_group: int | None = Field(default=None, ge=0)
    """For process control: the agent's gid, where the pod does not state it."""
