from typing import Any, ClassVar

from chaos_agents.base.durations import Duration
from chaos_agents.faults.interfaces import Call, CallFault, Forward
from chaos_agents.protocols.messages import Response
from chaos_agents.protocols.stores.catalog import EVERY_MEDIUM


class Delay(CallFault):
    """Holds the request, or its reply, for a while."""

    effect = "delays"
    media = EVERY_MEDIUM
    example: ClassVar[dict[str, Any]] = {"duration": "2s"}

    duration: Duration
    """How long."""

    async def apply(self, call: Call, forward: Forward) -> Response:
        call.changed()
        await call.sleep(self.duration)
        return await forward(call.request)
