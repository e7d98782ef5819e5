"""OpenAI's Chat Completions, which most model servers also speak."""

import json
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from chaos_agents.protocols.messages import Request, Response, json_response
from chaos_agents.protocols.view import DeltaProtocol, Part, objects

_ERRORS = {
    401: ("invalid_request_error", "invalid_api_key"),
    429: ("rate_limit_error", "rate_limit_exceeded"),
    503: ("service_unavailable_error", "server_is_overloaded"),
}


class _Channel(NamedTuple):
    choice: int
    tool_call: int | None


class OpenAiChat(DeltaProtocol):
    name = "openai-chat"
    is_model = True

    def recognises(self, request: Request) -> bool:
        return request.method == "POST" and request.path.endswith("/chat/completions")

    def error(self, status: int, message: str) -> Response:
        kind, code = _ERRORS.get(status, ("server_error" if status >= 500 else "invalid_request_error", None))
        error = {"message": message, "type": kind, "param": None, "code": code}
        return json_response(status, json.dumps({"error": error}).encode())

    def request_parts(self, document: Any) -> Iterator[Part]:
        tools: dict[str, str] = {}
        for message in objects(document, "messages"):
            for part in _parts(message):
                if part.kind == "toolCall":
                    tools[part.call_id] = part.tool
                elif message.get("role") == "tool":
                    part.kind, part.call_id = "toolResult", str(message.get("tool_call_id", ""))
                    part.tool = tools.get(part.call_id, "")
                yield part

    def response_parts(self, document: Any) -> Iterator[Part]:
        for choice in objects(document, "choices"):
            yield from _parts(choice.get("message"))

    def fragments(self, event: Any) -> Iterator[Part]:
        for choice in objects(event, "choices"):
            yield from _parts(choice.get("delta"), _index(choice))

    def closes(self, event: Any, channel: Hashable) -> bool:
        assert isinstance(channel, _Channel)
        return any(
            _index(choice) == channel.choice
            and (choice.get("finish_reason") or _moves_past(choice.get("delta"), channel))
            for choice in objects(event, "choices")
        )

    def fragment_event(self, like: Any, channel: Hashable, text: str) -> Any:
        assert isinstance(channel, _Channel)
        delta: dict[str, Any] = {"content": text}
        if channel.tool_call is not None:
            delta = {"tool_calls": [{"index": channel.tool_call, "function": {"arguments": text}}]}
        envelope = {key: like[key] for key in ("id", "object", "created", "model") if key in like}
        return {**envelope, "choices": [{"index": channel.choice, "delta": delta, "finish_reason": None}]}


def _index(item: dict[str, Any]) -> int:
    index = item.get("index")
    return index if isinstance(index, int) else 0


def _moves_past(delta: Any, channel: _Channel) -> bool:
    """The SDK's stream helper takes a text or a tool call as finished once the next call begins."""
    current = -1 if channel.tool_call is None else channel.tool_call
    return any(_index(call) > current for call in objects(delta, "tool_calls"))


def _parts(message: Any, choice: int = 0) -> Iterator[Part]:
    if not isinstance(message, dict):
        return
    if isinstance(message.get("content"), str):
        yield Part("text", message, "content", channel=_Channel(choice, None))
    for block in objects(message, "content"):
        if isinstance(block.get("text"), str):
            yield Part("text", block, "text", channel=_Channel(choice, None))
    for call in objects(message, "tool_calls"):
        function = call.get("function")
        # The first fragment of a call may name the tool and bring no arguments.
        if isinstance(function, dict) and isinstance(function.setdefault("arguments", ""), str):
            tool, call_id = str(function.get("name") or ""), str(call.get("id") or "")
            yield Part("toolCall", function, "arguments", tool, call_id, _Channel(choice, _index(call)))
