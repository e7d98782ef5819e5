"""Whether a program can use a model's reply."""

import json
from collections.abc import Collection, Sequence


def why_malformed(
    text: str,
    tool_calls: Sequence[tuple[str, str]] = (),
    offered: Collection[str] | None = None,
    wants_json: bool = False,
) -> str:
    """Empty for a sound reply. Each tool call is a name and JSON text. The result quotes none of it."""
    for name, arguments in tool_calls:
        if offered is not None and name not in offered:
            return "it calls a tool that was not offered"
        if arguments.strip() and not _is_json(arguments, dict):
            return "a tool call's arguments are not a JSON object"
    if tool_calls:
        return ""
    if not text.strip():
        return "it has neither text nor a tool call"
    return "JSON was asked for, and the text is not JSON" if wants_json and not _is_json(text, object) else ""


def _is_json(text: str, kind: type) -> bool:
    try:
        return isinstance(json.loads(text), kind)
    except (ValueError, RecursionError):
        return False
