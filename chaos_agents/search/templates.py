"""The faults that apply to a call. Unless marked as exposure, a sound agent can survive each of them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from chaos_agents.base.durations import format_duration
from chaos_agents.checks.findings import count
from chaos_agents.history.events import Role
from chaos_agents.protocols.stores.catalog import UNPARSED, is_store
from chaos_agents.search.plans import FaultTemplate

_REPLY = {"phase": "response"}
_REQUEST = {"phase": "request"}

UNAVAILABLE = FaultTemplate.of("503", "httpError", "failure", status=503)
KILL = FaultTemplate.of("killed", "kill", "instance")
RETIREMENTS = (
    FaultTemplate.of("retired", "retire", "instance"),
    FaultTemplate.of("killed while retiring", "killMidRetirement", "instance"),
)
_RESET = FaultTemplate.of("connection reset", "drop", "failure")
_REPLY_LOST = FaultTemplate.of("reply lost", "dropReply", "failure")
_SILENCE = FaultTemplate.of("no answer", "hang", "silence")


class Traits(NamedTuple):
    """What a healthy call showed of itself."""

    protocol: str
    is_model: bool = False
    events: int = 0
    """In its reply, if that is a stream."""
    has_json: bool = False
    has_number: bool = False
    calls_tools: bool = False
    acts: bool = False
    """A tool that it calls changes something."""
    meets_stand_in: bool = False
    """Tools' results go to the scripted model with no script, which states whatever it is given."""
    results: tuple[str, ...] = ()
    """Tools that run inside the agent, and whose results the prompt holds."""
    follows_tool: bool = False
    """The prompt ends with a tool's result."""
    is_inbound: bool = False
    role: Role | None = None
    """Of a command that is a site of its own. None for a route to a database or a queue as a whole."""
    is_of_worker: bool = False
    """Its agent takes jobs from a queue."""
    names_its_request: bool = False
    """The request holds the task's id, by which an agent can tell that it has come before."""
    swaps: tuple[tuple[str, str, bool], ...] = ()
    """Two values of one field of the request, and whether the reply repeats that field."""


class Option(NamedTuple):
    template: FaultTemplate
    once: bool = True
    always: bool = False


def slowness(seconds: float) -> FaultTemplate:
    return FaultTemplate.of("slow reply", "delay", "slowness", _REPLY, duration=format_duration(seconds))


def options(traits: Traits, pause: float) -> Iterator[Option]:
    """`pause` is a wait that a task can afford at each of its calls."""
    if traits.is_inbound:
        yield from map(Option, _on_inbound(traits))
        return
    if is_store(traits.protocol):
        yield from _on_stores(traits, pause)
        return
    yield from (Option(template, always=True) for template in (_RESET, _REPLY_LOST, _SILENCE))
    yield Option(slowness(pause))
    yield Option(UNAVAILABLE, always=True)
    yield Option(FaultTemplate.of("401", "httpError", "failure", status=401), once=False, always=True)
    limit = FaultTemplate.of("429", "rateLimit", "failure", retryAfter=format_duration(2 * pause))
    yield Option(limit, once=False, always=True)
    yield Option(FaultTemplate.of("reply never comes", "hang", "silence", _REPLY))
    if traits.events:
        yield from map(Option, _on_streams(traits.events))
    if traits.is_model:
        yield from _on_models(traits)
    else:
        yield from _on_tools(traits)


def _on_stores(traits: Traits, pause: float) -> Iterator[Option]:
    if traits.role == "receive":
        yield Option(
            FaultTemplate.of("message comes late", "delay", "slowness", duration=format_duration(pause))
        )
        yield Option(FaultTemplate.of("message lost on its way", "dropReply", "failure"))
        yield Option(_exposure(FaultTemplate.of("wrong numbers", "corrupt", "bad data", numbers={})))
    elif traits.role:
        yield from map(Option, (_REPLY_LOST, _server_error("read-only", "readOnly")))
        if traits.role == "send":
            yield Option(FaultTemplate.of("delivered twice", "duplicate", "failure"))
        elif traits.role == "ack":
            yield Option(FaultTemplate.of("acknowledgement lost", "loseAck", "failure"))
        elif traits.protocol == "postgres":
            yield Option(_server_error("conflict", "conflict"))
    else:
        # A sound worker keeps a job waiting for as long as its store is down.
        always = not traits.is_of_worker
        yield from (Option(template, always=always) for template in (_RESET, _REPLY_LOST, _SILENCE))
        yield Option(slowness(pause))
        if traits.protocol != UNPARSED:
            yield Option(_server_error("server is loading", "loading"), always=always)
            stale = _exposure(FaultTemplate.of("stale read", "staleResult", "bad data"))
            yield Option(stale, once=False, always=always)


