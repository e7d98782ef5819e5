"""Which calls a fault or a rule applies to."""

import re
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from chaos_agents.base.model import Model, Name, Text

INBOUND = "inbound"
Phase = Literal["request", "response"]
Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]


def _command(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z][\w.]*|(?i:PREPARE TRANSACTION|(COMMIT|ROLLBACK) PREPARED)", text):
        raise ValueError("write only the first word, such as INSERT or LPUSH")
    return text


def _table(text: str) -> str:
    if "." in text:
        raise ValueError(f"a table is matched with no schema; write {text.rpartition('.')[2]}")
    return text


class CallMatch(Model):
    """The calls that are meant. All that is given must hold."""

    agent: Name | None = None
    """The agent whose shim the call crosses. Default: every targeted agent."""
    route: Name | None = None
    """A route of that agent, or `inbound` for calls to it. Default: every outbound route."""
    method: Method | None = None
    """The HTTP method."""
    path: Annotated[str, Field(pattern=r"^[/*][^?]*$", max_length=2048)] | None = None
    """The path as the upstream sees it, without the query. `*` stands for any text."""
    tool: Text | None = None
    """A tool that the message calls or holds the result of, or that the call carries out."""
    command: Annotated[str, Field(max_length=32), AfterValidator(_command)] | None = None
    """On a Redis or Postgres route: the command or the kind of statement, such as LPUSH, INSERT or COMMIT."""
    key: Text | None = None
    """On a Redis route: a key or channel of the command. `*` stands for any text."""
    table: Annotated[Text, AfterValidator(_table)] | None = None
    """On a Postgres route: a table of the statement with no schema, or for COMMIT one that its transaction
    wrote to. `*` stands for any text."""
    contains: Text | None = None
    """Text that the message holds."""

    def covers_agent(self, agent: str) -> bool:
        return self.agent in (None, agent)

    def covers_route(self, route: str) -> bool:
        return route == self.route if self.route else route != INBOUND

    @property
    def is_for_http(self) -> bool:
        return bool(self.method or self.path or self.tool)

    @property
    def is_for_stores(self) -> bool:
        return bool(self.command or self.key or self.table)

    def covers(self, route: str, method: str, path: str, is_store: bool = False) -> bool:
        """All that can be decided without reading the body."""
        if not self.covers_route(route) or (self.is_for_http if is_store else self.is_for_stores):
            return False
        wanted = self.path or self.key or self.table
        is_method = (self.method or self.command or method).upper() == method.upper()
        return is_method and (wanted is None or fnmatchcase(path, wanted))


class FaultMatch(CallMatch):
    """Where the fault applies. All that is given must hold."""

    phase: Phase | None = None
    """Act before the call is forwarded, or after it took effect. Default: `response` for corrupt,
    `request` for the rest."""
    part: Literal["text", "toolCall", "toolResult"] | None = None
    """Limits edits to this part of a message. `toolResult` reaches tools that run inside the agent, whose
    results are in its next request to the model, and so makes `request` the default phase."""
    traffic: Literal["all", "campaign"] | None = None
    """`campaign` spares calls that cannot be tied to one of this run's tasks, and `all` hits them too.
    Default: `campaign` where the baseline's calls could be tied to its tasks."""

    @property
    def names_calls(self) -> bool:
        return bool(self.written().keys() - {"agent"})
