import asyncio
import contextlib
from functools import cached_property
from itertools import count
from typing import ClassVar

from pydantic import Field

from chaos_agents.base.matching import Phase
from chaos_agents.base.waiting import cancel, until
from chaos_agents.faults.interfaces import Call, CallFault, Forward
from chaos_agents.protocols.messages import Disconnect, Response


class Storm(CallFault):
    """Delivers a message many times at once. The caller gets the reply to its own, once all have one."""

    effect = "repeats"
    phases: ClassVar[tuple[Phase, ...]] = ("request",)

    copies: int = Field(default=10, ge=1, le=100)
    """How many extra deliveries of each message."""
    cap: int = Field(default=1000, ge=1, le=100_000)
    """The most extra deliveries from one instance in a step, since storms multiply down a chain of agents."""

    @cached_property
    def _sent(self) -> "count[int]":
        return count(1)

    async def apply(self, call: Call, forward: Forward) -> Response:
        call.note = "the request is too large to send again"
        allowed = 0 if call.request.rest else sum(next(self._sent) <= self.cap for _ in range(self.copies))
        # They start only when the caller's own message is on its way.
        copies = [asyncio.create_task(_send_copy(call, forward)) for _ in range(allowed)]
        try:
            response = await forward(call.request)
            await until(lambda: call.undone.is_set() or all(copy.done() for copy in copies), None)
            return response
        finally:
            await cancel(*copies)


async def _send_copy(call: Call, forward: Forward) -> None:
    call.changed()
    with contextlib.suppress(Disconnect):
        await (await forward(call.request)).gather()
