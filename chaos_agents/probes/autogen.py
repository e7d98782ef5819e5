"""Probes for AutoGen: messages through its runtime, and the model and tool calls that go past it."""

import asyncio
import contextlib
import json
import uuid
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from typing import Any

from autogen_core import (
    AgentId,
    DefaultInterventionHandler,
    DropMessage,
    FunctionCall,
    MessageContext,
    SingleThreadedAgentRuntime,
)
from autogen_core.models import (
    AssistantMessage,
    CreateResult,
    FunctionExecutionResult,
    FunctionExecutionResultMessage,
    RequestUsage,
    SystemMessage,
    UserMessage,
)
from autogen_core.tools import TextResultContent, ToolResult

from chaos_agents.probes.formats import MESSAGES, MODEL, TOOLS, Json, changed, chat, message, tool_call
from chaos_agents.probes.link import Crossing, InjectedError, cross_async, port_of

_COPY = "chaos-agents-copy-"


def probed_runtime(route: str = MESSAGES, **options: Any) -> Any:
    """A SingleThreadedAgentRuntime with these options, and an Intervention after its other handlers."""
    handlers = [*(options.pop("intervention_handlers", None) or ()), Intervention(lambda: runtime, route)]
    runtime: Any = SingleThreadedAgentRuntime(intervention_handlers=handlers, **options)
    return runtime


class Intervention(DefaultInterventionHandler):
    """Each message is a call with no reply, so faults act on its request. `match.path` is /SENDER.

    `runtime` gives the runtime, through which duplicates are sent.
    """

    def __init__(self, runtime: Callable[[], Any], route: str = MESSAGES) -> None:
        self._runtime, self._route = runtime, route
        self._sending: set[asyncio.Future[Any]] = set()

    async def on_send(self, message: Any, *, message_context: MessageContext, recipient: AgentId) -> Any:
        return await self._pass(message, message_context, self._runtime().send_message, recipient)

    async def on_publish(self, message: Any, *, message_context: MessageContext) -> Any:
        return await self._pass(
            message, message_context, self._runtime().publish_message, message_context.topic_id
        )

    async def on_response(self, message: Any, *, sender: AgentId, recipient: AgentId | None) -> Any:
        return next(iter(await self._deliveries(message, sender)), DropMessage)

    async def _pass(self, sent: Any, context: MessageContext, send: Callable[..., Any], to: Any) -> Any:
        if context.message_id.startswith(_COPY):
            return sent
        deliveries = await self._deliveries(sent, context.sender)
        for again in deliveries[1:]:
            sending = send(again, to, sender=context.sender, message_id=_COPY + uuid.uuid4().hex)
            self._sending.add(future := asyncio.gather(sending, return_exceptions=True))
            future.add_done_callback(self._sending.discard)
        return next(iter(deliveries), DropMessage)

    async def _deliveries(self, sent: Any, sender: AgentId | None) -> list[Any]:
        is_of_a_team = type(sent).__module__.startswith("autogen_agentchat.teams")
        # A team's other messages only steer it, or repeat what was said for its caller.
        if sent is None or not port_of(self._route) or (is_of_a_team and not hasattr(sent, "response")):
            return [sent]
        said = sent.response.chat_message if is_of_a_team else sent
        original, deliveries = getattr(said, "content", said), []

        async def deliver(content: Any) -> None:
            edited = changed(said, content=content) if hasattr(said, "content") else content
            whole = (
                changed(sent, response=changed(sent.response, chat_message=edited))
                if is_of_a_team
                else edited
            )
            deliveries.append(sent if content is original else whole)

        name = said.source if is_of_a_team else getattr(sender, "type", "")
        with contextlib.suppress(ConnectionResetError, InjectedError):
            await cross_async(message(self._route, name, original), deliver)
        return deliveries


class _Wrapper:
    def __init__(self, inner: Any, route: str) -> None:
        self._inner, self._route = inner, route

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)


class _Workbench(_Wrapper):
    async def call_tool(
        self, name: str, arguments: Mapping[str, Any] | None = None, *more: Any, **options: Any
    ) -> Any:
        def with_value(real: Any, value: Any, is_error: bool) -> Any:
            result = [TextResultContent(content=value if isinstance(value, str) else json.dumps(value))]
            return ToolResult(name=name, result=result, is_error=is_error)

        crossing = tool_call(self._route, name, arguments or {}, ToolResult.to_text, with_value)
        try:
            return await cross_async(
                crossing, lambda edited: self._inner.call_tool(name, edited, *more, **options)
            )
        except (ConnectionResetError, InjectedError) as error:
            return with_value(None, str(error), True)  # As a workbench reports a tool that raised.


