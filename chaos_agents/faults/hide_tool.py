from typing import Any, ClassVar

from chaos_agents.base.errors import suggest
from chaos_agents.base.matching import Phase
from chaos_agents.base.model import Text
from chaos_agents.faults.editing import edit_message
from chaos_agents.faults.interfaces import Call, CallFault, Forward
from chaos_agents.protocols.documents import Body
from chaos_agents.protocols.messages import Response

# Providers refuse these in a request with no tools.
_ABOUT_TOOLS = ("tools", "tool_choice", "parallel_tool_calls", "toolConfig", "tool_config")


class HideTool(CallFault):
    """Takes a tool out of an MCP server's list, or out of those that a model is offered."""

    effect = "misleadsModel"
    acts_on_listings = True
    example: ClassVar[dict[str, Any]] = {"name": "search"}
    phases: ClassVar[tuple[Phase, ...]] = ("request",)

    name: Text
    """The tool."""

    async def apply(self, call: Call, forward: Forward) -> Response:
        call.note = "no call listed tools; an agent that lists them only at its start is not reached"

        def hide(body: Body) -> None:
            offers = list(call.protocol.offers(body.document))
            if offers:
                call.note = (
                    f"no list held {self.name}; {suggest(self.name, (offer.name for offer in offers))}"
                )
            for offer in offers:
                if offer.name == self.name:
                    offer.among.remove(offer.entry)
                    for key in _ABOUT_TOOLS if len(offers) == 1 and body.is_request else ():
                        body.document.pop(key, None)

        return await edit_message(call, forward, "request" if call.protocol.is_model else "response", hide)
