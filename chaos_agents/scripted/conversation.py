"""Where a conversation stands: the user's last message, and the results of the calls made since."""

from dataclasses import dataclass, field
from typing import Any

from chaos_agents.protocols.model import ModelProtocol
from chaos_agents.protocols.reading import parts_of
from chaos_agents.protocols.view import Part
from chaos_agents.scripted.results import Result, read_result


@dataclass(frozen=True, slots=True)
class Conversation:
    question: str
    prompt: str
    """All the texts of the request."""
    results: list[Result]


@dataclass(slots=True)
class _Call:
    tool: str
    id: str
    pieces: list[Any] = field(default_factory=list)
    is_flagged: bool = False


def conversation_of(protocol: ModelProtocol) -> Conversation:
    parts = parts_of(protocol, protocol.request)
    question = ""
    calls: list[_Call] = []
    for part in parts:
        if part.kind == "toolCall":
            calls.append(_Call(part.tool, part.call_id))
        elif part.kind == "toolResult":
            call = _answered_by(part, calls)
            call.pieces.append(part.value)
            if part.error_flag:
                holder, key = part.error_flag
                call.is_flagged |= holder.get(key) == part.failed
        elif part.role == "user" and part.value.strip():
            question, calls = part.value, []
    return Conversation(
        question,
        "\n".join(part.value for part in parts if part.kind == "text"),
        [read_result(call.tool, call.pieces, call.is_flagged) for call in calls],
    )


def _answered_by(result: Part, calls: list[_Call]) -> _Call:
    """Adds the call where the request lacks it, as it does when the provider keeps the conversation."""
    for call in calls:
        if call.id == result.call_id if call.id and result.call_id else call.tool == result.tool:
            return call
    calls.append(_Call(result.tool, result.call_id))
    return calls[-1]
