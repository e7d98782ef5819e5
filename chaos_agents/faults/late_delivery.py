import asyncio
from typing import ClassVar

from chaos_agents.base.durations import Offset
from chaos_agents.base.matching import Phase
from chaos_agents.base.model import default
from chaos_agents.faults.interfaces import Call, CallFault, Forward
from chaos_agents.protocols.messages import Disconnect, Response
from chaos_agents.protocols.stores.view import StoreView


class LateDelivery(CallFault):
    """Holds a request until its caller has given up, and delivers it after all."""

    effect = "delays"
    media = frozenset({"http", "commands"})
    phases: ClassVar[tuple[Phase, ...]] = ("request",)

    after: Offset = default("200ms")
    """How long after the caller gave up, which is the time that its retry has to get there first."""

    def fits(self, store: StoreView) -> bool:
        return store.operation.role != "receive"

    async def apply(self, call: Call, forward: Forward) -> Response:
        call.changed()
        try:
            await call.undone.wait()
        except asyncio.CancelledError:
            call.detach(self._deliver(call, forward))
            raise
        raise Disconnect("the caller never gave up")

    async def _deliver(self, call: Call, forward: Forward) -> None:
        await asyncio.sleep(self.after)
        await (await forward(call.request)).gather()
