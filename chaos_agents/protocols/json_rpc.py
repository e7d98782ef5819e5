"""What MCP and A2A share: the JSON-RPC envelope."""

from typing import Any

from chaos_agents.base.lookup import parse_json
from chaos_agents.protocols import sse
from chaos_agents.protocols.messages import Request
from chaos_agents.protocols.view import Cause, Protocol

INTERNAL_ERROR = -32603


def method_of(request: Request) -> str:
    is_candidate = request.method == "POST" and request.says(b'"jsonrpc"')
    document = parse_json(request.body) if is_candidate else None
    return str(document.get("method")) if isinstance(document, dict) else ""


class JsonRpc(Protocol):
    def error_body(self, status: int, message: str, cause: Cause | None) -> Any:
        number = self.asked.get("id") if isinstance(self.asked, dict) else None
        return {"jsonrpc": "2.0", "id": number, "error": {"code": INTERNAL_ERROR, "message": message}}

    def error_event(self, message: str) -> bytes:
        return sse.event(self.error_body(500, message, None))
