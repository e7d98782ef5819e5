"""The Agent2Agent protocol, 0.3 and 1.0, over JSON-RPC or as plain HTTP and JSON."""

from collections.abc import Callable, Iterator
from typing import Any

from chaos_agents.protocols.json_rpc import JsonRpc, method_of
from chaos_agents.protocols.messages import Request
from chaos_agents.protocols.view import Cause, Part, member, objects

_CARD_METHODS = ("agent/getAuthenticatedExtendedCard", "GetExtendedAgentCard")
_CARD_PATHS = ("/.well-known/agent-card.json", "/.well-known/agent.json", "/extendedAgentCard", "/v1/card")
_METHODS = (
    *("message/send", "message/stream", "tasks/get", "tasks/cancel", "tasks/resubscribe"),
    *("SendMessage", "SendStreamingMessage", "GetTask", "ListTasks", "CancelTask", "SubscribeToTask"),
)
# A task's `history` only repeats what the caller sent, so it is not among these.
_WRAPPERS = ("params", "result", "task", "statusUpdate", "artifactUpdate", "status", "message", "artifact")


class A2a(JsonRpc):
    name = "a2a"

    @staticmethod
    def recognises(request: Request) -> bool:
        return request.path.endswith(("/message:send", "/message:stream")) or method_of(request) in _METHODS

    def error_body(self, status: int, message: str, cause: Cause | None) -> Any:
        if method_of(self.request):
            return super().error_body(status, message, cause)
        return {"error": {"code": status, "status": "INTERNAL", "message": message}}

    def request_parts(self, document: Any) -> Iterator[Part]:
        return self.response_parts(document)

    def response_parts(self, document: Any) -> Iterator[Part]:
        pending = [document]
        while pending:
            holder = pending.pop()
            yield from _parts(holder)
            pending += filter(None, (member(holder, key) for key in _WRAPPERS))
            pending += objects(holder, "artifacts")

    def pieces(self, event: Any) -> Iterator[Part]:
        """Agents stream their text as chunks of an artifact, or as the messages of status updates."""
        event = member(event, "result") or event
        artifact = member(member(event, "artifactUpdate") or event, "artifact")
        message = member(member(member(event, "statusUpdate") or event, "status"), "message")
        for part in _parts(artifact or message):
            if isinstance(part.value, str):
                part.channel = str(artifact.get("artifactId"))
                yield part


def _parts(holder: Any) -> Iterator[Part]:
    # Over REST, 0.3 calls a message's parts its `content`, and wraps data once more.
    for part in objects(holder, "parts") or objects(holder, "content"):
        is_wrapped = "kind" not in part and member(part, "data").keys() == {"data"}
        place = part["data"] if is_wrapped else part
        yield from (Part("text", place, key) for key in ("text", "data") if place.get(key) is not None)


def asks_for_card(request: Request) -> bool:
    if request.method == "GET":
        return request.path.endswith(_CARD_PATHS)
    return len(request.body) < 1024 and method_of(request) in _CARD_METHODS


def move_card(document: Any, moved: Callable[[str], str]) -> None:
    """Clients call the URLs in the card, not the one that they read it from."""
    card = member(document, "result") or document
    if not isinstance(card, dict):
        return
    for place in (card, *objects(card, "supportedInterfaces"), *objects(card, "additionalInterfaces")):
        binding = place.get("protocolBinding") or place.get("transport") or place.get("preferredTransport")
        if isinstance(place.get("url"), str) and binding != "GRPC":
            place["url"] = moved(place["url"])
