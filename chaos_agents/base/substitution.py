"""`$(name)` placeholders. They are plain substitution, so a campaign can live in a Helm chart."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

# `$$(` is a literal `$(`, as in a pod's variables.
_PLACEHOLDER = re.compile(r"\$\$\(|\$\(([^()$]+)\)")
_as_json = json.JSONEncoder(ensure_ascii=False).encode


def names_in(text: str) -> list[str]:
    return [name for name in _PLACEHOLDER.findall(text) if name]


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else str(value) if type(value) is int else _as_json(value)


def fill_text(text: str, values: Mapping[str, Any], escape: Callable[[str], str] = str) -> str:
    """Values are never searched for placeholders, and `escape` keeps them text in a URL or regex."""
    if "$(" not in text:
        return text
    return _PLACEHOLDER.sub(lambda found: escape(as_text(values[found[1]])) if found[1] else "$(", text)


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """Fills a JSON value. A string that is one placeholder takes the type of its value."""
    if isinstance(template, dict):
        return {fill_text(key, values): fill(value, values) for key, value in template.items()}
    if isinstance(template, list):
        return [fill(item, values) for item in template]
    if not isinstance(template, str):
        return template
    whole = _PLACEHOLDER.fullmatch(template)
    return values[whole[1]] if whole and whole[1] else fill_text(template, values)
