"""The tasks that a campaign sends, and how fast."""

from typing import Annotated, Any, ClassVar, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from chaos_agents.base.durations import Duration
from chaos_agents.base.model import Model, Name, Text, default
from chaos_agents.grading.conditions import Rule
from chaos_agents.history.events import Form, OperationKind
from chaos_agents.spec.requests import A2a, EarlierRequest, Exchange, OpenAi, Turn
from chaos_agents.spec.sources import CasesFrom, HeaderSource, distinct_headers

MOST_CASES = 5000
TASK_PLACEHOLDERS = ("task.id", "task.marker", "task.uuid", "task.number", "run.id")
OPERATION_PLACEHOLDERS: dict[str, tuple[str, ...]] = {
    "get": (),
    "put": ("task.value",),
    "append": ("task.value",),
    "cas": ("task.value", "task.expected"),
}
_CHAT_PATH = "/chat/completions"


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


class Task(Turn):
    """One kind of task, with its known answers. All its requests share one connection and one deadline."""

    exactly_one_of: ClassVar[tuple[str, ...]] = ("request", "say", "turns")
    at_most_one_of: ClassVar[tuple[str, ...]] = ("openai", "a2a")

    name: Name
    """Its name in reports."""
    weight: int = Field(default=1, ge=1, le=1000)
    """Its share of the tasks, relative to the other kinds."""
    before: list[EarlierRequest] = Field(default=[], max_length=8)
    """Requests that come first."""
    turns: Annotated[list[Turn], Field(min_length=1, max_length=16)] | None = None
    """A conversation. The task's `reply` serves each turn that has none, and its `expect` the last."""
    openai: OpenAi | None = None
    a2a: A2a | None = Field(default=None, alias="a2a")
    operation: Operation | None = None
    cases: list[dict[str, Any]] = Field(default=[], max_length=MOST_CASES)
    """Values for the placeholders. Each task that is sent takes one case."""
    cases_from: CasesFrom | None = None

    @property
    def form(self) -> Form | None:
        return "openai" if self.openai else "a2a" if self.a2a else None

    def script(self) -> list[tuple[str, Exchange]]:
        """Every request in its order, under the name that reports give it."""
        earlier = [(f"before[{index}]", request) for index, request in enumerate(self.before)]
        return [*earlier, *(self._labelled_turns() if self.turns else [("", self)])]

    def _labelled_turns(self) -> list[tuple[str, Turn]]:
        turns = [
            turn if "reply" in turn.model_fields_set else turn.model_copy(update={"reply": self.reply})
            for turn in self.turns or ()
        ]
        turns[-1] = turns[-1].model_copy(update={"expect": [*turns[-1].expect, *self.expect]})
        return [(f"turns[{index}]", turn) for index, turn in enumerate(turns)]

    @property
    def needs_judge(self) -> bool:
        return any(expected.judge for turn in (self, *(self.turns or ())) for expected in turn.expect)

    @property
    def may_ask_judge(self) -> bool:
        """An answer to `number` or `states` can be unclear."""
        expect = (expected for turn in (self, *(self.turns or ())) for expected in turn.expect)
        return any(expected.given(("judge", "number", "states")) for expected in expect)

    @model_validator(mode="after")
    def _can_be_wrong(self) -> Self:
        if not self.operation and not any(turn.expect for turn in (self, *(self.turns or ()))):
            raise ValueError("with nothing to expect, no answer is wrong; add `expect: [{states: NAME}]`")
        return self

    @model_validator(mode="after")
    def _every_field_has_an_effect(self) -> Self:
        turns = [turn for _, turn in self.script() if isinstance(turn, Turn)]
        if any(turn.say for turn in turns) != bool(self.form):
            needs = "`say` needs an endpoint; add `openai: {model: NAME}` or `a2a: {}`"
            raise ValueError(
                f"{self.form} is used only by `say`; write that for `request`" if self.form else needs
            )
        if any(turn.say and turn.reply.stream for turn in turns):
            raise ValueError("with `say`, the endpoint is read by its protocol; remove reply.stream")
        if self.cases and self.cases_from:
            raise ValueError("it has cases and casesFrom; keep one")
        if self.turns and (self.poll or self.save):
            raise ValueError("with turns, `poll` and `save` belong to one of them; move them there")
        if self.turns and self.reply.written() and all("reply" in t.model_fields_set for t in self.turns):
            raise ValueError("every turn has its own `reply`; remove the task's")
        return self


class Judge(Model):
    """The model that rules on `judge` expectations and unclear answers. The load calls it directly."""

    url: str = Field(max_length=2048)
    """The base URL of an OpenAI-compatible API, such as https://api.openai.com/v1."""
    model: Text
    """The model to ask for."""
    options: dict[str, Any] = Field(default={})
    """More fields for the request's body, such as temperature."""
    headers_from: list[HeaderSource] = Field(default=[], max_length=8)
    """Its credentials."""
    timeout: Duration = default("60s")
    """For each ruling, with up to three tries. It does not count against the task's deadline."""

    _no_header_twice = field_validator("headers_from")(distinct_headers)

    @field_validator("url")
    @classmethod
    def _is_a_base_url(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("write an http or https URL, such as https://api.openai.com/v1")
        if "@" in parts.netloc:
            raise ValueError("a URL is recorded; put its credentials in headersFrom")
        return url

    @model_validator(mode="after")
    def _options_are_extra(self) -> Self:
        if taken := sorted(self.options.keys() & {"model", "messages", "stream"}):
            raise ValueError(f"options cannot set {taken[0]}; remove it")
        return self

    @property
    def chat_url(self) -> str:
        parts = urlsplit(self.url)
        return parts._replace(path=parts.path.rstrip("/").removesuffix(_CHAT_PATH) + _CHAT_PATH).geturl()


class Load(Model):
    """The tasks, and their schedule."""

    rate: float = Field(default=1, ge=0.001, le=5000)
    """Tasks started a second, whether or not earlier ones have ended."""
    deadline: Duration = default("30s")
    """From a task's planned start. A task with no outcome by then is a hang."""
    workers: int = Field(default=1, ge=1, le=32)
    """Locust processes that share the tasks. In a cluster each is a pod."""
    headers_from: list[HeaderSource] = Field(default=[], max_length=8)
    """Credentials for every request to the target service."""
    judge: Judge | None = None
    tasks: Annotated[list[Task], Field(min_length=1, max_length=64)]
    """The kinds of task."""

    _no_header_twice = field_validator("headers_from")(distinct_headers)

    @property
    def header_sources(self) -> list[HeaderSource]:
        return [*self.headers_from, *(self.judge.headers_from if self.judge else ())]

    @model_validator(mode="after")
    def _operations_share_a_clock(self) -> Self:
        if self.workers > 1 and any(task.operation for task in self.tasks):
            raise ValueError("tasks with an `operation` must be timed on one clock; remove `workers`")
        return self

    @model_validator(mode="after")
    def _the_judge_is_there_and_used(self) -> Self:
        asking = [task.name for task in self.tasks if task.needs_judge]
        if asking and not self.judge:
            raise ValueError(f"the task {asking[0]} needs a judge; add `judge: {{url: URL, model: NAME}}`")
        if self.judge and not any(task.may_ask_judge for task in self.tasks):
            raise ValueError("no task asks the judge; expect `judge`, `number` or `states`, or remove it")
        return self
