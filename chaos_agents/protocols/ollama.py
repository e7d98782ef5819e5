"""Ollama's own API, whose streams are lines of JSON. Its /v1 is OpenAI's."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from chaos_agents.base.lookup import parse_json
from chaos_agents.base.substitution import as_text
from chaos_agents.protocols import sse
from chaos_agents.protocols.framing import JSON_LINES, Framing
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
from chaos_agents.protocols.view import Cause, Part, member, objects, text_parts

_ROLES: dict[str, Role] = {"system": "system", "user": "user", "tool": "tool"}
# Web apps serve these paths too, and their requests have other fields.
_FIELDS = frozenset(
    {"model", "messages", "tools", "stream", "format", "options", "keep_alive", "think", "truncate", "shift"}
    | {"prompt", "suffix", "system", "template", "context", "raw", "images", "logprobs", "top_logprobs"}
    | {"tool_choice", "width", "height", "steps"}
)


def _is_ollamas(request: Request, path: str, key: str) -> bool:
    asked = parse_json(request.text()) if request.method == "POST" and request.path.endswith(path) else None
    return isinstance(asked, dict) and {"model", key} <= asked.keys() <= _FIELDS


class OllamaChat(ModelProtocol):
    name = "ollama-chat"
    history_key = "messages"
    last_event = re.compile(rb'"done": ?true')
    was_read_as_plain = True

    @staticmethod
    def recognises(request: Request) -> bool:
        return _is_ollamas(request, "/api/chat", "messages")

    @property
    def wants_stream(self) -> bool:
        return not isinstance(self.asked, dict) or self.asked.get("stream") is not False

    @property
    def stream_framing(self) -> Framing:
        return JSON_LINES

    def error_body(self, status: int, message: str, cause: Cause | None) -> Any:
        return {"error": message}

    def request_parts(self, document: Any) -> Iterator[Part]:
        unanswered: list[ToolCall] = []
        for turn in self.turns(document):
            if self.role_of(turn) != "tool":
                unanswered = self.calls_in(turn)
                yield from self._parts(turn)
                continue
            # A result need not name its call, and then they go by their order.
            call = unanswered.pop(0) if unanswered else ToolCall("", "", "")
            tool, call_id = turn.get("tool_name") or call.name, turn.get("tool_call_id") or call.id
            for part in text_parts(turn, "content"):
                yield Part("toolResult", part.holder, part.key, str(tool), str(call_id))

    def response_parts(self, document: Any) -> Iterator[Part]:
        return self._parts(member(document, "message"))

    def _parts(self, turn: Document) -> Iterator[Part]:
        yield from (part for part in text_parts(turn, "content", role=self.role_of(turn)) if part.value)
        for call in self.calls_in(turn):
            yield Part("toolCall", call.source["function"], "arguments", call.name, call.id)

    def role_of(self, turn: Document) -> Role:
        return _ROLES.get(str(turn.get("role")), "assistant")

    def calls_in(self, turn: Document) -> list[ToolCall]:
        calls = ((call, member(call, "function")) for call in objects(turn, "tool_calls"))
        return [
            ToolCall(
                str(call.get("id") or ""), str(function.get("name")), as_text(function["arguments"]), call
            )
            for call, function in calls
            if "arguments" in function
        ]

    def instruct(self, document: Document, text: str) -> None:
        self.instruct_in_turns(document, text)

    def pin(self, document: Document, settings: Document) -> None:
        document["options"] = member(document, "options") | settings

    def blank_reply(self, name: str, at: int) -> Document:
        created = f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%SZ}"
        return {"model": self.model_name, "created_at": created, "done": True, "done_reason": "stop"}

    def usage(self, read: int, written: int) -> Document:
        return {"prompt_eval_count": read, "eval_count": written}

    def tokens(self, document: Document) -> tuple[int, int]:
        return count_at(document, "prompt_eval_count"), count_at(document, "eval_count")

    def read_reply(self, document: Document) -> Reply | None:
        if not (message := member(document, "message")):
            return None
        return Reply("".join(part.value for part in text_parts(message, "content")), self.calls_in(message))

    def write_reply(self, document: Document, reply: Reply) -> None:
        message: Document = member(document, "message") | {"role": "assistant", "content": reply.text}
        message.pop("tool_calls", None)
        for call in reply.calls:
            asked = {"name": call.name, "arguments": parse_json(call.arguments) or {}}
            named = {"id": call.id} if call.id else {}
            function = member(call.source, "function") | asked
            message.setdefault("tool_calls", []).append(call.source | named | {"function": function})
        document["message"] = message

    def absorb(self, state: Document, event: Document) -> None:
        state.setdefault("envelope", {}).update(event)
        said, whole = member(event, "message") or event, state.setdefault("said", {})
        for key in ("content", "response", "thinking"):
            if isinstance(said.get(key), str):
                extend(whole, key, said[key])
        if calls := objects(said, "tool_calls"):
            whole.setdefault("tool_calls", []).extend(calls)

    def absorbed(self, state: Document) -> Document:
        message = {"role": "assistant", "content": ""} | with_texts(state.get("said", {}))
        return {**state.get("envelope", {}), "message": message}

    def events_of(self, document: Document, split: Split = unsplit) -> Iterator[bytes]:
        """Some clients take no text from the line that says `done`."""
        said: Document = {
            key: document[key] for key in ("message", "response", "thinking") if key in document
        }
        head = {key: document.get(key) for key in ("model", "created_at")} | {"done": False}
        reply = self.read_reply(document) or Reply()
        *early, last = pieces_of(reply.text, split)
        for piece in early:
            self.write_reply(line := dict(head), Reply(piece))
            yield sse.event(line)
        if early:
            self.write_reply(said, Reply(last, reply.calls))
        yield sse.event(head | said)
        blanks = {"message": {"role": "assistant", "content": ""}, "response": "", "thinking": ""}
        yield sse.event(document | {key: blanks[key] for key in said})


class OllamaGenerate(OllamaChat):
    name = "ollama-generate"

    @staticmethod
    def recognises(request: Request) -> bool:
        return _is_ollamas(request, "/api/generate", "prompt")

    def request_parts(self, document: Any) -> Iterator[Part]:
        yield from text_parts(document, "system", role="system")
        yield from text_parts(document, "prompt", role="user")

    def response_parts(self, document: Any) -> Iterator[Part]:
        return text_parts(document, "response", role="assistant")

    def instruct(self, document: Document, text: str) -> None:
        document["system"] = f"{document.get('system') or ''}\n\n{text}".lstrip()

    def read_reply(self, document: Document) -> Reply | None:
        return Reply(document["response"]) if isinstance(document.get("response"), str) else None

    def write_reply(self, document: Document, reply: Reply) -> None:
        document["response"] = reply.text

    def absorbed(self, state: Document) -> Document:
        return {**state.get("envelope", {}), **with_texts(state.get("said", {}))}
