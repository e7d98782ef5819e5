from typing import ClassVar, Literal

from chaos_agents.base.matching import Phase
from chaos_agents.faults.interfaces import Call, CallFault, Forward
from chaos_agents.protocols.messages import Response


class ProviderError(CallFault):
    """Answers with the status and body that the provider uses for this kind of trouble."""

    effect = "fails"
    phases: ClassVar[tuple[Phase, ...]] = ("request",)

    mode: Literal["overload", "quota", "auth", "permission"] = "overload"
    """Only `overload` is worth a retry."""

    async def apply(self, call: Call, forward: Forward) -> Response:
        call.changed()
        if self.mode == "quota":
            return call.protocol.error(429, "Your quota is used up. Check your plan and billing.", "quota")
        status, message = {
            "overload": (call.protocol.overload_status, "Overloaded"),
            "auth": (401, "The API key is not valid."),
            "permission": (403, "The API key may not use this resource."),
        }[self.mode]
        return call.protocol.error(status, message)
