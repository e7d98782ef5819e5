"""Campaigns that would disturb each other run one after the other, in the order in which they came."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from chaos_agents.operator.call_graph import Callee
from chaos_agents.spec.campaign import Target
from chaos_agents.stages.kubernetes.manifests import Owner


@dataclass(eq=False)
class Ticket:
    owner: Owner
    target: Target
    pods: Sequence[Mapping[str, str]] = ()
    """The labels of those that it selects."""
    is_running: bool = False
    has_faults: bool = False
    """From the start of a cycle with faults until it has settled."""
    callees: dict[str, Callee | None] = field(default_factory=dict)
    """By the hosts that its agents call."""

    def calls(self, other: "Ticket") -> bool:
        return any(
            namespace == other.owner.namespace and selector.items() <= labels.items()
            for namespace, selector in filter(None, self.callees.values())
            for labels in other.pods
        )

    def overlaps(self, other: "Ticket") -> bool:
        """Tasks through one Service would meet the other campaign's faults."""
        return self.owner.namespace == other.owner.namespace and (
            self.target.service.name == other.target.service.name
            or any(map(other.target.selector.selects, self.pods))
        )


class Turns:
    def __init__(self, most: int) -> None:
        self._most = most
        self._line: list[Ticket] = []

    @contextlib.contextmanager
    def in_line(self, ticket: Ticket) -> Iterator[None]:
        self._line.append(ticket)
        try:
            yield
        finally:
            self._line.remove(ticket)

    def faults_behind(self, ticket: Ticket) -> set[str]:
        """Describes each other campaign that has faults on agents which this one's agents call."""
        others = (
            each for each in self._line if each is not ticket and each.has_faults and ticket.calls(each)
        )
        # Another team's names are not ours to show.
        names = (
            f"the campaign {each.owner.name}"
            if each.owner.namespace == ticket.owner.namespace
            else "a campaign in another namespace"
            for each in others
        )
        return {f"{name} had faults on an agent that ours call" for name in names}

    def take(self, ticket: Ticket) -> str:
        """Gives the ticket its turn, or says what it waits for."""
        ahead = self._line[: self._line.index(ticket)]
        if first := next(filter(ticket.overlaps, ahead), None):
            return f"It waits for the campaign {first.owner.name}, which uses the same pods."
        free = (each for at, each in enumerate(ahead) if not any(map(each.overlaps, ahead[:at])))
        if len({*free, *(each for each in self._line if each.is_running)}) >= self._most:
            return f"It waits for its turn: the cluster runs at most {self._most} campaigns at once."
        ticket.is_running = True
        return ""
