# ruff: noqa: RUF001
"""Splits text into words, sentences and clauses, in spaced and unspaced scripts."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property, lru_cache

UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""The scripts in which a word may touch the next one, or its particle, for a character class."""
LETTER = r"[A-Za-zÀ-ÖØ-öø-ɏЀ-џ]"
"""Latin and Cyrillic. A class of all letters would be slow to compile into every cue."""

# Each character of an unspaced script counts as a word. Indic vowel signs are part of theirs.
_WORD = re.compile(
    rf"[{UNSPACED}]|\d+(?:[.,]\d+)*|(?:[^\W\d_{UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])+(?:\+\+|#)?"
)
_ACCENT = re.compile(r"[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "ð": "d"})
_ABBREVIATIONS = "approx ca vs mr mrs ms dr st no nr rs mio mrd inc ltd est env aprox jr sr тыс млн"
_SENTENCE_END = re.compile(
    r"[\n。]|[!?؟।](?![!?])|\.(?=[\"')]?(?:\s|$))(?<!\b[a-z]\.)"
    + "".join(rf"(?<!\b{word}\.)" for word in _ABBREVIATIONS.split())
)
_CLAUSE_END = re.compile(
    r"[,:](?!\d)|(?<!\d)[,:]|[;、،—()]| [-–] |但是?|不过|而|ですが|ましたが|でしたが|지만"
    r"|\b(?:and|but|while|whereas|so|however|although|though|because|then|und|aber|sondern|während|et|mais"
    r"|y|pero|sino|mientras|mas|ma|mentre|maar|и|но|а)\b(?!-)"
)
FUNCTION_WORDS = frozenset(
    """a an the of in on at to for from by with as and or but if so than then that this these those it its is
    are was were be been being am do does did has have had will would can could should may might not no yes i
    you he she we they me him her us them my your his our their there here what which who whom whose when
    where why how many much s t about also only just very please
    der die das den dem des ein eine einen einem einer und ist sind war hat haben wie viele viel von im zu es
    le la les l un une du de d et est sont combien quel quelle que qui en au aux il elle
    el los las una del y son cuantos cuantas cual se por con o os um uma da e quantos lo gli di het een van
    в и на сколько 的 了 是 の は が を に で す か""".split()  # noqa: SIM905
)
_IRREGULAR = {
    "sold": "sell",
    "sales": "sell",
    "made": "make",
    "bought": "buy",
    "paid": "pay",
    "spent": "spend",
    "grew": "grow",
    "growth": "grow",
    "won": "win",
    "lost": "lose",
    "people": "person",
    "feet": "foot",
}
_ENDING = re.compile(r"(?<=\w{3})(?:ies|ied|ing|ed|es|(?<!s)s|e|y)$")


def any_of(spaced: str, unspaced: str = "") -> str:
    """A pattern for alternatives that are whole words, and for some that need no space around them."""
    words, others = (
        "|".join(line.strip() for line in each.strip().split("\n")) for each in (spaced, unspaced)
    )
    return rf"(?:(?<!{LETTER})(?:{words})(?!{LETTER})" + (f"|{others})" if others else ")")


class Phrases:
    """Alternatives as for `any_of`, in which ~ and ~~ stand for a short and a long stretch of one sentence.

    They are compiled at their first use, since most processes never need them.
    """

    def __init__(self, spaced: str, unspaced: str = "") -> None:
        self._source = spaced, unspaced

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        source = any_of(*self._source).replace("~~", "[^.!?\n。]{0,60}?").replace("~", "[^.!?\n。]{0,25}?")
        # A word without end, such as a long hash, must not make the search quadratic.
        source = source.replace(r"\w+", r"\w{1,24}").replace(r"\w*", r"\w{0,24}").replace("]+", "]{1,24}")
        return re.compile(source, re.MULTILINE)

    def search(self, lowered: str) -> bool:
        return bool(self.pattern.search(lowered))


def lower(text: str) -> str:
    """In lower case, with every character in its place."""
    return text.replace("İ", "I").lower()


def fold(text: str) -> str:
    """Without case and accents."""
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def words_in(text: str) -> list[str]:
    return _WORD.findall(text)


def word_spans(text: str) -> Iterator[re.Match[str]]:
    return _WORD.finditer(text)


@lru_cache(maxsize=8192)
def stem(folded: str) -> str:
    """The same for most forms of a word."""
    return _ENDING.sub("", _IRREGULAR.get(folded, folded))


def stems_in(text: str) -> frozenset[str]:
    """Of the words that carry meaning."""
    return frozenset(stem(word) for word in words_in(fold(text)) if word not in FUNCTION_WORDS)


def sentence_ends(lowered: str) -> list[int]:
    """The last is the end of the text."""
    return [*(found.end() for found in _SENTENCE_END.finditer(lowered)), len(lowered)]


def clause_ends(lowered: str) -> list[int]:
    """A conjunction begins the next clause. The last is the end of the text."""
    return sorted({*sentence_ends(lowered), *(found.start() for found in _CLAUSE_END.finditer(lowered))})


def pieces(text: str, ends: list[int]) -> Iterator[str]:
    return (text[start:end] for start, end in zip([0, *ends], ends, strict=False))
