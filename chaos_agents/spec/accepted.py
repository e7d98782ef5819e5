"""The AcceptedFindings file: failures that a team knows of, and that do not fail its runs."""

from typing import Literal

from pydantic import Field, field_validator

from chaos_agents.base.errors import suggest
from chaos_agents.base.model import Model, Name, Text
from chaos_agents.checks.catalog import Checks
from chaos_agents.spec.campaign import ApiVersion


class SearchFault(Model):
    """Where a search's fault struck, and what sort it was."""

    agent: Text
    """The agent."""
    route: Text | None = None
    """The route. A fault on an instance has none."""
    family: Text | None = None
    """Such as `failure`, `silence` or `bad data`. Faults of one family count as one cause."""


class AcceptedFinding(Model):
    """It covers each failure that has its code, and every other field that it gives."""

    code: Text
    """The finding's code, such as `answers.wrong`."""
    step: Name | None = None
    """The step, in a campaign with steps."""
    faults: list[SearchFault] = Field(default=[], max_length=16)
    """The cause, in a search."""
    rule: Text | None = None
    """The rule of `effects`, `reconcile` or `conduct`."""
    agent: Text | None = None
    """The agent that `conduct` names."""
    resource: Text | None = None
    """What leaks."""
    score: Text | None = None
    """The score that is missed."""
    reason: Text
    """Why it is accepted."""

    @field_validator("code")
    @classmethod
    def _is_of_a_check(cls, code: str) -> str:
        check, _, kind = code.partition(".")
        if check not in Checks.field_names():
            raise ValueError(
                f"a code starts with the name of a check; {suggest(check, Checks.field_names())}"
            )
        if not kind:
            raise ValueError("write a finding's whole code, such as answers.wrong")
        return code

    @field_validator("reason")
    @classmethod
    def _says_something(cls, reason: str) -> str:
        if not reason.strip():
            raise ValueError("say why the finding is accepted")
        return reason


class AcceptedFindings(Model):
    """Failures that do not fail a run with `--accepted`. `chaos-agents accept` writes it."""

    api_version: ApiVersion
    kind: Literal["AcceptedFindings"]
    findings: list[AcceptedFinding] = Field(default=[], max_length=1000)
    """The accepted findings."""
