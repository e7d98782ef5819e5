"""Masks credentials in what the kit emits, stores and prints, by the rules of the product's scrubber."""

import os
import threading
from typing import Any

from chaos_agents.base.scrubber import Scrubber

_LONGEST_TEXT = 1000
# More is read than kept, so that a credential at the cut is still recognised.
_LONGEST_READ = 20_000
_MOST_REMEMBERED = 2000


class Censor:
    """Masks the credentials of the environment, and those that any text so far has given away."""

    def __init__(self) -> None:
        self._scrubber = Scrubber(most=_MOST_REMEMBERED)
        self._scrubber.learn(os.environ.items())
        self._lock = threading.Lock()

    def __call__(self, text: str) -> str:
        with self._lock:
            return self._scrubber.scrub(_head(text))[:_LONGEST_TEXT] if text else ""

    def learn(self, text: str) -> None:
        """An error may quote a password without its name."""
        with self._lock:
            self._scrubber.learn_text(_head(text))

    def whole(self, data: Any) -> Any:
        """JSON data, with nothing cut."""
        with self._lock:
            self._scrubber.learn_data(data)
            return self._scrubber.scrub_data(data)


def _head(text: str) -> str:
    return text[:_LONGEST_READ].encode(errors="replace").decode()
