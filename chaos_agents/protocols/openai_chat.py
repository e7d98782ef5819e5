"""OpenAI's Chat Completions, which most model servers also speak."""

import re
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from chaos_agents.protocols import sse
from chaos_agents.protocols.messages import Request
from chaos_agents.protocols.model import (
    Document,
    Reply,
    Role,
    Split,
    ToolCall,
    count_at,
    extend,
    pieces_of,
    unsplit,
    with_texts,
)
from chaos_agents.protocols.openai_errors import OpenAiProtocol
from chaos_agents.protocols.view import DeltaProtocol, Part, member, objects, text_parts

_ROLES: dict[str, Role] = {"system": "system", "developer": "system", "user": "user", "tool": "tool"}
_STREAMED_TEXTS = ("content", "refusal", "reasoning", "reasoning_content")


class _Channel(NamedTuple):
    choice: int
    tool_call: int | None


class OpenAiChat(OpenAiProtocol, DeltaProtocol):
    name = "openai-chat"
    history_key = "messages"
    last_event = re.compile(rb"(?<![^\r\n])data: ?\[DONE\]")

    @staticmethod
    def recognises(request: Request) -> bool:
        return request.method == "POST" and request.path.endswith("/chat/completions")

    def request_parts(self, document: Any) -> Iterator[Part]:
        tools: dict[str, str] = {}
        for message in self.turns(document):
            for part in _parts(message):
                part.role = self.role_of(message)
                if part.kind == "toolCall":
                    tools[part.call_id] = part.tool
                elif part.role == "tool":
                    part.kind, part.call_id = "toolResult", str(message.get("tool_call_id", ""))
                    part.tool = tools.get(part.call_id, "")
                yield part

    def response_parts(self, document: Any) -> Iterator[Part]:
        for choice in objects(document, "choices"):
            yield from _parts(choice.get("message"))

    def role_of(self, turn: Document) -> Role:
        return _ROLES.get(str(turn.get("role")), "assistant")

    def calls_in(self, turn: Document) -> list[ToolCall]:
        calls = ((call, member(call, "function")) for call in objects(turn, "tool_calls"))
        return [
            ToolCall(str(call.get("id")), str(function.get("name")), str(function.get("arguments")), call)
            for call, function in calls
            if function
        ]

    def instruct(self, document: Document, text: str) -> None:
        self.instruct_in_turns(document, text)

    def blank_reply(self, name: str, at: int) -> Document:
        choice = {"index": 0, "message": {"role": "assistant"}, "finish_reason": "stop"}
        envelope = {"id": f"chatcmpl-{name}", "object": "chat.completion", "created": at}
        return envelope | {"model": self.model_name, "choices": [choice]}

    def pin(self, document: Document, settings: Document) -> None:
        document |= settings

    def usage(self, read: int, written: int) -> Document:
        # In a stream it takes a chunk with no choices, which only a client that asked for it expects.
        if self.wants_stream and not member(self.asked, "stream_options").get("include_usage"):
            return {}
        return {
            "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        }

    def tokens(self, document: Document) -> tuple[int, int]:
        usage = document.get("usage")
        return count_at(usage, "prompt_tokens"), count_at(usage, "completion_tokens")

    def read_reply(self, document: Document) -> Reply | None:
        for choice in objects(document, "choices")[:1]:
            message = member(choice, "message")
            return Reply(
                "".join(part.value for part in text_parts(message, "content")), self.calls_in(message)
            )
        return None

    def write_reply(self, document: Document, reply: Reply) -> None:
        choice = objects(document, "choices")[0]
        message = choice["message"] = member(choice, "message")
        had_calls = bool(message.pop("tool_calls", None))
        message["content"] = None if reply.is_refusal or (reply.calls and not reply.text) else reply.text
        if reply.is_refusal:
            message["refusal"] = reply.text
        if reply.calls:
            message["tool_calls"] = [
                call.source
                | {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": call.arguments},
                }
                for call in reply.calls
            ]
        if had_calls != bool(reply.calls):
            choice["finish_reason"] = "tool_calls" if reply.calls else "stop"

    def absorb(self, state: Document, event: Document) -> None:
        envelope = state.setdefault("envelope", {})
        # Azure's chunks of filter results have an empty id, model and object.
        envelope |= {key: value for key, value in event.items() if value or key not in envelope}
        for choice in objects(event, "choices"):
            whole = state.setdefault("choices", {}).setdefault(_index(choice), {"said": {}, "calls": {}})
            whole["finish_reason"] = choice.get("finish_reason") or whole.get("finish_reason")
            delta = member(choice, "delta")
            if isinstance(delta.get("content"), list):
                delta = delta | {"content": "".join(part.value for part in text_parts(delta, "content"))}
            _extend(whole["said"], delta, _STREAMED_TEXTS)
            for fragment in objects(delta, "tool_calls"):
                call = whole["calls"].setdefault(_index(fragment), fragment | {"function": {"arguments": ""}})
                call["id"] = call.get("id") or fragment.get("id")
                _extend(call["function"], member(fragment, "function"), ("name", "arguments"))

    def absorbed(self, state: Document) -> Document:
        choices = []
        for index, whole in state.get("choices", {}).items():
            calls = [call | {"function": with_texts(call["function"])} for call in whole["calls"].values()]
            message = {
                "role": "assistant",
                **with_texts(whole["said"]),
                **({"tool_calls": calls} if calls else {}),
            }
            choices.append({"index": index, "message": message, "finish_reason": whole["finish_reason"]})
        envelope = {key: value for key, value in state.get("envelope", {}).items() if value is not None}
        return envelope | {"choices": choices}

    def events_of(self, document: Document, split: Split = unsplit) -> Iterator[bytes]:
        if document.get("object") == "chat.completion":
            document = document | {"object": "chat.completion.chunk"}
        envelope = {key: value for key, value in document.items() if key != "usage"}
        for choice in objects(document, "choices"):
            deltas = [(delta, None) for delta in _deltas(member(choice, "message"), split)]
            for said, reason in (*deltas, ({}, choice.get("finish_reason"))):
                only = {"index": _index(choice), "delta": said, "finish_reason": reason}
                yield sse.event(envelope | {"choices": [only]})
        if document.get("usage"):
            yield sse.event(document | {"choices": []})
        yield b"data: [DONE]\n\n"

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


def _deltas(message: Document, split: Split) -> Iterator[Document]:
    calls = [call | {"index": index} for index, call in enumerate(objects(message, "tool_calls"))]
    if split is unsplit:
        yield message | ({"tool_calls": calls} if calls else {})
        return
    opening = {key: value for key, value in message.items() if key != "tool_calls"}
    if opening.get("content") or not calls:
        yield opening | {"content": ""}
        yield from ({"content": piece} for piece in pieces_of(opening.get("content"), split))
        opening = {}
    for call in calls:
        function = member(call, "function")
        yield opening | {"tool_calls": [call | {"function": function | {"arguments": ""}}]}
        opening = {}
        for piece in pieces_of(function.get("arguments"), split):
            yield {"tool_calls": [{"index": call["index"], "function": {"arguments": piece}}]}


def _index(item: dict[str, Any]) -> int:
    index = item.get("index")
    return index if isinstance(index, int) else 0


def _extend(whole: Document, fragment: Document, keys: tuple[str, ...]) -> None:
    for key in keys:
        if isinstance(fragment.get(key), str):
            extend(whole, key, fragment[key])


def _moves_past(delta: Any, channel: _Channel) -> bool:
    """The SDK's stream helper takes a text or a tool call as finished once the next call begins."""
    current = -1 if channel.tool_call is None else channel.tool_call
    return any(_index(call) > current for call in objects(delta, "tool_calls"))


def _parts(message: Any, choice: int = 0) -> Iterator[Part]:
    yield from text_parts(message, "content", channel=_Channel(choice, None))
    for call in objects(message, "tool_calls"):
        function = call.get("function")
        # The first fragment of a call may name the tool and bring no arguments.
        if isinstance(function, dict) and isinstance(function.setdefault("arguments", ""), str):
            tool, call_id = str(function.get("name") or ""), str(call.get("id") or "")
            yield Part("toolCall", function, "arguments", tool, call_id, _Channel(choice, _index(call)))
