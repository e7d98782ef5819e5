import asyncio

import counter
from autogen_agentchat.agents import AssistantAgent
from autogen_ext.models.openai import OpenAIChatCompletionClient

client = OpenAIChatCompletionClient(model="gpt-4o-mini")


async def pay(amount: int) -> str:
    """Pay an amount of euros."""
    return await asyncio.to_thread(counter.pay, amount)


async def answer(question):
    return (await AssistantAgent("clerk", client, tools=[pay]).run(task=question)).messages[-1].content


counter.serve(answer)
