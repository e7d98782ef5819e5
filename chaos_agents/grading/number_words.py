"""Writes spelled numbers in digits: those of seven European languages with text2num, and Han numerals."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from chaos_agents.grading.markup import SPELLED
from chaos_agents.grading.words import LETTER, lower

# Words that are common in one language and rare in the others.
_COMMON_WORDS = {
    "en": "the is are was were of and it has have there that sold with for to you not",
    "de": "der das ist sind und hat haben wurden gibt es beträgt von mit auf",
    "fr": "le les est sont et il des une du nous avons vendu sur pour",
    "es": "el los las es son hay y fue fueron del tiene vendió una con",
    "pt": "os são há foi foram é tem vendeu uma em não com",
    "it": "il gli è sono di ha stati della ci venduto che",
    "nl": "het een zijn van heeft er op verkocht",
}
_VOCABULARIES = {language: frozenset(words.split()) for language, words in _COMMON_WORDS.items()}
_JOINING = frozenset(("and", "point", "et", "virgule", "y", "coma", "e", "vírgula", "virgola", "komma"))
_ARTICLES = frozenset(("one", "un", "une", "uno", "una", "um", "uma", "ein", "eine", "een"))
_VAGUE = frozenset(("hundreds", "thousands", "millions", "billions", "millones", "millionen", "milhões"))
_ALSO_ENGLISH = frozenset(
    ("due", "once", "sept", "cent", "cents", "seize", "elf", "otto", "dos", "mil", "null")
)
_BEFORE_A_COUNT = re.compile(r"(?:^|\b(?:is|was|are|only|just|exactly|has|have|sold)|[:=])[\s*]*$")
_AFTER_A_PRONOUN = re.compile(r" (?:of|moment|second|more|another|that|who|way|thing|can|could)\b")
_BEFORE_A_SCALE = re.compile(r"(?:\d|\b(?:per|pour|por))\s?$")
_HALF = re.compile(
    r"(?<![\w.,-])(?<!hundred )(?<!ty )(?:(\d{1,3}|[A-Za-z-]{3,14}) and a half\b|[Hh]alf a(?= [mb]illion))"
)
_WORD = re.compile(rf"{LETTER}+")
# text2num takes time quadratic in its input, so it gets one number at a time.
_MOST_WORDS, _LONGEST_WORD = 24, 120
_HAN = "〇零一二两兩三四五六七八九十百千万萬亿億"
_HAN_NUMBER = re.compile(rf"(?<![\d{_HAN}第])(?<!\d )(?!百分)[{_HAN}]{{1,30}}(?:点[{_HAN[:13]}]{{1,10}})?")
_HAN_COUNTER = re.compile(r"[\s。.,]|$|[个個件台人名元円本只辆张次天岁歳つ点]|です")
_HAN_PERCENT = re.compile(rf"百分之({SPELLED}?[\d.]{{1,20}})")


def languages_of(lowered: str) -> tuple[str, ...]:
    """The likeliest of those that text2num reads, or none where the text has none of their common words."""
    words = set(_WORD.findall(lowered))
    votes = {language: len(words & vocabulary) for language, vocabulary in _VOCABULARIES.items()}
    most = max(votes.values())
    return tuple(language for language, count in votes.items() if count == most > 0)


def in_digits(text: str) -> str:
    """Each number that was spelled gets a mark. Ordinals, and "one" as an article or pronoun, stay words."""
    languages = languages_of(lower(text)) or (tuple(_VOCABULARIES) if len(text) < 60 else ("en",))
    if "half" in text or "Half" in text:
        text = _HALF.sub(_half_in_digits, text)
    for language in languages:
        text = "".join(_replaced(text, language, _ALSO_ENGLISH if len(languages) > 1 else frozenset()))
    if not text.isascii():
        text = _HAN_PERCENT.sub(r"\1%", _HAN_NUMBER.sub(_han_in_digits, text))
    return text


def _half_in_digits(found: re.Match[str]) -> str:
    if not found[1]:
        return f"{SPELLED}0.5"
    whole = found[1] if found[1].isdigit() else _converted(found[1].lower(), "en")
    return f"{SPELLED}{whole}.5" if whole.isdigit() else found[0]


def _replaced(text: str, language: str, doubtful: frozenset[str]) -> Iterator[str]:
    lowered, done = lower(text), 0
    for start, end in _runs(lowered, language):
        run, before = lowered[start:end], lowered[max(0, start - 12) : start]
        if run in _ARTICLES:
            is_count = (
                _BEFORE_A_COUNT.search(before) and not _AFTER_A_PRONOUN.match(lowered, end)
                if run == "one"
                else len(text) < len(run) + 3
            )
            if not is_count:
                continue
        elif (
            _BEFORE_A_SCALE.search(before) or run in _VAGUE or (run in doubtful and len(text) > len(run) + 2)
        ):
            continue
        yield text[done:start] + SPELLED + _converted(run, language)
        done = end
    yield text[done:]


def _runs(lowered: str, language: str) -> Iterator[tuple[int, int]]:
    """Where number words follow one another."""
    start = end = reach = count = 0
    for word in _WORD.finditer(lowered):
        is_next = 0 < count < _MOST_WORDS and lowered[reach : word.start()] in (" ", "-")
        if len(word[0]) <= _LONGEST_WORD and _converted(word[0], language).isdigit():
            if not is_next:
                if count:
                    yield start, end
                start, count = word.start(), 0
            end, reach, count = word.end(), word.end(), count + 1
        elif is_next and reach == end and word[0] in _JOINING:
            reach = word.end()
    if count:
        yield start, end


@lru_cache(maxsize=16384)
def _converted(words: str, language: str) -> str:
    from text_to_num import alpha2digit  # Shims import this package, and never read a number.

    return str(alpha2digit(words, language, 0))


def _han_in_digits(found: re.Match[str]) -> str:
    # Alone, a numeral is often part of a word, as in 一下 and 十分.
    if (len(found[0]) == 1 and not _HAN_COUNTER.match(found.string, found.end())) or found[0] in (
        "万一",
        "千万",
    ):
        return found[0]
    whole, _, fraction = found[0].replace("两", "二").replace("兩", "二").partition("点")
    total = section = digits = 0
    for value in (int(unicodedata.numeric(numeral)) for numeral in whole):
        if value < 10:
            digits = digits * 10 + value
        elif value < 10_000:
            section, digits = section + (digits or 1) * value, 0
        else:
            total, section, digits = total + (section + digits or 1) * value, 0, 0
    decimals = "".join(str(int(unicodedata.numeric(numeral))) for numeral in fraction)
    return f"{SPELLED}{total + section + digits}" + (f".{decimals}" if decimals else "")
