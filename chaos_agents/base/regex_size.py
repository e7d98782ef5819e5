"""Tells whether a regex is too large to compile: the library writes each repeat out in memory."""

import re

MOST_REPEATED = 50_000

_COUNT = r"(?:[\d\s]|#.*\n)*"
_REPEAT = rf"(?P<plus>\+)|\{{(?P<least>{_COUNT})(?P<more>,{_COUNT})?\}}"
_TOKEN = re.compile(rf"{_REPEAT}|\\[\s\S]|\[\^?\]?(?:\\[\s\S]|\[:\^?\w+:\]|[^\]])*+\]|[\s\S]")
# With comments or nested sets, a bracket may not be what it seems.
_HIDES_BRACKETS = re.compile(r"\(\?(#|[\w-]*(x|V1))")
_BARE_TOKEN = re.compile(rf"{_REPEAT}|[\s\S]")
# Full case folding turns one set into many branches.
_FOLDS = re.compile(r"\(\?[\w-]*(f|V1)")
_FOLDING_COST = 20


def why_too_large(pattern: str) -> str:
    most = MOST_REPEATED // (_FOLDING_COST if _FOLDS.search(pattern) else 1)
    if ("{" in pattern or "+" in pattern) and _size(pattern, most + len(pattern)) > most + len(pattern):
        return f"its repeats, multiplied out, are longer than {most:,} characters; lower their counts"
    return ""


def _size(pattern: str, enough: int) -> int:
    """At least as many items as the compiled pattern has. It stops counting past `enough`."""
    is_unclear = _HIDES_BRACKETS.search(pattern) is not None
    size, last, opened = 0, 0, list[int]()
    for token in (_BARE_TOKEN if is_unclear else _TOKEN).finditer(pattern):
        if token["plus"] or token["least"] is not None:
            least = 1 if token["plus"] else int(re.sub(r"#.*\n|\s", "", token["least"])[:12] or 0)
            copies = max(1, least + bool(token["plus"] or token["more"]))
            size, last = size + last * (copies - 1), last * copies
        elif is_unclear and (token[0] == ")" or token[0].isspace()):
            last = size
        elif token[0] == ")":
            last = size - (opened.pop() if opened else 0)
        elif token[0] == "(":
            opened.append(size)
        else:
            size, last = size + 1, 1
        if size > enough:
            break
    return size
