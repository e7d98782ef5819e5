from collections import Counter
from dataclasses import replace
from functools import cached_property
from typing import ClassVar

from pydantic import Field

from chaos_agents.base.matching import Phase
from chaos_agents.base.model import UrlPath
from chaos_agents.faults.interfaces import Ability, Call, CallFault, Forward
from chaos_agents.protocols.messages import Response


class Bounce(CallFault):
    """Delivers a message to its own sender, which gets its own reply. It invites a circle of delegation."""

    effect = "repeats"
    phases: ClassVar[tuple[Phase, ...]] = ("request",)

    times: int = Field(default=1, ge=1, le=10)
    """How deep the circle goes, after which the message reaches its recipient."""
    path: UrlPath | None = None
    """Where the sender takes messages. Default: the path that it sent this one to."""

    def needs(self) -> set[Ability]:
        return {"inbound"}

    @cached_property
    def _depth(self) -> Counter[int | None]:
        return Counter()

    async def apply(self, call: Call, forward: Forward) -> Response:
        if self._depth[call.task] >= self.times:
            return await forward(call.request)
        call.changed()
        self._depth[call.task] += 1
        try:
            return await call.to_sender(replace(call.request, target=self.path or call.request.target))
        finally:
            self._depth.subtract([call.task])
            if not self._depth[call.task]:
                del self._depth[call.task]
