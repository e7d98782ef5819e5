"""What all wire formats for models share: a prompt made of turns, and a reply of text and tool calls."""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from chaos_agents.protocols.view import Protocol, objects

Role = Literal["system", "user", "assistant", "tool"]
Document = dict[str, Any]
# Cuts a text into the pieces in which a stream says it.
Split = Callable[[str], list[str]]

_LONGEST_TEXT = 32 * 2**20


@dataclass(slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON text."""
    source: Document = field(default_factory=dict)
    """The call as it was on the wire, whose other fields, such as a signature, must go back with it."""


@dataclass(slots=True)
class Reply:
    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    is_refusal: bool = False
    """The provider flags the text as a refusal."""


def unsplit(text: str) -> list[str]:
    return [text]


def pieces_of(value: Any, split: Split) -> list[Any]:
    """At least one. What is no text stays whole."""
    return split(value) if isinstance(value, str) and value else [value]


class ModelProtocol(Protocol):
    is_model = True
    history_key: str
    last_event: re.Pattern[bytes]
    """Found only in the event that completes a stream, where that is written as SSE."""
    keeps_conversations = False
    """A request may refer to an earlier reply that the server has stored."""

    @abstractmethod
    def absorb(self, state: Document, event: Document) -> None:
        """Adds one event of a stream to the state, which begins empty."""

    @abstractmethod
    def absorbed(self, state: Document) -> Document:
        """The plain reply that says what the events so far have said."""

    def assemble(self, events: Iterable[Document]) -> Document:
        state: Document = {}
        for event in events:
            self.absorb(state, event)
        return self.absorbed(state)

    @abstractmethod
    def events_of(self, document: Document, split: Split = unsplit) -> Iterator[bytes]:
        """The stream that says what this plain reply says, as SSE."""

    @abstractmethod
    def read_reply(self, document: Document) -> Reply | None: ...

    @abstractmethod
    def write_reply(self, document: Document, reply: Reply) -> None:
        """Puts it in place of the reply that was read. The model's reasoning stays as it is."""

    @abstractmethod
    def tokens(self, document: Document) -> tuple[int, int]:
        """The input and output tokens that a reply states."""

    @abstractmethod
    def usage(self, read: int, written: int) -> Document:
        """The fields in which a reply states its input and output tokens."""

    @abstractmethod
    def blank_reply(self, name: str, at: int) -> Document:
        """A reply with nothing said yet, for `write_reply`."""

    @abstractmethod
    def role_of(self, turn: Document) -> Role: ...

    @abstractmethod
    def calls_in(self, turn: Document) -> list[ToolCall]: ...

    @abstractmethod
    def instruct(self, document: Document, text: str) -> None:
        """Adds to the system prompt."""

    @property
    def wants_stream(self) -> bool:
        return isinstance(self.asked, dict) and self.asked.get("stream") is True

    @property
    def model_name(self) -> Any:
        return self.asked.get("model") if isinstance(self.asked, dict) else None

    def pin(self, document: Document, settings: Document) -> None:
        """Sets those of `temperature` and `seed` that the format has."""
        document |= {name: value for name, value in settings.items() if name == "temperature"}

    def instruct_in_turns(self, document: Document, text: str) -> None:
        # Many chat templates allow one system message only.
        system = [part for part in self.request_parts(document) if part.role == "system"]
        if system:
            system[-1].value += f"\n\n{text}"
        else:
            self.keep_turns(document, [{"role": "system", "content": text}, *self.turns(document)])

    def detach(self, document: Document) -> bool:
        """Takes out the request's reference to turns that the provider keeps. Says whether it had one."""
        return False

    def user_turn(self, text: str) -> Document:
        return {"role": "user", "content": text}

    def turns(self, document: Any) -> list[Document]:
        return objects(document, self.history_key)

    def keep_turns(self, document: Document, turns: list[Document]) -> None:
        document[self.history_key] = turns


def extend(holder: Document, key: str, fragment: str) -> None:
    """Adds to a streamed text in linear time. `with_texts` makes it a string again."""
    text = holder.get(key)
    if not isinstance(text, bytearray):
        start = text if isinstance(text, str) else ""
        text = holder[key] = bytearray(start.encode(errors="surrogatepass"))
    if len(text) < _LONGEST_TEXT:
        text += fragment.encode(errors="surrogatepass")


def with_texts(holder: Document) -> Document:
    return {k: v.decode(errors="surrogatepass") if isinstance(v, bytearray) else v for k, v in holder.items()}


def count_at(holder: Any, *keys: str) -> int:
    """The sum of those of the fields that are whole numbers."""
    values = (holder.get(key) for key in keys) if isinstance(holder, dict) else ()
    return sum(value for value in values if isinstance(value, int))
