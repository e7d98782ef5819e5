"""Campaigns that would disturb each other run one after the other, in the order in which they came.

Each namespace has its own slots and its own blast radius, so no team can use up another's.
"""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from chaos_agents.engine.steering import Radius
from chaos_agents.operator.call_graph import Callee
from chaos_agents.spec.campaign import Target
from chaos_agents.stages.kubernetes.manifests import Owner

_BEHIND_ANOTHER_TEAM = "It waits for a campaign in another namespace, on agents that ours call."


@dataclass(eq=False)
class QueueEntry:
    owner: Owner
    target: Target
    pods: Sequence[Mapping[str, str]] = ()
    """The labels of those that it selects."""
    is_running: bool = False
    is_paused: bool = False
    has_faults: bool = False
    """From the start of a cycle with faults until it has settled."""
    callees: dict[str, Callee | None] = field(default_factory=dict)
    """By the hosts that its agents call."""

    def calls(self, other: "QueueEntry") -> bool:
        return any(
            namespace == other.owner.namespace and selector.items() <= labels.items()
            for namespace, selector in filter(None, self.callees.values())
            for labels in other.pods
        )

    def overlaps(self, other: "QueueEntry") -> bool:
        """Tasks through one Service would meet the other campaign's faults."""
        return self.owner.namespace == other.owner.namespace and (
            self.target.service.name == other.target.service.name
            or any(map(other.target.selector.selects, self.pods))
        )

    def must_wait_for(self, other: "QueueEntry") -> str:
        """Says why this one cannot run beside the other, or nothing."""
        if self.owner.namespace != other.owner.namespace:
            # Anyone can claim to call a Service, so only a caller waits, and never for another team's pause.
            is_behind = not other.is_paused and self.calls(other)
            return _BEHIND_ANOTHER_TEAM if is_behind else ""
        why = {
            "uses the same pods": self.overlaps(other),
            "is on agents that ours call": self.calls(other),
            "is on agents that call ours": other.calls(self),
        }
        return next((f"It waits for the campaign {other.owner.name}, which {w}." for w in why if why[w]), "")


class RunQueue:
    def __init__(self, most_campaigns: int, most_instances: int) -> None:
        self.radii: dict[str, Radius] = {}
        """By namespace."""
        self._most_campaigns = most_campaigns
        self._most_instances = most_instances
        self._entries: defaultdict[str, list[QueueEntry]] = defaultdict(list)
        """By namespace."""
        self._running: list[QueueEntry] = []

    def radius(self, namespace: str) -> Radius:
        return self.radii.setdefault(namespace, Radius(self._most_instances))

    @contextlib.contextmanager
    def enqueued(self, entry: QueueEntry) -> Iterator[None]:
        self._entries[entry.owner.namespace].append(entry)
        try:
            yield
        finally:
            self._entries[entry.owner.namespace].remove(entry)
            if entry.is_running:
                self._running.remove(entry)

    def faults_behind(self, entry: QueueEntry) -> set[str]:
        """Describes each other campaign that has faults on agents which this one's agents call."""
        others = (
            each for each in self._running if each is not entry and each.has_faults and entry.calls(each)
        )
        # Another team's names are not ours to show.
        names = (
            f"the campaign {each.owner.name}"
            if each.owner.namespace == entry.owner.namespace
            else "a campaign in another namespace"
            for each in others
        )
        return {f"{name} had faults on an agent that ours call" for name in names}

    def take(self, entry: QueueEntry) -> str:
        """Gives the entry its turn, or says what it waits for."""
        own = self._entries[entry.owner.namespace]
        # Every waiting campaign asks often, so the answers that cost least come first.
        if cause := _first_cause(entry, self._running):
            return cause
        full = f"It waits for its turn: a namespace runs at most {self._most_campaigns} campaigns at once."
        free = self._most_campaigns - sum(
            each.owner.namespace == entry.owner.namespace for each in self._running
        )
        if free <= 0:
            return full
        ahead = own[: own.index(entry)]
        if cause := _first_cause(entry, ahead):
            return cause
        for at, each in enumerate(ahead):
            # One that came earlier, and waits for nothing else, gets the next slot.
            free -= not (
                each.is_running or _first_cause(each, self._running) or _first_cause(each, ahead[:at])
            )
            if not free:
                return full
        entry.is_running = True
        self._running.append(entry)
        return ""


def _first_cause(entry: QueueEntry, others: Iterable[QueueEntry]) -> str:
    return next(filter(None, map(entry.must_wait_for, others)), "")
