"""The repairs, cheapest first. Each looks at a failure and proposes what to do, or gives None."""

import random
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol

from chaos_agents.kit.calling import Eventually, settled
from chaos_agents.kit.failures import Kind
from chaos_agents.kit.mending import Parameters, mend_json, without_old_turns
from chaos_agents.kit.replies import with_json_mended

Function = Callable[..., Awaitable[Any]]
Effect = Literal["read", "keyed", "write"]


@dataclass(frozen=True)
class Action:
    """A model or a tool, as `model` and `tool` declare it."""

    type: Literal["model", "tool"]
    name: str
    function: Function
    parameters: Parameters
    seconds: float | None
    check: Callable[[Any, Mapping[str, Any]], object] | None
    fallback: Callable[..., Any] | None
    effect: Effect = "read"
    alternatives: Sequence[Function] = ()
    wants_json: bool = False
    polls: bool = False


@dataclass(frozen=True)
class Call:
    """One attempt. As a proposal, it is made after `wait` seconds."""

    function: Function
    arguments: Mapping[str, Any]
    wait: float = 0.0

    def with_messages(self, messages: Sequence[Any]) -> "Call":
        return Call(self.function, {**self.arguments, "messages": list(messages)})


@dataclass(frozen=True)
class Use:
    """Proposes a result. It must still pass the step's check, unless it is None and degraded: a skip."""

    value: Any
    degraded: bool = False


@dataclass(frozen=True)
class Failure:
    action: Action
    call: Call
    kind: Kind
    message: str
    goal: str = ""
    error: Exception | None = None
    output: Any = None
    """The reply, where there was one."""
    retry_after: float = 0.0
    earlier: Sequence[tuple[str, "Failure"]] = ()
    """The failures of this step so far, each with the name of the repairer that answered it."""

    def answered_by(self, repairer: str) -> list["Failure"]:
        return [failure for name, failure in self.earlier if name == repairer]


class Repairer(Protocol):
    @property
    def name(self) -> str: ...

    def __call__(self, failure: Failure) -> Eventually[Call | Use | None]: ...


def reminder(trouble: str, goal: str) -> dict[str, str]:
    return {"role": "user", "content": f"The task is unchanged: {goal}\n{trouble}" if goal else trouble}


@dataclass(frozen=True)
class Mend:
    """Mends a reply's JSON or a tool's parameters. For `repair`, we recommend json_repair.repair_json."""

    repair: Callable[[str], str] | None = None
    name: str = "mend"

    def __call__(self, failure: Failure) -> Call | Use | None:
        if failure.kind == "parameters" and not failure.answered_by(self.name):
            arguments = failure.action.parameters.mended(failure.call.arguments)
            return None if arguments is None else Call(failure.call.function, arguments)
        if failure.kind == "format":
            mended = with_json_mended(failure.output, lambda text: mend_json(text, self.repair))
            return None if mended == failure.output else Use(mended)
        return None


def _doubling(retries: int) -> float:
    return float(0.05 * 2**retries * random.uniform(1, 1.5))


@dataclass(frozen=True)
class Retry:
    """Waits out what passes, and tells a model what was wrong. A reply with the same flaw twice ends it.

    `wait` gives the seconds to pause from the number of retries so far. A longer Retry-After wins.
    """

    times: int = 3
    wait: Callable[[int], float] = _doubling
    name: str = "retry"

    def __call__(self, failure: Failure) -> Call | None:
        call, is_model = failure.call, failure.action.type == "model"
        retried = [each for each in failure.answered_by(self.name) if each.call.function is call.function]
        if len(retried) >= self.times:
            return None
        if failure.kind == "transient":
            return replace(call, wait=max(self.wait(len(retried)), failure.retry_after))
        if any(each.message == failure.message for each in retried):
            return None
        if is_model and failure.kind in ("format", "untrusted", "conduct"):
            told = reminder(f"Your last reply was not used: {failure.message}. Reply again.", failure.goal)
            return call.with_messages([*call.arguments["messages"], told])
        return replace(call, wait=self.wait(len(retried))) if failure.kind == "untrusted" else None


@dataclass(frozen=True)
class Shorten:
    """Makes a context that is too full smaller. `shorten` may be a summariser."""

    shorten: Callable[[Sequence[Any]], Eventually[Sequence[Any]]] = without_old_turns
    name: str = "shorten"

    async def __call__(self, failure: Failure) -> Call | None:
        if failure.kind != "context" or failure.action.type != "model":
            return None
        messages = list(failure.call.arguments["messages"])
        shorter = list(await settled(self.shorten(messages)))
        return None if shorter == messages else failure.call.with_messages(shorter)


@dataclass(frozen=True)
class Switch:
    """Goes on to the next of a model's `alternatives`."""

    name: str = "switch"

    def __call__(self, failure: Failure) -> Call | None:
        left = failure.action.alternatives[len(failure.answered_by(self.name)) :]
        return Call(left[0], failure.call.arguments) if left else None


@dataclass(frozen=True)
class FallBack:
    """Uses the step's `fallback`, and marks the task as degraded. One that gives None skips the step."""

    name: str = "fallBack"

    async def __call__(self, failure: Failure) -> Use | None:
        if failure.action.fallback is None or failure.kind == "parameters" or failure.answered_by(self.name):
            return None
        return Use(await settled(failure.action.fallback(**failure.call.arguments)), degraded=True)


LADDER: tuple[Repairer, ...] = (Mend(), Retry(), Shorten(), Switch(), FallBack())
