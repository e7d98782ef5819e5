"""An MCP server in stateless mode. With --sessions it is the ordinary server of another case."""

import os
import sys

from mcp.server.fastmcp import FastMCP
from starlette.responses import Response

is_stateless = "--sessions" not in sys.argv
options = {"stateless_http": is_stateless, "json_response": is_stateless, "log_level": "CRITICAL"}
server = FastMCP("till", port=int(os.environ["PORT"]), streamable_http_path="/mcp/", **options)


@server.tool()
async def pay(amount: int, order: str) -> str:
    """Pay an amount of euros."""
    return f"Paid {amount}"


@server.custom_route("/healthz", ["GET"])
async def health(_):
    return Response()


server.run("streamable-http")
