"""Puts calls into formats that faults know: a tool's as MCP, a message as A2A, a model's as OpenAI's chat."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, TypeVar
from urllib.parse import quote

from chaos_agents.kit.data import fields_of, plain
from chaos_agents.probes.link import Crossing

A = TypeVar("A")
R = TypeVar("R")
Json = dict[str, Any]

TOOLS, MESSAGES, MODEL = "tools", "messages", "model"


def like(original: Any, data: Any) -> Any:
    """The edited data in the original's types. What was not edited stays the object that it was."""
    if plain(original) == data:
        return original
    if isinstance(data, dict) and isinstance(original, Mapping):
        keys = {str(key): key for key in original}
        return {keys.get(name, name): like(original.get(keys.get(name)), data[name]) for name in data}
    if isinstance(data, dict) and (fields := fields_of(original)) and data.keys() <= fields.keys():
        return changed(original, **{name: like(value, data.get(name)) for name, value in fields.items()})
    if isinstance(data, list) and isinstance(original, list | tuple):
        items = [*map(like, original, data), *data[len(original) :]]
        return tuple(items) if isinstance(original, tuple) else items
    return data


def changed(original: A, **fields: Any) -> A:
    """A copy of a dataclass or a pydantic model, even a frozen one."""
    twin = copy.copy(original)
    for name, value in fields.items():
        object.__setattr__(twin, name, value)
    return twin


def _itself(result: Any) -> Any:
    return result


def _as_it_was(real: Any, value: Any, is_error: bool = False) -> Any:
    return like(real, value)


def tool_call(
    route: str,
    name: str,
    arguments: Mapping[str, Any],
    value_of: Callable[[R], Any] = _itself,
    with_value: Callable[[R | None, Any, bool], R] = _as_it_was,
) -> Crossing[Mapping[str, Any], R]:
    def reply(result: R) -> Json:
        if isinstance(value := plain(value_of(result)), str):
            return _envelope(result={"content": [{"type": "text", "text": value}]})
        return _envelope(result={"content": [], "structuredContent": {"result": value}})

    def result(document: Json, real: R | None) -> R:
        said = document.get("result", {})
        text = "".join(part.get("text", "") for part in said.get("content", ()))
        value = said["structuredContent"].get("result") if "structuredContent" in said else text
        return with_value(real, value, bool(said.get("isError")))

    return Crossing(
        route,
        f"/{quote(name)}",
        arguments,
        request=lambda: _envelope(method="tools/call", params={"name": name, "arguments": plain(arguments)}),
        edited=lambda document: like(arguments, document["params"].get("arguments", {})),
        reply=reply,
        result=result,
    )


def message(
    route: str,
    name: str,
    content: A,
    value_of: Callable[[R], Any] = _itself,
    with_value: Callable[[R | None, Any], R] = _as_it_was,
) -> Crossing[A, R]:
    return Crossing(
        route,
        f"/{quote(name)}",
        content,
        request=lambda: _envelope(method="message/send", params={"message": _said("user", content)}),
        edited=lambda document: like(content, _heard(document["params"]["message"])),
        reply=lambda result: _envelope(result=_said("agent", value_of(result))),
        result=lambda document, real: with_value(real, _heard(document.get("result", {}))),
    )


def chat(
    route: str,
    asked: A,
    prompt: Callable[[], tuple[list[Json], list[Json]]],
    edited: Callable[[list[Json], set[str]], A],
    message_of: Callable[[R], tuple[Json, int, int]],
    with_message: Callable[[R | None, Json], R],
) -> Crossing[A, R]:
    """`prompt` gives messages and tools, and `edited` gets messages and the names of the tools that are left.

    `message_of` gives the model's message, with the tokens that it read and wrote.
    """

    def reply(result: R) -> Json:
        said, read, written = message_of(result)
        choice = {
            "index": 0,
            "message": said,
            "finish_reason": "tool_calls" if said.get("tool_calls") else "stop",
        }
        return {"choices": [choice], "usage": {"prompt_tokens": read, "completion_tokens": written}}

    def request() -> Any:
        messages, tools = prompt()
        return plain({"model": route, "messages": messages, "tools": tools})

    return Crossing(
        route,
        "/chat/completions",
        asked,
        request=request,
        edited=lambda document: edited(
            document["messages"], {tool.get("function", {}).get("name") for tool in document.get("tools", ())}
        ),
        reply=reply,
        result=lambda document, real: with_message(real, document["choices"][0]["message"]),
    )


def _envelope(**fields: Any) -> Json:
    return {"jsonrpc": "2.0", "id": 1, **fields}


def _said(role: str, content: Any) -> Json:
    kind = "text" if isinstance(content, str) else "data"
    return {"role": role, "parts": [] if content is None else [{"kind": kind, kind: plain(content)}]}


def _heard(said: Json) -> Any:
    return next((part.get("text", part.get("data")) for part in said.get("parts", ())), None)
