# ruff: noqa: RUF001
"""Finds the numerals in a text and gives their values, whatever the locale."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from chaos_agents.grading.words import LETTER, any_of

_PLAIN = re.compile(r"([-\u2212])?[$€£]?((?:\d{1,3}(?:,\d{3})+|\d+|(?=\.\d))(?:\.\d+)?(?:[eE][-+]?\d+)?)")
_SCALES = {
    1e2: "hundred 百",
    1e3: "thousand thousands k tsd tausend mil mille mila duizend тыс тысяч тысячи тысяча 千 천",
    1e4: "万 萬 만",
    1e5: "lakh lakhs लाख",
    1e6: "million millions m mm mn mio millionen millón millones milhão milhões milione milioni miljoen mln"
    " млн миллион миллиона миллионов 百万",
    1e7: "crore crores करोड़ 千万",
    1e8: "亿 億 억",
    1e9: "billion billions b bn mrd milliarde milliarden milliard milliards miliardi bilhões miljard млрд",
    1e12: "trillion trillions tn 万亿 兆",
    12: "dozen",
}
_SCALE_OF = {word: scale for scale, words in _SCALES.items() for word in words.split()}
_SCALE = "|".join(sorted(_SCALE_OF, key=len, reverse=True))
_HAN_SCALE = "[百千万萬亿億천만억]"
_HAN_PART = re.compile(rf"([\d,.]+)({_HAN_SCALE}*)")
_CODES = "usd|eur|gbp|jpy|cny|rmb|inr|chf|cad|aud|brl|rs"
_PERCENT = any_of(r"p(?:er|our|or)\s?ci?ento?|pct|prozent|процент[а-я]*", "パーセント|퍼센트")
_DIGITS = (
    r"\d{1,3}(?:,\d{2,3}){1,9}(?<=\d{3})(?:\.\d+)?(?!\d)|\d{1,3}(?:\.\d{3}){1,9}(?:,\d+)?(?!\d|\.\d)"
    r"|\d{1,3}(?:[ '_]\d{3}){1,9}(?:[.,]\d+)?(?!\d)|\d+,\d+(?![,\d]\d)|\d+(?:\.\d+)?|\.\d+"
)
_TOKEN = re.compile(
    # Dates, times and versions come first, and then ids: words in which letters and digits alternate.
    rf"""(?P<date>(?<![\d.])(?:\d{{4}}-\d\d-\d\d(?:t[\d:.]{{1,20}}z?)?|\d\d?/\d\d?/\d{{4}}|\d\d?:\d\d(?::\d\d)?
        |\d{{1,4}}(?:\.\d\d?){{2}}\d{{0,2}}(?:\.\d{{1,3}})?)(?!\d))
    |(?<![0-9a-z])(?:[0-9a-f]{{8}}(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}}
        |(?!(?:{_CODES})\.?\d|x\d)[a-z]++[-_]?\d[0-9a-z]*+(?:[-_.][0-9a-z]*\d[0-9a-z]*+)*+
        |\d++(?!x\d|e\d+\b)[a-z]++\d[0-9a-z]*+(?:-[0-9a-z]++)*+)
    |(?P<marks>[\x1d-\x1f]{{0,3}})
        (?P<minus>(?<![\d)%a-z])[-–]|\b(?:minus|negative)\ (?<!\d\ minus\ )\x1f?|[负負]|マイナス)?
        (?P<currency>[$€£¥₹₩₽]\ ?|(?:{_CODES})\.?\ ?)?(?P<inner_minus>(?<=[$€£])-)?(?<!\d)
        (?:(?P<han>(?:\d{{1,4}}{_HAN_SCALE}{{1,2}}\ ?){{1,4}}\d[\d,]{{0,4}}{_HAN_SCALE}{{0,2}})
          |(?P<fraction>(?:\d{{1,3}}\ )?\d{{1,3}}/\d{{1,3}})(?![\d/]|[.,]\d)
          |(?P<digits>(?!(?<=[a-z.])\.)(?:{_DIGITS}))
           (?:(?:e|\ ?[x×*]\ ?\d\d\^)(?P<power>[-+]?\d{{1,3}})(?!\d))?
           (?:\ ?(?P<scale>{_SCALE})(?!(?<=[a-zа-я])(?:{LETTER}|/)))?)
        (?P<percent>\ ?(?:%|{_PERCENT}))?
    """,
    re.VERBOSE,
)
_AMBIGUOUS = re.compile(r"\d{1,3}[.,]\d{3}")
_NO_DIGIT = re.compile(r"\D")


class Numeral(NamedTuple):
    """Where a number is written, and how. It holds no digit, so it serves every text of the same shape."""

    start: int
    end: int
    digits: slice
    form: str
    """plain, local (other separators), spaced, ambiguous (1.250 or 1,250), fraction, han or date."""
    factor: float
    """Its sign times its scale word."""
    power: slice | None
    scale: str
    marks: str
    is_money: bool
    is_percent: bool


def as_number(value: object) -> float | None:
    """The number that a value is as a whole, "1,250" included."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    found = _PLAIN.fullmatch(str(value).strip())
    return float(("-" if found[1] else "") + found[2].replace(",", "")) if found else None


