"""What both agents share: a model with one tool, behind the A2A SDK's server."""

import argparse
import json
import os
from collections.abc import Awaitable, Callable

import uvicorn
from a2a.helpers import new_task_from_user_message, new_text_part
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface
from openai import AsyncOpenAI
from starlette.applications import Starlette

MOST_TURNS = 4
Tool = Callable[..., Awaitable[str]]


class ModelWithTool(AgentExecutor):
    def __init__(self, tool: Tool, parameters: list[str]) -> None:
        self.client, self.tool = AsyncOpenAI(), tool
        schema = {"type": "object", "properties": {name: {"type": "string"} for name in parameters}}
        function = {"name": tool.__name__, "description": tool.__doc__, "parameters": schema}
        self.offered = [{"type": "function", "function": function}]

    async def answer(self, question: str) -> str:
        model, messages = (
            os.environ.get("OPENAI_MODEL", "gpt-4o-mini"),
            [{"role": "user", "content": question}],
        )
        for _ in range(MOST_TURNS):
            reply = await self.client.chat.completions.create(
                model=model, messages=messages, tools=self.offered
            )
            message = reply.choices[0].message
            if not message.tool_calls:
                return message.content or ""
            messages.append(message.to_dict())
            for call in message.tool_calls:
                result = await self.tool(**json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        return "I could not reach an answer."

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        task = new_task_from_user_message(context.message)
        await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        await updater.add_artifact([new_text_part(await self.answer(context.get_user_input()))])
        await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def serve(name: str, executor: AgentExecutor) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--port", type=int, required=True)
    port = parser.parse_args().port
    interface = AgentInterface(
        url=f"http://127.0.0.1:{port}/", protocol_binding="JSONRPC", protocol_version="1.0"
    )
    card = AgentCard(
        name=name, capabilities=AgentCapabilities(streaming=True), supported_interfaces=[interface]
    )
    handler = DefaultRequestHandler(executor, InMemoryTaskStore(), card)
    routes = [*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/")]
    uvicorn.run(Starlette(routes=routes), port=port, log_level="warning")
