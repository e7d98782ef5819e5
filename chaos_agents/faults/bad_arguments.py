from typing import Any, Literal

from chaos_agents.base.model import Text
from chaos_agents.faults.editing import MessageFault, edit_data
from chaos_agents.faults.interfaces import Call
from chaos_agents.faults.values import of_another_type
from chaos_agents.protocols.documents import Body


class BadArguments(MessageFault):
    """Spoils one argument of a tool call: in a model's reply, or in the request to an MCP server."""

    effect = "misleadsModel"

    mode: Literal["missing", "wrongType", "misnamed"] = "missing"
    """What happens to it. For a wrong value, use `corrupt`."""
    name: Text | None = None
    """The argument. Default: the first."""

    def edit(self, call: Call, body: Body) -> None:
        call.note = f"no tool call had {self.name or 'an argument'}; for MCP, set match.phase to request"
        for part in body.parts():
            if part.kind == "toolCall" and call.wants(part):
                edit_data(part, self._spoil)

    def _spoil(self, arguments: Any) -> None:
        if (
            not isinstance(arguments, dict)
            or (name := self.name or next(iter(arguments), "")) not in arguments
        ):
            return
        if self.mode == "wrongType":
            arguments[name] = of_another_type(arguments[name])
        elif self.mode == "misnamed":
            arguments[f"{name}_value"] = arguments.pop(name)
        else:
            del arguments[name]