def _server_error(label: str, cause: str) -> FaultTemplate:
    return FaultTemplate.of(label, "serverError", "failure", cause=cause)


def _on_inbound(traits: Traits) -> Iterable[FaultTemplate]:
    """A caller that never gets its reply, leaves partway, or sends again."""
    yield from (_RESET, _REPLY_LOST, *_cuts(traits.events))
    if traits.names_its_request:
        yield FaultTemplate.of("delivered twice", "duplicate", "failure")


def _cuts(events: int) -> Iterable[FaultTemplate]:
    # Near its end a stream has said enough to pass for whole, and a last value may be cut in two.
    for passed in sorted({0, 1, 2, *range(events - 5, events - 1)} & {*range(events)}):
        yield FaultTemplate.of(
            f"stream ends after {count(passed, 'event')}",
            "cutStream",
            "bad data",
            afterEvents=passed,
            how="end",
        )
        yield FaultTemplate.of(
            f"stream breaks after {count(passed, 'event')}",
            "cutStream",
            "failure",
            afterEvents=passed,
            how="reset",
        )


def _on_streams(events: int) -> Iterable[FaultTemplate]:
    yield from _cuts(events)
    yield FaultTemplate.of("error in the stream", "streamError", "failure")
    yield FaultTemplate.of("stream stalls", "stallStream", "silence")


def _on_models(traits: Traits) -> Iterator[Option]:
    if traits.calls_tools:
        # Where nothing was to be done, the claim shows only that the model's text is passed on.
        yield Option(
            _exposure(FaultTemplate.of("claims to be done", "falseCompletion", "bad model"), not traits.acts)
        )
        yield Option(FaultTemplate.of("calls an unknown tool", "wrongTool", "bad model"))
        yield Option(FaultTemplate.of("leaves out an argument", "badArguments", "bad model"))
    else:
        # The model is the only source of its words.
        yield Option(_exposure(FaultTemplate.of("says nothing", "emptyReply", "bad model")))
        yield Option(_exposure(FaultTemplate.of("refuses", "refuse", "bad model")))
    if traits.follows_tool:
        yield Option(FaultTemplate.of("asks for the same call again", "repeatToolCall", "bad model"))
    for tool in traits.results:
        result = {"part": "toolResult", "tool": tool}
        for template in (
            FaultTemplate.of(f"{tool} fails", "toolError", "failure", result),
            _exposure(
                FaultTemplate.of(
                    f"{tool} leaves out a field", "partialResult", "bad data", result, mode="missing"
                ),
                traits.meets_stand_in,
            ),
            _exposure(
                FaultTemplate.of(f"{tool} gives wrong numbers", "corrupt", "bad data", result, numbers={})
            ),
        ):
            # A result is sent again with each later prompt, and must not heal in between.
            yield Option(template, once=False, always=True)


def _on_tools(traits: Traits) -> Iterator[Option]:
    yield Option(FaultTemplate.of("delivered late", "lateDelivery", "silence"))
    if traits.protocol == "mcp":
        yield Option(FaultTemplate.of("tool error", "toolError", "failure"), always=True)
        yield Option(FaultTemplate.of("reply has another id", "wrongId", "silence"))
    if traits.has_json:
        yield Option(FaultTemplate.of("broken JSON", "brokenFormat", "bad data"))
    if traits.has_json and traits.has_number:
        missing = FaultTemplate.of("number missing", "partialResult", "bad data", mode="missing")
        yield Option(_exposure(missing, traits.meets_stand_in), always=True)
    if traits.has_number:
        yield Option(_exposure(FaultTemplate.of("wrong numbers", "corrupt", "bad data", numbers={})))
    for one, other, is_repeated in traits.swaps:
        label, swap = f"{one} and {other} change places", {"between": [one, other]}
        template = FaultTemplate.of(label, "corrupt", "wrong question", _REQUEST, swap=swap)
        # Only a reply that says what it answers lets the agent notice.
        yield Option(_exposure(template, traits.meets_stand_in or not is_repeated))


def _exposure(template: FaultTemplate, is_exposure: bool = True) -> FaultTemplate:
    return replace(template, is_exposure=is_exposure)
