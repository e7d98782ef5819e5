"""Reads a model's reply: plain text, or OpenAI's chat format as data or as the SDK's objects."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

from chaos_agents.detectors import why_malformed
from chaos_agents.kit.data import to_json

_CUT_OFF = ("length", "max_tokens", "max_output_tokens", "model_context_window_exceeded", "incomplete")
_WITHHELD = (
    *("content_filter", "content_filtered", "guardrail_intervened", "refusal"),
    *("safety", "recitation", "blocklist", "prohibited_content", "spii", "image_safety"),
)
_BROKEN_OFF = ("error", "failed", "cancelled", "malformed_function_call")
_ENDINGS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason")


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


def _why_unfinished(reply: Any) -> str:
    """It also knows the endings of Anthropic, Gemini, Bedrock, Ollama, the Responses API and LangChain."""
    metadata, choices = (
        member(reply, "response_metadata"),
        member(reply, "choices") or member(reply, "candidates"),
    )
    holders = [reply, metadata, *(choices[:1] if isinstance(choices, list) else ())]
    reasons = [member(holder, name) for holder in holders for name in _ENDINGS]
    for holder in (reply, metadata):
        if member(holder, "object") == "response" or member(holder, "incomplete_details"):
            reasons += [member(member(holder, "incomplete_details"), "reason"), member(holder, "status")]
    reasons.append(member(member(reply, "prompt_feedback"), "block_reason"))
    reasons.append(member(member(reply, "promptFeedback"), "blockReason"))
    reasons.append(member(_message(reply), "refusal") and "refusal")
    for reason in (str(getattr(each, "name", each)).lower() for each in reasons if each):
        if reason in _CUT_OFF:
            return f"it was cut off at the token limit ({reason})"
        if reason in _WITHHELD + _BROKEN_OFF:
            return f"the provider did not complete it ({reason})"
    return ""


def flaw_in(reply: Any, tools: Any, wants_json: bool) -> str:
    if unfinished := _why_unfinished(reply):
        return unfinished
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
