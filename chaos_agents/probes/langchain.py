"""Probes for LangChain's agents and LangGraph's graphs."""

import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    ToolMessage,
    convert_to_messages,
    convert_to_openai_messages,
)
from langchain_core.output_parsers.openai_tools import make_invalid_tool_call, parse_tool_call
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.prebuilt.tool_node import ToolCallRequest

from chaos_agents.probes.formats import MESSAGES, MODEL, TOOLS, Json, chat, message, tool_call
from chaos_agents.probes.link import Crossing, cross, cross_async, port_of


class ProbeMiddleware(AgentMiddleware[Any, Any]):
    """For `create_agent`. List it last, so that the agent's other middleware meets the faults.

    A ToolNode takes its methods, as `wrap_tool_call` and `awrap_tool_call`.
    """

    def __init__(self, tools: str = TOOLS, model: str = MODEL) -> None:
        super().__init__()
        self._tool_route, self._model_route = tools, model

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        return cross(self._tool(request), lambda arguments: handler(_with(request, arguments)))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        return await cross_async(self._tool(request), lambda arguments: handler(_with(request, arguments)))

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Any]) -> Any:
        return cross(self._model(request), handler)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[Any]]
    ) -> Any:
        return await cross_async(self._model(request), handler)

    def _tool(self, request: ToolCallRequest) -> Crossing[Mapping[str, Any], Any]:
        call = request.tool_call

        def with_value(real: Any, value: Any, is_error: bool) -> ToolMessage:
            blank = ToolMessage("", tool_call_id=call["id"], name=call["name"])
            result = real if isinstance(real, ToolMessage) else blank
            content = value if isinstance(value, str | list) else json.dumps(value)
            return result.model_copy(
                update={"content": content, "status": "error" if is_error else result.status}
            )

        # A Command steers the graph, and has no content to edit.
        return tool_call(
            self._tool_route,
            call["name"],
            call["args"],
            lambda result: getattr(result, "content", None),
            with_value,
        )

    def _model(self, request: ModelRequest[Any]) -> Crossing[ModelRequest[Any], Any]:
        def prompt() -> tuple[list[Json], list[Json]]:
            messages = [*filter(None, [request.system_message]), *request.messages]
            return list(convert_to_openai_messages(messages)), list(
                map(convert_to_openai_tool, request.tools)
            )

        def edited(messages: list[Json], tools: set[str]) -> ModelRequest[Any]:
            kept = [tool for tool in request.tools if isinstance(tool, dict) or tool.name in tools]
            turns: Any = [_from_openai(each) for each in messages]
            return request.override(system_message=None, messages=turns, tools=kept)

        return chat(self._model_route, request, prompt, edited, _message_of, _with_message)


def _with(request: ToolCallRequest, arguments: Mapping[str, Any]) -> ToolCallRequest:
    return request.override(tool_call={**request.tool_call, "args": dict(arguments)})


def _message_of(response: ModelResponse[Any]) -> tuple[Json, int, int]:
    usage = getattr(response.result[0], "usage_metadata", None) or {}
    said = convert_to_openai_messages(response.result[:1])[0]
    return said, usage.get("input_tokens", 0), usage.get("output_tokens", 0)


def _with_message(real: ModelResponse[Any] | None, said: Json) -> ModelResponse[Any]:
    edited = _from_openai(said)
    if real is None:
        return ModelResponse([edited])
    kept = {name: getattr(real.result[0], name, None) for name in ("id", "name", "usage_metadata")}
    return replace(real, result=[edited.model_copy(update=kept), *real.result[1:]])


def _from_openai(said: Json) -> BaseMessage:
    if said.get("role") != "assistant":
        return convert_to_messages([said])[0]
    valid, invalid = [], []
    for call in said.get("tool_calls") or ():
        try:
            valid.append(parse_tool_call(call))
        except ValueError as error:
            invalid.append(make_invalid_tool_call(call, str(error)))
    return AIMessage(said.get("content") or "", tool_calls=valid, invalid_tool_calls=invalid)


def wrap_node(node: Any, name: str, *, route: str = MESSAGES, key: str = "messages") -> Runnable[Any, Any]:
    """For an agent in a graph: a runnable, or a function of the state. `match.path` is /NAME.

    The request is the last message under the state's `key`, and the reply the last that the node gives.
    """
    inner = node if isinstance(node, Runnable) else RunnableLambda(node)

    def last(state: Any) -> Any:
        said = state.get(key) if isinstance(state, Mapping) else None
        return convert_to_messages(said[-1:])[0] if isinstance(said, list) and said else None

    def content_of(state: Any) -> Any:
        return getattr(last(state), "content", None)

    def with_content(state: Any, content: Any) -> Any:
        if content == content_of(state):
            return state
        if last(state) is None:
            return {key: [AIMessage(content)]}
        return {**state, key: [*state[key][:-1], last(state).model_copy(update={"content": content})]}

    def crossing(state: Any) -> Crossing[Any, Any]:
        return message(route, name, content_of(state), content_of, with_content)

    def plainly(state: Any, config: RunnableConfig) -> Any:
        if not port_of(route):
            return inner.invoke(state, config)
        return cross(crossing(state), lambda content: inner.invoke(with_content(state, content), config))

    async def awaiting(state: Any, config: RunnableConfig) -> Any:
        if not port_of(route):
            return await inner.ainvoke(state, config)
        return await cross_async(
            crossing(state), lambda content: inner.ainvoke(with_content(state, content), config)
        )

    return RunnableLambda(plainly, afunc=awaiting, name=name)
