"""The errors of OpenAI's APIs."""

from typing import Any

from chaos_agents.protocols import sse
from chaos_agents.protocols.messages import Headers
from chaos_agents.protocols.model import ModelProtocol
from chaos_agents.protocols.view import Allowance, Cause

_BY_STATUS = {
    401: ("invalid_request_error", "invalid_api_key"),
    429: ("rate_limit_error", "rate_limit_exceeded"),
    503: ("service_unavailable_error", "server_is_overloaded"),
}
_BY_CAUSE = {
    "quota": ("insufficient_quota", "insufficient_quota"),
    "overflow": ("invalid_request_error", "context_length_exceeded"),
}


class OpenAiProtocol(ModelProtocol):
    def error_body(self, status: int, message: str, cause: Cause | None) -> Any:
        usual = ("server_error" if status >= 500 else "invalid_request_error", None)
        kind, code = _BY_CAUSE[cause] if cause else _BY_STATUS.get(status, usual)
        param = self.history_key if cause == "overflow" else None
        return {"error": {"message": message, "type": kind, "param": param, "code": code}}

    def overflow_message(self, tokens: int, limit: int) -> str:
        # LangChain knows an overflow by these first words.
        return f"Input tokens exceed the configured limit of {limit} tokens. Your input has {tokens} tokens."

    def rate_headers(self, allowance: Allowance) -> Headers:
        return [
            (f"x-ratelimit-limit-{allowance.unit}", str(allowance.limit)),
            (f"x-ratelimit-remaining-{allowance.unit}", str(allowance.remaining)),
            (f"x-ratelimit-reset-{allowance.unit}", f"{allowance.resets_in:.3f}s"),
        ]

    def error_event(self, message: str) -> bytes:
        return sse.event(self.error_body(500, message, None))
