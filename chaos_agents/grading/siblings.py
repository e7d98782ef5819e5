"""Tells where an answer names a sibling of what was asked for: Q2 for Q1, the South for the North."""

import re
from collections.abc import Callable

_ORDINALS = {"first": "1", "1st": "1", "second": "2", "2nd": "2", "third": "3", "3rd": "3"}
_ORDINALS |= {"fourth": "4", "4th": "4"}
_MONTHS = "January|February|March|April|May|June|July|August|September|October|November|December"
_PLACE = r"\b(?:in|for|during|at) (?:the )?(?:(?:19|20)\d\d )?"
_PLACED = re.compile(rf"{_PLACE}\Z", re.I)
_COMPARED = re.compile(r"\b(?:than|from|since|vs|versus|compared|as|like|after|before|not)\b[^,;]*\Z", re.I)
_RELATIVE = re.compile(r"\b(?:after|before|next|previous|following|since|until|other|outside|except)\b", re.I)

# Each finds the members of one set, and gives a member's one name.
_SETS: tuple[tuple[re.Pattern[str], Callable[[re.Match[str]], str]], ...] = (
    (
        re.compile(rf"\bq([1-4])\b|\b({'|'.join(_ORDINALS)})[ -]quarter\b", re.I),
        lambda found: found[1] or _ORDINALS[found[2].lower()],
    ),
    (re.compile(rf"\b(?:{_MONTHS})\b"), lambda found: found[0]),
    (
        re.compile(r"\b(?:north|south|east|west)(?:[ -]?(?:east|west))?(?=(?:ern)?\b)", re.I),
        lambda found: re.sub(r"\W", "", found[0].lower()),
    ),
    (re.compile(r"\b(?:EMEA|APAC|LATAM|AMER)\b"), lambda found: found[0]),
)
_NAMED = re.compile(r"\b([A-Z]\w+) (region|store|branch|office|warehouse|market|plant|team|department)\b")
_WORD_AFTER_PLACE = re.compile(rf"{_PLACE}([\w-]+)", re.I)


def may_name_a_sibling(question: str, answer: str) -> bool:
    """A quick test: whether the answer places anything in a word that the question lacks."""
    return any(word not in question for word in _WORD_AFTER_PLACE.findall(answer))


def names_a_sibling(question: str, answer: str, start: int, end: int) -> bool:
    """Whether `answer[start:end]` is placed in a sibling, while the answer never names what was asked for."""
    if _RELATIVE.search(question):
        return False
    for pattern, name_of in _SETS:
        asked = {name_of(found) for found in pattern.finditer(question)}
        if not asked or asked & {name_of(found) for found in pattern.finditer(answer)}:
            continue
        if any(_is_place(answer[start : found.start()]) for found in pattern.finditer(answer, start, end)):
            return True
    return any(
        kind == found[2] and name not in answer and found[1] not in question
        for name, kind in _NAMED.findall(question)
        for found in _NAMED.finditer(answer, start, end)
        if _is_place(answer[start : found.start()])
    )


def _is_place(before: str) -> bool:
    return bool(_PLACED.search(before)) and not _COMPARED.search(before)
