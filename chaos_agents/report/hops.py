"""A task's calls as a tree of hops. Where shims saw both ends of a call, the two records are one hop."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from chaos_agents.base.matching import INBOUND
from chaos_agents.evidence.calls import general_path, has_failed, is_model, is_poll
from chaos_agents.evidence.facts import TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Call, FaultMark
from chaos_agents.protocols.stores.catalog import is_store

LOAD = "(load)"
UNSEEN = "(caller)"
Side = Literal["request", "reply"]
# A task in an endless retry has thousands, and its trouble starts early.
MOST_CALLS = 400
_SLACK_SECONDS = 0.002


class Place(NamedTuple):
    """Like calls of different tasks have the same."""

    agent: str
    route: str
    method: str
    path: str


@dataclass(slots=True, eq=False)
class Hop:
    call: Call
    place: Place
    start: float
    """On the engine's clock."""
    served: Call | None = None
    """The same call, as the shim of the agent that it went to saw it."""
    callee: str = ""
    turn: int = 0
    """How many of the task's hops with this place came before."""
    depth: int = 0
    is_loads_poll: bool = False
    """The load asks whether a job is done, as often as that takes."""
    parent: "Hop | None" = None
    children: list["Hop"] = field(default_factory=list)

    @property
    def is_delivery(self) -> bool:
        """A message that a queue hands to the agent, which is drawn in that direction."""
        return self.call.role == "receive"

    @property
    def caller(self) -> str:
        if self.is_delivery:
            return self.call.route
        if self.call.route != INBOUND:
            return self.place.agent
        return LOAD if self.call.entry else UNSEEN

    @property
    def ends(self) -> tuple[Call, ...]:
        return (self.call, self.served) if self.served else (self.call,)

    @property
    def marks(self) -> list[FaultMark]:
        return [mark for call in self.ends for mark in call.faults if mark.changed]

    @property
    def failed(self) -> bool:
        return has_failed(self.call)


def place_of(record: Record, call: Call) -> Place:
    return Place(record.agent_of(call), call.route, call.method, general_path(call.path))


def hop_of(record: Record, call: Call) -> Hop:
    place = place_of(record, call)
    is_arrival = call.route == INBOUND or call.role == "receive"
    return Hop(call, place, record.time_of(call), callee=place.agent if is_arrival else call.route)


def hop_tree(record: Record, task: TaskRecord) -> list[Hop]:
    """The hops that no other hop caused."""
    roots: list[Hop] = []
    callers: list[Hop] = []
    messages: list[Hop] = []
    turns: Counter[Place] = Counter()
    for call in sorted(task.calls, key=lambda call: (not call.entry, record.time_of(call)))[:MOST_CALLS]:
        hop = hop_of(record, call)
        hop.is_loads_poll = call.entry and bool(roots and task.ended and task.ended.polls) and is_poll(call)
        parent = None if call.entry else _cause(record, hop, callers)
        if parent:
            parent.callee = hop.place.agent
        parent = _through_queue(hop, parent, messages) if messages or hop.is_delivery else parent
        if parent and call.route == INBOUND and not parent.served:
            parent.served = call
            continue
        hop.turn, hop.depth = turns[hop.place], parent.depth + 1 if parent else 0
        hop.parent = parent
        # What an agent reads in order to answer a poll is repeated as often.
        hop.is_loads_poll |= bool(parent and parent.is_loads_poll and is_store(call.protocol))
        turns[hop.place] += 1
        (parent.children if parent else roots).append(hop)
        if call.role in ("send", "receive"):
            messages.append(hop)
        elif call.route == INBOUND or not (is_model(call) or is_store(call.protocol)):
            callers.append(hop)
    return roots


def _through_queue(hop: Hop, parent: Hop | None, messages: list[Hop]) -> Hop | None:
    """A delivery comes of the last message that was sent, and a worker's calls of its last delivery."""
    if hop.call.route == INBOUND:
        return parent
    if hop.is_delivery:
        sent = [each for each in messages if not each.is_delivery]
        return max(reversed(sent), key=lambda each: each.call.path == hop.call.path, default=parent)
    taken = [each for each in messages if each.is_delivery and each.call.source == hop.call.source]
    is_serving = (
        parent and parent.start + parent.call.seconds >= hop.start and parent.ends[-1].route == INBOUND
    )
    return taken[-1] if taken and not is_serving else parent


def _cause(record: Record, hop: Hop, callers: list[Hop]) -> Hop | None:
    call = hop.call
    visits = [
        earlier
        for earlier in (callers if call.route != INBOUND else ())
        if earlier.ends[-1].route == INBOUND and earlier.ends[-1].source == call.source
    ]
    if (
        visits
        and is_store(call.protocol)
        and (serving := [one for one in visits if _spans(one.ends[-1], call)])
    ):
        return serving[-1]
    if visits:
        # The load's requests are all placed first, those that came later too. A poll causes no work.
        return max(reversed(visits), key=lambda one: (one.ends[-1].at <= call.at, not one.is_loads_poll))
    # With no record of its arrival, it belongs to a call of another agent that was under way.
    doubt = record.shims[call.source].clock_error + _SLACK_SECONDS
    under_way = [
        earlier
        for earlier in callers
        if earlier.call.route != INBOUND
        and earlier.call.source != call.source
        and earlier.start + earlier.call.seconds + doubt >= hop.start
        and (not earlier.served or (call.route == INBOUND and earlier.callee == hop.place.agent))
        and (call.route != INBOUND or earlier.call.method == call.method)
        and earlier.call.delivery != "unsent"
    ]
    return max(under_way, key=lambda one: (not one.served, one.depth, one.start), default=None)


def _spans(outer: Call, inner: Call) -> bool:
    return outer.at <= inner.at <= outer.at + outer.seconds


def walk(hops: list[Hop]) -> Iterator[tuple[Hop, Side]]:
    """In the order of cause: a request, all that it led to, and then its reply."""
    for hop in hops:
        yield hop, "request"
        yield from walk(hop.children)
        yield hop, "reply"


def in_order(hops: list[Hop]) -> list[Hop]:
    return [hop for hop, side in walk(hops) if side == "request"]
