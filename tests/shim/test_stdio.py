"""MCP on stdio: the real client and a real server, with the wrapper between them."""

import asyncio
import json
import subprocess
import sys

import mcp
import pytest

from chaos_agents.control.setup import STDIO_VARIABLE, STDIO_WRAPPER, stdio_ports
from chaos_agents.history.events import Call
from chaos_agents.shim import stdio_wrapper
from chaos_agents.stages.local.ports import free_port
from tests.support.campaigns import COMMAND
from tests.support.shims import PATIENCE, running_shim

SERVER = """
from mcp.server.mcpserver import MCPServer
server, asked = MCPServer("sales", log_level="CRITICAL"), []

@server.tool()
def lookup(region: str) -> dict[str, object]:
    asked.append(region)
    return {"region": region, "calls": len(asked)}

@server.tool()
def refund(order: str) -> str:
    return order

server.run()
"""
WRAPPER = [sys.executable, "-I", "-S", stdio_wrapper.__file__]
SWAP = {"corrupt": {"replace": {"from": "North", "to": "South"}}}


@pytest.mark.parametrize("mode", ["legacy", pytest.param("2026-07-28", marks=pytest.mark.slow)])
async def test_the_tool_faults_reach_a_server_on_stdio(mode):
    async def under(inject, **match):
        await shim.arm({"match": {"route": "tools", "tool": "lookup", **match}, "inject": inject})
        return await client.call_tool("lookup", {"region": "North"})

    async with running_shim({"tools": None}, protocol="stdio") as shim, asyncio.timeout(PATIENCE):
        server = mcp.StdioServerParameters(
            command=COMMAND[0],
            args=[*COMMAND[1:], "mcp-stdio", "tools", "--", sys.executable, "-c", SERVER],
            env={STDIO_VARIABLE: stdio_ports(shim.setup.routes)},
        )
        async with mcp.Client(mcp.stdio_client(server), mode=mode) as client:
            assert (await under(SWAP)).structured_content == {"region": "South", "calls": 1}
            assert (await under(SWAP, phase="request")).structured_content["region"] == "South"
            assert (await under({"duplicate": {}})).structured_content["calls"] == 3
            assert (await under({"toolError": {}})).is_error
            with pytest.raises(mcp.MCPError, match="Service Unavailable"):
                await under({"httpError": {"status": 503}})
            with pytest.raises(mcp.MCPError, match="Connection closed"):
                await under({"drop": {}})

            hung = asyncio.create_task(under({"hang": {}}))
            await shim.holding("hang")
            assert (await client.call_tool("refund", {"order": "7"})).content[0].text == "7"
            await shim.arm({"inject": {"hideTool": {"name": "refund"}}})
            with pytest.raises(mcp.MCPError, match="Connection closed"):
                await hung
            assert [tool.name for tool in (await client.list_tools(cache_mode="bypass")).tools] == ["lookup"]

            await shim.undo()
            result = await client.call_tool("lookup", {"region": "North"})
            assert result.structured_content == {"region": "North", "calls": 6}
        await shim.finish()
    faulted = [call for call in shim.seen(Call) if any(mark.changed for mark in call.faults)]
    assert (len(faulted), faulted[0].protocol, faulted[0].tools) == (8, "mcp", ("lookup",))


async def test_the_copy_for_a_pod_finds_the_shim_though_its_parent_hides_the_variable(tmp_path):
    """`cat` sends each line back, so the client's own answer comes back as the server's."""
    lines = [{"jsonrpc": "2.0", "id": 1, "method": "ping"}, {"jsonrpc": "2.0", "id": 1, "result": {}}]
    given = "".join(f"{line}\n" for line in [*map(json.dumps, lines), "not JSON"]).encode()
    hiding = "import subprocess, sys; subprocess.run(sys.argv[1:], env={'PATH': '/usr/bin:/bin'})"
    async with running_shim({"tools": None}, protocol="stdio", wrapper_folder=str(tmp_path)) as shim:
        wrapper = [sys.executable, "-I", "-S", tmp_path / STDIO_WRAPPER, "tools", "--", "cat"]
        environment = {STDIO_VARIABLE: stdio_ports(shim.setup.routes)}
        command = [sys.executable, "-c", hiding, *wrapper]
        heard = await asyncio.to_thread(
            subprocess.check_output, command, input=given, env=environment, timeout=PATIENCE
        )
        assert heard == given
        assert [call.protocol for call in await shim.calls()] == ["mcp"]


@pytest.mark.parametrize(("route", "warning"), [("tools", ""), ("tols", "no stdio route tols; it has tools")])
def test_without_a_shim_the_server_still_works_and_keeps_its_exit_code(route, warning):
    done = subprocess.run(
        [*WRAPPER, route, "--", "/bin/sh", "-c", "/bin/cat; exit 3"],
        input="{}\n",
        env={STDIO_VARIABLE: f"tools={free_port()}"},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert (done.returncode, done.stdout) == (3, "{}\n")
    assert warning in done.stderr


def test_a_command_that_does_not_exist_is_named():
    done = subprocess.run([*WRAPPER, "tools", "--", "/no/server"], capture_output=True, timeout=PATIENCE)
    assert done.returncode == 127
    assert b"cannot run /no/server: No such file" in done.stderr
