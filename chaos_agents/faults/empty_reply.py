from chaos_agents.faults.editing import ReplyFault
from chaos_agents.faults.interfaces import Call
from chaos_agents.protocols.model import Reply


class EmptyReply(ReplyFault):
    """The model ends its turn with no text and no tool call."""

    def edit_reply(self, call: Call, reply: Reply) -> None:
        call.note = "the model's replies were empty already"
        reply.text, reply.calls = "", []
