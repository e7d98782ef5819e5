import re

from chaos_agents.faults.editing import MessageFault
from chaos_agents.faults.interfaces import Call
from chaos_agents.protocols.documents import Body, dump

_CLOSERS = (re.compile(r"</[\w:.-]+>"), re.compile(r"\}"), re.compile(r"\]\s*$"))


class BrokenFormat(MessageFault):
    """Takes the last closing bracket or tag out of the JSON or XML in a message. The envelope stays valid."""

    effect = "misleadsModel"

    def edit(self, call: Call, body: Body) -> None:
        call.note = "the message held no JSON or XML text"
        for part in filter(call.wants, body.parts()):
            if isinstance(part.value, str) or call.protocol.is_bare:
                text = part.value if isinstance(part.value, str) else dump(part.value).decode()
                closers = (found for closer in _CLOSERS for found in closer.finditer(text))
                if last := max(closers, key=re.Match.end, default=None):
                    part.value = text[: last.start()] + text[last.end() :]
