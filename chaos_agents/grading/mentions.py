"""Gives each number of a text its role: asserted, working, denied, one of several, and so on.

Roles follow from the words alone and never from the digits, so texts that differ only in digits share them.
"""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from chaos_agents.grading import cues
from chaos_agents.grading.admissions import says_it_failed
from chaos_agents.grading.markup import BOXED, SPELLED, plain
from chaos_agents.grading.number_words import in_digits, languages_of
from chaos_agents.grading.numbers import Numeral, numerals_in
from chaos_agents.grading.words import FUNCTION_WORDS, clause_ends, fold, lower, sentence_ends, stem

Role = Literal["claim", "operand", "denied", "doubted", "hedged", "reference", "bound", "incidental", "date"]

FIRST_YEAR, LAST_YEAR = 1500, 2100
_REACH = 48
"""How many characters before a number a cue may begin."""
_LONGEST_CACHED = 1000
_ONE_DIGIT = bytes.maketrans(b"012345678", b"999999999")
_LABEL = re.compile(r"([^\W\d]+)\"?: ?\Z")
_ONLY_A_UNIT = re.compile(r"\s?[^\s\d]{0,20}\s*")
_LEADING_CUES = (
    *(cues.ANSWER_BEFORE, cues.RESULT_BEFORE, cues.SECONDARY_BEFORE, cues.FALL_BEFORE, cues.YEAR_BEFORE),
    *(cues.DENIED_BEFORE, cues.DAY_BEFORE, cues.NAMING_BEFORE, cues.RETRIED_BEFORE, cues.BOUND_BEFORE),
    cues.REFERENCE_BEFORE,
)
SUBJECT = re.compile(r"\s*([A-Z][a-z]+)(?<!s) ([a-z]+) ")
_POINT_SCRIPTS = re.compile(r"[\u0900-\u0dff\u3040-\u9fff\uac00-\ud7af]")


@dataclass(slots=True, eq=False)
class Mention:
    numeral: Numeral
    sentence: int
    clause: int
    role: Role = "claim"
    unit: str = ""
    """The stem of what it counts, % or $."""
    topic: str = ""
    """What it counts or names, such as attempts or an order. A question about that makes it a claim."""
    group: list["Mention"] | None = None
    """The alternatives that it is one of."""
    is_final: bool = False
    is_result: bool = False
    is_aside: bool = False
    is_secondary: bool = False
    """It follows a preposition, as in "across 3 regions"."""
    is_fall: bool = False
    may_be_year: bool = False


class Layout(NamedTuple):
    mentions: tuple[Mention, ...]
    sentence_ends: list[int]
    clause_ends: list[int]
    has_decimal_point: bool
    """Its language writes one and a half as 1.5."""
    simple: tuple[tuple[slice, float, bool], ...]
    """The digits, factor and `may_be_year` of each number, where all are plain claims of one sentence."""
    subject: str
    """The name that the sentence of those begins with, if any."""
    qualifiers: tuple[slice, ...]
    """Where the text has a `cues.QUALIFIER`."""


def lay_out(text: str) -> tuple[str, Layout]:
    """The text as plain prose, and the numbers in that."""
    if len(text) <= _LONGEST_CACHED and (layout := _if_plain(_shape(text))):
        return text, layout
    prose = in_digits(plain(text))
    shape = _shape(prose)
    return prose, _of_shape(shape) if len(shape) <= _LONGEST_CACHED else _Reader(shape.decode()).layout()


def _shape(text: str) -> bytes:
    return text.encode(errors="replace").translate(_ONE_DIGIT)


@lru_cache(maxsize=2048)
def _if_plain(shape: bytes) -> Layout | None:
    text = shape.decode()
    return _of_shape(shape) if in_digits(plain(text)) == text else None


@lru_cache(maxsize=2048)
def _of_shape(shape: bytes) -> Layout:
    return _Reader(shape.decode()).layout()


def span_of(ends: list[int], index: int) -> slice:
    return slice(ends[index - 1] if index else 0, ends[index])


@lru_cache(maxsize=4096)
def _cues_before(before: str) -> dict[re.Pattern[str], re.Match[str]]:
    return {cue: found for cue in _LEADING_CUES if (found := cue.search(before))}


