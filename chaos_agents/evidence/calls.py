"""What became of a recorded call, whatever its protocol."""

import re
from functools import lru_cache

from chaos_agents.base.identity import UUID_OR_HEX
from chaos_agents.base.matching import INBOUND, CallMatch
from chaos_agents.history.events import CALLER_LEFT, Call, CallOutcome, FaultMark
from chaos_agents.protocols.catalog import PROTOCOLS
from chaos_agents.protocols.outcomes import outcome_by_status
from chaos_agents.protocols.stores.catalog import UNPARSED, is_store

_MODEL_PROTOCOLS = frozenset(protocol.name for protocol in PROTOCOLS if protocol.is_model)
_ID_IN_PATH = re.compile(r"(?<=/)(?:\d+|(?=[^/]*\d)[^/:]{12,}|zq[a-z]{13})(?=[/:]|$)")
_ID_IN_KEY = re.compile(
    rf"{UUID_OR_HEX}|zq[a-z]{{13}}|[a-z]{{8}}-\d{{7}}"
    r"|(?<![^:/{])(?:[\d-]+|(?=[^:/]*\d)\w{12,})(?![^:/}])"
)


def is_model(call: Call) -> bool:
    return call.protocol in _MODEL_PROTOCOLS


def is_covered(match: CallMatch, call: Call) -> bool:
    """By all that a record with no bodies shows."""
    return match.covers(call.route, call.method, call.path, is_store(call.protocol))


def is_poll(call: Call) -> bool:
    """It only asks how things stand, and no model asked for it."""
    if call.role:
        return call.role == "read"
    return not call.tools and (call.method in ("GET", "HEAD") or call.protocol in ("a2a", "mcp"))


def was_abandoned(call: Call) -> bool:
    return call.detail == CALLER_LEFT


def lost_its_agent(call: Call) -> bool:
    """The agent refused or dropped this request, and no fault on calls did that for it."""
    is_broken = call.route == INBOUND and call.delivery != "acknowledged" and bool(call.detail)
    return is_broken and not was_abandoned(call) and not changes(call)


def changes(call: Call) -> list[FaultMark]:
    return [mark for mark in call.faults if mark.changed]


def outcome_of(call: Call) -> CallOutcome:
    """As its caller saw it. A redirect is an answer like any other."""
    if call.protocol == UNPARSED:  # It has no status.
        return "failed" if call.delivery == "unsent" else "succeeded"
    if not call.status:
        return "failed" if call.delivery == "unsent" else "unknown"
    if call.status < 400:
        return "refused" if call.summary and call.summary.error else "succeeded"
    return "failed" if call.status == 429 else outcome_by_status(call.status)


def status_in_words(call: Call) -> str:
    """What its caller got. Empty where that was no reply."""
    if call.protocol == UNPARSED:
        return "" if call.delivery == "unsent" or call.detail else "bytes"
    return (call.error or "ok") if call.role and call.status else str(call.status or "")


def has_failed(call: Call) -> bool:
    return outcome_of(call) != "succeeded"


def is_unavailable(call: Call) -> bool:
    """It failed through the state of the upstream, not through what it asked."""
    return outcome_of(call) in ("failed", "unknown")


def took_effect(call: Call) -> bool | None:
    """Of a write, by the upstream's own reply. None where it may have."""
    if call.delivery != "acknowledged":
        # A statement whose transaction was never committed needs no reply to tell.
        is_rolled_back = bool(call.role and call.receipt and call.receipt.outcome == "refused")
        return False if call.delivery == "unsent" or is_rolled_back else None
    outcome = call.receipt.outcome if call.receipt else outcome_by_status(call.upstream_status)
    if not call.receipt and outcome == "succeeded" and call.status == call.upstream_status:
        # Format 1 has no receipts, and what the caller got stands in unless a fault changed the reply.
        is_own_reply = all(mark.altered_request for mark in changes(call))
        outcome = outcome_of(call) if is_own_reply else outcome
    return {"succeeded": True, "refused": False}.get(outcome)


@lru_cache(maxsize=4096)
def general_path(path: str) -> str:
    """With * for each id, in a path or a key, so that like calls of different tasks have one."""
    return (_ID_IN_PATH if path.startswith("/") else _ID_IN_KEY).sub("*", path)
