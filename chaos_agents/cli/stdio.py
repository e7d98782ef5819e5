"""`chaos-agents mcp-stdio`."""

from typing import Annotated

import typer

from chaos_agents.shim.stdio_wrapper import wrap


def mcp_stdio(
    route: Annotated[str, typer.Argument(metavar="ROUTE")],
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...")],
) -> None:
    """Run an MCP server on stdio, with its messages led through the shim's route of that name."""
    raise typer.Exit(wrap(route, command))
