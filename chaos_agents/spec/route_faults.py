"""Which faults and matches can act on a route, by its protocol."""

from chaos_agents.base.matching import CallMatch
from chaos_agents.faults.catalog import kinds_for
from chaos_agents.protocols.stores.catalog import STORES, UNPARSED, media_of
from chaos_agents.spec.campaign import FaultSpec

_OF_HTTP = ("method", "path", "tool")
_OF_STORES = ("command", "key", "table")


def why_not_on(protocol: str, spec: FaultSpec) -> str:
    """Empty where the fault can act."""
    media, store = media_of(protocol), STORES.get(protocol)
    if spec.fault.on_calls and media.isdisjoint(spec.fault.media):
        if not store:
            able = (name for name, each in STORES.items() if each.media & spec.fault.media)
            return f"{spec.kind} needs a route with the protocol {' or '.join(able)}"
        return f"{spec.kind} cannot act there; use one of: {', '.join(kinds_for(media))}"
    if store and spec.match.part:
        return "its calls have no parts; remove match.part"
    if store and spec.fault.effect == "damagesData" and spec.phase == "request":
        return f"{spec.kind} edits only its replies; remove match.phase"
    if protocol == UNPARSED and spec.after and spec.after.scope == "task":
        return "its bytes are seldom tied to a task; set after.scope to step"
    return why_unmatched_on(protocol, spec.match)


def why_unmatched_on(protocol: str, match: CallMatch) -> str:
    """Empty where calls in this protocol have all that the match asks of them."""
    store = STORES.get(protocol)
    own = _OF_HTTP if not store else ("command", store.target) if store.target else ()
    for name in (*_OF_HTTP, *_OF_STORES):
        if name not in own and getattr(match, name):
            hint = f", or use {' and '.join(own)}" if own else ""
            return f"its calls have no {name}; remove match.{name}{hint}"
    return ""
