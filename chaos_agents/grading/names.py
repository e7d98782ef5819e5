"""Decides whether an answer states one of the accepted names, however it is spelled."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

from chaos_agents.grading import cues
from chaos_agents.grading.admissions import says_it_failed
from chaos_agents.grading.markup import plain
from chaos_agents.grading.mentions import span_of
from chaos_agents.grading.number_words import in_digits
from chaos_agents.grading.question import Question, names_in
from chaos_agents.grading.verdicts import CORRECT, Grade, unclear, wrong
from chaos_agents.grading.words import FUNCTION_WORDS, clause_ends, fold, lower, stem, word_spans

_ARTICLES = frozenset("a an the le la les l el los las der die das il lo gli un une het".split())  # noqa: SIM905
_SHORT_FORMS = {"saint": "st", "mount": "mt", "doctor": "dr", "mister": "mr", "junior": "jr"}
_BETWEEN_ITEMS = re.compile(r",? (?:and|&) |, ")
_OR = r"(?:or|oder|ou|或者?|还是|или)"
_HEDGE_AFTER = re.compile(rf" ?{_OR} (?:maybe |perhaps |possibly |in )?(?=[A-Z])")
_HEDGE_BEFORE = re.compile(rf"[A-Z]\w+ {_OR} (?:maybe |perhaps |possibly |in )?\Z")
_UNSURE = re.compile(r"\b(?:either|maybe|perhaps|possibly|could be|might be|may be|not sure)\b")
_CORRECTED = re.compile(
    r"[^\n]{0,12}?\b(?:actually|correction|wait|i meant?|scratch that)\b"
    r"[^.\n]{0,30}?(?:it's|it is|i meant?|:) "
)
_NOT_YET = re.compile(
    r"\b(?:(?:if|once|when|before|until|unless|as soon as) (?:it|they|(?:your|the) \w+)"
    r"(?:'s| has| have| is| are| was| gets| been){0,2}|(?:will(?: \w+)?|'ll|yet to|waiting to) be) \Z"
)
_IS_NOT_THE = re.compile(r" (?:is|was)(?: not|n't) the (?!answer|right|correct|one\b)(\w+)")
_ALIAS = re.compile(r"\b(?:known as|called|named|aka)\b")
_REACH = 48
_MOST_PLACES = 200

_ABSENT = wrong("not-stated", "the answer does not state it")
_PARTLY = unclear("the answer holds only part of the name, or another spelling")


class _Name(NamedTuple):
    words: tuple[str, ...]
    joined: str
    content: frozenset[str]
    """The stems of the words that carry meaning."""


def _word(text: str) -> str:
    word = fold(text).replace(",", "")
    return _SHORT_FORMS.get(word, word)


def _words(prose: str) -> list[tuple[str, int, int]]:
    """Each word but articles and the s of a possessive, with its start and end."""
    found = [(_word(each[0]), *each.span()) for each in word_spans(prose)]
    return [each for each in found if not _is_filler(prose, *each)] or found


def _is_filler(prose: str, word: str, start: int, end: int) -> bool:
    if word == "s":
        return prose[start - 1 : start] == "'"
    # The letter in "vitamin A" is no article, and neither is an abbreviation.
    written, is_inside = prose[start:end], prose[max(0, start - 2) : start].rstrip(" ").isalnum()
    is_letter = written in ("A", "L") and (is_inside or prose[end : end + 1] not in (" ", "'"))
    return word in _ARTICLES and not is_letter and written not in ("LA", "UN", "IL")


@lru_cache(maxsize=4096)
def _spellings(name: str) -> tuple[_Name, ...]:
    """With its numbers in words and in digits."""
    prose = plain(name)
    texts = (prose, in_digits(prose))
    found = dict.fromkeys(tuple(word for word, _, _ in _words(text.replace("&", " and "))) for text in texts)
    return tuple(
        _Name(words, "".join(words), frozenset(stem(w) for w in words if w not in FUNCTION_WORDS))
        for words in found
        if words
    )


def _items_of(name: str) -> list[Sequence[_Name]]:
    """Of a name that is a list, whose order is free. "Paris, Texas" is none."""
    items = _BETWEEN_ITEMS.split(name)
    return list(map(_spellings, items)) if len(items) > 2 or (len(items) == 2 and "," not in name) else []


def grade_name(prose: str, accepted: Sequence[str], question: Question) -> Grade:
    names = [spelling for name in accepted for spelling in _spellings(name)]
    lists = [items for name in accepted if (items := _items_of(name))]
    prose = prose.replace("&", " and ")
    grades = []
    for text in dict.fromkeys((prose, in_digits(prose))):
        answer = _Text(text, question)
        grade = answer.grade(names)
        if grade is CORRECT or any(all(answer.grade(item) is CORRECT for item in items) for items in lists):
            return CORRECT
        grades.append(grade)
    return next((grade for grade in grades if grade is not _ABSENT), _ABSENT)


class _Text:
    def __init__(self, prose: str, question: Question) -> None:
        self._prose, self._lowered, self._question = prose, lower(prose), question
        self._words = _words(prose)
        self._stems = [stem(word) for word, _, _ in self._words]
        self._is_doubted = cache(self._clause_is_doubted)

    def grade(self, names: Sequence[_Name]) -> Grade:
        places = [(name, place) for name in names for place in self._places(name)]
        grades = [self._grade_place(name, *place) for name, place in places]
        if CORRECT in grades:
            is_rivalled = self._asserts_rival([self._words[first][1] for _, (first, _) in places], names)
            return unclear("the answer mentions it, and asserts another name") if is_rivalled else CORRECT
        if grades:
            return min(grades, key=lambda grade: grade.outcome == "wrong")
        return _PARTLY if any(map(self._holds_part, names)) else _ABSENT

    @cached_property
    def _by_start(self) -> dict[str, list[int]]:
        index = defaultdict(list)
        for place, (word, _, _) in enumerate(self._words):
            index[word[0]].append(place)
        return index

    def _places(self, name: _Name) -> Iterator[tuple[int, int]]:
        """The first and last word of each stretch that spells the name, whatever its spaces and plural."""
        words, count = self._words, 0
        for first in self._by_start.get(name.joined[0], ()):
            joined = ""
            for last in range(first, len(words)):
                word = words[last][0]
                # An initial may stand between two names, as in James J. Braddock.
                if (
                    joined
                    and len(word) == 1
                    and word.isascii()
                    and self._prose[words[last][1] : words[last][2] + 1] == f"{word.upper()}."
                    and not name.joined.startswith(joined + word)
                ):
                    continue
                if joined[-1:].isdigit() and word[0].isdigit() and joined + word in name.words:
                    break
                joined += word
                if _is_same(joined, name.joined):
                    yield first, last
                    count += 1
                if joined == name.joined or not name.joined.startswith(joined):
                    break
            if count > _MOST_PLACES:
                return

    def _grade_place(self, name: _Name, first: int, last: int) -> Grade:
        text, start, end = self._lowered, self._words[first][1], self._words[last][2]
        reach = max(0, start - _REACH)
        clause = bisect_right(self._clauses, start)
        is_denied = cues.DENIED_BEFORE.search(text, reach, start) or cues.DENIED_AFTER.match(text, end)
        other_role = _IS_NOT_THE.match(text, end) if self._question.focus else None
        if other_role and stem(other_role[1]) not in self._question.stems:
            return unclear("the answer denies something else of it")
        if is_denied or _CORRECTED.match(text, end):
            return wrong("denied", "the answer denies or withdraws it")
        if grade := self._is_doubted(clause):
            return grade
        is_state = self._prose[start:end].islower() and text.endswith(("ed", "sent", "paid"), start, end)
        if is_state and _NOT_YET.search(text, reach, start) and "will" not in self._question.lowered:
            return unclear("the answer holds it only as a condition or a prospect")
        if name.words == ("no",) and text[end : end + 1] == " ":
            return unclear('the answer holds "no" only before another word')
        if _HEDGE_AFTER.match(self._prose, end) or _HEDGE_BEFORE.search(self._prose, reach, start):
            if _UNSURE.search(text, reach, end + _REACH) or len(self._words) <= len(name.words) + 3:
                return wrong("hedged", "the answer offers it as one of several")
            return unclear("the answer gives it with another name, which may be a rival or a synonym")
        if name.content and name.content <= self._question.stems and self._repeats_question(first, last):
            return unclear("the answer may only repeat it from the question")
        if self._is_for_other_item(clause, name):
            return unclear("the answer may give it for another item")
        return CORRECT

    def _asserts_rival(self, starts: list[int], names: Sequence[_Name]) -> bool:
        """A clause gives what was asked to another name, and none with the accepted name speaks of that."""
        if not (focus := self._question.focus) or focus not in self._lowered:
            return False
        own = {bisect_right(self._clauses, start) for start in starts}
        if any(focus in (text := lower(self._clause_text(each))) or _ALIAS.search(text) for each in own):
            return False
        known = self._question.stems.union(*(name.content for name in names))
        for found in islice(_assertion_of(focus).finditer(self._prose), _MOST_PLACES):
            rival = names_in(found[1] or found[2])
            clause = bisect_right(self._clauses, found.end() - 1)
            # A name that follows at once may be the same thing's: "is Mumbai (Bombay)".
            is_apposed = clause + 1 in own and len(self._clause_text(clause + 1).split()) <= 4
            is_apposed &= not self._clause_text(clause).rstrip().endswith((".", "!"))
            if rival and rival.isdisjoint(known) and clause not in own and not is_apposed:
                return True
        return False

    @cached_property
    def _clauses(self) -> list[int]:
        return clause_ends(self._lowered)

    def _clause_is_doubted(self, index: int) -> Grade | None:
        clause = self._lowered[span_of(self._clauses, index)]
        if cues.WITHDRAWN.search(clause):
            return wrong("denied", "the answer denies or withdraws it")
        if says_it_failed(clause):
            return wrong("not-stated", "the answer mentions it without asserting it")
        return unclear("the answer holds it only in a question") if clause.endswith("?") else None

    def _repeats_question(self, first: int, last: int) -> bool:
        stems, pairs = self._stems, self._question.pairs
        around = [
            tuple(stems[place : place + 2]) for place in (first - 1, last) if 0 <= place < len(stems) - 1
        ]
        return len(around) == 2 and all(pair in pairs for pair in around)

    def _is_for_other_item(self, clause: int, name: _Name) -> bool:
        """As in "Alpha is in Lyon, and Beta is in Paris", where the question is about Alpha."""
        asked = self._question.stems
        ours = self._clause_text(clause)
        if not clause or names_in(ours) & asked or not names_in(ours) - name.content:
            return False
        earlier = next(
            (
                text
                for index in range(clause - 1, max(-1, clause - 4), -1)
                if (text := self._clause_text(index)).strip(" ,.")
            ),
            "",
        )
        frame, other_frame = (
            {word[0] for word in word_spans(text) if word[0].islower()} - {"and", "but", "while", "the"}
            for text in (ours, earlier)
        )
        return bool(frame) and frame == other_frame and bool(names_in(earlier) & asked)

    def _clause_text(self, index: int) -> str:
        return self._prose[span_of(self._clauses, index)][:300]

    @cached_property
    def _fresh(self) -> frozenset[str]:
        """The stems that the answer adds to the question's."""
        return frozenset(self._stems) - self._question.stems - FUNCTION_WORDS

    def _holds_part(self, name: _Name) -> bool:
        telling = name.content - self._question.stems
        held = sum(each in self._fresh or self._has_like(each) for each in telling)
        return held > 0 and 2 * held >= len(telling)

    @cached_property
    def _near_spellings(self) -> set[str]:
        return {variant for each in self._fresh if 5 <= len(each) <= 30 for variant in _less_one_letter(each)}

    def _has_like(self, word: str) -> bool:
        """One letter more, less or different."""
        return (
            len(word) >= 5 and word.isalpha() and not self._near_spellings.isdisjoint(_less_one_letter(word))
        )


@lru_cache(maxsize=512)
def _assertion_of(focus: str) -> re.Pattern[str]:
    """As in "the capital of Peru is Lima" and "Lima is Peru's capital"."""
    noun, name = rf"(?i:{re.escape(focus)})\b", r"[A-Z]\w{1,30}(?: [A-Z]\w{1,30}){0,3}"
    return re.compile(
        rf"(?:\b[Tt]he|'s) {noun}(?: (?:of|in|at)(?: \w{{1,30}}){{1,3}})?"
        rf" (?:is|was)(?: \w{{1,12}}ly| now)? ({name})"
        rf"|\b({name}) is (?:the|\w{{1,30}}'s)(?: current)? {noun}"
    )


def _less_one_letter(word: str) -> list[str]:
    return [word, *(word[:place] + word[place + 1 :] for place in range(1, len(word)))]


def _is_same(found: str, name: str) -> bool:
    shorter, longer = sorted((found, name), key=len)
    return found == name or (
        len(shorter) > 2 and shorter[-1].isalpha() and longer in (f"{shorter}s", f"{shorter}es")
    )
