from chaos_agents.faults.api import Call, Reply, ReplyFault


class Shout(ReplyFault):
    """The model answers in capitals."""

    ending: str = "!"

    def edit_reply(self, call: Call, reply: Reply) -> None:
        call.note = "the model's replies held no text"
        if reply.text:
            reply.text = reply.text.upper() + self.ending
