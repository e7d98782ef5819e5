"""The requests of a task, and how their replies are read."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from chaos_agents.base.durations import Duration
from chaos_agents.base.lookup import JsonPath
from chaos_agents.base.matching import Method
from chaos_agents.base.model import HeaderName, Model, Name, Text, UrlPath, default
from chaos_agents.grading.conditions import Expectation, Rule
from chaos_agents.history.events import StreamMode

LongText = Annotated[str, Field(min_length=1, max_length=65536)]


class TaskRequest(Model):
    """An HTTP request to the target service. `$(name)` is a value of the case, a saved value, or task.id,
    task.marker, task.uuid, task.number or run.id."""

    at_most_one_of: ClassVar[tuple[str, ...]] = ("json", "body")

    method: Method | None = None
    """Default: POST with a body, GET without."""
    path: UrlPath = "/"
    """The path and query on the target service."""
    headers: dict[HeaderName, Text] = Field(default={}, max_length=32)
    """Extra headers."""
    json_body: Any = Field(default=None, alias="json")
    """A JSON body."""
    body: str | None = Field(default=None, max_length=65536)
    """A text body."""


class Stream(Model):
    """How to read server-sent events or JSON Lines. Paths see the list of the events' data."""

    read: StreamMode = "list"
    """What a path gives that matches in several events: a `list`, the `last` match, or all `joined`."""
    event: Text | None = None
    """Read only the events of this name."""
    ends_with: Text | None = None
    """Text in the last event's name or data, such as [DONE]. A stream that ends without it was cut."""


class Reply(Model):
    """How to read the reply."""

    answer_at: JsonPath | None = None
    """A JSONPath to the answer. Default: the whole body."""
    error_when: list[Rule] = Field(default=[], max_length=16)
    """Signs of an open failure under a success status. Default: an error field, or words that admit it."""
    stream: Stream | None = None


class Saved(Model):
    """Where a reply holds a value that later requests need."""

    exactly_one_of: ClassVar[tuple[str, ...]] = ("at", "header")

    at: JsonPath | None = None
    """A JSONPath into the reply's body."""
    header: HeaderName | None = None
    """A header of the reply."""


class Poll(Model):
    """Asks again and again until the work is done. The last reply is the one that is read."""

    request: TaskRequest
    until: list[Rule] = Field(min_length=1, max_length=16)
    """Signs that the work is done. All must hold."""
    every: Duration = default("1s")
    """The pause before each poll."""


class Exchange(Model):
    """A request, and what is done with its reply."""

    request: TaskRequest | None = None
    reply: Reply = default({})
    save: dict[Name, Saved] = Field(default={}, max_length=16)
    """Values of the reply, by the name that later placeholders use."""
    poll: Poll | None = None


class EarlierRequest(Exchange):
    """A request that prepares the task, such as one that makes a session."""

    request: TaskRequest


class Turn(Exchange):
    """One question of a conversation."""

    exactly_one_of: ClassVar[tuple[str, ...]] = ("request", "say")

    say: LongText | None = None
    """The user's message to the task's `openai` or `a2a` endpoint."""
    expect: list[Expectation] = Field(default=[], max_length=16)
    """All must hold for the task to be correct."""

    @model_validator(mode="after")
    def _the_endpoint_decides(self) -> Self:
        if self.say and (self.poll or self.reply.stream):
            raise ValueError("with `say`, the endpoint is read by its protocol; remove poll and reply.stream")
        return self


class OpenAi(Model):
    """An OpenAI-compatible chat endpoint on the target service. Each turn carries the earlier ones."""

    model: Text
    """The model to ask for."""
    path: UrlPath = "/v1/chat/completions"
    """The endpoint's path."""
    system: LongText | None = None
    """A system message."""
    stream: bool = False
    """Ask for a streamed reply."""
    options: dict[str, Any] = Field(default={})
    """More fields for the request's body, such as temperature."""
    headers: dict[HeaderName, Text] = Field(default={}, max_length=32)
    """Extra headers."""

    @model_validator(mode="after")
    def _options_are_extra(self) -> Self:
        if taken := sorted(self.options.keys() & {"model", "messages", "stream"}):
            raise ValueError(f"options cannot set {taken[0]}; use model, system, stream and say")
        return self


class A2a(Model):
    """An A2A agent on the target service, over JSON-RPC. The turns share one context."""

    version: Literal["0.3", "1.0"] = "1.0"
    """The protocol's version."""
    path: UrlPath = "/"
    """The endpoint's path."""
    stream: bool = False
    """Ask for a streamed reply."""
    headers: dict[HeaderName, Text] = Field(default={}, max_length=32)
    """Extra headers."""

    @field_validator("version", mode="before")
    @classmethod
    def _is_text(cls, written: Any) -> Any:
        if isinstance(written, int | float):
            raise ValueError('write "1.0" or "0.3", with the quotes')
        return written
