"""The repairs, cheapest first. Each looks at a failure and proposes what to do, or gives None."""

import math
import random
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol

from chaos_agents.kit.calling import Eventually, settled
from chaos_agents.kit.failures import Kind, calls_behind
from chaos_agents.kit.mending import mend_json, without_old_turns
from chaos_agents.kit.parameters import Parameters
from chaos_agents.kit.replies import with_json_mended

Function = Callable[..., Awaitable[Any]]
Effect = Literal["read", "keyed", "write"]

_LONGEST_PAUSE = 30.0
# The rest is for the calls themselves, and for the steps that follow.
_SHARE_FOR_PAUSES = 0.75
_SECONDS_IN_A_HURRY = 0.5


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
    ignore: Collection[str] = ()


@dataclass(frozen=True)
class Call:
    """One attempt. As a proposal, it is made after `wait` seconds."""

    function: Function
    arguments: Mapping[str, Any]
    wait: float = 0.0

    def with_messages(self, messages: Sequence[Any]) -> "Call":
        """The same call of a model, with another conversation."""
        return Call(self.function, {**self.arguments, "messages": list(messages)})


@dataclass(frozen=True)
class Use:
    """Proposes a result. It must still pass the step's check, unless it is None and degraded: a skip."""

    value: Any
    degraded: bool = False


@dataclass(frozen=True)
class Failure:
    """A failed attempt, as a repairer sees it."""

    action: Action
    """The step as it was declared, with its `type`, `name` and `effect`."""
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
    seconds_left: float = math.inf
    """Until the task's time limit, or that of an enclosing step."""

    def answered_by(self, repairer: str) -> list["Failure"]:
        """The earlier failures that the repairer of this name answered."""
        return [failure for name, failure in self.earlier if name == repairer]


class Repairer(Protocol):
    """A callable with a `name`, which turns a `Failure` into a `Call`, a `Use` or None."""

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


@dataclass(frozen=True)
class Retry:
    """Waits out what passes, and tells a model what was wrong. A reply with the same flaw twice ends it.

    It pauses about 0.25, 1 and 4 seconds. The pauses shrink to fit into three quarters of the time that is
    left, and into half a second where an alternative or a fallback is waiting. `wait` replaces them: it
    gives the seconds from the number of retries so far. A longer Retry-After or retry-after-ms wins.
    The retries of the OpenAI and Anthropic SDKs count towards `times`.
    """

    times: int = 3
    wait: Callable[[int], float] | None = None
    name: str = "retry"

    def __call__(self, failure: Failure) -> Call | None:
        call, is_model = failure.call, failure.action.type == "model"
        retried = [each for each in failure.answered_by(self.name) if each.call.function is call.function]
        retries = sum(calls_behind(each.error) for each in (*retried, failure)) - 1
        if retries >= self.times:
            return None
        if failure.kind == "transient":
            return replace(call, wait=max(self._pause(retries, failure), failure.retry_after))
        if any(each.message == failure.message for each in retried):
            return None
        if is_model and failure.kind in ("format", "untrusted", "conduct"):
            told = reminder(f"Your last reply was not used: {failure.message}. Reply again.", failure.goal)
            return call.with_messages([*call.arguments["messages"], told])
        return replace(call, wait=self._pause(retries, failure)) if failure.kind == "untrusted" else None

    def _pause(self, retries: int, failure: Failure) -> float:
        if self.wait:
            return self.wait(retries)
        action, seconds = failure.action, failure.seconds_left * _SHARE_FOR_PAUSES
        has_other_way = action.fallback or action.alternatives[len(failure.answered_by(Switch.name)) :]
        if has_other_way or failure.kind != "transient":
            seconds = min(seconds / 2, _SECONDS_IN_A_HURRY)
        planned = [
            min(0.25 * 4.0 ** min(number, 4), _LONGEST_PAUSE) * random.uniform(1, 1.25)
            for number in range(retries, min(self.times, retries + 10))
        ]
        # With jitter also where they shrink, so that tasks with one deadline do not retry together.
        return planned[0] * min(1, max(0, seconds) * random.uniform(0.9, 1) / sum(planned))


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
