"""Probes for LangChain's agents and LangGraph's graphs."""

import functools
import inspect
import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import is_dataclass, replace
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
from langgraph.types import Command

from chaos_agents.probes.formats import MESSAGES, MODEL, TOOLS, Json, changed, chat, message, tool_call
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
        response = cross(self._model(request), handler)
        return handler(again) if (again := _to_parse_again(request, response)) else response

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[Any]]
    ) -> Any:
        response = await cross_async(self._model(request), handler)
        return await handler(again) if (again := _to_parse_again(request, response)) else response

    def _tool(self, request: ToolCallRequest) -> Crossing[Mapping[str, Any], Any]:
        call = request.tool_call

        def message_in(result: Any) -> ToolMessage | None:
            updated = _last_message(result, "messages") if isinstance(result, Command) else result
            return updated if isinstance(updated, ToolMessage) else None

        def with_value(real: Any, value: Any, is_error: bool) -> Any:
            said = message_in(real) or ToolMessage("", tool_call_id=call["id"], name=call["name"])
            content = value if isinstance(value, str | list) else json.dumps(value)
            said = said.model_copy(
                update={"content": content, "status": "error" if is_error else said.status}
            )
            # A tool that failed has not steered the graph.
            is_steered = isinstance(real, Command) and message_in(real) and not is_error
            return _with_last_message(real, "messages", said) if is_steered else said

        def content_of(result: Any) -> Any:
            return getattr(message_in(result), "content", None)

        return tool_call(self._tool_route, call["name"], call["args"], content_of, with_value)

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


class _Edited(ModelResponse[Any]):
    """A fault has changed what the model said."""


def _with_message(real: ModelResponse[Any] | None, said: Json) -> ModelResponse[Any]:
    first = real.result[0] if real else None
    kept = {name: getattr(first, name, None) for name in ("id", "name", "usage_metadata")}
    return _Edited([_from_openai(said).model_copy(update=kept)])


def _to_parse_again(request: ModelRequest[Any], response: Any) -> ModelRequest[Any] | None:
    """LangChain reads `structured_response` from the model's message, so it must read the edited one.

    The request's model then only says that message. A copy keeps what LangChain chooses its strategy by.
    """
    if request.response_format is None or not isinstance(response, _Edited):
        return None

    def bind(*_: Any, **__: Any) -> Runnable[Any, Any]:
        return RunnableLambda(lambda _: response.result[0])

    return request.override(model=changed(request.model, bind=bind, bind_tools=bind))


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


def _messages(state: Any, key: str) -> list[Any]:
    """Those in a state, in an update of it, or in a Command's update."""
    state = state.update if isinstance(state, Command) else state
    said = state.get(key) if isinstance(state, Mapping) else getattr(state, key, None)
    return said if isinstance(said, list) else [said] if said else []


def _last_message(state: Any, key: str) -> BaseMessage | None:
    try:
        return next(iter(convert_to_messages(_messages(state, key)[-1:])), None)
    except (ValueError, NotImplementedError):
        return None


def _with_last_message(state: Any, key: str, last: BaseMessage) -> Any:
    if isinstance(state, Command):
        return replace(state, update=_with_last_message(state.update, key, last))
    messages = [*_messages(state, key)[:-1], last]
    if is_dataclass(state) or hasattr(state, "model_copy"):
        return changed(state, **{key: messages})
    return {**(state if isinstance(state, Mapping) else {}), key: messages}


def wrap_node(node: Any, name: str, *, route: str = MESSAGES, key: str = "messages") -> Any:
    """For an agent in a graph: a runnable, or a function of the state. `match.path` is /NAME.

    The request is the last message under the state's `key`, and the reply the last that the node gives.
    A function keeps its signature, from which LangGraph learns what to pass it and where it may go next.
    """

    def content_of(state: Any) -> Any:
        return getattr(_last_message(state, key), "content", None)

    def with_content(state: Any, content: Any) -> Any:
        if content == content_of(state):
            return state
        last = _last_message(state, key) or AIMessage("")
        return _with_last_message(state, key, last.model_copy(update={"content": content}))

    def crossing(state: Any) -> Crossing[Any, Any]:
        return message(route, name, content_of(state), content_of, with_content)

    def plainly(run: Callable[..., Any], state: Any, /, *values: Any, **named: Any) -> Any:
        if not port_of(route):
            return run(state, *values, **named)
        return cross(crossing(state), lambda content: run(with_content(state, content), *values, **named))

    async def awaiting(run: Callable[..., Any], state: Any, /, *values: Any, **named: Any) -> Any:
        if not port_of(route):
            return await run(state, *values, **named)
        return await cross_async(
            crossing(state), lambda content: run(with_content(state, content), *values, **named)
        )

    if isinstance(node, Runnable):

        def invoke(state: Any, config: RunnableConfig) -> Any:
            return plainly(node.invoke, state, config)

        async def ainvoke(state: Any, config: RunnableConfig) -> Any:
            return await awaiting(node.ainvoke, state, config)

        return RunnableLambda(invoke, afunc=ainvoke, name=name)

    @functools.wraps(node)
    def function(*values: Any, **named: Any) -> Any:
        return plainly(node, *values, **named)

    @functools.wraps(node)
    async def coroutine(*values: Any, **named: Any) -> Any:
        return await awaiting(node, *values, **named)

    is_async = any(map(inspect.iscoroutinefunction, (node, type(node).__call__)))
    wrapped = coroutine if is_async else function
    wrapped.__name__ = name
    return wrapped
