"""Keeps credentials out of histories, logs and reports."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

MASK = "[redacted]"
_CREDENTIAL_NAME = re.compile(
    r"authorization|cookie|secret|passw(or)?d|credential|signature"
    r"|(api|access|private|subscription)[-_]?key|(^|[-_]|access|auth)token$|[-_]auth$",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
# Masking a placeholder such as "x" or "none" would garble every body.
_SHORTEST = 8
_MOST_REMEMBERED = 256


@lru_cache(maxsize=1024)
def is_credential(name: str) -> bool:
    """Whether a header, query parameter or variable of this name holds a credential."""
    return name.endswith("_KEY") or _CREDENTIAL_NAME.search(name) is not None


class Scrubber:
    """Remembers the credentials that it was shown, and masks them wherever they turn up."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        """`names` hold credentials too, though they do not look it."""
        self._names = {name.lower() for name in names}
        self._secrets: dict[str, None] = {}

    def learn(self, pairs: Iterable[tuple[str, str]]) -> None:
        for name, value in pairs:
            # Google's APIs take theirs as ?key=, where a store takes a short name.
            if is_credential(name) or name.lower() in self._names or (name == "key" and len(value) >= 32):
                # "Bearer KEY" and "a=1; b=2" come back in parts.
                for part in re.split(r"[\s;=]+", value):
                    self._remember(part)
            elif "@" in value and (password := _URL_PASSWORD.search(value)):
                self._remember(password[1])

    def learn_query(self, target: str) -> None:
        if query := target.partition("?")[2]:
            pairs = [pair.partition("=")[::2] for pair in query.split("&")]
            self.learn([*pairs, *((name, unquote(value)) for name, value in pairs)])

    def scrub(self, text: str) -> str:
        for secret in self._secrets:
            if secret in text:
                text = text.replace(secret, MASK)
        return text

    def scrub_data(self, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: self.scrub_data(value) for key, value in data.items()}
        if isinstance(data, list):
            return [self.scrub_data(item) for item in data]
        return self.scrub(data) if isinstance(data, str) else data

    def _remember(self, secret: str) -> None:
        if len(secret) < _SHORTEST:
            return
        self._secrets.pop(secret, None)
        self._secrets[secret] = None
        if len(self._secrets) > _MOST_REMEMBERED:
            del self._secrets[next(iter(self._secrets))]