def numerals_in(lowered: str) -> Iterator[Numeral]:
    """Digits that are part of a word, such as Q4 or a UUID, are passed over."""
    for found in _TOKEN.finditer(lowered):
        form = next((name for name in ("digits", "date", "fraction", "han") if found[name]), None)
        if form:
            scale = found["scale"] or ""
            yield Numeral(
                *found.span(),
                digits=slice(*found.span(form)),
                form=_form_of(found[form]) if form == "digits" else form,
                factor=(-1 if found["minus"] or found["inner_minus"] else 1) * _SCALE_OF.get(scale, 1),
                power=slice(*found.span("power")) if found["power"] else None,
                scale=scale,
                marks=found["marks"] or "",
                is_money=bool(found["currency"]),
                is_percent=bool(found["percent"]),
            )


def _form_of(digits: str) -> str:
    if _AMBIGUOUS.fullmatch(digits):
        return "ambiguous"
    if " " in digits:
        return "spaced"
    return "plain" if _PLAIN.fullmatch(digits) else "local"


def value_of(numeral: Numeral, text: str) -> float:
    """An ambiguous one is read as in English. A date, and a division by zero, are NaN."""
    digits, form = text[numeral.digits], numeral.form
    if form in ("plain", "ambiguous"):
        size = float(digits.replace(",", ""))
        if digits.startswith("0,"):
            size /= 1000
    elif form == "fraction":
        *whole, above, below = map(float, _NO_DIGIT.split(digits))
        size = sum(whole) + above / below if below else math.nan
    elif form == "han":
        size = _han_value(digits)
    else:
        size = math.nan if form == "date" else _local_value(digits)
    if numeral.power:
        size *= float(f"1e{text[numeral.power]}")
    return size * numeral.factor


def other_locale(numeral: Numeral, text: str) -> float:
    """The value of an ambiguous numeral where the comma is the decimal sign."""
    digits = text[numeral.digits]
    return math.nan if digits[0] == "0" else float(digits.replace(".", "").replace(",", ".")) * numeral.factor


def _local_value(digits: str) -> float:
    *groups, last = _NO_DIGIT.split(digits)
    sign = digits[-len(last) - 1 : -len(last)]
    is_decimal = sign in (".", ",") and digits.count(sign) == 1
    return float("".join(groups) + ("." if is_decimal else "") + last)


def _han_value(digits: str) -> float:
    """As in 1億2千5百万."""
    total = section = 0.0
    for number, scales in _HAN_PART.findall(digits):
        value = float(number.replace(",", ""))
        for scale in map(_SCALE_OF.__getitem__, scales):
            if scale < 1e4:
                value *= scale
            else:
                total, section, value = total + (section + value) * scale, 0, 0
        section += value
    return total + section


def separable_parts(digits: str) -> list[str]:
    """ "Top 5 100" may be two numbers, and 8/10 a score."""
    above, _, below = digits.partition("/")
    if below:
        return [above] if below in ("5", "10", "20", "100") and above.isdigit() else []
    parts = digits.split(" ")
    return parts if len(parts) == 2 and parts[1].isdigit() and parts[1][0] != "0" else []
