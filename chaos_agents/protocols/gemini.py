"""Google's generateContent, on the Gemini API and on Vertex AI."""

import re
from collections.abc import Iterator
from typing import Any

from chaos_agents.base.lookup import parse_json
from chaos_agents.base.substitution import as_text
from chaos_agents.protocols import sse
from chaos_agents.protocols.messages import Request
from chaos_agents.protocols.model import Document, ModelProtocol, Reply, Role, ToolCall, count_at
from chaos_agents.protocols.view import Cause, Offer, Part, member, objects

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
        yield from self._parts(member(document, "systemInstruction"), "system")
        for turn in self.turns(document):
            yield from self._parts(turn, self.role_of(turn))

    def response_parts(self, document: Any) -> Iterator[Part]:
        # Without alt=sse, a stream is one JSON list.
        for reply in document if isinstance(document, list) else [document]:
            for candidate in objects(reply, "candidates"):
                yield from self._parts(member(candidate, "content"), "assistant")

    def _parts(self, content: Document, role: str) -> Iterator[Part]:
        for part in objects(content, "parts"):
            if _is_text(part):
                yield Part("text", part, "text", role=role)
            elif call := member(part, "functionCall"):
                call.setdefault("args", {})
                yield Part("toolCall", call, "args", str(call.get("name")), str(call.get("id") or ""))
            elif "response" in (result := member(part, "functionResponse")):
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
            for declaration in objects(tool, "functionDeclarations"):
                yield Offer(str(declaration.get("name")), tool["functionDeclarations"], declaration)

    def role_of(self, turn: Document) -> Role:
        if any("functionResponse" in part for part in objects(turn, "parts")):
            return "tool"
        return "assistant" if turn.get("role") == "model" else "user"

    def calls_in(self, turn: Document) -> list[ToolCall]:
        calls = ((member(part, "functionCall"), part) for part in objects(turn, "parts"))
        return [
            ToolCall(str(call.get("id") or ""), str(call.get("name")), as_text(call.get("args", {})), part)
            for call, part in calls
            if call
        ]

    def user_turn(self, text: str) -> Document:
        return {"role": "user", "parts": [{"text": text}]}

    def instruct(self, document: Document, text: str) -> None:
        system = member(document, "systemInstruction")
        document["systemInstruction"] = system | {"parts": [*objects(system, "parts"), {"text": text}]}

    def blank_reply(self, name: str, at: int) -> Document:
        return {"responseId": name, "candidates": [{"index": 0, "finishReason": "STOP"}]}

    @property
    def wants_stream(self) -> bool:
        return self.request.path.endswith(":streamGenerateContent")

    def pin(self, document: Document, settings: Document) -> None:
        document["generationConfig"] = member(document, "generationConfig") | settings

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
        parts = [part for part in before if not _is_text(part) and "functionCall" not in part]
        if reply.text or not reply.calls:
            parts.append(next(filter(_is_text, reversed(before)), {}) | {"text": reply.text})
        for call in reply.calls:
            fields = {"name": call.name, "args": parse_json(call.arguments) or {}}
            parts.append(call.source | {"functionCall": fields | ({"id": call.id} if call.id else {})})
        candidate["content"] = {"role": "model", "parts": parts}
        if reply.is_refusal:
            candidate["finishReason"] = "SAFETY"

    def assemble(self, events: list[Document]) -> Document:
        document: Document = {}
        candidates: dict[str, Document] = {}
        for event in events:
            document |= event
            for candidate in objects(event, "candidates"):
                whole = candidates.setdefault(str(candidate.get("index", 0)), {})
                parts = objects(member(whole, "content"), "parts")
                for part in objects(member(candidate, "content"), "parts"):
                    if parts and _is_text(parts[-1]) and _is_text(part):
                        parts[-1] = parts[-1] | part | {"text": parts[-1]["text"] + part["text"]}
                    else:
                        parts.append(part)
                whole |= candidate | {"content": {"role": "model", "parts": parts}}
        return document | {"candidates": list(candidates.values())}

    def events_of(self, document: Document) -> Iterator[bytes]:
        yield sse.event(document)


def _is_text(part: Document) -> bool:
    return isinstance(part.get("text"), str) and not part.get("thought")
