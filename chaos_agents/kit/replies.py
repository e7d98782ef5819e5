"""Reads a model's reply: plain text, or OpenAI's chat format as data or as the SDK's objects."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

from chaos_agents.detectors import why_malformed
from chaos_agents.kit.data import to_json


def member(holder: Any, name: str) -> Any:
    return holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)


def tokens_of(reply: Any) -> tuple[int, int]:
    """Read and written. It also knows the usage of Anthropic, the Responses API and LangChain."""
    usage = member(reply, "usage") or member(reply, "usage_metadata")
    read = member(usage, "prompt_tokens") or member(usage, "input_tokens")
    written = member(usage, "completion_tokens") or member(usage, "output_tokens")
    return (read if isinstance(read, int) else 0), (written if isinstance(written, int) else 0)


def _message(reply: Any) -> Any:
    choices = member(reply, "choices")
    return member(choices[0], "message") if isinstance(choices, list) and choices else None


def _functions(holders: Any) -> list[Any]:
    return [function for each in holders or () if (function := member(each, "function"))]


def _said(reply: Any) -> tuple[str, list[tuple[str, str]]] | None:
    if isinstance(reply, str):
        return reply, []
    if not isinstance(member(reply, "choices"), list):
        return None
    message = _message(reply)
    calls = _functions(member(message, "tool_calls"))
    return (
        str(member(message, "content") or ""),
        [(str(member(call, "name")), str(member(call, "arguments") or "")) for call in calls],
    )


def gist(reply: Any) -> str:
    """Without the ids that differ in every reply."""
    return to_json(_said(reply) or member(reply, "content") or reply)


def flaw_in(reply: Any, tools: Any, wants_json: bool) -> str:
    if (said := _said(reply)) is None:
        return ""
    offered = [member(function, "name") for function in _functions(tools)] or None
    return why_malformed(*said, offered, wants_json)


def with_json_mended(reply: Any, mend: Callable[[str], str]) -> Any:
    """A copy, in which `mend` has been at the tool calls' arguments, or else at the text."""
    if isinstance(reply, str):
        return mend(reply)
    reply = copy.deepcopy(reply)
    message = _message(reply)
    places = [(call, "arguments") for call in _functions(member(message, "tool_calls"))]
    for holder, name in places or [(message, "content")]:
        if isinstance(text := member(holder, name), str):
            if isinstance(holder, dict):
                holder[name] = mend(text)
            else:
                setattr(holder, name, mend(text))
    return reply
