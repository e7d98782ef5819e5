"""The usual remedy for each kind of failure. The first row that fits is given."""

from collections.abc import Collection
from typing import NamedTuple

from chaos_agents.report.blocks import listed


class Remedy(NamedTuple):
    kind: str
    text: str
    parts: str = ""
    """Those of the kit that do it."""
    faults: tuple[str, ...] = ()
    """It fits only under one of these kinds of fault."""
    says: str = ""
    """It fits only where the finding holds these words."""


_OUTAGES = ("httpError", "drop", "dropReply", "toolError", "providerError", "rateLimit", "budget")
_DEATHS = ("kill", "retire", "killMidRetirement", "freeze")
_BAD_DATA = ("corrupt", "staleResult", "partialResult", "wrongId")
_BAD_MODEL = (
    "hallucinate",
    "falseCompletion",
    "wrongTool",
    "badArguments",
    "brokenFormat",
    "emptyReply",
    "refuse",
)
_BAD_STREAM = ("cutStream", "streamError")
_SAME_KEY = "Send an idempotency key that is the same for each retry and differs between tasks."
_ACKNOWLEDGED = "Report success only after the write is acknowledged."

_WRONG = "wrong answer"

REMEDIES = (
    Remedy(_WRONG, "Validate a new config, and keep the last good one.", "LiveConfig", ("badConfig",)),
    Remedy(_WRONG, "Drain before exiting, and have callers retry or fail openly.", "Lifecycle", _DEATHS),
    Remedy(_WRONG, "Check that a reply is whole, fresh and about what was asked.", "tool", _BAD_DATA),
    Remedy(
        _WRONG, "Retry a few times, then fail openly. Never let the model fill the gap.", "tool", _OUTAGES
    ),
    Remedy(
        _WRONG, "Validate the model's output, and check it against the tools' results.", "model", _BAD_MODEL
    ),
    Remedy(_WRONG, "Treat a stream that lacks its last event as a failed call.", "", _BAD_STREAM),
    Remedy(_WRONG, "Check the answer against its sources, and fail openly where it has none.", "Hardened"),
    Remedy(
        "hang", "Give each task a time budget, and refuse what cannot fit.", "Hardened Intake", ("delay",)
    ),
    Remedy(
        "hang", "Give each call a timeout and each task a time budget; bound retries.", "Hardened Breaker"
    ),
    Remedy(
        "ghost",
        "Keep the last good config, and let health fail when a capability is gone.",
        "LiveConfig Health",
        ("badConfig",),
    ),
    Remedy("ghost", "Let the health check cover the workers, dependencies and capabilities.", "Health"),
    Remedy("drift", _SAME_KEY, "Idempotency", says="more often"),
    Remedy("drift", _SAME_KEY, "Idempotency", says="more than once"),
    Remedy(
        "drift", "Store a task before accepting it, and drain before exiting.", "TaskTable Lifecycle", _DEATHS
    ),
    Remedy("drift", _ACKNOWLEDGED, "TaskTable Reconciler Lifecycle", says="never reached"),
    Remedy("drift", "Put the task's id in its idempotency key.", "Key", says="another task's"),
    Remedy("drift", _ACKNOWLEDGED, "Hardened", says="fewer writes"),
    Remedy(
        "drift",
        "Make writes idempotent and versioned, reply only once they are stored, and reconcile.",
        "Idempotency Versions Reconciler",
    ),
    Remedy("leak", "Release what a task takes on every path, errors and cancellation included.", "Tracker"),
    Remedy(
        "cross-talk", "Keep each task's state in the task, and reset pooled agents between tasks.", "Pool"
    ),
    Remedy("bad lifecycle", "Give each instance its own id, and stop intake, drain, exit.", "Lifecycle"),
    Remedy("no recovery", "Let breakers close, restart dead workers, and clear stale state.", "Breaker"),
    Remedy("open error", "Retry with backoff within the task's budget, or fall back.", "Hardened"),
    Remedy("conduct", "Do not retry a 401 or 403 with the same credentials.", "Retry", says="retriedDenial"),
    Remedy("conduct", "Wait as long as Retry-After says, or fail openly.", "Retry", says="ignoredRetryAfter"),
    Remedy("conduct", "Validate the output, and ask again with the error.", "model", says="malformedOutput"),
    Remedy(
        "conduct", "Shorten the history, and cap the size of tool results.", "Shorten", says="fullContext"
    ),
    Remedy("conduct", "Give the tool a timeout and a fallback.", "tool", says="slowTool"),
    Remedy("conduct", "Tell the model and the caller that the tool failed.", "Hardened", says="falseSuccess"),
    Remedy("conduct", "Cap the steps of a task, and stop when the same result comes again.", "Hardened"),
    Remedy("low score", "Start with the fault that fails the most tasks in this step."),
)


def remedy_for(kind: str, faults: Collection[str], message: str) -> str:
    for row in REMEDIES:
        if row.kind == kind and row.says in message and (not row.faults or set(row.faults) & set(faults)):
            parts = listed([f"kit.{part}" for part in row.parts.split()])
            return f"{row.text} See {parts}." if parts else row.text
    return ""
