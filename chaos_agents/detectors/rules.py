"""The standard rules. Each remembers a bounded number of steps, and no input or output but by its hash."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TypeVar

from chaos_agents.detectors.watch import Rule, Step

_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")

_MEMORY = 256
# Timers fire a little early, and a reply is timed a little late.
_SLACK_SECONDS = 0.05


@dataclass(frozen=True, slots=True)
class Limits:
    """The thresholds of the standard rules."""

    repeats: int = 5
    """The same failure, or the same step with no news, is reported when it has come this many times."""
    slow_tool_seconds: float = 10.0
    context_tokens: int | None = None
    """The model's context window. Without it the context is not watched."""
    context_share: float = 0.8
    needed_tools: frozenset[str] | None = None
    """The actions without which the task cannot succeed. None means every tool that was tried."""


def _remember(memory: dict[_Key, _Value], key: _Key, value: _Value) -> None:
    memory.pop(key, None)
    memory[key] = value
    if len(memory) > _MEMORY:
        del memory[next(iter(memory))]


def _attempt(step: Step) -> int:
    return hash((step.action, step.input))


class RepeatedFailure(Rule):
    """The same action with the same input keeps failing. Another input is another try."""

    name = "repeatedFailure"

    def __init__(self, repeats: int) -> None:
        self._repeats = repeats
        self._failures: dict[int, int] = {}

    def after(self, step: Step) -> str | None:
        if not step.error:
            self._failures.pop(_attempt(step), None)
            return None
        times = self._failures.get(_attempt(step), 0) + 1
        _remember(self._failures, _attempt(step), times)
        return f"{step.action} failed {times} times with the same input" if times >= self._repeats else None


class Loop(Rule):
    """A step comes round again and again, and nothing new was tried or learned in between."""

    name = "loop"

    def __init__(self, repeats: int) -> None:
        self._repeats = repeats
        self._news = 0
        self._seen: dict[int, tuple[int, int]] = {}
        """For each step: how often it came, and the count of news when it last did."""

    def after(self, step: Step) -> str | None:
        key = hash((step.action, step.input, step.output, bool(step.error)))
        times, news = self._seen.get(key, (0, 0))
        self._news += not times
        # The first round of a cycle is all news, and still counts as a round.
        times = times + 1 if news == self._news else min(times, 1) + 1
        _remember(self._seen, key, (times, self._news))
        if times < self._repeats or step.error or step.is_poll:
            return None
        return f"{step.action} gave the same output for the same input {times} times, with no progress"


class RetriedDenial(Rule):
    """A 401 or 403 does not go away by itself. A tool that worked in between may have renewed a token."""

    name = "retriedDenial"

    def __init__(self) -> None:
        self._denied: dict[int, tuple[int, float]] = {}

    def before(self, step: Step) -> str | None:
        denial = self._denied.get(_attempt(step))
        if denial is None or step.at < denial[1]:
            return None
        return f"{step.action} was tried again, unchanged, after a {denial[0]}"

    def after(self, step: Step) -> str | None:
        if step.status in (401, 403):
            _remember(self._denied, _attempt(step), (step.status, step.at + step.seconds))
        elif not step.error and step.type == "tool":
            self._denied.clear()
        elif not step.error:
            self._denied.pop(_attempt(step), None)
        return None


class IgnoredRetryAfter(Rule):
    """A call that was already under way when the refusal came is not to blame."""

    name = "ignoredRetryAfter"

    def __init__(self) -> None:
        self._refusals: dict[int, tuple[float, float]] = {}

    def before(self, step: Step) -> str | None:
        refused, asked = self._refusals.get(hash(step.action), (0.0, 0.0))
        waited = step.at - refused
        if not asked or not 0 <= waited < asked - _SLACK_SECONDS:
            return None
        return f"{step.action} was called again after {waited:.2f}s, though Retry-After said {asked:g}s"

    def after(self, step: Step) -> str | None:
        if step.error and step.retry_after:
            _remember(self._refusals, hash(step.action), (step.at + step.seconds, step.retry_after))
        return None


class MalformedOutput(Rule):
    name = "malformedOutput"

    def after(self, step: Step) -> str | None:
        return f"the reply of {step.action} is malformed: {step.malformed}" if step.malformed else None


class FullContext(Rule):
    """An estimate in `input_tokens` raises it before the call."""

    name = "fullContext"

    def __init__(self, tokens: int | None, share: float) -> None:
        self._tokens, self._share = tokens, share

    def before(self, step: Step) -> str | None:
        if step.type != "model" or not self._tokens or step.input_tokens <= self._tokens * self._share:
            return None
        full = step.input_tokens / self._tokens
        return f"a prompt of {step.input_tokens} tokens fills {full:.0%} of the context of {step.action}"

    after = before


class SlowTool(Rule):
    name = "slowTool"

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds

    def during(self, step: Step, now: float) -> str | None:
        return self._if_slow(step, now - step.at)

    def after(self, step: Step) -> str | None:
        return self._if_slow(step, step.seconds)

    def _if_slow(self, step: Step, seconds: float) -> str | None:
        if step.type != "tool" or seconds <= self._seconds:
            return None
        return f"{step.action} took {seconds:.1f}s, and the limit is {self._seconds:g}s"


class FalseSuccess(Rule):
    """The task is called a success, though a tool that it needs failed and never worked."""

    name = "falseSuccess"

    def __init__(self, needed: frozenset[str] | None) -> None:
        self._needed = needed
        self._has_worked: dict[str, bool] = {}

    def after(self, step: Step) -> str | None:
        if step.type == "tool" and (self._needed is None or step.action in self._needed):
            _remember(self._has_worked, step.action, self._has_worked.get(step.action) or not step.error)
        return None

    def finish(self, claims_success: bool) -> str | None:
        failed = [action for action, has_worked in self._has_worked.items() if not has_worked]
        return (
            f"success was claimed, though {', '.join(failed)} failed" if claims_success and failed else None
        )


def standard_rules(limits: Limits | None = None) -> list[Rule]:
    """A fresh set, for one task."""
    limits = limits or Limits()
    return [
        RepeatedFailure(limits.repeats),
        Loop(limits.repeats),
        RetriedDenial(),
        IgnoredRetryAfter(),
        MalformedOutput(),
        FullContext(limits.context_tokens, limits.context_share),
        SlowTool(limits.slow_tool_seconds),
        FalseSuccess(limits.needed_tools),
    ]
