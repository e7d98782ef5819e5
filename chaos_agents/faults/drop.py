from typing import ClassVar

from chaos_agents.base.matching import Phase
from chaos_agents.faults.interfaces import Call, CallFault, Forward
from chaos_agents.protocols.messages import Disconnect, Response
from chaos_agents.protocols.stores.catalog import EVERY_MEDIUM


class Drop(CallFault):
    """Resets the connection. The call never takes effect."""

    effect = "fails"
    media = EVERY_MEDIUM
    phases: ClassVar[tuple[Phase, ...]] = ("request",)

    async def apply(self, call: Call, forward: Forward) -> Response:
        call.changed()
        raise Disconnect(f"the {call.phase} was dropped")


class DropReply(Drop):
    """Lets the call take effect, then resets the connection in place of the reply."""

    phases: ClassVar[tuple[Phase, ...]] = ("response",)
