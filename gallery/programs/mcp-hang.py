"""Has an MCP server make the payment. The same code runs on both major versions of the SDK."""

import os
import re

from counter import current_order, serve
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client


async def answer(question):
    arguments = {"amount": int(re.search(r"\d+", question)[0]), "order": current_order.get()}
    async with (
        streamable_http_client(os.environ["MCP_URL"]) as streams,
        ClientSession(*streams[:2]) as session,
    ):
        await session.initialize()
        return (await session.call_tool("pay", arguments)).content[0].text


serve(answer)
