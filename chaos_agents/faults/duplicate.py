import contextlib
from typing import ClassVar

from pydantic import Field

from chaos_agents.base.matching import Phase
from chaos_agents.faults.interfaces import Call, CallFault, Forward
from chaos_agents.protocols.messages import Disconnect, Response


class Duplicate(CallFault):
    """Delivers the request again, as a queue or a gateway's retry would. The caller gets the first reply."""

    effect = "repeats"
    phases: ClassVar[tuple[Phase, ...]] = ("request",)

    copies: int = Field(default=1, ge=1, le=10)
    """How many extra deliveries."""

    async def apply(self, call: Call, forward: Forward) -> Response:
        response = await forward(call.request)
        if call.request.rest is not None:
            call.note = "the request is too large to send again"
            return response
        await _unless_streamed(call, response)
        for _ in range(self.copies):
            if not call.undone.is_set():
                call.changed()
                with contextlib.suppress(Disconnect):
                    await _unless_streamed(call, await forward(call.request))
        return response


async def _unless_streamed(call: Call, response: Response) -> None:
    """Waits for the reply's end. A stream may have none, and its caller reads it as it comes."""
    if not call.protocol.framing(response):
        await response.gather()
