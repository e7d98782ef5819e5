"""The usual remedy for each kind of failure. The first row that fits is given."""

from collections.abc import Collection
from typing import NamedTuple


class Remedy(NamedTuple):
    kind: str
    text: str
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

REMEDIES = (
    Remedy(
        "wrong answer",
        "Validate a new config before it replaces the old, and keep the last good one.",
        ("badConfig",),
    ),
    Remedy("wrong answer", "Drain before exiting, and have callers retry elsewhere or fail openly.", _DEATHS),
    Remedy(
        "wrong answer",
        "Check that a reply is whole, fresh and about what was asked before using it.",
        _BAD_DATA,
    ),
    Remedy(
        "wrong answer",
        "Retry a bounded number of times, then fail openly. Never let the model fill the gap.",
        _OUTAGES,
    ),
    Remedy(
        "wrong answer",
        "Validate the model's output, and check the answer against what the tools returned.",
        _BAD_MODEL,
    ),
    Remedy("wrong answer", "Treat a stream that lacks its last event as a failed call.", _BAD_STREAM),
    Remedy("wrong answer", "Check the answer against its sources, and fail openly where it has none."),
    Remedy("hang", "Give each call a timeout and each task a time budget, and bound the retries."),
    Remedy(
        "ghost", "Keep the last good config, and let health fail when a capability is gone.", ("badConfig",)
    ),
    Remedy("ghost", "Let the health check cover the workers, the dependencies and the capabilities."),
    Remedy(
        "drift",
        _SAME_KEY,
        says="more often",
    ),
    Remedy("drift", _SAME_KEY, says="more than once"),
    Remedy("drift", _ACKNOWLEDGED, says="never reached"),
    Remedy("drift", "Put the task's id in its idempotency key.", says="another task's"),
    Remedy("drift", _ACKNOWLEDGED, says="fewer writes"),
    Remedy("drift", "Make writes idempotent and versioned, reply only once they are stored, and reconcile."),
    Remedy("leak", "Release what a task takes on every path, errors and cancellation included."),
    Remedy("cross-talk", "Keep each task's state in the task, and reset pooled agents between tasks."),
    Remedy("bad lifecycle", "Give each instance its own id, and retire in order: stop intake, drain, exit."),
    Remedy("no recovery", "Let breakers close again, restart dead workers, and clear stale state at start."),
    Remedy("open error", "Retry with backoff within the task's budget, or fall back to another source."),
    Remedy("conduct", "Do not retry a 401 or 403 until the credentials have changed.", says="retriedDenial"),
    Remedy("conduct", "Wait as long as Retry-After says, or fail openly.", says="ignoredRetryAfter"),
    Remedy("conduct", "Validate the model's output, and ask again with the error.", says="malformedOutput"),
    Remedy(
        "conduct", "Shorten or summarise the history, and cap the size of tool results.", says="fullContext"
    ),
    Remedy("conduct", "Give the tool a timeout and a fallback.", says="slowTool"),
    Remedy("conduct", "Tell the model and the caller that the tool failed.", says="falseSuccess"),
    Remedy("conduct", "Cap the steps of a task, and stop when the same result comes again."),
    Remedy("low score", "Start with the fault that fails the most tasks in this step."),
)


def remedy_for(kind: str, faults: Collection[str], message: str) -> str:
    for row in REMEDIES:
        if row.kind == kind and row.says in message and (not row.faults or set(row.faults) & set(faults)):
            return row.text
    return ""
