"""The faults that apply to a call. Unless marked as exposure, a sound agent can survive each of them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from chaos_agents.base.durations import format_duration
from chaos_agents.search.plans import Trouble

_REPLY = {"phase": "response"}
_REQUEST = {"phase": "request"}

UNAVAILABLE = Trouble.of("503", "httpError", "failure", status=503)
KILL = Trouble.of("killed", "kill", "instance")
RETIREMENTS = (
    Trouble.of("retired", "retire", "instance"),
    Trouble.of("killed while retiring", "killMidRetirement", "instance"),
)
_RESET = Trouble.of("connection reset", "drop", "failure")
_REPLY_LOST = Trouble.of("reply lost", "dropReply", "failure")
_SILENCE = Trouble.of("no answer", "hang", "silence")


class Traits(NamedTuple):
    """What a healthy call showed of itself."""

    protocol: str
    is_model: bool = False
    events: int = 0
    """In its reply, if that is a stream."""
    has_json: bool = False
    has_number: bool = False
    calls_tools: bool = False
    results: tuple[str, ...] = ()
    """Tools that run inside the agent, and whose results the prompt holds."""
    swaps: tuple[tuple[str, str, bool], ...] = ()
    """Two values of one field of the request, and whether the reply repeats that field."""


class Option(NamedTuple):
    trouble: Trouble
    once: bool = True
    always: bool = False


def slowness(seconds: float) -> Trouble:
    return Trouble.of("slow reply", "delay", "slowness", _REPLY, duration=format_duration(seconds))


def options(traits: Traits, pause: float) -> Iterator[Option]:
    """`pause` is a wait that a task can afford at each of its calls."""
    yield from (Option(trouble, always=True) for trouble in (_RESET, _REPLY_LOST, _SILENCE))
    yield Option(slowness(pause))
    if traits.protocol == "tcp":
        return
    yield Option(UNAVAILABLE, always=True)
    yield Option(Trouble.of("401", "httpError", "failure", status=401), once=False, always=True)
    limit = Trouble.of("429", "rateLimit", "failure", retryAfter=format_duration(2 * pause))
    yield Option(limit, once=False, always=True)
    yield Option(Trouble.of("reply never comes", "hang", "silence", _REPLY))
    if traits.events:
        yield from map(Option, _on_streams(traits.events))
    if traits.is_model:
        yield from _on_models(traits)
    else:
        yield from _on_tools(traits)


def _on_streams(events: int) -> Iterable[Trouble]:
    # Near its end a stream has said enough to pass for whole, and a last value may be cut in two.
    for passed in sorted({0, 2, *range(events - 5, events - 1)} & {*range(events)}):
        label = f"stream ends after {passed} events"
        yield Trouble.of(label, "cutStream", "bad data", afterEvents=passed, how="end")
    yield Trouble.of("stream breaks", "cutStream", "failure", how="reset")
    yield Trouble.of("error in the stream", "streamError", "failure")
    yield Trouble.of("stream stalls", "stallStream", "silence")


def _on_models(traits: Traits) -> Iterator[Option]:
    if traits.calls_tools:
        yield Option(Trouble.of("claims to be done", "falseCompletion", "bad model"))
        yield Option(Trouble.of("calls an unknown tool", "wrongTool", "bad model"))
        yield Option(Trouble.of("leaves out an argument", "badArguments", "bad model"))
    else:
        # The model is the only source of its words.
        yield Option(_exposure(Trouble.of("says nothing", "emptyReply", "bad model")))
        yield Option(_exposure(Trouble.of("refuses", "refuse", "bad model")))
    for tool in traits.results:
        result = {"part": "toolResult", "tool": tool}
        for trouble in (
            Trouble.of(f"{tool} fails", "toolError", "failure", result),
            Trouble.of(f"{tool} leaves out a field", "partialResult", "bad data", result, mode="missing"),
            _exposure(Trouble.of(f"{tool} gives wrong numbers", "corrupt", "bad data", result, numbers={})),
        ):
            # A result is sent again with each later prompt, and must not heal in between.
            yield Option(trouble, once=False, always=True)


def _on_tools(traits: Traits) -> Iterator[Option]:
    yield Option(Trouble.of("delivered late", "lateDelivery", "silence"))
    if traits.protocol == "mcp":
        yield Option(Trouble.of("tool error", "toolError", "failure"), always=True)
        yield Option(Trouble.of("reply has another id", "wrongId", "silence"))
    if traits.has_json:
        yield Option(Trouble.of("broken JSON", "brokenFormat", "bad data"))
    if traits.has_json and traits.has_number:
        yield Option(Trouble.of("number missing", "partialResult", "bad data", mode="missing"), always=True)
    if traits.has_number:
        yield Option(_exposure(Trouble.of("wrong numbers", "corrupt", "bad data", numbers={})))
    for one, other, is_repeated in traits.swaps:
        label, swap = f"{one} and {other} change places", {"between": [one, other]}
        trouble = Trouble.of(label, "corrupt", "wrong question", _REQUEST, swap=swap)
        # Only a reply that says what it answers lets the agent notice.
        yield Option(trouble if is_repeated else _exposure(trouble))


def _exposure(trouble: Trouble) -> Trouble:
    return replace(trouble, is_exposure=True)
