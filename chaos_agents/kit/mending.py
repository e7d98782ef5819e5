"""Repairs of form that provably leave the meaning alone."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from chaos_agents.kit.replies import member

# A string, a bracket or a bare word: all but commas, colons and spaces.
_WORD = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[][{}]|[^][{}\s,:]+""")
_COLON = re.compile(r"\s*:")
_LITERALS = {"None": "null", "True": "true", "False": "false"}
# Any other words may deny or qualify the JSON, as a refusal that quotes an example does.
_LEAD_IN = re.compile(
    r"((sure|ok|okay|certainly|of course)[,.!]?\s*)?"
    r"(here( it is| you go|( is|['\u2019]s) (the|your)( requested)?( json)?"
    r"( object| data| result| answer| output| response)?)[:.]?)?\s*(```(json)?)?",
    re.IGNORECASE,
)


def mend_json(text: str, repair: Callable[[str], str] | None = None) -> str:
    """Takes JSON out of a fence, or from behind a bare lead-in. `repair` may then change its punctuation.

    JSON that was cut off stays broken: closing it would turn half of 1250 into 12.
    """
    start, end = re.search(r"[{\[]", text), max(text.rfind("}"), text.rfind("]")) + 1
    if not start or not _LEAD_IN.fullmatch(text[: start.start()].strip()):
        return text
    inner = text[start.start() : end]
    is_closed = all(inner.count(left) == inner.count(right) for left, right in ("{}", "[]"))
    if not is_closed or text[end:].strip() not in ("", "```"):
        return text
    if _words_in_json(inner) is not None:
        return inner
    repaired = repair(inner) if repair else ""
    return repaired if _words_in_json(repaired) == _words(inner) else text


def _words(text: str) -> list[str]:
    return [_in_json(found[0], _COLON.match(text, found.end()) is not None) for found in _WORD.finditer(text)]


def _in_json(word: str, is_key: bool) -> str:
    """A bare value gets no quotes: undefined, nil or yes would become text."""
    if word in _LITERALS or word in _LITERALS.values():
        return _LITERALS.get(word, word)
    if word[0] == "'":
        return f'"{word[1:-1]}"'
    return f'"{word}"' if is_key and word.isidentifier() else word


def _words_in_json(text: str) -> list[str] | None:
    try:
        return _words(json.dumps(json.loads(text), ensure_ascii=False))
    except (ValueError, RecursionError):
        return None


def instructions(messages: Sequence[Any]) -> list[Any]:
    """What the system and the user said. No repair may take any of it away."""
    return [each for each in messages if _role(each) in ("system", "developer", "user", "human")]


def without_old_turns(messages: Sequence[Any]) -> list[Any]:
    """Drops the older half of the model's turns, each with its tool results. The latest always stays."""
    starts = [place for place, each in enumerate(messages) if _role(each) in ("assistant", "ai")]
    cut = starts[len(starts) // 2] if starts else 0
    return [*instructions(messages[:cut]), *messages[cut:]]


def _role(message: Any) -> Any:
    content = member(message, "content")
    if isinstance(content, list) and any(member(block, "type") == "tool_result" for block in content):
        return "tool"  # Anthropic sends results as the user.
    return member(message, "role") or member(message, "type")