class _Reader:
    def __init__(self, prose: str) -> None:
        self._prose, self._text = prose, lower(prose)
        self._sentences, self._clauses = sentence_ends(self._text), clause_ends(self._text)
        # A long clause may hold many numbers, and is read once.
        self._role_in_clause = cache(self._clause_role)
        self._is_doubted = cache(self._sentence_is_doubted)

    def layout(self) -> Layout:
        mentions = tuple(map(self._mention, numerals_in(self._text)))
        for left, right in pairwise(mentions):
            if left.sentence == right.sentence and right.numeral.start - left.numeral.end <= _REACH:
                self._relate(left, right)
        self._mark_lists(mentions)
        self._mark_corrections([each for each in mentions if each.role == "claim"])
        self._mark_closing_line(mentions)
        has_point = "en" in languages_of(self._text) or bool(_POINT_SCRIPTS.search(self._text))
        qualifiers = tuple(slice(*found.span()) for found in cues.QUALIFIER.finditer(self._text))
        if len({each.sentence for each in mentions}) != 1 or not all(map(_is_plain, mentions)):
            return Layout(mentions, self._sentences, self._clauses, has_point, (), "", qualifiers)
        simple = tuple((each.numeral.digits, each.numeral.factor, each.may_be_year) for each in mentions)
        subject = SUBJECT.match(self._prose[span_of(self._sentences, mentions[0].sentence)])
        name = subject[1] if subject and subject[2] not in FUNCTION_WORDS else ""
        return Layout(mentions, self._sentences, self._clauses, has_point, simple, name, qualifiers)

    def _mention(self, numeral: Numeral) -> Mention:
        text, start, end = self._text, numeral.start, numeral.end
        place = numeral.digits.start
        mention = Mention(numeral, bisect_right(self._sentences, place), bisect_right(self._clauses, place))

        before = text[max(0, start - _REACH) : start]
        follows = _cues_before(before).get

        mention.unit = self._unit(numeral)
        mention.is_final = BOXED in numeral.marks or bool(follows(cues.ANSWER_BEFORE))
        mention.is_result = bool(follows(cues.RESULT_BEFORE))
        mention.is_secondary = bool(follows(cues.SECONDARY_BEFORE)) or text[end : end + 1] == "-"
        mention.is_fall = bool(follows(cues.FALL_BEFORE) or cues.FALL_AFTER.match(text, end))
        mention.is_aside = before.rfind("(") > max(before.rfind(")"), before.rfind("\n"))
        is_bare = not (numeral.is_money or numeral.is_percent or numeral.scale)
        if is_bare and end - start == 4 + len(numeral.marks) and numeral.form == "plain":
            mention.may_be_year = bool(follows(cues.YEAR_BEFORE) or cues.YEAR_AFTER.match(text, end))
        if follows(cues.DENIED_BEFORE) or cues.DENIED_AFTER.match(text, end):
            mention.role = "denied"
        elif (role := self._role_in_clause(mention.clause)) and not (mention.is_result and role == "doubted"):
            mention.role = role
        elif self._is_doubted(mention.sentence) and not (mention.is_result or mention.is_final):
            mention.role = "doubted"
        elif numeral.form == "date" or (
            is_bare and (follows(cues.DAY_BEFORE) or cues.DAY_AFTER.match(text, end))
        ):
            mention.role = "date"
        elif is_bare and (
            topic := self._topic(mention, follows(cues.NAMING_BEFORE), follows(cues.RETRIED_BEFORE))
        ):
            mention.role, mention.topic = "incidental", topic
        elif follows(cues.BOUND_BEFORE):
            mention.role = "bound"
        elif follows(cues.REFERENCE_BEFORE):
            mention.role = "reference"
        elif not (mention.is_result or mention.is_final) and cues.REFERENCE_AFTER.match(text, end):
            mention.role, mention.topic = "reference", "difference"
        elif not mention.is_result and cues.LEFT_SIDE.match(text, end):
            mention.role = "operand"
        return mention

    def _unit(self, numeral: Numeral) -> str:
        if numeral.is_percent or numeral.is_money:
            return "%" if numeral.is_percent else "$"
        if (found := cues.UNIT.match(self._text, numeral.end)) and fold(found[1]) not in FUNCTION_WORDS:
            return "$" if cues.MONEY.fullmatch(found[1]) else stem(fold(found[1][:40]))
        label = _LABEL.search(self._prose, max(0, numeral.start - _REACH), numeral.start)
        # A capital is more often an item's name than a quantity's.
        return stem(fold(label[1])) if label and label[1][0].islower() else ""

    def _topic(self, mention: Mention, naming: re.Match[str] | None, retried: re.Match[str] | None) -> str:
        end = mention.numeral.end
        if mention.is_result or mention.is_final:
            return ""
        if found := cues.ATTEMPTS_AFTER.match(self._text, end):
            return stem(found["topic"])
        # In "we order 12 boxes", the word before the number does not name it.
        counts = (unit := cues.UNIT.match(self._text, end)) and unit[1].endswith("s") and len(unit[1]) > 3
        if naming and not counts:
            return stem(naming["topic"].strip("_."))
        return "attempt" if retried else "rank" if cues.ORDINAL_AFTER.match(self._text, end) else ""

    def _clause_role(self, index: int) -> Role | None:
        clause = self._text[span_of(self._clauses, index)]
        if cues.WITHDRAWN.search(clause):
            return "denied"
        return "doubted" if cues.SUPPOSED.match(clause) or says_it_failed(clause.lstrip()) else None

    def _sentence_is_doubted(self, index: int) -> bool:
        """It is a question, with no clause before it that might be a statement."""
        span = span_of(self._sentences, index)
        sentence = self._text[span]
        return sentence.endswith("?") and not any(sign in sentence for sign in ",;—:")

    def _relate(self, left: Mention, right: Mention) -> None:
        text, start = self._text, left.numeral.start
        gap = text[left.numeral.end : right.numeral.start]
        before = text[max(0, start - _REACH) : start]
        operator = cues.OPERATOR.fullmatch(gap)
        if operator and (not operator["dash"] or cues.EQUATED.match(text, right.numeral.end)):
            left.role = right.role = "operand"
            left.is_final = False
        elif left.role == "operand" and cues.ASSERTED_BEFORE.search(gap):
            right.is_result = True
        elif left.role != "claim" or right.role != "claim" or left.may_be_year != right.may_be_year:
            return
        elif cues.ALTERNATIVE.fullmatch(gap):
            if right.unit and right.unit != left.unit and (left.unit or "," in gap or "(" in gap):
                right.is_aside = True
            else:
                _join(left, right)
        elif cues.RANGE.fullmatch(gap) or gap.endswith(" to "):
            if "from" in before[-12:] and cues.CHANGE.search(before):
                left.role = "reference"
            elif (
                cues.RANGE.fullmatch(gap)
                and left.unit in ("", right.unit)
                and (gap != " - " or left.unit == right.unit)
            ):
                _join(left, right)
        elif cues.RANGE_START.search(before) and len(gap) < 8:
            _join(left, right)
        elif gap.endswith(" from ") and cues.CHANGE.search(before):
            right.role = "reference"

    def _mark_lists(self, mentions: tuple[Mention, ...]) -> None:
        for first, second, third in zip(mentions, mentions[1:], mentions[2:], strict=False):
            pairs = ((first, second), (second, third))
            if all(
                a.role in ("claim", "hedged")
                and b.role in ("claim", "hedged")
                and cues.LISTING.fullmatch(self._text, a.numeral.end, b.numeral.start)
                for a, b in pairs
            ):
                for a, b in pairs:
                    _join(a, b)

    def _mark_corrections(self, claims: list[Mention]) -> None:
        for earlier, later in pairwise(claims):
            is_alike = earlier.unit == later.unit or not (earlier.unit and later.unit)
            start, end = earlier.numeral.end, later.numeral.start
            if (
                is_alike
                and SPELLED not in later.numeral.marks
                and cues.CORRECTION.search(self._text, start, end)
            ):
                earlier.role = "denied"

    def _mark_closing_line(self, mentions: tuple[Mention, ...]) -> None:
        """After prose, a last line that holds only a value is the answer."""
        if len(mentions) < 2 or mentions[-1].role not in ("claim", "operand"):
            return
        text, last = self._text, mentions[-1].numeral
        line = text.rfind("\n", 0, last.start) + 1
        if not line or not _ONLY_A_UNIT.fullmatch(text, last.end):
            return
        previous = text[:line].rstrip().rpartition("\n")[2]
        is_prose = "=" in previous or len(previous.split()) > 3
        if is_prose and cues.ANSWER_LABEL.fullmatch(text, line, last.start):
            mentions[-1].is_final = True


def _join(left: Mention, right: Mention) -> None:
    group = left.group or [left]
    if right.group is not group:
        group.append(right)
    left.group = right.group = group
    left.role = right.role = "hedged"


def _is_plain(mention: Mention) -> bool:
    numeral = mention.numeral
    is_usual = numeral.form in ("plain", "ambiguous") and not numeral.power
    return (
        is_usual
        and mention.role == "claim"
        and not (mention.is_fall or mention.is_final or mention.is_result)
    )
