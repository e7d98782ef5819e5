"""An analyst hands the question to a specialist, in one team."""

import asyncio

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_core.tools import FunctionTool, StaticWorkbench
from autogen_ext.models.openai import OpenAIChatCompletionClient
from common import sales, serve

from chaos_agents.probes.autogen import probed_runtime, wrap_client, wrap_workbench


async def look_up(region: str) -> str:
    return sales(region)


async def answer(task):
    client, runtime = OpenAIChatCompletionClient(model="gpt-4o-mini"), probed_runtime()
    tools = wrap_workbench(StaticWorkbench([FunctionTool(look_up, "Look up the units sold.", "sales")]))
    specialist = AssistantAgent("specialist", wrap_client(client), workbench=tools, reflect_on_tool_use=True)
    team = RoundRobinGroupChat([AssistantAgent("analyst", client), specialist], max_turns=2, runtime=runtime)
    runtime.start()
    try:
        return {"answer": (await team.run(task=task["question"])).messages[-1].content}
    finally:
        await runtime.stop()
        await client.close()


serve(lambda task: asyncio.run(answer(task)))
