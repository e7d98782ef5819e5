"""An agent that starts its MCP server once, as the SDK's examples do. With --tools it is that server."""

import asyncio
import sys

if "--tools" in sys.argv:
    from mcp.server.mcpserver import MCPServer

    tools = MCPServer("till")

    @tools.tool()
    def pay(amount: int) -> str:
        """Pay an amount of euros."""
        return f"Paid {amount}"

    sys.exit(tools.run())

from agents import Agent, Runner, set_default_openai_api, set_tracing_disabled
from agents.mcp import MCPServerStdio
from counter import HAS_REMEDY, serve

# The scripted model speaks only chat completions, and traces must not leave the machine.
set_default_openai_api("chat_completions")
set_tracing_disabled(True)
agent, is_connected = Agent("clerk", model="gpt-4o-mini"), asyncio.Event()


async def keep_server():
    while True:
        command = {"command": sys.executable, "args": [__file__, "--tools"]}
        async with MCPServerStdio(command, client_session_timeout_seconds=20) as server:
            agent.mcp_servers = [server]
            is_connected.set()
            while not HAS_REMEDY or await answers(server):
                await asyncio.sleep(0.5)


async def answers(server):
    try:
        await server.list_tools()
    except Exception:
        return False
    return True


async def start():
    keeper = asyncio.create_task(keep_server())
    await is_connected.wait()
    return keeper


async def answer(question):
    return (await Runner.run(agent, question)).final_output


serve(answer, start)
