"""OpenAI's Responses API. Its stream says each text four times, so an edited stream is written anew."""

import re
from collections.abc import Iterator
from typing import Any

from chaos_agents.protocols import sse
from chaos_agents.protocols.messages import Request
from chaos_agents.protocols.model import Document, Reply, Role, Split, ToolCall, count_at, pieces_of, unsplit
from chaos_agents.protocols.openai_errors import OpenAiProtocol
from chaos_agents.protocols.view import Part, objects, text_parts

# By these a request refers to turns that the provider keeps.
_STORED = ("previous_response_id", "conversation")
_LONGEST_ARGUMENTS = 2048
_ENDS = ("response.completed", "response.incomplete", "response.failed")
_ROLES: dict[str, Role] = {"system": "system", "developer": "system", "user": "user"}


class OpenAiResponses(OpenAiProtocol):
    name = "openai-responses"
    history_key = "input"
    keeps_conversations = True
    last_event = re.compile(rb'"type": ?"response\.(completed|incomplete|failed)"')

    @staticmethod
    def recognises(request: Request) -> bool:
        return request.method == "POST" and request.path.endswith("/responses") and request.says(b'"model"')

    def request_parts(self, document: Any) -> Iterator[Part]:
        yield from text_parts(document, "instructions", role="system")
        if isinstance(document, dict) and isinstance(document.get("input"), str):
            yield Part("text", document, "input", role="user")
        tools: dict[str, str] = {}
        for item in self.turns(document):
            tools.update((call.id, call.name) for call in self.calls_in(item))
            if item.get("type") == "function_call_output":
                call_id = str(item.get("call_id"))
                tool = tools.get(call_id) or self.memory.tool_calls.get(call_id, {}).get("name", "")
                for part in text_parts(item, "output"):
                    yield Part("toolResult", part.holder, part.key, tool, call_id)
            else:
                yield from self._parts(item)

    def response_parts(self, document: Any) -> Iterator[Part]:
        for item in objects(document, "output"):
            yield from self._parts(item)

    def _parts(self, item: Document) -> Iterator[Part]:
        if item.get("type", "message") == "message":
            yield from text_parts(item, "content", role=self.role_of(item))
        for call in self.calls_in(item):
            yield Part("toolCall", item, "arguments", call.name, call.id)

    def role_of(self, turn: Document) -> Role:
        if str(turn.get("type")).endswith("_output"):
            return "tool"
        return _ROLES.get(str(turn.get("role")), "assistant")

    def calls_in(self, turn: Document) -> list[ToolCall]:
        if turn.get("type") != "function_call" or not isinstance(turn.get("arguments"), str):
            return []
        return [ToolCall(str(turn.get("call_id")), str(turn.get("name")), turn["arguments"], turn)]

    def instruct(self, document: Document, text: str) -> None:
        document["instructions"] = f"{document.get('instructions') or ''}\n\n{text}".lstrip()

    def blank_reply(self, name: str, at: int) -> Document:
        envelope = {"id": f"resp_{name}", "object": "response", "created_at": at, "model": self.model_name}
        tools = {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
        return envelope | tools | {"status": "completed", "output": []}

    def usage(self, read: int, written: int) -> Document:
        counts = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
        details = {
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        }
        return {"usage": counts | details}

    def tokens(self, document: Document) -> tuple[int, int]:
        usage = document.get("usage")
        return count_at(usage, "input_tokens"), count_at(usage, "output_tokens")

    def read_reply(self, document: Document) -> Reply | None:
        if not isinstance(document.get("output"), list):
            return None
        text = "".join(part.value for part in self.response_parts(document) if part.kind == "text")
        return Reply(text, [call for item in objects(document, "output") for call in self.calls_in(item)])

    def write_reply(self, document: Document, reply: Reply) -> None:
        items = objects(document, "output")
        output = [item for item in items if item.get("type") not in ("message", "function_call")]
        if reply.text or not reply.calls:
            fresh = {"type": "message", "id": f"msg_{document.get('id')}", "role": "assistant"}
            message = next((item for item in items if item.get("type") == "message"), fresh)
            content: Document = {"type": "output_text", "text": reply.text, "annotations": []}
            if reply.is_refusal:
                content = {"type": "refusal", "refusal": reply.text}
            output.append(message | {"status": "completed", "content": [content]})
        for call in reply.calls:
            item = {"type": "function_call", "id": f"fc_{call.id}", "status": "completed"} | call.source
            output.append(item | {"call_id": call.id, "name": call.name, "arguments": call.arguments})
        document["output"] = output

    def absorb(self, state: Document, event: Document) -> None:
        if event.get("type") in _ENDS and isinstance(event.get("response"), dict):
            state["whole"] = event["response"]
        elif event.get("type") == "response.output_item.done":
            state.setdefault("items", []).append(event.get("item"))

    def absorbed(self, state: Document) -> Document:
        return dict(state["whole"]) if "whole" in state else {"output": list(state.get("items", ()))}

    def learn(self, reply: Any) -> None:
        for item in objects(reply, "output"):
            for call in self.calls_in(item):
                # Only a prompt that has lost its history needs the arguments.
                arguments = call.arguments if len(call.arguments) <= _LONGEST_ARGUMENTS else "{}"
                kept = {
                    "type": "function_call",
                    "call_id": call.id,
                    "name": call.name,
                    "arguments": arguments,
                }
                self.memory.tool_calls[call.id] = kept
        self.memory.trim()

    def detach(self, document: Document) -> bool:
        if not any(document.get(key) for key in _STORED):
            return False
        for key in _STORED:
            document.pop(key, None)
        if turns := self.turns(document):
            # A result without its call is refused.
            stated = {call.id for item in turns for call in self.calls_in(item)}
            answered = [str(item.get("call_id")) for item in turns if self.role_of(item) == "tool"]
            known = self.memory.tool_calls
            calls = [dict(known[each]) for each in answered if each in known and each not in stated]
            self.keep_turns(document, [*calls, *turns])
        return True

    def events_of(self, document: Document, split: Split = unsplit) -> Iterator[bytes]:
        for number, (kind, fields) in enumerate(_story(document, split)):
            name = f"response.{kind}"
            yield sse.event({"type": name, "sequence_number": number, **fields}, name)


def _story(document: Document, split: Split) -> Iterator[tuple[str, Document]]:
    begun: Document = document | {"status": "in_progress", "output": [], "usage": None}
    yield "created", {"response": begun}
    yield "in_progress", {"response": begun}
    for index, item in enumerate(objects(document, "output")):
        place = {"item_id": item.get("id"), "output_index": index}
        blanks: dict[str, Document] = {"message": {"content": []}, "function_call": {"arguments": ""}}
        blank = blanks.get(str(item.get("type")), {})
        yield "output_item.added", {"output_index": index, "item": item | blank}
        if "arguments" in blank:
            whole = {"name": item.get("name"), "arguments": item.get("arguments")}
            for piece in pieces_of(whole["arguments"], split):
                yield "function_call_arguments.delta", place | {"delta": piece}
            yield "function_call_arguments.done", place | whole
        for position, part in enumerate(objects(item, "content") if blank else ()):
            yield from _content_story(place | {"content_index": position}, part, split)
        yield "output_item.done", {"output_index": index, "item": item}
    status = str(document.get("status"))
    yield status if f"response.{status}" in _ENDS else "completed", {"response": document}


def _content_story(place: Document, part: Document, split: Split) -> Iterator[tuple[str, Document]]:
    kind, key = ("refusal", "refusal") if part.get("type") == "refusal" else ("output_text", "text")
    yield "content_part.added", place | {"part": part | {key: ""}}
    for piece in pieces_of(part.get(key), split):
        yield f"{kind}.delta", place | {"delta": piece, "logprobs": []}
    yield f"{kind}.done", place | {key: part.get(key), "logprobs": []}
    yield "content_part.done", place | {"part": part}
