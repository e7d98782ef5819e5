"""Any HTTP call that no other protocol recognises. Every JSON value carries meaning; keys do not."""

from collections.abc import Iterator
from typing import Any

from chaos_agents.protocols.messages import Request
from chaos_agents.protocols.view import Cause, Part, Protocol


class PlainHttp(Protocol):
    name = "http"
    is_bare = True

    @staticmethod
    def recognises(request: Request) -> bool:
        return True

    def error_body(self, status: int, message: str, cause: Cause | None) -> Any:
        return {"error": message}

    def request_parts(self, document: Any) -> Iterator[Part]:
        return leaves(document)

    def response_parts(self, document: Any) -> Iterator[Part]:
        return leaves(document)

    def pieces(self, event: Any) -> Iterator[Part]:
        """A text is continued at the same place in the next event."""
        pending: list[tuple[Any, tuple[str | int, ...]]] = [(event, ())]
        for holder, place in pending:
            for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
                if isinstance(value, dict | list):
                    pending.append((value, (*place, key)))
                elif isinstance(value, str):
                    yield Part("text", holder, key, channel=(*place, key))


def leaves(document: Any) -> Iterator[Part]:
    pending = [document] if isinstance(document, dict | list) else []
    while pending:
        holder = pending.pop()
        for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
            if isinstance(value, dict | list):
                pending.append(value)
            elif value is not None:
                yield Part("text", holder, key)
