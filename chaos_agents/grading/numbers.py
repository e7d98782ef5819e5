"""Finds a number in an answer, without flattering the answer."""

import math
import re
from functools import lru_cache

# Not part of a word or a version: Q4, v2 and 1.2.3 hold no number. The first lookahead is only for speed.
_NUMBER = re.compile(
    r"(?=[-\u2212.\d])"
    r"(?<![\w.])(?:(?<![\d)%])([-\u2212])[$€£]?)?(\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(\.\d+)?([eE][-+]?\d+)?"
    r"(?!\d|\.\d)"
)
_HEDGE = re.compile(
    r"\s*[/|]\s*|\W*(?:\w+\W+)?(?:or|maybe|perhaps|possibly)\b\W*(?:\w+\W+){0,3}", re.IGNORECASE
)
_RANGE_GAP = re.compile(r"[-\u2013]|\s*\u2013\s*")
_DENIAL = re.compile(r"(?:\bnot|n't)\s+\W?$", re.IGNORECASE)
_BETWEEN = re.compile(r"\bbetween\s+\W?$", re.IGNORECASE)

Found = tuple[float, int, int]


# Each expectation of a task reads the same answer and question.
@lru_cache(maxsize=4)
def numbers_in(text: str) -> tuple[Found, ...]:
    """Each number with its start and end."""
    numbers = []
    for found in _NUMBER.finditer(text):
        minus, whole, fraction, exponent = found.groups("")
        size = float(whole.replace(",", "") + fraction + exponent)
        numbers.append((-size if minus else size, found.start(), found.end()))
    return tuple(numbers)


def as_number(value: object) -> float | None:
    """The number that a value is as a whole, "1,250" included."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    text = str(value).strip()
    found = numbers_in(text)
    return found[0][0] if len(found) == 1 and found[0][1:] == (0, len(text)) else None


def why_not_stated(expected: float, tolerance: float, answer: str, question: str) -> str:
    """Empty where the answer states the number, and no rival to it."""
    # 13.6 - 13.5 is a hair over 0.1 in binary.
    margin = tolerance and tolerance + 4 * math.ulp(abs(expected) + tolerance)
    found = numbers_in(answer)
    hits = [index for index, number in enumerate(found) if abs(number[0] - expected) <= margin]
    if not hits:
        return "the answer does not hold it"
    if len(found) == 1 and not answer[: found[0][1]].strip() and not answer[found[0][2] :].strip(" .\n%"):
        return ""
    asked = {number[0] for number in numbers_in(question)}
    hits = [index for index in hits if found[index][0] not in asked]
    if not hits:
        return "it is also in the question, so it counts only as the whole answer; use `at` or another case"
    if any(_is_hedged(answer, found, index, hits) for index in hits):
        return "the answer offers it as one of several"
    if all(_DENIAL.search(_just_before(answer, found[index])) for index in hits):
        return "the answer denies it"
    return ""


def _just_before(answer: str, number: Found) -> str:
    return answer[max(0, number[1] - 12) : number[1]]


def _is_hedged(answer: str, found: tuple[Found, ...], index: int, hits: list[int]) -> bool:
    for rival in (index - 1, index + 1):
        if 0 <= rival < len(found) and rival not in hits:
            left, right = found[min(index, rival)], found[max(index, rival)]
            gap = answer[left[2] : right[1]]
            if len(gap) <= 40 and (_HEDGE.fullmatch(gap) or _RANGE_GAP.fullmatch(gap)):
                return True
            if gap.strip(" $€£%") == "and" and _BETWEEN.search(_just_before(answer, left)):
                return True
    return False
