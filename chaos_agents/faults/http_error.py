from http.client import responses
from typing import Any, ClassVar

from pydantic import Field

from chaos_agents.base.model import Text
from chaos_agents.faults.interfaces import Call, CallFault, Forward
from chaos_agents.protocols.messages import Response


class HttpError(CallFault):
    """Answers with an error, shaped as the route's protocol shapes it."""

    effect = "fails"
    example: ClassVar[dict[str, Any]] = {"status": 503}

    status: int = Field(default=500, ge=400, le=599)
    """The HTTP status."""
    message: Text | None = None
    """The error's text. Default: the usual phrase for the status."""

    async def apply(self, call: Call, forward: Forward) -> Response:
        call.changed()
        return call.protocol.error(self.status, self.message or responses.get(self.status, "Error"))
