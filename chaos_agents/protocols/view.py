"""The neutral view of a message, against which faults are written once for all wire formats."""

import json
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from chaos_agents.base.lookup import parse_json
from chaos_agents.protocols import sse
from chaos_agents.protocols.aws_frames import AWS_EVENTS
from chaos_agents.protocols.framing import JSON_LINES, SSE, Framing
from chaos_agents.protocols.messages import Headers, Request, Response, json_response

PartKind = Literal["text", "toolCall", "toolResult"]
# Providers tell these apart from other errors of the same status.
Cause = Literal["quota", "overflow"]

_FRAMINGS: dict[str, Framing] = {
    **{each.media_type: each for each in (SSE, JSON_LINES, AWS_EVENTS)},
    **{f"application/{name}": JSON_LINES for name in ("ndjson", "jsonl", "x-jsonlines", "stream+json")},
}
_MOST_REMEMBERED = 5_000


@dataclass(slots=True)
class Memory:
    """What earlier calls on a route said, and a later one only refers to."""

    tool_calls: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By id, where the provider keeps the conversation."""
    output_schemas: dict[str, Any] = field(default_factory=dict)
    """By the tool's name."""

    def trim(self) -> None:
        for table in (self.tool_calls, self.output_schemas):
            while len(table) > _MOST_REMEMBERED:
                del table[next(iter(table))]


@dataclass(slots=True)
class Part:
    """A place in a parsed message that carries meaning. Ids, roles and names are never parts."""

    kind: PartKind
    holder: Any
    key: str | int
    tool: str = ""
    call_id: str = ""
    channel: Hashable = None
    """In a stream, the fragments of one text or tool call share a channel."""
    role: str = ""
    error_flag: tuple[dict[str, Any], str] | None = None
    """Where the format says that a tool failed, if it can."""
    failed: Any = True
    """What it says there."""

    @property
    def value(self) -> Any:
        return self.holder[self.key]

    @value.setter
    def value(self, value: Any) -> None:
        self.holder[self.key] = value


class Offer(NamedTuple):
    """A tool in a list of tools."""

    name: str
    among: list[Any]
    entry: Any


class Allowance(NamedTuple):
    unit: Literal["requests", "tokens"]
    limit: int
    remaining: int
    resets_in: float


class Protocol(ABC):
    """One call in one wire format. Documents come from agents and upstreams, so any shape is tolerated."""

    name: str
    is_model = False
    is_bare = False
    """The whole body is the payload, with no envelope around it."""
    overload_status = 503
    was_read_as_plain = False
    """Recordings of format 1 may hold its replies under the key of plain HTTP."""

    def __init__(self, request: Request, memory: Memory | None = None) -> None:
        self.request = request
        self.memory = memory or Memory()

    @staticmethod
    @abstractmethod
    def recognises(request: Request) -> bool: ...

    @abstractmethod
    def error_body(self, status: int, message: str, cause: Cause | None) -> Any: ...

    @abstractmethod
    def request_parts(self, document: Any) -> Iterator[Part]: ...

    @abstractmethod
    def response_parts(self, document: Any) -> Iterator[Part]: ...

    @cached_property
    def asked(self) -> Any:
        """The request as the caller sent it. It is shared, so it must not be edited."""
        return parse_json(self.request.text())

    @property
    def tool(self) -> str:
        """The tool that this call carries out, where the format names it."""
        return ""

    @property
    def traceparent(self) -> str:
        return self.request.header("traceparent")

    @property
    def stream_framing(self) -> Framing:
        """That of a stream in reply to this request."""
        return SSE

    def framing(self, response: Response) -> Framing | None:
        """None where the reply is no stream."""
        usual, media_type = self.stream_framing, response.media_type
        return (
            usual if media_type == usual.media_type and response.status < 300 else _FRAMINGS.get(media_type)
        )

    def pieces(self, event: Any) -> Iterator[Part]:
        """The texts in one event of a stream that the next event may continue, each with its channel."""
        return iter(())

    def learn(self, reply: Any) -> None:
        """Puts into its memory what later calls may refer to."""
        return

    def accepts(self, reply: Any) -> bool:
        """Whether a client would hand this reply on to the agent, as far as the shim knows its schema."""
        return True

    def error(self, status: int, message: str, cause: Cause | None = None) -> Response:
        """An error as a server of this protocol would send it."""
        return json_response(status, json.dumps(self.error_body(status, message, cause)).encode())

    def error_event(self, message: str) -> bytes:
        """How a server that has begun its stream reports a failure, as SSE."""
        return sse.event(self.error_body(500, message, None), "error")

    def overflow_message(self, tokens: int, limit: int) -> str:
        return f"The input has {tokens} tokens, and the limit is {limit}."

    def rate_headers(self, allowance: Allowance) -> Headers:
        return []

    def offers(self, document: Any) -> Iterator[Offer]:
        """The tools that the message lists."""
        for tool in objects(document, "tools"):
            yield Offer(str((member(tool, "function") or tool).get("name")), document["tools"], tool)

    def mirror(self, request: Request, document: Any) -> Request:
        """Brings headers that repeat the body in line with the edited document."""
        return request


class DeltaProtocol(Protocol):
    """A protocol whose streamed texts can be edited as they pass."""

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


def member(holder: Any, key: str) -> dict[str, Any]:
    """The object at `key`, or an empty one."""
    item = holder.get(key) if isinstance(holder, dict) else None
    return item if isinstance(item, dict) else {}


def text_parts(holder: Any, key: str, role: str = "", channel: Hashable = None) -> Iterator[Part]:
    """Most formats allow a text or a list of blocks in the same place."""
    if isinstance(holder, dict) and isinstance(holder.get(key), str):
        yield Part("text", holder, key, channel=channel, role=role)
    for block in objects(holder, key):
        if isinstance(block.get("text"), str):
            yield Part("text", block, "text", channel=channel, role=role)