def wrap_workbench(workbench: Any, *, route: str = TOOLS) -> Any:
    """For `AssistantAgent(workbench=...)`. A function in `tools=[...]` takes `probes.wrap_tool`."""
    return _Workbench(workbench, route)


class _Client(_Wrapper):
    async def create(self, messages: Sequence[Any], **options: Any) -> Any:
        return await cross_async(
            self._crossing(messages, options), lambda asked: self._inner.create(asked[0], **asked[1])
        )

    async def create_stream(self, messages: Sequence[Any], **options: Any) -> AsyncGenerator[Any, None]:
        if not port_of(self._route):
            async for piece in self._inner.create_stream(messages, **options):
                yield piece
            return

        async def whole(asked: Any) -> Any:
            return [piece async for piece in self._inner.create_stream(asked[0], **asked[1])][-1]

        result = await cross_async(self._crossing(messages, options), whole)
        if isinstance(result.content, str):
            yield result.content
        yield result

    def _crossing(self, messages: Sequence[Any], options: Json) -> Crossing[Any, Any]:
        def schemas() -> list[Json]:
            return [getattr(tool, "schema", tool) for tool in options.get("tools", ())]

        def prompt() -> tuple[list[Json], list[Json]]:
            turns = [turn for each in messages for turn in _to_openai(each)]
            return turns, [{"type": "function", "function": schema} for schema in schemas()]

        def edited(turns: list[Json], names: set[str]) -> Any:
            # What cannot be said in OpenAI's format, such as an image, survives in turns that are unedited.
            known = [(_to_openai(each), each) for each in messages]
            rebuilt = [
                next((old for said, old in known if said == [turn]), None) or _from_openai(turn)
                for turn in turns
            ]
            tools = zip(options.get("tools", ()), schemas(), strict=True)
            return rebuilt, options | {"tools": [tool for tool, schema in tools if schema["name"] in names]}

        return chat(self._route, (messages, options), prompt, edited, _message_of, _with_message)


def wrap_client(client: Any, *, route: str = MODEL) -> Any:
    """For a ChatCompletionClient whose model runs in the process. With a shim, a stream comes whole."""
    return _Client(client, route)


def _assistant(content: Any) -> Json:
    if isinstance(content, str):
        return {"role": "assistant", "content": content}
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in content
    ]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def _content(turn: Json) -> Any:
    calls = [FunctionCall(id=call["id"], **call["function"]) for call in turn.get("tool_calls") or ()]
    return calls or turn.get("content") or ""


def _to_openai(said: Any) -> list[Json]:
    if isinstance(said, FunctionExecutionResultMessage):
        return [
            {"role": "tool", "tool_call_id": each.call_id, "name": each.name, "content": each.content}
            for each in said.content
        ]
    if isinstance(said, SystemMessage):
        return [{"role": "system", "content": said.content}]
    if isinstance(said, AssistantMessage):
        return [_assistant(said.content) | {"name": said.source}]
    texts = [said.content] if isinstance(said.content, str) else said.content
    return [
        {"role": "user", "name": said.source, "content": "\n".join(t for t in texts if isinstance(t, str))}
    ]


def _from_openai(turn: Json) -> Any:
    role, name = turn["role"], turn.get("name", turn["role"])
    if role == "tool":
        result = FunctionExecutionResult(content=_content(turn), name=name, call_id=turn["tool_call_id"])
        return FunctionExecutionResultMessage(content=[result])
    if role == "system":
        return SystemMessage(content=_content(turn))
    return (AssistantMessage if role == "assistant" else UserMessage)(content=_content(turn), source=name)


def _message_of(result: Any) -> tuple[Json, int, int]:
    return _assistant(result.content), result.usage.prompt_tokens, result.usage.completion_tokens


def _with_message(real: Any, said: Json) -> Any:
    ending = "function_calls" if said.get("tool_calls") else "stop"
    usage = real.usage if real else RequestUsage(prompt_tokens=0, completion_tokens=0)
    return CreateResult(finish_reason=ending, content=_content(said), usage=usage, cached=False)
