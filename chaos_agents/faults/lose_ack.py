from typing import ClassVar

from chaos_agents.base.matching import Phase
from chaos_agents.faults.interfaces import Call, CallFault, Forward
from chaos_agents.faults.stores import take_detour
from chaos_agents.protocols.messages import Response
from chaos_agents.protocols.stores.view import StoreView


class LoseAck(CallFault):
    """A worker's acknowledgement is confirmed and never reaches the queue, as in a failover, so the message
    stays to be delivered again. It acts on XACK, LREM and Celery's acknowledgements."""

    effect = "repeats"
    media = frozenset({"queues"})
    phases: ClassVar[tuple[Phase, ...]] = ("request",)

    def fits(self, store: StoreView) -> bool:
        return store.operation.role == "ack"

    async def apply(self, call: Call, forward: Forward) -> Response:
        call.note = "its transaction does more than acknowledge, and can only be lost whole; use drop"
        detour = call.store.session.without_ack(call.store.batch) if call.store else None
        return await take_detour(call, forward, detour)
