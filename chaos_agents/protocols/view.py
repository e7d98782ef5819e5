"""The neutral view of a message, against which faults are written once for all wire formats."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from chaos_agents.protocols.messages import Request, Response


@dataclass(slots=True)
class Part:
    """A place in a parsed message that carries meaning. Ids, roles and names are never parts."""

    kind: Literal["text", "toolCall", "toolResult"]
    holder: Any
    key: str | int
    tool: str = ""
    call_id: str = ""
    channel: Hashable = None
    """In a stream, the fragments of one text or tool call share a channel."""

    @property
    def value(self) -> Any:
        return self.holder[self.key]

    @value.setter
    def value(self, value: Any) -> None:
        self.holder[self.key] = value


class Protocol(ABC):
    """One wire format. Documents come from agents and upstreams, so any shape must be tolerated."""

    name: str
    is_model: bool = False

    @abstractmethod
    def recognises(self, request: Request) -> bool: ...

    @abstractmethod
    def error(self, status: int, message: str) -> Response:
        """An error as a server of this protocol would send it."""

    @abstractmethod
    def request_parts(self, document: Any) -> Iterator[Part]: ...

    @abstractmethod
    def response_parts(self, document: Any) -> Iterator[Part]: ...


class DeltaProtocol(Protocol):
    """A protocol whose streams carry each text in fragments."""

    @abstractmethod
    def fragments(self, event: Any) -> Iterator[Part]: ...

    @abstractmethod
    def closes(self, event: Any, channel: Hashable) -> bool:
        """Whether no fragment of the channel can follow this event."""

    @abstractmethod
    def fragment_event(self, like: Any, channel: Hashable, text: str) -> Any:
        """An event that adds text to a channel, in the stream that `like` belongs to."""


def objects(holder: Any, key: str) -> list[dict[str, Any]]:
    """The objects in the list at `key`, where there is one."""
    items = holder.get(key) if isinstance(holder, dict) else None
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
