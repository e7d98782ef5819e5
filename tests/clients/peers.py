"""A real MCP server and a real A2A agent, with their real clients."""

import asyncio
import contextlib
import json
import socket
from functools import partial
from typing import Annotated

import httpx
import httpx2
import mcp
import uvicorn
from a2a.client import ClientConfig, ClientFactory
from a2a.client.card_resolver import A2ACardResolver
from a2a.helpers import get_stream_response_text, new_task_from_user_message, new_text_message, new_text_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, Role, SendMessageRequest
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.server.mcpserver import MCPServer
from pydantic import Field
from starlette.applications import Starlette

from tests.clients.models import NO_ROOTS
from tests.clients.server import figures
from tests.support.shims import eventually


@contextlib.asynccontextmanager
async def hosting(make_application):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = uvicorn.Config(
            make_application(url), log_level="critical", timeout_graceful_shutdown=0.01, ws="none"
        )
        server = uvicorn.Server(config)
        server.capture_signals = contextlib.nullcontext
        serving = asyncio.create_task(server.serve([listener]))
        try:
            await eventually(lambda: server.started)
            yield url
        finally:
            server.should_exit = True
            await serving


def mcp_server(received, is_old=False):
    server = MCPServer("sales", log_level="CRITICAL")

    @server.tool()
    def lookup(
        region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})], limit: int
    ) -> dict[str, object]:
        received.append(region)
        return figures(region)

    @server.tool()
    def refund(order: str) -> str:
        return order

    return server.sse_app() if is_old else server.streamable_http_app()


async def mcp_client(url, is_streamed, region, seen):
    """The era with a handshake streams its replies, and the one without does not."""
    async with httpx2.AsyncClient(verify=NO_ROOTS, timeout=None) as http:
        transport = streamable_http_client(f"{url}/mcp", http_client=http)
        await _look_up(transport, "legacy" if is_streamed else "2026-07-28", region, seen)


def over_sse(url):
    return sse_client(f"{url}/sse", httpx_client_factory=partial(httpx2.AsyncClient, verify=NO_ROOTS))


async def old_mcp_client(url, is_streamed, region, seen):
    await _look_up(over_sse(url), "legacy", region, seen)


async def _look_up(transport, mode, region, seen):
    async with mcp.Client(transport, mode=mode) as client:
        try:
            seen.tools = [tool.name for tool in (await client.list_tools()).tools]
            result = await client.call_tool("lookup", {"region": region, "limit": 5})
        except mcp.MCPError as error:
            seen.error = error
            return
    seen.text, seen.flagged = result.content[0].text, result.is_error
    with contextlib.suppress(ValueError):
        assert json.loads(seen.text) == result.structured_content


class Specialist(AgentExecutor):
    def __init__(self, received):
        self.received = received

    async def execute(self, context, event_queue):
        self.received.append(context.get_user_input())
        task = new_task_from_user_message(context.message)
        await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        await updater.add_artifact([new_text_part(json.dumps(figures(context.get_user_input())))])
        await updater.complete()

    async def cancel(self, context, event_queue):
        raise NotImplementedError


def a2a_server(received, url, version, binding="JSONRPC"):
    card = AgentCard(
        name="specialist",
        description="Knows the sales.",
        version="1",
        capabilities=AgentCapabilities(streaming=True),
        supported_interfaces=[
            AgentInterface(url=f"{url}/a2a", protocol_binding=binding, protocol_version=version)
        ],
    )
    handler = DefaultRequestHandler(Specialist(received), InMemoryTaskStore(), card)
    routes = create_jsonrpc_routes(handler, "/a2a", enable_v0_3_compat=True)
    return Starlette(
        routes=[
            *create_agent_card_routes(card),
            *routes,
            *create_rest_routes(handler, path_prefix="/a2a", enable_v0_3_compat=True),
        ]
    )


async def a2a_client(url, is_streamed, region, seen):
    async with httpx.AsyncClient(verify=NO_ROOTS, timeout=None) as http:
        card = await A2ACardResolver(http, url).get_agent_card()
        config = ClientConfig(
            streaming=is_streamed, httpx_client=http, supported_protocol_bindings=["JSONRPC", "HTTP+JSON"]
        )
        request = SendMessageRequest(message=new_text_message(region, role=Role.ROLE_USER))
        async for event in ClientFactory(config).create(card).send_message(request):
            seen.text += get_stream_response_text(event)


PEERS = {
    "MCP": (lambda received, url: mcp_server(received), mcp_client),
    "MCP on SSE": (lambda received, url: mcp_server(received, is_old=True), old_mcp_client),
    "A2A 0.3 REST": (lambda received, url: a2a_server(received, url, "0.3", "HTTP+JSON"), a2a_client),
    "A2A 0.3": (lambda received, url: a2a_server(received, url, "0.3"), a2a_client),
    "A2A 1.0": (lambda received, url: a2a_server(received, url, "1.0"), a2a_client),
    "A2A 1.0 REST": (lambda received, url: a2a_server(received, url, "1.0", "HTTP+JSON"), a2a_client),
}
