from pydantic import Field

from chaos_agents.faults.editing import PromptFault
from chaos_agents.faults.interfaces import Call
from chaos_agents.protocols.model import Document, ModelProtocol

# Providers want a conversation to begin with the user.
_IN_ITS_PLACE = "(The earlier conversation is not available.)"


class LoseHistory(PromptFault):
    """Drops the early turns of a conversation, as a careless truncation would. The system prompt stays."""

    keep: int = Field(default=1, ge=1, le=1000)
    """How many of the latest turns stay. A model's turn and the results of its tool calls count as one."""

    def edit_prompt(self, call: Call, model: ModelProtocol, prompt: Document) -> None:
        call.note = f"no conversation was longer than `keep`, which is {self.keep}"
        was_stored = model.detach(prompt)
        system: list[Document] = []
        groups: list[list[Document]] = []
        previous = ""
        for turn in model.turns(prompt):
            role = model.role_of(turn)
            if role == "system":
                system.append(turn)
                continue
            if not groups or role == "user" or (role == "assistant" and previous != "assistant"):
                groups.append([])
            groups[-1].append(turn)
            previous = role
        if len(groups) > self.keep or (was_stored and groups):
            kept = [turn for group in groups[-self.keep :] for turn in group]
            opening = [] if model.role_of(kept[0]) == "user" else [model.user_turn(_IN_ITS_PLACE)]
            model.keep_turns(prompt, [*system, *opening, *kept])
