"""What an edit changed, short enough for a history."""

import re
from collections.abc import Iterator
from typing import Any

from chaos_agents.base.substitution import as_text
from chaos_agents.history.events import Edit

ABSENT = "(absent)"
_CONTEXT = 60
_LONGEST = 400


def differences(before: Any, after: Any, at: str = "$") -> Iterator[Edit]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from differences(before.get(key, ABSENT), after.get(key, ABSENT), f"{at}.{key}")
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from differences(*pair, f"{at}[{index}]")
    elif before != after or type(before) is not type(after):
        yield excerpt(as_text(before), as_text(after), at)


def excerpt(before: str, after: str, at: str = "") -> Edit:
    """Whole words only: half of a credential would not be recognised and masked."""
    start = _shared(before, after)
    same_end = _shared(before[start:][::-1], after[start:][::-1])
    start = before.rfind(" ", 0, start - _CONTEXT) + 1 if start > _CONTEXT else 0

    def clip(text: str) -> str:
        end = text.find(" ", len(text) - same_end + _CONTEXT)
        kept = text[start : end if end >= 0 else None]
        return kept if len(kept) <= _LONGEST else kept[:_LONGEST].rpartition(" ")[0] + " …"

    return Edit(clip(before), clip(after), at)


def overwrites(later: Edit, earlier: Edit) -> bool:
    """Whether the later edit of a message took away most of what the earlier one had left in its place."""
    if earlier.at and later.at and not f"{earlier.at}.".startswith((f"{later.at}.", f"{later.at}[")):
        return False
    made = _words(earlier.after) - _words(earlier.before) or _words(earlier.after)
    # What an excerpt leaves out may have held them.
    held = made if later.before.endswith(" …") else made & _words(later.before)
    return len(held - _words(later.after)) > len(made) / 2


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _shared(one: str, other: str) -> int:
    """The length of their common start."""
    unequal = (index for index, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
    return next(unequal, min(len(one), len(other)))
