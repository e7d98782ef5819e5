"""The LocalAgents file: the system under test as processes on this machine."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from chaos_agents.base.durations import Duration
from chaos_agents.base.model import DnsLabel, Model, Port, default
from chaos_agents.base.substitution import fill_text
from chaos_agents.spec.campaign import ApiVersion
from chaos_agents.spec.selector import LabelKey, LabelValue
from chaos_agents.spec.wiring import VariableName, Wiring, is_http_url

# $(env.NAME) or $(env.NAME:-fallback), where the fallback may hold one more level of placeholders.
FROM_ENVIRONMENT = re.compile(r"(?<!\$)\$\(env\.(\w+)(?::-((?:[^()]|\([^()]*\))*))?\)")


class Process(Model):
    """One service or worker. It runs in the file's folder, and is started again when it ends."""

    name: DnsLabel
    """Its name as a service."""
    labels: dict[LabelKey, LabelValue] = Field(default={}, max_length=32)
    """For a campaign's selector."""
    command: list[str] = Field(min_length=1, max_length=256)
    """The program and its arguments. No shell is involved."""
    env: dict[VariableName, str] = Field(default={}, max_length=256)
    """Variables, on top of the caller's own."""
    replicas: int = Field(default=1, ge=1, le=64)
    """How many instances."""
    port: Port | None = None
    """For a program that ignores PORT: the port that it listens on. A replacement then starts only once
    the instance before it has ended."""
    worker: bool = False
    """It listens on no port and takes its work from a queue. It is ready once it has made a connection."""
    ready: Annotated[list[str], Field(min_length=1, max_length=256)] | None = None
    """For a worker: a command that exits with 0 while it is ready, as an exec readiness probe does."""
    start_within: Duration = default("60s")
    """The time allowed for its first start."""
    shim: Wiring | None = None
    """Makes it an agent that faults can touch. Without it, it is only a dependency."""

    @property
    def templates(self) -> list[str]:
        """The texts that may hold placeholders."""
        return [*self.command, *(self.ready or ()), *self.env.values()]

    @model_validator(mode="after")
    def _a_port_has_one_owner(self) -> Self:
        if self.port and self.replicas > 1:
            raise ValueError("replicas cannot share a port; remove one of port and replicas")
        return self

    @model_validator(mode="after")
    def _a_worker_has_no_port(self) -> Self:
        if self.ready and not self.worker:
            raise ValueError("`ready` is for a worker; add `worker: true`, or use shim.health")
        if self.worker and self.port:
            raise ValueError("a worker listens on no port; remove one of port and worker")
        if self.worker and self.shim and self.shim.health:
            raise ValueError("a worker has no port for shim.health; use a `ready` command")
        return self


def _origin(text: str) -> str:
    if not is_http_url(text) or text.rstrip("/") != f"http://{urlsplit(text).netloc}" or "@" in text:
        raise ValueError("write only scheme, host and port, such as http://127.0.0.1:21701")
    return text.rstrip("/")


Origin = Annotated[str, Field(max_length=512), AfterValidator(_origin)]


class Running(Model):
    """A service that is already running, as under compose. The run neither starts nor stops it."""

    name: DnsLabel
    """Its name as a service."""
    labels: dict[LabelKey, LabelValue] = Field(default={}, max_length=32)
    """For a campaign's selector."""
    url: Origin
    """Where it takes requests. For faults on `inbound`, that is the inbound port of its shim."""
    shims: list[Origin] = Field(default=[], max_length=64)
    """The control port of each instance's `chaos-agents shim`. With none, it is only a dependency."""


class LocalAgents(Model):
    api_version: ApiVersion
    kind: Literal["LocalAgents"]
    processes: list[Process] = Field(default=[], max_length=64)
    running: list[Running] = Field(default=[], max_length=64)

    @model_validator(mode="after")
    def _has_a_service(self) -> Self:
        if not self.processes and not self.running:
            raise ValueError("add `processes` to start, or `running` services to attach to")
        shims = [shim for service in self.running for shim in service.shims]
        if twice := [shim for shim in shims if shims.count(shim) > 1]:
            raise ValueError(f"the shim at {twice[0]} is listed twice; keep one")
        if mixed := [service for service in self.running if service.url in shims]:
            raise ValueError(
                f"the url of {mixed[0].name} is a control port; its inbound port is the next one"
            )
        return self


def fill_setting(text: str, values: Mapping[str, str], environment: Mapping[str, str]) -> str:
    def look_up(found: re.Match[str]) -> str:
        return environment.get(found[1], "").replace("$(", "$$(") or found[2] or ""

    return fill_text(FROM_ENVIRONMENT.sub(look_up, text), values)
