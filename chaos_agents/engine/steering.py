"""How people, and the place that a run is in, steer it from outside."""

import asyncio
import math
from collections.abc import Callable
from dataclasses import dataclass, field

from chaos_agents.base.errors import CannotRun
from chaos_agents.base.waiting import until
from chaos_agents.history.events import Event

INTERRUPTED = "The run was interrupted."
DRY_RUN = "This was a dry run: no task was sent, and no fault was injected."


class Stopped(CannotRun):
    """A person, a limit or an abort rule ended a run that could have gone on."""


class Radius:
    """The instances that may have faults at once, over all the runs that share this."""

    def __init__(self, most: float = math.inf) -> None:
        self.most = most
        self.taken = 0
        self._turn = asyncio.Lock()

    def refusal(self, step: str, instances: int) -> str:
        if instances <= self.most:
            return ""
        return (
            f"The step {step} would put faults on {instances} instances, and the cluster allows {self.most}. "
            "Give its faults `instances`, or narrow the selector."
        )

    async def take(self, step: str, instances: int) -> None:
        """Waits for room. Runs are served in turn, so that small ones cannot starve a large one."""
        if refusal := self.refusal(step, instances):
            raise CannotRun(refusal)
        if instances:
            async with self._turn:
                await until(lambda: self.taken + instances <= self.most, None)
                self.taken += instances

    def take_one_more(self) -> bool | None:
        """Only where no run is waiting for room. None means that the answer is not known yet: ask again."""
        has_room = self.taken < self.most and not self._turn.locked()
        self.taken += has_room
        return has_room

    def give_back(self, instances: int) -> None:
        self.taken -= instances


@dataclass
class Steering:
    """Whoever started the run may change these while it goes on."""

    is_paused: bool = False
    approved: set[str] = field(default_factory=set)
    """The steps that have a go-ahead."""
    stop_cause: str = ""
    radius: Radius = field(default_factory=Radius)
    prometheus: str = ""
    """The base URL for `abortWhen.prometheus`."""
    on_event: Callable[[Event], None] = lambda _: None
    upstreams: set[str] = field(default_factory=set)
    """The hosts that the run's agents call, as its shims report them."""
    other_faults: Callable[[], set[str]] = set
    """Describes each other run that has faults on behind those hosts. It is asked ten times a second."""

    def stop(self, cause: str) -> None:
        self.stop_cause = self.stop_cause or cause
