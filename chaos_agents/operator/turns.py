"""Campaigns that would disturb each other run one after the other, in the order in which they came."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from chaos_agents.spec.campaign import Target
from chaos_agents.stages.kubernetes.manifests import Owner


@dataclass(eq=False)
class Ticket:
    owner: Owner
    target: Target
    pods: Sequence[Mapping[str, str]] = ()
    """The labels of those that it selects."""
    is_running: bool = False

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
