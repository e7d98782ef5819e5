"""Every shape of an MCP tool's result takes a fault, and the real client hands it to the agent."""

import asyncio
import contextlib

import httpx2
import mcp
import pytest
from aiohttp import ClientConnectionError, web
from mcp.client.streamable_http import streamable_http_client
from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult, EmbeddedResource, TextContent, TextResourceContents
from pydantic import BaseModel

from chaos_agents.history.events import Call
from tests.clients.models import NO_ROOTS
from tests.clients.peers import hosting, over_sse
from tests.support.shims import running_shim, serving

DOUBLED = {"corrupt": {"numbers": {"factor": 2}}}
WRITES = {"effects": {"rules": [{"name": "write", "match": {"tool": "book"}}]}}


class Sales(BaseModel, extra="forbid"):
    region: str
    units: int
    note: str | None = None


def server():
    tools, release = MCPServer("sales", log_level="CRITICAL"), asyncio.Event()

    @tools.tool()
    def embedded() -> CallToolResult:
        resource = TextResourceContents(uri="file:///1", text="40 units")
        return CallToolResult(content=[EmbeddedResource(resource=resource)])

    @tools.tool()
    def listed() -> CallToolResult:
        return CallToolResult(content=[TextContent(text="[40]")], structured_content=[40])

    @tools.tool()
    def typed() -> Sales:
        return Sales(region="North", units=40, note="final")

    @tools.tool()
    def count() -> int:
        release.set()
        return 40

    @tools.tool()
    async def after_count() -> int:
        await release.wait()
        return 7

    @tools.tool()
    def book(seats: int) -> dict[str, str]:
        if not seats:
            raise ValueError("no seats")
        return {"id": "booking-1"}

    return tools


@contextlib.asynccontextmanager
async def session(way, **options):
    """As an agent's does, it begins before the run."""
    application = server().sse_app() if way == "sse" else server().streamable_http_app()
    async with (
        hosting(lambda _: application) as url,
        running_shim({"tools": url}, join=False, **options) as shim,
        httpx2.AsyncClient(verify=NO_ROOTS) as http,
    ):
        transport = (
            over_sse(shim.url())
            if way == "sse"
            else streamable_http_client(f"{shim.url()}/mcp", http_client=http)
        )
        async with mcp.Client(transport, mode="2026-07-28" if way == "stateless" else "legacy") as client:
            await client.list_tools()
            await shim.join()
            yield shim, client


async def test_an_embedded_resource_and_a_list_as_structured_content():
    async with session("stateless") as (shim, client):
        await shim.arm({"inject": DOUBLED})
        assert (await client.call_tool("embedded")).content[0].resource.text == "80 units"
        listed = await client.call_tool("listed")
    assert (listed.content[0].text, listed.structured_content) == ("[80]", [80])


@pytest.mark.parametrize("way", ["handshake", "sse"])
async def test_a_typed_tools_partial_result_fits_its_schema(way):
    async def under(tool, **inject):
        await shim.arm({"inject": inject})
        return await client.call_tool(tool)

    async with session(way) as (shim, client):
        whole = {"region": "North", "units": 40, "note": "final"}
        for settings, expected in [
            ({}, whole | {"units": 0}),
            ({"field": "note"}, whole | {"note": None}),
            ({"mode": "empty"}, {"region": "", "units": 0, "note": ""}),
            ({"mode": "wrongType"}, whole),
        ]:
            result = await under("typed", partialResult=settings)
            assert (
                result.structured_content
                == Sales.model_validate_json(result.content[0].text).model_dump()
                == expected
            )
        result = await under("count", partialResult={})
        assert (result.content[0].text, result.structured_content) == ("0", {"result": 0})
        assert len((await under("typed", oversizedResult={"kibibytes": 1})).content[0].text) > 1024
        marks = [call.faults[0] for call in await shim.calls(6) if call.tools]
    assert [mark.changed for mark in marks[:4]] == [True, True, True, False]
    assert "output schema" in marks[3].note


async def test_on_the_older_transport_calls_overlap_and_only_the_chosen_one_is_faulted():
    async with session("sse") as (shim, client):
        await shim.arm({"match": {"tool": "count"}, "inject": DOUBLED})
        results = await asyncio.gather(client.call_tool("after_count"), client.call_tool("count"))
    assert [result.structured_content for result in results] == [{"result": 7}, {"result": 80}]


async def test_a_retry_with_a_new_id_gets_through_once_it_has_waited():
    async with session("stateless") as (shim, client):
        await shim.arm({"inject": {"rateLimit": {"retryAfter": "50ms"}}})
        with pytest.raises(mcp.MCPError):
            await client.call_tool("count")
        await asyncio.sleep(0.06)
        assert (await client.call_tool("count")).structured_content == {"result": 40}


@pytest.mark.parametrize("way", ["handshake", "sse"])
async def test_a_receipt_says_what_the_server_made_of_a_write(way):
    async with session(way, checks=WRITES, bodies=False) as (shim, client):
        await client.call_tool("book", {"seats": 0})
        await shim.arm({"inject": {"toolError": {}}})
        assert (await client.call_tool("book", {"seats": 1})).is_error
        await shim.arm({"match": {"tool": "book", "phase": "response"}, "inject": {"httpError": {}}})
        with pytest.raises(mcp.MCPError):
            await client.call_tool("book", {"seats": 1})
        await shim.finish()
    receipts = [call.receipt for call in shim.seen(Call) if call.effects]
    assert [(each.outcome, len(each.ids)) for each in receipts] == [("refused", 0), *[("succeeded", 1)] * 2]


async def test_a_dropped_reply_that_comes_in_pieces_still_gives_its_receipt():
    async def book(request):
        await (response := web.StreamResponse()).prepare(request)
        await asyncio.sleep(0.01)
        await response.write(b'{"id": "booking-1"}')
        return response

    checks = {"effects": {"rules": [{"name": "write", "match": {"method": "POST"}}]}}
    async with serving(book) as tools, running_shim({"tools": tools.url}, checks=checks) as shim:
        await shim.arm({"inject": {"dropReply": {}}})
        with pytest.raises(ClientConnectionError):
            await shim.post()
        (call,) = await shim.calls()
    assert (call.status, call.receipt.outcome, len(call.receipt.ids)) == (0, "succeeded", 1)
