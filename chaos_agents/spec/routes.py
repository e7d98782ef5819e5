"""What a route does in place of its upstream: give recorded, canned or scripted replies."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from chaos_agents.base.errors import CannotRun
from chaos_agents.base.lookup import JsonPath
from chaos_agents.base.matching import INBOUND, CallMatch
from chaos_agents.base.model import Model, Text, default
from chaos_agents.base.value_source import KeyOf
from chaos_agents.history.recording import RecordedReply, parse_recording
from chaos_agents.scripted.script import Script


class Replay(Model):
    """Serves the recorded reply to each call that has one."""

    on_miss: Literal["record", "ungraded"] = "record"
    """A call with no recorded reply goes upstream and is recorded, or is refused, which leaves its task
    ungraded."""
    ignore: list[JsonPath] = Field(default=[], max_length=16)
    """More places in a request's JSON that do not decide its reply."""


class Stub(Model):
    """A canned reply."""

    at_most_one_of: ClassVar[tuple[str, ...]] = ("json", "text")

    status: int = Field(default=200, ge=200, le=599)
    """The HTTP status."""
    json_body: Any = Field(default=None, alias="json")
    """The body. For MCP and A2A it is the `result`."""
    text: str | None = Field(default=None, max_length=65536)
    """What a model says or an MCP tool gives back, or else the body."""


class Pin(Model):
    """Settings that are put into each request to a model."""

    temperature: float | None = Field(default=None, ge=0, le=2)
    """Usually 0."""
    seed: int | None = Field(default=None, ge=0, lt=2**31)
    """For OpenAI's chat and Gemini. The other formats have none."""

    @model_validator(mode="after")
    def _pins_something(self) -> Self:
        if not self.written():
            raise ValueError("add temperature or seed")
        return self


class RouteRule(Model):
    """How some calls are served for the whole run. Faults act on top of it."""

    at_most_one_of: ClassVar[tuple[str, ...]] = ("replay", "stub", "scripted")

    match: CallMatch = default({})
    replay: Replay | None = None
    stub: Stub | None = None
    scripted: Script | None = None
    """The scripted model answers each call to a model. Other calls are left to later rules."""
    pin: Pin | None = None

    @model_validator(mode="after")
    def _has_an_effect(self) -> Self:
        if not (self.replay or self.stub or self.scripted or self.pin):
            raise ValueError("add one of: replay, stub, scripted, pin")
        if self.stub and self.pin:
            raise ValueError("a stub asks no model; remove pin")
        if self.scripted and self.pin:
            raise ValueError("the scripted model has no settings to pin; remove pin")
        if self.match.route == INBOUND:
            raise ValueError("that would stand in for the agent under test; name an outbound route")
        return self


class RecordingFrom(Model):
    """The recording.jsonl of an earlier run. It is only read."""

    file: Text | None = None
    """For local runs: a path from the campaign's folder."""
    config_map: KeyOf | None = None
    _replies: list[RecordedReply] | None = PrivateAttr(default=None)

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if not self.file and not self.config_map:
            raise ValueError("add `file: PATH`, or `configMap: {name: NAME, key: KEY}`")
        return self

    @property
    def replies(self) -> list[RecordedReply]:
        if self._replies is None:
            raise CannotRun("The recording was never read. That is a bug in chaos-agents; report it.")
        return self._replies

    def read(self, name: str, content: bytes) -> None:
        """Whoever may open the source calls this, so that no campaign makes the operator open a file."""
        self._replies = parse_recording(name, content)
