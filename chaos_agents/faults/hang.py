from chaos_agents.faults.interfaces import Call, CallFault, Forward
from chaos_agents.protocols.messages import Disconnect, Response
from chaos_agents.protocols.stores.catalog import EVERY_MEDIUM


class Hang(CallFault):
    """Never answers. The connection is reset when the step ends."""

    effect = "delays"
    media = EVERY_MEDIUM

    async def apply(self, call: Call, forward: Forward) -> Response:
        call.changed()
        await call.undone.wait()
        raise Disconnect("held until the fault was undone")
