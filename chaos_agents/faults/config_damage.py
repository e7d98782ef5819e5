"""The ways in which a config file goes bad, as functions of its content."""

import json
from typing import Any

from chaos_agents.faults.interfaces import Refused

# Invalid at the start of JSON, YAML, TOML, INI and XML alike.
_BAD_SYNTAX = b'}{ "unclosed: [\n'


def truncate(content: bytes) -> bytes:
    return content[: len(content) // 2]


def break_syntax(content: bytes) -> bytes:
    return _BAD_SYNTAX + content


def change_key(file: str, content: bytes, key: str, value: Any) -> bytes:
    """Sets a dotted key, or removes it where the value is None. No message quotes the content."""
    import yaml  # Few shims need it, and it costs them memory.

    is_json = file.lower().endswith(".json")
    try:
        document = json.loads(content) if is_json else yaml.safe_load(content)
    except (ValueError, yaml.YAMLError):
        raise Refused(f"{file} is not valid {'JSON' if is_json else 'YAML'}") from None
    *parents, last = key.split(".")
    before, holder = repr(document), document
    try:
        for name in parents:
            holder = holder[_subscript(holder, name)]
        if value is None:
            del holder[_subscript(holder, last)]
        else:
            holder[_subscript(holder, last)] = value
    except (LookupError, TypeError, ValueError):
        raise Refused(f"{file} has no key {key}") from None
    if repr(document) == before:
        raise Refused(f"{file} is already like that")
    return (json.dumps(document, indent=2) if is_json else yaml.safe_dump(document, sort_keys=False)).encode()


def _subscript(holder: object, name: str) -> str | int:
    return int(name) if isinstance(holder, list) else name
