from typing import ClassVar

from chaos_agents.base.matching import Phase
from chaos_agents.faults.editing import MessageFault
from chaos_agents.faults.interfaces import Call
from chaos_agents.protocols.documents import Body


class WrongId(MessageFault):
    """A JSON-RPC reply comes with the id of no request. A client may then wait for good."""

    phases: ClassVar[tuple[Phase, ...]] = ("response",)

    def edit(self, call: Call, body: Body) -> None:
        call.note = "no reply was JSON-RPC"
        reply = body.document
        if isinstance(reply, dict) and "jsonrpc" in reply and "id" in reply and "method" not in reply:
            reply["id"] = reply["id"] + 1_000_000 if isinstance(reply["id"], int) else f"{reply['id']}-other"
