import math
import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal

from pydantic import Field

from chaos_agents.base.durations import Duration
from chaos_agents.base.matching import Phase
from chaos_agents.base.model import default
from chaos_agents.faults.interfaces import Call, CallFault, Forward
from chaos_agents.protocols.fingerprint import fingerprint
from chaos_agents.protocols.messages import Response, Unreadable
from chaos_agents.protocols.reading import estimate_tokens
from chaos_agents.protocols.view import Allowance

_MOST_REMEMBERED = 100_000


def _refusal(call: Call, allowance: Allowance) -> Response:
    call.changed()
    wait = allowance.resets_in
    response = call.protocol.error(429, f"Rate limit reached for {allowance.unit}. Try again in {wait:.3f}s.")
    response.headers += [
        ("Retry-After", str(math.ceil(wait))),
        ("Retry-After-Ms", str(math.ceil(wait * 1000) + 1)),
        *call.protocol.rate_headers(allowance),
    ]
    return response


def _request_key(call: Call) -> str:
    """The same for a retry that has a new JSON-RPC id, nonce or multipart boundary."""
    try:
        return fingerprint("", call.protocol, call.request, call.names, time.time()).key
    except (Unreadable, RecursionError):
        return call.request.target


class RateLimit(CallFault):
    """Answers 429 with a `Retry-After` that is true: the same request gets through then, and not before."""

    effect = "fails"
    phases: ClassVar[tuple[Phase, ...]] = ("request",)

    retry_after: Duration = default("1s")
    """How long the caller must wait."""

    @cached_property
    def _first_refused_at(self) -> dict[int, float]:
        return {}

    async def apply(self, call: Call, forward: Forward) -> Response:
        now, key = time.monotonic(), hash((call.task, _request_key(call)))
        refused = self._first_refused_at
        # From the start: a stored end, less now, can round up past the whole wait.
        wait = self.retry_after - (now - refused.setdefault(key, now))
        if len(refused) > _MOST_REMEMBERED:
            del refused[next(iter(refused))]
        return _refusal(call, Allowance("requests", 1, 0, wait)) if wait > 0 else await forward(call.request)


@dataclass
class _Window:
    began: float = -math.inf
    spent: int = 0


class Budget(CallFault):
    """Holds each instance to a number of requests or tokens in each period, as a provider's limit does."""

    effect = "fails"
    example: ClassVar[dict[str, Any]] = {"requests": 30, "per": "10s"}
    phases: ClassVar[tuple[Phase, ...]] = ("request",)
    exactly_one_of: ClassVar[tuple[str, ...]] = ("requests", "tokens")

    requests: int | None = Field(default=None, ge=1, le=1_000_000_000)
    """How many requests."""
    tokens: int | None = Field(default=None, ge=1, le=1_000_000_000)
    """How many tokens of prompts. A token is taken as four characters."""
    per: Duration = default("1m")
    """The period."""

    @cached_property
    def _window(self) -> _Window:
        return _Window()

    async def apply(self, call: Call, forward: Forward) -> Response:
        unit: Literal["requests", "tokens"] = "tokens" if self.tokens else "requests"
        limit, window, now = self.tokens or self.requests or 0, self._window, time.monotonic()
        if now - window.began >= self.per:
            window.began, window.spent = now, 0
        resets_in = self.per - (now - window.began)
        cost = estimate_tokens(call.protocol, call.request) if self.tokens else 1
        # A prompt above the whole budget passes in a fresh period, or Retry-After would lie.
        if window.spent and window.spent + cost > limit:
            return _refusal(call, Allowance(unit, limit, max(0, limit - window.spent), resets_in))
        window.spent += cost
        call.note = "the agent stayed within the budget; lower it, or raise the rate"
        stated = call.protocol.rate_headers(Allowance(unit, limit, max(0, limit - window.spent), resets_in))
        response = await forward(call.request)
        response.headers = [pair for pair in response.headers if pair[0].lower() not in dict(stated)] + stated
        return response
