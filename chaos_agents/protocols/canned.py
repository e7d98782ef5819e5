"""A canned reply, in the shape that the caller expects."""

import secrets
import time
from typing import Any

from chaos_agents.protocols.documents import dump
from chaos_agents.protocols.json_rpc import JsonRpc
from chaos_agents.protocols.mcp import Mcp
from chaos_agents.protocols.messages import Response, json_response
from chaos_agents.protocols.model import Document, ModelProtocol, Reply, Split, unsplit
from chaos_agents.protocols.view import Protocol


def canned(protocol: Protocol, status: int, data: Any, text: str | None) -> Response:
    if status >= 400 and data is None:
        return protocol.error(status, text or "Error")
    if status < 400 and isinstance(protocol, JsonRpc):
        result = data if data is not None else _result(protocol, text or "")
        data = {"jsonrpc": "2.0", "id": protocol.asked.get("id"), "result": result}
    if status < 400 and isinstance(protocol, ModelProtocol):
        data = reply_document(protocol, Reply(text or "")) if data is None else data
        if isinstance(data, dict):
            return as_asked(protocol, data, status)
    if data is not None:
        return json_response(status, dump(data))
    plain = Response(status=status, headers=[("Content-Type", "text/plain; charset=utf-8")])
    return plain.with_content((text or "").encode())


def reply_document(protocol: ModelProtocol, reply: Reply, read: int = 0, written: int = 0) -> Document:
    """A model's whole reply, which states these input and output tokens."""
    document = protocol.blank_reply(secrets.token_hex(12), int(time.time())) | protocol.usage(read, written)
    protocol.write_reply(document, reply)
    return document


def as_asked(
    protocol: ModelProtocol, document: Document, status: int = 200, split: Split = unsplit
) -> Response:
    """Sends a model's reply plain or as a stream, whichever the request asks for."""
    if not protocol.wants_stream:
        return json_response(status, dump(document))
    framing = protocol.stream_framing
    stream = Response(status=status, headers=[("Content-Type", framing.media_type)])
    return stream.with_content(b"".join(framing.written(protocol.events_of(document, split))))


def _result(protocol: JsonRpc, text: str) -> Any:
    if isinstance(protocol, Mcp):
        return {"content": [{"type": "text", "text": text}], "isError": False, "resultType": "complete"}
    return text
