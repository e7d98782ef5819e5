"""One operation on a database or a queue, as faults see it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from chaos_agents.protocols.messages import Request, Response
from chaos_agents.protocols.stores.payloads import Fixed
from chaos_agents.protocols.stores.session import Batch, Operation, Session
from chaos_agents.protocols.view import Cause, Part, Protocol


@dataclass(slots=True, kw_only=True)
class StoreRequest(Request):
    batch: Batch


@dataclass(slots=True, kw_only=True)
class StoreReply(Response):
    """`body` is the reply to a whole batch, as it is on the wire."""

    results: dict[Operation, bytes] = field(default_factory=dict)
    """What faults have put in place of the results of some operations."""
    error: str = ""
    """The code of an error that a fault made."""
    closes: bool = False

    def wire(self) -> bytes:
        data = self.body
        for (start, end), result in sorted(
            ((key.span or (0, 0), each) for key, each in self.results.items())
        )[::-1]:
            data = data[:start] + result + data[end:]
        return data


def request_for(batch: Batch) -> StoreRequest:
    return StoreRequest(method="", target="", headers=[], batch=batch)


def reply_of(data: bytes, error: str = "", closes: bool = False) -> StoreReply:
    return StoreReply(status=200, headers=[], body=data, error=error, closes=closes)


class StoreView(Protocol):
    """Its document is the list of the values in the operation's result."""

    def __init__(self, name: str, session: Session, batch: Batch, operation: Operation) -> None:
        super().__init__(request_for(batch))
        self.name, self.session, self.batch, self.operation = name, session, batch, operation

    @staticmethod
    def recognises(request: Request) -> bool:
        return isinstance(request, StoreRequest)

    def error_body(self, status: int, message: str, cause: Cause | None) -> Any:
        return message

    def request_parts(self, document: Any) -> Iterator[Part]:
        return iter(())

    def response_parts(self, document: Any) -> Iterator[Part]:
        return (Part("toolResult", document, at) for at in range(len(document or ())))

    def result(self, reply: Response) -> bytes | None:
        """None where the operation failed, or the reply is too large to edit."""
        operation = self.operation
        if not isinstance(reply, StoreReply) or not operation.span or operation.error or self.batch.is_cut:
            return None
        return reply.results.get(operation, reply.body[slice(*operation.span)])

    def with_result(self, reply: Response, result: bytes) -> Response:
        assert isinstance(reply, StoreReply)
        return replace(reply, results=reply.results | {self.operation: result})

    def editable(self, result: bytes) -> list[Any]:
        """The result's values, with None for each that must stay as it is."""
        return [_editable(value) for value in self.session.values(self.operation, result)]

    def edited(self, result: bytes, values: list[Any]) -> bytes:
        """The result with these `editable` values."""
        merged = map(_merged, self.session.values(self.operation, result), values)
        return self.session.with_values(self.operation, result, list(merged))


def _editable(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: None if isinstance(each, Fixed) else each for name, each in value.items()}
    return None if isinstance(value, Fixed) else value


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: old[name] if isinstance(old.get(name), Fixed) else each for name, each in new.items()}
    return old if isinstance(old, Fixed) else new
