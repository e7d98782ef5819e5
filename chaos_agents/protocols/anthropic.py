"""Anthropic's Messages API. Thinking blocks are signed, so they are never parts and never edited."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from chaos_agents.base.lookup import parse_json
from chaos_agents.base.substitution import as_text
from chaos_agents.protocols import sse
from chaos_agents.protocols.messages import Headers, Request
from chaos_agents.protocols.model import (
    Document,
    ModelProtocol,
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
from chaos_agents.protocols.view import Allowance, Cause, Part, member, objects, text_parts

_ERRORS = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}
_STREAMED_TEXTS = ("text", "thinking", "signature")


class Anthropic(ModelProtocol):
    name = "anthropic"
    history_key = "messages"
    last_event = re.compile(rb'event: ?message_stop|"type": ?"message_stop"')
    overload_status = 529

    @staticmethod
    def recognises(request: Request) -> bool:
        return (
            request.method == "POST"
            and request.path.endswith("/messages")
            and bool(request.header("anthropic-version"))
        )

    def error_body(self, status: int, message: str, cause: Cause | None) -> Any:
        kind = _ERRORS.get(status, "api_error" if status >= 500 else "invalid_request_error")
        details = {"details": {"error_code": "enforced_spend_limit_reached"}} if cause == "quota" else {}
        return {"type": "error", "error": {"type": kind, "message": message, **details}, "request_id": None}

    def overflow_message(self, tokens: int, limit: int) -> str:
        return f"prompt is too long: {tokens} tokens > {limit} maximum"

    def rate_headers(self, allowance: Allowance) -> Headers:
        reset = datetime.now(UTC) + timedelta(seconds=allowance.resets_in + 1)
        prefix = f"anthropic-ratelimit-{allowance.unit}"
        return [
            (f"{prefix}-limit", str(allowance.limit)),
            (f"{prefix}-remaining", str(allowance.remaining)),
            (f"{prefix}-reset", f"{reset:%Y-%m-%dT%H:%M:%SZ}"),
        ]

    def error_event(self, message: str) -> bytes:
        return sse.event(self.error_body(self.overload_status, message, None), "error")

    def request_parts(self, document: Any) -> Iterator[Part]:
        yield from text_parts(document, "system", role="system")
        tools: dict[str, str] = {}
        for turn in self.turns(document):
            tools.update((call.id, call.name) for call in self.calls_in(turn))
            yield from self.response_parts(turn)
            for block in _blocks(turn, "tool_result"):
                call_id = str(block.get("tool_use_id"))
                tool, flag = tools.get(call_id, ""), (block, "is_error")
                for part in text_parts(block, "content"):
                    yield Part("toolResult", part.holder, part.key, tool, call_id, error_flag=flag)

    def response_parts(self, document: Any) -> Iterator[Part]:
        if isinstance(document, dict):
            yield from text_parts(document, "content", role=str(document.get("role")))
            for call in self.calls_in(document):
                yield Part("toolCall", call.source, "input", call.name, call.id)

    def role_of(self, turn: Document) -> Role:
        if _blocks(turn, "tool_result"):
            return "tool"
        role = turn.get("role")
        return "system" if role == "system" else "user" if role == "user" else "assistant"

    def calls_in(self, turn: Document) -> list[ToolCall]:
        return [
            ToolCall(str(block.get("id")), str(block.get("name")), as_text(block["input"]), block)
            for block in _blocks(turn, "tool_use")
            if "input" in block
        ]

    def instruct(self, document: Document, text: str) -> None:
        if isinstance(document.get("system"), list):
            document["system"].append({"type": "text", "text": text})
        else:
            document["system"] = f"{document.get('system') or ''}\n\n{text}".lstrip()

    def blank_reply(self, name: str, at: int) -> Document:
        envelope = {"id": f"msg_{name}", "type": "message", "role": "assistant", "model": self.model_name}
        return envelope | {"content": [], "stop_reason": "end_turn"}

    def usage(self, read: int, written: int) -> Document:
        return {"usage": {"input_tokens": read, "output_tokens": written}}

    def tokens(self, document: Document) -> tuple[int, int]:
        usage = document.get("usage")
        read = count_at(usage, "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        return read, count_at(usage, "output_tokens")

    def read_reply(self, document: Document) -> Reply | None:
        if not isinstance(document.get("content"), list):
            return None
        return Reply("".join(part.value for part in text_parts(document, "content")), self.calls_in(document))

    def write_reply(self, document: Document, reply: Reply) -> None:
        content = [b for b in objects(document, "content") if b.get("type") not in ("text", "tool_use")]
        content += [{"type": "text", "text": reply.text}] if reply.text else []
        for call in reply.calls:
            arguments = parse_json(call.arguments)
            content.append(
                call.source | {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments or {}}
            )
        document["content"] = content
        if reply.is_refusal or bool(reply.calls) != (document.get("stop_reason") == "tool_use"):
            document["stop_reason"] = (
                "refusal" if reply.is_refusal else "tool_use" if reply.calls else "end_turn"
            )

    def absorb(self, state: Document, event: Document) -> None:
        kind, index, delta = event.get("type"), str(event.get("index")), member(event, "delta")
        blocks, message = state.setdefault("blocks", {}), member(state, "message")
        if kind == "message_start":
            state["message"] = member(event, "message")
        elif kind == "content_block_start":
            blocks[index] = dict(member(event, "content_block"))
        elif kind == "content_block_delta" and index in blocks:
            _extend(blocks[index], delta)
        elif kind == "message_delta":
            counts = {key: value for key, value in member(event, "usage").items() if value is not None}
            state["message"] = message | delta | {"usage": member(message, "usage") | counts}

    def absorbed(self, state: Document) -> Document:
        blocks = [with_texts(block) for block in state.get("blocks", {}).values()]
        for block in blocks:
            if "partial_json" in block:
                block["input"] = parse_json(str(block.pop("partial_json"))) or {}
        return member(state, "message") | {"content": blocks}

    def events_of(self, document: Document, split: Split = unsplit) -> Iterator[bytes]:
        for kind, fields in _story(document, split):
            yield sse.event({"type": kind, **fields}, kind)


class VertexAnthropic(Anthropic):
    name = "vertex-anthropic"
    was_read_as_plain = True

    @staticmethod
    def recognises(request: Request) -> bool:
        path = request.path
        is_predicted = path.endswith((":rawPredict", ":streamRawPredict")) and "/count-tokens:" not in path
        return request.method == "POST" and is_predicted and request.says(b'"anthropic_version"')


def _blocks(turn: Document, kind: str) -> list[Document]:
    return [block for block in objects(turn, "content") if block.get("type") == kind]


def _extend(block: Document, delta: Document) -> None:
    for key in (*_STREAMED_TEXTS, "partial_json"):
        if isinstance(delta.get(key), str):
            extend(block, key, delta[key])
    if "citation" in delta:
        block["citations"] = [*objects(block, "citations"), delta["citation"]]


def _story(document: Document, split: Split) -> Iterator[tuple[str, Document]]:
    stop = {key: value for key, value in document.items() if key.startswith("stop_")}
    yield "message_start", {"message": document | dict.fromkeys(stop) | {"content": []}}
    for index, block in enumerate(objects(document, "content")):
        deltas = [
            {"type": f"{key}_delta", key: piece}
            for key in _STREAMED_TEXTS
            if key in block
            for piece in pieces_of(block[key], split if key == "text" else unsplit)
        ]
        blank: Document = {key: "" for key in _STREAMED_TEXTS if key in block}
        if "input" in block:
            deltas = [{"type": "input_json_delta", "partial_json": p} for p in split(as_text(block["input"]))]
            blank = {"input": {}}
        yield "content_block_start", {"index": index, "content_block": block | blank}
        for delta in deltas:
            yield "content_block_delta", {"index": index, "delta": delta}
        yield "content_block_stop", {"index": index}
    yield "message_delta", {"delta": stop, "usage": member(document, "usage")}
    yield "message_stop", {}
