"""Amazon Bedrock: Converse, and InvokeModel for Claude and for Nova, which speaks as Converse does."""

import re
from collections.abc import Iterator
from typing import Any

from chaos_agents.base.lookup import parse_json
from chaos_agents.base.substitution import as_text
from chaos_agents.protocols import sse
from chaos_agents.protocols.anthropic import Anthropic
from chaos_agents.protocols.aws_frames import AWS_CHUNKS, AWS_EVENTS
from chaos_agents.protocols.framing import Framing
from chaos_agents.protocols.messages import Headers, Request, Response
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
from chaos_agents.protocols.view import Allowance, Cause, Offer, Part, member, objects, text_parts

_CONVERSES = re.compile(r"/model/.+/converse(-stream)?$")
_INVOKES = re.compile(r"/model/.+/invoke(-with-response-stream)?$")
_ERRORS = {
    401: "UnrecognizedClientException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    408: "ModelTimeoutException",
    424: "ModelErrorException",
    429: "ThrottlingException",
    503: "ServiceUnavailableException",
}


class _Bedrock(ModelProtocol):
    overload_status = 503
    was_read_as_plain = True

    @property
    def wants_stream(self) -> bool:
        return self.request.path.endswith("-stream")

    @property
    def stream_framing(self) -> Framing:
        return AWS_EVENTS if self.request.path.endswith("/converse-stream") else AWS_CHUNKS

    def error_body(self, status: int, message: str, cause: Cause | None) -> Any:
        return {"message": message}

    def error(self, status: int, message: str, cause: Cause | None = None) -> Response:
        # AWS answers a key that it does not know with 403, and its SDKs go by this header.
        response = super().error(403 if status == 401 else status, message, cause)
        kind = _ERRORS.get(status, "InternalServerException" if status >= 500 else "ValidationException")
        response.headers.append(("x-amzn-ErrorType", kind))
        return response

    def error_event(self, message: str) -> bytes:
        return sse.event({"internalServerException": {"message": message}})

    def overflow_message(self, tokens: int, limit: int) -> str:
        return f"Input is too long for requested model. It has {tokens} tokens, and the limit is {limit}."

    def rate_headers(self, allowance: Allowance) -> Headers:
        return []


class BedrockAnthropic(_Bedrock, Anthropic):
    name = "bedrock-anthropic"

    @staticmethod
    def recognises(request: Request) -> bool:
        is_invoked = request.method == "POST" and bool(_INVOKES.search(request.path))
        return is_invoked and request.says(b'"anthropic_version"') and request.says(b'"messages"')


