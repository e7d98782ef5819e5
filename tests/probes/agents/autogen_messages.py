"""Sends one message straight to an agent, streams one reply of a model, and prints what came of both."""

import asyncio
import json
from dataclasses import dataclass

from autogen_core import AgentId, MessageContext, RoutedAgent, message_handler
from autogen_core.exceptions import MessageDroppedException
from autogen_core.models import UserMessage
from autogen_ext.models.replay import ReplayChatCompletionClient

from chaos_agents.probes.autogen import probed_runtime, wrap_client

heard = []


@dataclass
class Order:
    region: str


class Clerk(RoutedAgent):
    @message_handler
    async def take(self, message: Order, ctx: MessageContext) -> None:
        heard.append(message.region)


async def main():
    runtime = probed_runtime()
    await Clerk.register(runtime, "clerk", lambda: Clerk("Takes orders."))
    runtime.start()
    try:
        await runtime.send_message(Order("North"), AgentId("clerk", "default"))
    except MessageDroppedException:
        heard.append("dropped")
    # AutoGen never counts a dropped message as done, and so would never be idle.
    await (runtime.stop() if "dropped" in heard else runtime.stop_when_idle())
    stream = wrap_client(ReplayChatCompletionClient(["Go North"])).create_stream(
        [UserMessage(content="?", source="me")]
    )
    print(json.dumps([heard, [piece async for piece in stream][-1].content]))


asyncio.run(main())
