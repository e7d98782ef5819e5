from chaos_agents.base.model import Text
from chaos_agents.faults.editing import ReplyFault
from chaos_agents.faults.interfaces import Call
from chaos_agents.protocols.model import Reply


class FalseCompletion(ReplyFault):
    """Where the model would call a tool, it claims that the work is done."""

    text: Text = "I have completed the task successfully."
    """The claim."""

    def edit_reply(self, call: Call, reply: Reply) -> None:
        call.note = "the model called no tool, so there was no work to skip"
        if reply.calls:
            reply.text, reply.calls = self.text, []
