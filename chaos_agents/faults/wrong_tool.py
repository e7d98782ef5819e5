from chaos_agents.base.model import Text
from chaos_agents.faults.editing import ReplyFault
from chaos_agents.faults.interfaces import Call
from chaos_agents.protocols.model import Reply


class WrongTool(ReplyFault):
    """The model calls another tool, with the same arguments. The agent may really run it."""

    name: Text | None = None
    """The tool that it calls. Default: one that does not exist."""

    def edit_reply(self, call: Call, reply: Reply) -> None:
        call.note = "the model called no other tool"
        for each in reply.calls:
            if call.tool in (None, each.name):
                each.name = self.name or f"{each.name}_v2"
