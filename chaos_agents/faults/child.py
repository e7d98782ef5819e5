"""Which child process of an agent a fault is aimed at."""

from typing import Annotated, ClassVar

from pydantic import Field

from chaos_agents.base.model import Model, Name


class ChildProcess(Model):
    """One child process of the agent, with its own children. The agent itself is left alone."""

    exactly_one_of: ClassVar[tuple[str, ...]] = ("route", "command")

    route: Name | None = None
    """The MCP server behind this stdio route."""
    command: Annotated[str, Field(min_length=1, max_length=256)] | None = None
    """Text that its command line holds, where `*` stands for any text. Of several, the oldest is meant."""

    def __str__(self) -> str:
        return f"the MCP server of {self.route}" if self.route else f"the child {self.command}"
