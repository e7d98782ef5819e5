"""The tasks that a campaign sends, and how fast."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from chaos_agents.base.durations import Duration
from chaos_agents.base.lookup import JsonPath
from chaos_agents.base.matching import Method
from chaos_agents.base.model import HeaderName, Model, Name, Text, UrlPath, default
from chaos_agents.checks.conditions import Expectation, Rule
from chaos_agents.history.events import OperationKind

TASK_PLACEHOLDERS = ("task.id", "task.marker", "task.uuid", "task.number", "run.id")
OPERATION_PLACEHOLDERS: dict[str, tuple[str, ...]] = {
    "get": (),
    "put": ("task.value",),
    "append": ("task.value",),
    "cas": ("task.value", "task.expected"),
}


class TaskRequest(Model):
    """The HTTP request that starts a task. `$(name)` is a value of the case, or task.id, task.marker,
    task.uuid, task.number or run.id."""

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


class Reply(Model):
    """How to read the reply."""

    answer_at: JsonPath | None = None
    """A JSONPath to the answer. Default: the whole body."""
    error_when: list[Rule] = Field(default=[], max_length=16)
    """Signs of an open failure that comes with a success status. One is enough."""


class Operation(Model):
    """Makes the task an operation on a key, for the `linearizable` check."""

    kind: OperationKind
    """`put` and `append` write $(task.value); `cas` writes it if the key holds $(task.expected);
    the answer to `get` holds the key's values."""
    key: Text
    """The key, which may hold placeholders."""
    applied_when: list[Rule] = Field(default=[], max_length=16)
    """For cas: signs that the value was written. All must hold; any other success is a mismatch."""

    @model_validator(mode="after")
    def _cas_says_whether_it_applied(self) -> Self:
        if (self.kind == "cas") != bool(self.applied_when):
            raise ValueError("cas needs appliedWhen, such as [{at: $.swapped, equals: true}]; no other does")
        return self


class Task(Model):
    """One kind of task, with its known answers."""

    name: Name
    """Its name in reports."""
    request: TaskRequest
    reply: Reply = default({})
    expect: list[Expectation] = Field(default=[], max_length=16)
    """All must hold for the task to be correct."""
    operation: Operation | None = None
    cases: list[dict[str, Any]] = Field(default=[], max_length=5000)
    """Values for the placeholders. Each task that is sent takes one case."""

    @model_validator(mode="after")
    def _can_be_wrong(self) -> Self:
        if not self.expect and not self.operation:
            raise ValueError("with nothing to expect, no answer is wrong; add `expect: [{contains: TEXT}]`")
        return self


class Load(Model):
    """The tasks, and their schedule."""

    rate: float = Field(default=1, ge=0.001, le=5000)
    """Tasks started a second, whether or not earlier ones have ended."""
    deadline: Duration = default("30s")
    """From a task's planned start. A task with no outcome by then is a hang."""
    tasks: Annotated[list[Task], Field(min_length=1, max_length=64)]
    """The kinds of task. They are sent equally often."""
