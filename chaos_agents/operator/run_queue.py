"""Campaigns that would disturb each other run one after the other, in the order in which they came."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from chaos_agents.operator.call_graph import Callee
from chaos_agents.spec.campaign import Target
from chaos_agents.stages.kubernetes.manifests import Owner


@dataclass(eq=False)
class QueueEntry:
    owner: Owner
    target: Target
    pods: Sequence[Mapping[str, str]] = ()
    """The labels of those that it selects."""
    is_running: bool = False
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


class RunQueue:
    def __init__(self, most: int) -> None:
        self._most = most
        self._entries: list[QueueEntry] = []

    @contextlib.contextmanager
    def enqueued(self, entry: QueueEntry) -> Iterator[None]:
        self._entries.append(entry)
        try:
            yield
        finally:
            self._entries.remove(entry)

    def faults_behind(self, entry: QueueEntry) -> set[str]:
        """Describes each other campaign that has faults on agents which this one's agents call."""
        others = (
            each for each in self._entries if each is not entry and each.has_faults and entry.calls(each)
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
        ahead = self._entries[: self._entries.index(entry)]
        if first := next(filter(entry.overlaps, ahead), None):
            return f"It waits for the campaign {first.owner.name}, which uses the same pods."
        free = (each for at, each in enumerate(ahead) if not any(map(each.overlaps, ahead[:at])))
        if len({*free, *(each for each in self._entries if each.is_running)}) >= self._most:
            return f"It waits for its turn: the cluster runs at most {self._most} campaigns at once."
        entry.is_running = True
        return ""
