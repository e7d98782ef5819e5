"""Google's generateContent, on the Gemini API and on Vertex AI. A field has two spellings."""

import re
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from chaos_agents.base.lookup import parse_json
from chaos_agents.base.substitution import as_text
from chaos_agents.protocols import sse
from chaos_agents.protocols.framing import JSON_ARRAY, SSE, Framing
from chaos_agents.protocols.messages import Request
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
from chaos_agents.protocols.view import Cause, Offer, Part, member, objects

_SNAKE_CASE = {
    "systemInstruction": "system_instruction",
    "generationConfig": "generation_config",
    "functionCall": "function_call",
    "functionResponse": "function_response",
    "functionDeclarations": "function_declarations",
}
_STATUSES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}


class Gemini(ModelProtocol):
    name = "gemini"
    history_key = "contents"
    last_event = re.compile(rb'"finishReason"')

    @staticmethod
    def recognises(request: Request) -> bool:
        return request.method == "POST" and request.path.endswith(
            (":generateContent", ":streamGenerateContent")
        )

    def error_body(self, status: int, message: str, cause: Cause | None) -> Any:
        name = _STATUSES.get(status, "INTERNAL" if status >= 500 else "INVALID_ARGUMENT")
        return {"error": {"code": status, "message": message, "status": name}}

    def overflow_message(self, tokens: int, limit: int) -> str:
        return f"The input token count ({tokens}) exceeds the maximum number of tokens allowed ({limit})."

    def error_event(self, message: str) -> bytes:
        return sse.event(self.error_body(self.overload_status, message, None))

    def request_parts(self, document: Any) -> Iterator[Part]:
        yield from self._parts(_member(document, "systemInstruction"), "system")
        for turn in self.turns(document):
            yield from self._parts(turn, self.role_of(turn))

    def response_parts(self, document: Any) -> Iterator[Part]:
        # Without alt=sse, a stream is one JSON list.
        for reply in document if isinstance(document, list) else [document]:
            for candidate in objects(reply, "candidates"):
                yield from self._parts(member(candidate, "content"), "assistant")

    def _parts(self, content: Document, role: str) -> Iterator[Part]:
        for part in _items(content, "parts"):
            if _is_text(part):
                yield Part("text", part, "text", role=role)
            elif call := _member(part, "functionCall"):
                call.setdefault("args", {})
                yield Part("toolCall", call, "args", str(call.get("name")), str(call.get("id") or ""))
            elif "response" in (result := _member(part, "functionResponse")):
                tool, call_id = str(result.get("name")), str(result.get("id") or "")
                # The response must be an object, so SDKs wrap what a function returns.
                is_wrapped = list(member(result, "response")) in (["result"], ["output"])
                holder, key = (
                    (result["response"], next(iter(result["response"])))
                    if is_wrapped
                    else (result, "response")
                )
                yield Part("toolResult", holder, key, tool, call_id)

    def offers(self, document: Any) -> Iterator[Offer]:
        for tool in objects(document, "tools"):
            key = _spelled(tool, "functionDeclarations")
            for declaration in objects(tool, key):
                yield Offer(str(declaration.get("name")), tool[key], declaration)

    def role_of(self, turn: Document) -> Role:
        if any(_member(part, "functionResponse") for part in objects(turn, "parts")):
            return "tool"
        return "assistant" if turn.get("role") == "model" else "user"

    def calls_in(self, turn: Document) -> list[ToolCall]:
        calls = ((_member(part, "functionCall"), part) for part in objects(turn, "parts"))
        return [
            ToolCall(str(call.get("id") or ""), str(call.get("name")), as_text(call.get("args", {})), part)
            for call, part in calls
            if call
        ]

    def user_turn(self, text: str) -> Document:
        return {"role": "user", "parts": [{"text": text}]}

    def instruct(self, document: Document, text: str) -> None:
        key = _spelled(document, "systemInstruction")
        system = member(document, key)
        document[key] = system | {"parts": [*_items(system, "parts"), {"text": text}]}

    def blank_reply(self, name: str, at: int) -> Document:
        return {"responseId": name, "candidates": [{"index": 0, "finishReason": "STOP"}]}

    @property
    def wants_stream(self) -> bool:
        return self.request.path.endswith(":streamGenerateContent")

    @property
    def stream_framing(self) -> Framing:
        is_list = self.wants_stream and "alt=sse" not in self.request.target.lower()
        return JSON_ARRAY if is_list else SSE

    def turns(self, document: Any) -> list[Document]:
        return _items(document, "contents")

    def pin(self, document: Document, settings: Document) -> None:
        key = _spelled(document, "generationConfig")
        document[key] = member(document, key) | settings

    def usage(self, read: int, written: int) -> Document:
        counts = {"promptTokenCount": read, "candidatesTokenCount": written}
        return {"usageMetadata": counts | {"totalTokenCount": read + written}}

    def tokens(self, document: Document) -> tuple[int, int]:
        usage = document.get("usageMetadata")
        return count_at(usage, "promptTokenCount"), count_at(
            usage, "candidatesTokenCount", "thoughtsTokenCount"
        )

    def read_reply(self, document: Document) -> Reply | None:
        for candidate in objects(document, "candidates")[:1]:
            content = member(candidate, "content")
            text = "".join(part["text"] for part in objects(content, "parts") if _is_text(part))
            return Reply(text, self.calls_in(content))
        return None

    def write_reply(self, document: Document, reply: Reply) -> None:
        candidate = objects(document, "candidates")[0]
        before = objects(member(candidate, "content"), "parts")
        parts = [part for part in before if not _is_text(part) and not _member(part, "functionCall")]
        if reply.text or not reply.calls:
            parts.append(next(filter(_is_text, reversed(before)), {}) | {"text": reply.text})
        for call in reply.calls:
            fields = {"name": call.name, "args": parse_json(call.arguments) or {}}
            source = {key: value for key, value in call.source.items() if key != "function_call"}
            parts.append(source | {"functionCall": fields | ({"id": call.id} if call.id else {})})
        candidate["content"] = {"role": "model", "parts": parts}
        if reply.is_refusal:
            candidate["finishReason"] = "SAFETY"

    def absorb(self, state: Document, event: Document) -> None:
        state.setdefault("envelope", {}).update(event)
        for candidate in objects(event, "candidates"):
            index = str(candidate.get("index", 0))
            whole, parts = state.setdefault("candidates", {}).setdefault(index, ({}, []))
            whole |= candidate
            for part in objects(member(candidate, "content"), "parts"):
                if not isinstance(part.get("text"), str):
                    parts.append(part)
                    continue
                last = parts[-1] if parts else {}
                if not isinstance(last.get("text"), bytearray) or last.get("thought") != part.get("thought"):
                    parts.append(last := {})
                last |= {key: value for key, value in part.items() if key != "text"}
                extend(last, "text", part["text"])

    def absorbed(self, state: Document) -> Document:
        candidates = [
            whole | {"content": {"role": "model", "parts": list(map(with_texts, parts))}}
            for whole, parts in state.get("candidates", {}).values()
        ]
        return {**state.get("envelope", {}), "candidates": candidates}

    def events_of(self, document: Document, split: Split = unsplit) -> Iterator[bytes]:
        reply = self.read_reply(document) or Reply()
        *early, last = pieces_of(reply.text, split)
        for piece in early:
            content = {"role": "model", "parts": [{"text": piece}]}
            yield sse.event({"candidates": [{"index": 0, "content": content}]})
        if early:
            self.write_reply(document := deepcopy(document), Reply(last, reply.calls))
        yield sse.event(document)


def _spelled(holder: Any, camel_case: str) -> str:
    """The key under which the holder has this field. Google's APIs take snake_case too."""
    snake_case = _SNAKE_CASE[camel_case]
    return snake_case if isinstance(holder, dict) and holder.get(snake_case) else camel_case


def _member(holder: Any, camel_case: str) -> Document:
    return member(holder, _spelled(holder, camel_case))


def _items(holder: Any, key: str) -> list[Document]:
    """One object may stand for a list of one."""
    return [only] if (only := member(holder, key)) else objects(holder, key)


def _is_text(part: Document) -> bool:
    return isinstance(part.get("text"), str) and not part.get("thought")
