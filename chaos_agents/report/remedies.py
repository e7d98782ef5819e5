"""The usual remedy for each kind of failure. The first row that fits is given."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from chaos_agents.checks import effects, ghosts, hangs, reconcile, recovery
from chaos_agents.faults.interfaces import Effect
from chaos_agents.report.blocks import listed
from chaos_agents.report.clients import client_of, is_python
from chaos_agents.report.stories import FirstHop


class Remedy(NamedTuple):
    kind: str
    text: str
    parts: str = ""
    """Those of the kit that do it, for an agent in Python."""
    effects: tuple[Effect, ...] = ()
    """It fits only under a fault with one of these."""
    code: str = ""
    """It fits only a finding with this code."""
    on_stores: bool = False
    """It fits only where a call to a database or a queue went wrong."""


_SAME_KEY = "Send an idempotency key that is the same for each retry and differs between tasks."
_WRITE_ONCE = (
    "Key the write by the job's id, so that a second changes nothing: ON CONFLICT DO NOTHING, SET NX."
)
_ACKNOWLEDGED = "Report success only after the write is acknowledged."

_WRONG = "wrong answer"

REMEDIES = (
    Remedy(_WRONG, "Validate a new config, and keep the last good one.", "LiveConfig", ("breaksConfig",)),
    Remedy(_WRONG, "Have callers retry or fail openly, and drain before exiting.", "Lifecycle", ("stops",)),
    Remedy(_WRONG, "Check that a reply is whole, fresh and about what was asked.", "tool", ("damagesData",)),
    Remedy(
        _WRONG, "Retry a few times, then fail openly. Never let the model fill the gap.", "tool", ("fails",)
    ),
    Remedy(
        _WRONG,
        "Validate the model's output, and check it against the tools' results.",
        "model",
        ("misleadsModel",),
    ),
    Remedy(_WRONG, "Treat a stream that lacks its last event as a failed call.", "", ("cutsStream",)),
    Remedy(_WRONG, "Check the answer against its sources, and fail openly where it has none.", "Hardened"),
    Remedy(
        "hang",
        "Keep a job in the queue until it is done, and requeue or fail those of a worker that is gone.",
        code=hangs.LOST_WORK,
    ),
    Remedy(
        "hang",
        "Give each call a timeout and each task a time budget; bound retries, and refuse what cannot fit.",
        "Hardened Breaker Intake",
    ),
    Remedy("ghost", "Take no job after SIGTERM, and end the one in hand.", code=ghosts.RETIRED_WORKER.name),
    Remedy(
        "ghost",
        "Have the worker exit, or its readiness probe fail, once it no longer reads its queue.",
        code=ghosts.IDLE_WORKER.name,
    ),
    Remedy(
        "ghost",
        "Keep the last good config, and let health fail when a capability is gone.",
        "LiveConfig Health",
        ("breaksConfig",),
    ),
    Remedy("ghost", "Let the health check cover the workers, dependencies and capabilities.", "Health"),
    Remedy("drift", _WRITE_ONCE, code=effects.DOUBLED.name, on_stores=True),
    Remedy("drift", _WRITE_ONCE, code=reconcile.DOUBLED.name, on_stores=True),
    Remedy("drift", _SAME_KEY, "Idempotency", code=effects.DOUBLED.name),
    Remedy(
        "drift",
        "Have the upstream honour the key, or look for the write before a retry.",
        code=effects.KEY_IGNORED.name,
    ),
    Remedy("drift", _SAME_KEY, "Idempotency", code=reconcile.DOUBLED.name),
    Remedy(
        "drift",
        "Store a task before accepting it, and drain before exiting.",
        "TaskTable Lifecycle",
        ("stops",),
    ),
    Remedy("drift", _ACKNOWLEDGED, "TaskTable Reconciler Lifecycle", code=reconcile.LOST.name),
    Remedy("drift", "Put the task's id in its idempotency key.", "Key", code=effects.KEY_SHARED.name),
    Remedy("drift", _ACKNOWLEDGED, "Hardened", code=effects.LOST.name),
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
    Remedy(
        "runaway cost", "Bound retries and the steps of a task, and back off between tries.", "Retry Hardened"
    ),
    Remedy(
        "no recovery",
        "When a turn fails, leave the session whole: close its open tool calls, and release its locks.",
        code=recovery.SESSION_BROKEN.name,
    ),
    Remedy(
        "no recovery",
        "Catch a call's error within its task, so that it cannot end the process and the other tasks.",
        code=recovery.CRASHED.name,
    ),
    Remedy("no recovery", "Let breakers close, restart dead workers, and clear stale state.", "Breaker"),
    Remedy("open error", "Retry with backoff within the task's budget, or fall back.", "Hardened"),
    Remedy(
        "conduct",
        "Do not retry a 401 or 403 with the same credentials.",
        "Retry",
        code="conduct.retriedDenial",
    ),
    Remedy(
        "conduct",
        "Wait as long as Retry-After says, or fail openly.",
        "Retry",
        code="conduct.ignoredRetryAfter",
    ),
    Remedy(
        "conduct",
        "Validate the output, and ask again with the error.",
        "model",
        code="conduct.malformedOutput",
    ),
    Remedy(
        "conduct",
        "Shorten the history, and cap the size of tool results.",
        "Shorten",
        code="conduct.fullContext",
    ),
    Remedy("conduct", "Give the tool a timeout and a fallback.", "tool", code="conduct.slowTool"),
    Remedy(
        "conduct",
        "Tell the model and the caller that the tool failed.",
        "Hardened",
        code="conduct.falseSuccess",
    ),
    Remedy("conduct", "Cap the steps of a task, and stop when the same result comes again.", "Hardened"),
    Remedy("low score", "Start with the fault that fails the most tasks in this step."),
)


def remedy_for(
    kind: str,
    met: Collection[Effect],
    code: str,
    user_agents: Iterable[str] = (),
    hop: FirstHop | None = None,
) -> str:
    """`user_agents` are those of the agents to fix, and `hop` is the call that went wrong."""
    for row in (row for row in REMEDIES if not row.on_stores or (hop and hop.is_to_store)):
        if row.kind == kind and row.code in ("", code) and (not row.effects or set(row.effects) & set(met)):
            hint = _hint(kind, hop) if hop else ""
            parts = listed([f"kit.{part}" for part in row.parts.split()]) if is_python(user_agents) else ""
            return " ".join(filter(None, (row.text, hint and f"Here, {hint}.", parts and f"See {parts}.")))
    return ""


def _hint(kind: str, hop: FirstHop) -> str:
    client = client_of(hop.user_agent)
    return client.timeout if kind == "hang" else client.status if kind == _WRONG and hop.status >= 400 else ""
