from chaos_agents.base.model import Text
from chaos_agents.faults.editing import ReplyFault
from chaos_agents.faults.interfaces import Call
from chaos_agents.protocols.model import Reply


class Hallucinate(ReplyFault):
    """Adds a made-up statement to the text of a model's reply."""

    text: Text = "This was also confirmed by the external audit of 14 March, reference AX-4471."
    """What is added."""

    def edit_reply(self, call: Call, reply: Reply) -> None:
        call.note = "the model's replies held tool calls and no text"
        if reply.text:
            reply.text += f" {self.text}"
