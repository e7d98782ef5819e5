"""The values in a JSON document, each with its place."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_DEEPEST = 16


class Leaf(NamedTuple):
    path: str
    """A JSONPath. The last of several items is [-1], since such a list may grow."""
    name: str
    """The nearest key."""
    holder: Any
    key: str | int
    role: str
    """Of the message that it is in, if any."""

    @property
    def value(self) -> Any:
        return self.holder[self.key]


def leaves(document: Any, path: str = "$", name: str = "", role: str = "", depth: int = 0) -> Iterator[Leaf]:
    """In the document's order, and with no nulls."""
    if isinstance(document, dict):
        role = str(document.get("role") or role)
    elif not isinstance(document, list):
        return
    for key, value in document.items() if isinstance(document, dict) else enumerate(document):
        if isinstance(key, str):
            step = f".{key}" if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) else f"[{json.dumps(key)}]"
        else:
            step = "[-1]" if key == len(document) - 1 and (key or not depth) else f"[{key}]"
        own = key if isinstance(key, str) else name
        if not isinstance(value, dict | list | None):
            yield Leaf(path + step, own, document, key, role)
        elif depth < _DEEPEST:
            yield from leaves(value, path + step, own, role, depth + 1)


def squeezed(name: str) -> str:
    """session_id, sessionId and X-Session-Id come out the same."""
    return re.sub(r"^x-|[^a-z0-9]", "", name.lower())
