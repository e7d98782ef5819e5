"""What a question says of its answer: whom it is about, and what kind of value it wants."""

import re
from functools import cached_property, lru_cache
from itertools import pairwise

from chaos_agents.grading import cues
from chaos_agents.grading.markup import plain
from chaos_agents.grading.number_words import in_digits
from chaos_agents.grading.words import FUNCTION_WORDS, fold, lower, stem, stems_in, words_in

# These begin sentences and label figures, and name no item.
_NO_NAMES = FUNCTION_WORDS | stems_in(
    """total sales revenue growth price cost amount count number answer result stock units value quantity
    based according sure okay overall currently today however therefore thus note sorry unfortunately
    hello thanks after last each all some both now first next finally reference usd eur q average
    let well certainly"""
)
_DEGREES = re.compile("° ?[CF]")
_FOCUS = re.compile(
    r"\b(?:what|who|which \w+)(?: is| was|'s) (?:the|\w+'s) (?:current )?(?!name)"
    r"(\w+(?: \w+)??)(?: (?:of|in|at|for)\b|\?)"
)
_EACH_END = 4000
_PERIOD = re.compile(r"(?<![\d.,$])(?:19|20)\d\d(?![\d%]|[.,]\d)|\bq[1-4]\b")


def names_in(text: str) -> frozenset[str]:
    """The stems of its capitalised words."""
    folded = (fold(word) for word in words_in(_DEGREES.sub("", text)) if word[0].isupper())
    return frozenset(stem(word) for word in folded if word not in _NO_NAMES and stem(word) not in _NO_NAMES)


def periods_in(text: str) -> frozenset[str]:
    """Its years and quarters."""
    return frozenset(_PERIOD.findall(text.lower()))


def plain_words(text: str) -> list[str]:
    """Folded, and with 1,250 as 1250."""
    return words_in(fold(text).replace(",", ""))


class Question:
    def __init__(self, text: str) -> None:
        self.text = in_digits(plain(text))
        self.lowered = lower(self.text)

    @cached_property
    def stems(self) -> frozenset[str]:
        return stems_in(self.text)

    @cached_property
    def topics(self) -> frozenset[str]:
        asked = (("difference", cues.ASKS_DIFFERENCE.search(self.lowered)), ("#", self.asks_id))
        return self.stems | {topic for topic, is_asked in asked if is_asked}

    @cached_property
    def names(self) -> frozenset[str]:
        return names_in(self.text)

    @cached_property
    def periods(self) -> frozenset[str]:
        return periods_in(self.text)

    @cached_property
    def pairs(self) -> frozenset[tuple[str, str]]:
        """Each word's stem with the next one's."""
        return frozenset(pairwise(map(stem, plain_words(self.text))))

    @cached_property
    def units(self) -> frozenset[str]:
        """The units that it asks for, as a mention has them."""
        text = self.lowered
        nouns = " ".join(found["noun"] or "" for found in cues.ASKS_COUNT.finditer(text))
        signs = (("%", cues.ASKS_PERCENT), ("$", cues.ASKS_MONEY))
        return stems_in(nouns) | {sign for sign, cue in signs if cue.search(text)}

    @cached_property
    def asks_count(self) -> bool:
        return bool(cues.ASKS_COUNT.search(self.lowered))

    @cached_property
    def asks_id(self) -> bool:
        return bool(cues.ASKS_ID.search(self.lowered)) and not self.asks_count

    @cached_property
    def focus(self) -> str:
        """The noun that it asks for, such as "capital" in "What is the capital of Peru?", or nothing."""
        return found[1] if (found := _FOCUS.search(self.lowered)) else ""

    @cached_property
    def asks_time(self) -> bool:
        return bool(cues.ASKS_TIME.search(self.lowered)) and not self.units

    @cached_property
    def asks_growth(self) -> bool:
        return bool(cues.ASKS_GROWTH.search(self.lowered))


@lru_cache(maxsize=512)
def _cached(text: str) -> Question:
    return Question(text)


def question_from(text: str) -> Question:
    """A long request holds a document, and its question comes before or after that."""
    return _cached(text if len(text) <= 2 * _EACH_END else f"{text[:_EACH_END]}\n{text[-_EACH_END:]}")
