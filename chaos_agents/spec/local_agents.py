"""The LocalAgents file: the system under test as processes on this machine."""

import re
from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from chaos_agents.base.durations import Duration
from chaos_agents.base.model import DnsLabel, Model, default
from chaos_agents.base.substitution import fill_text
from chaos_agents.spec.campaign import ApiVersion
from chaos_agents.spec.selector import LabelKey, LabelValue
from chaos_agents.spec.wiring import VariableName, Wiring

# $(env.NAME) or $(env.NAME:-fallback), where the fallback may hold one more level of placeholders.
FROM_ENVIRONMENT = re.compile(r"(?<!\$)\$\(env\.(\w+)(?::-((?:[^()]|\([^()]*\))*))?\)")


class Process(Model):
    """One service. It runs in the file's folder, gets PORT, and is started again when it ends."""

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
    start_within: Duration = default("60s")
    """The time allowed for its first start."""
    shim: Wiring | None = None
    """Makes it an agent that faults can touch. Without it, it is only a dependency."""


class LocalAgents(Model):
    api_version: ApiVersion
    kind: Literal["LocalAgents"]
    processes: list[Process] = Field(min_length=1, max_length=64)


def fill_setting(text: str, values: Mapping[str, str], environment: Mapping[str, str]) -> str:
    def look_up(found: re.Match[str]) -> str:
        return environment.get(found[1], "").replace("$(", "$$(") or found[2] or ""

    return fill_text(FROM_ENVIRONMENT.sub(look_up, text), values)
