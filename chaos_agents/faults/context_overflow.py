from typing import Any, ClassVar

from pydantic import Field

from chaos_agents.base.matching import Phase
from chaos_agents.faults.interfaces import Call, CallFault, Forward
from chaos_agents.protocols.messages import Response
from chaos_agents.protocols.reading import estimate_tokens


class ContextOverflow(CallFault):
    """Answers with the provider's error for a prompt that is too long."""

    effect = "fails"
    example: ClassVar[dict[str, Any]] = {"limit": 2000}
    phases: ClassVar[tuple[Phase, ...]] = ("request",)

    limit: int | None = Field(default=None, ge=1, le=100_000_000)
    """Prompts of at most this many tokens get through, so shortening one helps. A token is taken as four
    characters. Default: no prompt does."""

    async def apply(self, call: Call, forward: Forward) -> Response:
        tokens = estimate_tokens(call.protocol, call.request)
        if self.limit and tokens <= self.limit:
            call.note = f"no prompt was longer than {self.limit} tokens; lower `limit`"
            return await forward(call.request)
        call.changed()
        message = call.protocol.overflow_message(tokens, self.limit or tokens * 9 // 10)
        return call.protocol.error(400, message, "overflow")
