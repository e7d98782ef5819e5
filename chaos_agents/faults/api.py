"""What a fault in another package may import. These names keep working in later releases."""

from chaos_agents.faults.editing import MessageFault, ReplyFault
from chaos_agents.faults.interfaces import Call, CallFault, Forward
from chaos_agents.protocols.documents import Body
from chaos_agents.protocols.messages import Disconnect, Request, Response
from chaos_agents.protocols.model import Reply, ToolCall

__all__ = [
    "Body",
    "Call",
    "CallFault",
    "Disconnect",
    "Forward",
    "MessageFault",
    "Reply",
    "ReplyFault",
    "Request",
    "Response",
    "ToolCall",
]