class BedrockConverse(_Bedrock):
    name = "bedrock-converse"
    history_key = "messages"
    last_event = re.compile(rb'\{"metadata": ?\{')

    @staticmethod
    def recognises(request: Request) -> bool:
        path = request.path
        is_nova = "amazon.nova" in path and bool(_INVOKES.search(path)) and request.says(b'"messages"')
        return request.method == "POST" and (is_nova or bool(_CONVERSES.search(path)))

    def request_parts(self, document: Any) -> Iterator[Part]:
        yield from text_parts(document, "system", role="system")
        tools: dict[str, str] = {}
        for turn in self.turns(document):
            tools.update((call.id, call.name) for call in self.calls_in(turn))
            yield from self._parts(turn)
            for result in _blocks(turn, "toolResult"):
                call_id = str(result.get("toolUseId"))
                tool, flag = tools.get(call_id, ""), (result, "status")
                for block in objects(result, "content"):
                    for key in block.keys() & {"text", "json"}:
                        yield Part("toolResult", block, key, tool, call_id, error_flag=flag, failed="error")

    def response_parts(self, document: Any) -> Iterator[Part]:
        return self._parts(_message(document))

    def _parts(self, turn: Document) -> Iterator[Part]:
        yield from text_parts(turn, "content", role=str(turn.get("role")))
        for call in self.calls_in(turn):
            yield Part("toolCall", call.source, "input", call.name, call.id)

    def offers(self, document: Any) -> Iterator[Offer]:
        config = member(document, "toolConfig")
        for tool in objects(config, "tools"):
            if spec := member(tool, "toolSpec"):
                yield Offer(str(spec.get("name")), config["tools"], tool)

    def role_of(self, turn: Document) -> Role:
        return (
            "tool" if _blocks(turn, "toolResult") else "user" if turn.get("role") == "user" else "assistant"
        )

    def calls_in(self, turn: Document) -> list[ToolCall]:
        return [
            ToolCall(str(use.get("toolUseId")), str(use.get("name")), as_text(use["input"]), use)
            for use in _blocks(turn, "toolUse")
            if "input" in use
        ]

    def user_turn(self, text: str) -> Document:
        return {"role": "user", "content": [{"text": text}]}

    def instruct(self, document: Document, text: str) -> None:
        document["system"] = [*objects(document, "system"), {"text": text}]

    def pin(self, document: Document, settings: Document) -> None:
        super().pin(config := member(document, "inferenceConfig"), settings)
        document["inferenceConfig"] = config

    def blank_reply(self, name: str, at: int) -> Document:
        return {"stopReason": "end_turn", "metrics": {"latencyMs": 0}}

    def usage(self, read: int, written: int) -> Document:
        return {"usage": {"inputTokens": read, "outputTokens": written, "totalTokens": read + written}}

    def tokens(self, document: Document) -> tuple[int, int]:
        usage = document.get("usage")
        read = count_at(usage, "inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
        return read, count_at(usage, "outputTokens")

    def read_reply(self, document: Document) -> Reply | None:
        if not isinstance((message := _message(document)).get("content"), list):
            return None
        return Reply("".join(part.value for part in text_parts(message, "content")), self.calls_in(message))

    def write_reply(self, document: Document, reply: Reply) -> None:
        content = [b for b in objects(_message(document), "content") if not b.keys() & {"text", "toolUse"}]
        content += [{"text": reply.text}] if reply.text else []
        for call in reply.calls:
            use = {"toolUseId": call.id, "name": call.name, "input": parse_json(call.arguments) or {}}
            content.append({"toolUse": call.source | use})
        document["output"] = {"message": {"role": "assistant", "content": content}}
        if reply.is_refusal:
            document["stopReason"] = "content_filtered"
        elif bool(reply.calls) != (document.get("stopReason") == "tool_use"):
            document["stopReason"] = "tool_use" if reply.calls else "end_turn"

    def absorb(self, state: Document, event: Document) -> None:
        state.setdefault("envelope", {}).update(member(event, "messageStop") | member(event, "metadata"))
        for kind in event:
            if kind.endswith("Exception"):
                state["envelope"]["error"] = event
        said = member(event, "contentBlockStart") or member(event, "contentBlockDelta")
        if not said:
            return
        block = state.setdefault("blocks", {}).setdefault(str(said.get("contentBlockIndex")), {})
        news = member(said, "start") | member(said, "delta")
        if isinstance(news.get("text"), str):
            extend(block.setdefault("text", {}), "text", news["text"])
        for kind, streamed in (("toolUse", ("input",)), ("reasoningContent", ("text", "signature"))):
            for key, value in member(news, kind).items():
                if key not in streamed:
                    block.setdefault(kind, {})[key] = value
                elif isinstance(value, str):
                    extend(block.setdefault(kind, {}), key, value)

    def absorbed(self, state: Document) -> Document:
        blocks = state.get("blocks", {}).values()
        content = [_whole(kind, with_texts(fields)) for block in blocks for kind, fields in block.items()]
        return {**state.get("envelope", {}), "output": {"message": {"role": "assistant", "content": content}}}

    def events_of(self, document: Document, split: Split = unsplit) -> Iterator[bytes]:
        yield sse.event({"messageStart": {"role": "assistant"}})
        for index, block in enumerate(objects(_message(document), "content")):
            place = {"contentBlockIndex": index}
            if use := member(block, "toolUse"):
                start = {key: value for key, value in use.items() if key != "input"}
                yield sse.event({"contentBlockStart": place | {"start": {"toolUse": start}}})
            for delta in _deltas(block, split):
                yield sse.event({"contentBlockDelta": place | {"delta": delta}})
            yield sse.event({"contentBlockStop": place})
        ending = ("stopReason", "additionalModelResponseFields")
        yield sse.event({"messageStop": {key: document[key] for key in ending if key in document}})
        yield sse.event({"metadata": {k: v for k, v in document.items() if k not in (*ending, "output")}})


def _message(document: Any) -> Document:
    return member(member(document, "output"), "message")


def _blocks(turn: Document, kind: str) -> list[Document]:
    return [inner for block in objects(turn, "content") if (inner := member(block, kind))]


def _whole(kind: str, fields: Document) -> Document:
    if kind == "toolUse":
        return {kind: fields | {"input": parse_json(fields.get("input", "")) or {}}}
    if kind == "reasoningContent":
        return {kind: fields if "redactedContent" in fields else {"reasoningText": fields}}
    return fields


def _deltas(block: Document, split: Split) -> list[Document]:
    if use := member(block, "toolUse"):
        return [{"toolUse": {"input": piece}} for piece in pieces_of(as_text(use.get("input")), split)]
    if reasoning := member(block, "reasoningContent"):
        fields = member(reasoning, "reasoningText") or reasoning
        return [{"reasoningContent": {key: value}} for key, value in fields.items()]
    return [block | {"text": p} for p in pieces_of(block["text"], split)] if "text" in block else [block]
