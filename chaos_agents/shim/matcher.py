"""Holds one call against the `match` of a fault or of an `effects` rule."""

import asyncio
import hashlib
from collections.abc import Sequence
from typing import Any

from chaos_agents.base.lookup import parse_json, select
from chaos_agents.base.matching import CallMatch, FaultMatch
from chaos_agents.base.substitution import as_text
from chaos_agents.checks.effects import EffectRule
from chaos_agents.history.events import Call
from chaos_agents.protocols.holding import gather_until
from chaos_agents.protocols.messages import Request, Response
from chaos_agents.protocols.reading import parts_of, texts_of
from chaos_agents.protocols.view import Protocol


def key_digest(key: object) -> str:
    """Stands for a write's key in the history, since the key itself may be a secret."""
    return hashlib.sha256(as_text(key).encode(errors="replace")).hexdigest()[:16] if key else ""


class Matcher:
    def __init__(self, event: Call, protocol: Protocol, request: Request) -> None:
        self._event = event
        self._protocol = protocol
        self._request = request

    def request_matches(self, match: CallMatch) -> bool:
        event = self._event
        return (
            match.covers(event.route, event.method, event.path)
            and (match.tool is None or match.tool in event.tools)
            and (match.contains is None or self._holds(self._request, match.contains))
        )

    async def reply_matches(self, match: CallMatch, response: Response, undone: asyncio.Event) -> bool:
        """Where the reply's content decides, it is held until it is whole or the fault is undone."""
        if match.tool and self._protocol.is_model:
            await gather_until(response, undone)
            if not any(part.tool == match.tool for part in parts_of(self._protocol, response)):
                return False
        elif match.tool and match.tool not in self._event.tools:
            return False
        if match.contains is None or self._holds(self._request, match.contains):
            return True
        await gather_until(response, undone)
        return self._holds(response, match.contains)

    def has_part(self, match: FaultMatch) -> bool:
        """In a request. In a reply, the fault finds out for itself."""
        parts = parts_of(self._protocol, self._request)
        return any(part.kind == match.part and match.tool in (None, part.tool) for part in parts)

    def writes(self, rules: Sequence[EffectRule]) -> dict[str, str]:
        """For each rule that the call meets, a digest of its idempotency key."""
        return {rule.name: self._key(rule) for rule in rules if self.request_matches(rule.match)}

    def _holds(self, message: Request | Response, wanted: str) -> bool:
        return any(wanted in text for text in texts_of(self._protocol, message))

    def _key(self, rule: EffectRule) -> str:
        key: Any = None
        if rule.key and rule.key.header:
            key = self._request.header(rule.key.header.lower())
        elif rule.key and rule.key.at:
            values = select(rule.key.at, parse_json(self._request.text()))
            key = [value for value in values if value not in (None, "")]
        else:
            key = self._request.header("idempotency-key") or self._request.header("x-idempotency-key")
        return key_digest(key)
