"""A canned reply, in the shape that the caller expects."""

import secrets
import time
from typing import Any

from chaos_agents.protocols.documents import dump
from chaos_agents.protocols.json_rpc import JsonRpc
from chaos_agents.protocols.mcp import Mcp
from chaos_agents.protocols.messages import Response, json_response
from chaos_agents.protocols.model import ModelProtocol, Reply
from chaos_agents.protocols.view import Protocol


def canned(protocol: Protocol, status: int, data: Any, text: str | None) -> Response:
    if status >= 400 and data is None:
        return protocol.error(status, text or "Error")
    if status < 400 and isinstance(protocol, JsonRpc):
        result = data if data is not None else _result(protocol, text or "")
        data = {"jsonrpc": "2.0", "id": protocol.asked.get("id"), "result": result}
    if status < 400 and isinstance(protocol, ModelProtocol):
        if data is None:
            data = protocol.blank_reply(secrets.token_hex(12), int(time.time()))
            protocol.write_reply(data, Reply(text or ""))
        if protocol.wants_stream and isinstance(data, dict):
            framing = protocol.stream_framing
            stream = Response(status=status, headers=[("Content-Type", framing.media_type)])
            return stream.with_content(b"".join(framing.written(protocol.events_of(data))))
    if data is not None:
        return json_response(status, dump(data))
    plain = Response(status=status, headers=[("Content-Type", "text/plain; charset=utf-8")])
    return plain.with_content((text or "").encode())


def _result(protocol: JsonRpc, text: str) -> Any:
    if isinstance(protocol, Mcp):
        return {"content": [{"type": "text", "text": text}], "isError": False, "resultType": "complete"}
    return text
