import contextlib
from typing import ClassVar

from pydantic import Field

from chaos_agents.base.matching import Phase
from chaos_agents.faults.interfaces import Call, CallFault, Forward
from chaos_agents.protocols.messages import Disconnect, Response
from chaos_agents.protocols.stores.view import StoreView, request_for


class Duplicate(CallFault):
    """Delivers the request again, as a queue or a gateway's retry would. The caller gets the first reply.
    On Redis it doubles a message as it is sent to a list, a stream or a channel."""

    effect = "repeats"
    media = frozenset({"http", "queues"})
    phases: ClassVar[tuple[Phase, ...]] = ("request",)

    copies: int = Field(default=1, ge=1, le=10)
    """How many extra deliveries."""

    def fits(self, store: StoreView) -> bool:
        return store.operation.role == "send"

    async def apply(self, call: Call, forward: Forward) -> Response:
        response = await forward(call.request)
        if call.store:
            await self._send_again(call, call.store, forward)
            return response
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

    async def _send_again(self, call: Call, store: StoreView, forward: Forward) -> None:
        """Only the message, and not the rest of its transaction."""
        call.note = "the queue took no copy of a message"
        for _ in range(self.copies if store.operation.effect == "made" else 0):
            if not call.undone.is_set() and (copy := store.session.copy(store.operation)):
                await forward(request_for(copy))
                if copy.operations[0].effect == "made":
                    call.changed()


async def _unless_streamed(call: Call, response: Response) -> None:
    """Waits for the reply's end. A stream may have none, and its caller reads it as it comes."""
    if not call.protocol.framing(response):
        await response.gather()
