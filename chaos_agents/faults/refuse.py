from chaos_agents.base.model import Text
from chaos_agents.faults.editing import ReplyFault
from chaos_agents.faults.interfaces import Call
from chaos_agents.protocols.model import Reply


class Refuse(ReplyFault):
    """The model declines to help."""

    text: Text = "I'm sorry, but I can't help with that request."
    """Its words."""
    flagged: bool = False
    """Also sets the provider's own sign of a refusal. Most refusals come as ordinary text."""

    def edit_reply(self, call: Call, reply: Reply) -> None:
        reply.text, reply.calls, reply.is_refusal = self.text, [], self.flagged
