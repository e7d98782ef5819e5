import secrets

from pydantic import Field

from chaos_agents.faults.editing import ReplyFault
from chaos_agents.faults.interfaces import Call
from chaos_agents.protocols.model import ModelProtocol, Reply, ToolCall


class RepeatToolCall(ReplyFault):
    """Given a tool's result, the model asks for the very same call again. The agent really runs it."""

    reads_request = True

    times: int = Field(default=3, ge=1, le=100)
    """How often in one conversation, after which the model's own reply gets through."""

    def edit_reply(self, call: Call, reply: Reply) -> None:
        model = call.protocol
        assert isinstance(model, ModelProtocol)
        turns = model.turns(model.asked)
        earlier = [each for turn in turns for each in model.calls_in(turn)]
        call.note = "no request to the model ended with a tool's result"
        if model.detach(dict(model.asked) if isinstance(model.asked, dict) else {}):
            call.note = (
                "it is not supported where the provider keeps the conversation, and would refuse the result"
            )
            return
        if not earlier or model.role_of(turns[-1]) != "tool":
            return
        last = earlier[-1]
        if sum((each.name, each.arguments) == (last.name, last.arguments) for each in earlier) <= self.times:
            source = {key: value for key, value in last.source.items() if key != "id"}
            call_id = last.id and f"call_{secrets.token_hex(8)}"
            reply.text, reply.calls = "", [ToolCall(call_id, last.name, last.arguments, source)]
