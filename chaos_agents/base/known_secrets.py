"""Finds known secrets in a text, also where they are escaped or encoded, however many there are."""

import base64
import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from html.entities import codepoint2name
from itertools import accumulate
from typing import Literal

Span = tuple[int, int, str]
"""Where a secret stands, and which."""

# No URL, JSON or HTML encoder changes these.
_STABLE = re.compile(r"[A-Za-z0-9_.-]+")
# The end of an escape or of a colour code is no word.
_WORD_BEFORE = re.compile(r"(?<=[A-Za-z0-9])(?<!\\[nrt])(?<!%[0-9A-Fa-f]{2})(?<!\dm)|(?<=\d[.,])(?=\d)")
_WORD_AFTER = re.compile(r"[A-Za-z0-9]|(?<=\d)[.,]\d")
_AS_JSON_NUMBER = re.compile(r'(?:":|[\[,])\s*-?$')
_LETTER_ESCAPES = {"\n": "n", "\r": "r", "\t": "t"}
_SHORTEST_BASE64 = 5
_SHORTEST_HEX = 12
# Where a long line of base64 or hex is wrapped. It starts with a plain character, which is found fast.
_WRAPS = [
    (sign, re.compile(rf"{re.escape(sign)}(?<=[\w+/\\\r-]{{42}}.)[ \t]{{0,32}}(?=[\w+/=-])", re.A | re.S))
    for sign in ("\n", "\\n")
]
_REST_OF_WRAP = re.compile(r"(?:\r|(?:\\{1,8}r)?\\{0,7})\Z")
_FEW = 24
# A pattern for more would take seconds to compile. A private key has about half as many.
_MOST_ESCAPABLE = 300
_CUT = re.compile(r"…|\.\.\.")
_SHORTEST_START = 8
_LONGEST_START = 2048


def is_ordinary(secret: str) -> bool:
    """Whether it could also be a word or a number of the text around it."""
    return len(secret) < 8 or re.fullmatch(r"[A-Za-z][a-z]{0,14}|\d{0,15}", secret) is not None


class _Anchors:
    """Tells which of many short texts occur in a long one, at a cost that does not grow with their number.

    The long text is read as machine words from every `stride`th byte. An anchor is filed under `stride`
    neighbouring words of its own, so wherever it stands, one of them is read.
    """

    def __init__(self, code: Literal["Q", "I"], width: int, stride: int) -> None:
        self._code, self._width, self._stride = code, width, stride
        self.shortest = width + stride - 1
        self._all: list[str] = []
        self._filed: dict[int, tuple[str, ...]] = {}

    def add(self, anchor: str) -> None:
        self._all.append(anchor)
        data, room = anchor.encode(), len(anchor) - self.shortest
        # Tokens of one issuer share their start or their end, so take the part that the fewest share.
        parts = (self._words(data[at : at + self.shortest]) for at in (room, room // 2, 0))
        for word in min(parts, key=lambda words: sum(len(self._filed.get(each, ())) for each in words)):
            self._filed[word] = (*self._filed.get(word, ()), anchor)

    def _words(self, part: bytes) -> list[int]:
        return [memoryview(part[at : at + self._width]).cast(self._code)[0] for at in range(self._stride)]

    def present_in(self, text: str) -> list[str]:
        if len(self._all) <= _FEW:
            return [anchor for anchor in self._all if anchor in text]
        data, width = memoryview(text.encode("ascii", "replace")), self._width
        likely: set[str] = set()
        for at in range(0, min(width, len(data)), self._stride):
            words = data[at : at + (len(data) - at) // width * width].cast(self._code)
            for word in self._filed.keys() & words:
                likely.update(self._filed[word])
        return [anchor for anchor in likely if anchor in text]


class KnownSecrets:
    def __init__(self) -> None:
        self._tiers = (_Anchors("Q", 8, 4), _Anchors("I", 4, 1))
        self._tiny: list[str] = []
        self._forms: dict[str, list[tuple[str, str]]] = {}
        """For each anchor, the forms that hold it, each with its secret."""
        self._starts: dict[str, list[str]] = {}

    def add(self, secret: str, with_encodings: bool) -> None:
        if not is_ordinary(secret):
            self._starts.setdefault(secret[:_SHORTEST_START], []).append(secret)
        others = _base64_forms(secret) | _hex_forms(secret) | _other_cases(secret) if with_encodings else ()
        for form in (secret, *others):
            anchor = max(_STABLE.findall(form), key=len, default="")
            if anchor not in self._forms:
                tier = next((tier for tier in self._tiers if len(anchor) >= tier.shortest), None)
                (tier.add if tier else self._tiny.append)(anchor)
            self._forms.setdefault(anchor, []).append((form, secret))

    def find(self, text: str) -> Iterator[Span]:
        yield from self._find_whole(text)
        if self._starts and ("…" in text or "..." in text):
            yield from self._find_cut_off(text)
        if wraps := [wrap.span() for sign, each in _WRAPS if sign in text for wrap in each.finditer(text)]:
            yield from self._find_wrapped(text, sorted(wraps))

    def _find_wrapped(self, text: str, wraps: list[tuple[int, int]]) -> Iterator[Span]:
        starts = [0, *(end for _, end in wraps)]
        ends = [*(_line_end(text, start) for start, _ in wraps), len(text)]
        lines = [text[start:end] for start, end in zip(starts, ends, strict=True)]
        offsets = [0, *accumulate(map(len, lines))]
        for start, end, secret in self._find_whole("".join(lines)):
            first, last = bisect_right(offsets, start) - 1, bisect_right(offsets, end - 1) - 1
            if last > first:
                yield starts[first] + start - offsets[first], starts[last] + end - offsets[last], secret

    def _find_whole(self, text: str) -> Iterator[Span]:
        long, short = self._tiers
        tiny = (anchor for anchor in self._tiny if anchor in text)
        for anchor in (*long.present_in(text), *short.present_in(text), *tiny):
            for form, secret in self._forms[anchor]:
                stands_alone = form is secret and is_ordinary(secret)
                for start, end in _places(form, anchor, text):
                    if not stands_alone or _is_whole_value(text, start, end):
                        yield start, end, secret

    def _find_cut_off(self, text: str) -> Iterator[Span]:
        """The start of a secret, where a text was shortened."""
        earlier = 0
        for cut in _CUT.finditer(text):
            word = text[max(earlier, cut.start() - _LONGEST_START) : cut.start()].rpartition(" ")[2]
            earlier = cut.end()
            for at in range(len(word) - _SHORTEST_START + 1):
                for secret in self._starts.get(word[at : at + _SHORTEST_START], ()):
                    if secret.startswith(word[at:]):
                        yield cut.start() - len(word) + at, cut.start(), secret
                        break


def _line_end(text: str, wrap: int) -> int:
    rest = _REST_OF_WRAP.search(text, wrap - 16, wrap)
    return rest.start() if rest else wrap


def _places(form: str, anchor: str, text: str) -> Iterator[tuple[int, int]]:
    may_be_escaped = form != anchor and text.count(anchor) != text.count(form)
    if may_be_escaped and len(_STABLE.sub("", form)) <= _MOST_ESCAPABLE:
        yield from (match.span() for match in _pattern(form).finditer(text))
        return
    at = text.find(form)
    while at >= 0:
        yield at, at + len(form)
        at = text.find(form, at + len(form))


def _is_whole_value(text: str, start: int, end: int) -> bool:
    """Not a part of a longer word, nor a name or a number in JSON, which masking would break."""
    if _WORD_BEFORE.match(text, start) or _WORD_AFTER.match(text, end) or text.startswith('":', end):
        return False
    is_number = text[start:end].isdigit() and text[end : end + 1] in (",", "]", "}", "\n")
    return not (is_number and _AS_JSON_NUMBER.search(text[max(0, start - 40) : start]))


@lru_cache(maxsize=512)
def _pattern(form: str) -> re.Pattern[str]:
    """Encoders differ in which characters they escape, so each character may be written either way."""
    return re.compile("".join(re.escape(each) if _STABLE.match(each) else _spellings(each) for each in form))


def _spellings(character: str) -> str:
    code = ord(character)
    percent = "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="replace"))
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    escaped = [percent, "".join(rf"\\{{1,8}}u{unit}" for unit in units), f"&#0?{code};", f"&#x{code:x};"]
    # Python's repr of bytes, and its ascii().
    escaped.append("".join(rf"\\{{1,8}}x{byte:02x}" for byte in character.encode(errors="replace")))
    escaped.append(rf"\\{{1,8}}(?:x{code:02x}|U{code:08x})")
    if name := codepoint2name.get(code):
        escaped.append(f"&{name};")
    if letter := _LETTER_ESCAPES.get(character):
        escaped.append(rf"\\{{1,8}}{letter}")
    if character in " +":
        escaped.append(r"[ +]|%20")
    plain = rf"\\{{0,7}}{re.escape(character)}" if character in "\"'/\\" else re.escape(character)
    return f"(?:(?i:{'|'.join(escaped)})|{plain})"


def _other_cases(secret: str) -> set[str]:
    """As a host name, a header's name or a normalised text holds it."""
    return set() if is_ordinary(secret) else {secret.lower(), secret.upper()} - {secret}


def _hex_forms(secret: str) -> set[str]:
    form = secret.encode(errors="replace").hex()
    return {form, form.upper()} if len(form) >= _SHORTEST_HEX else set()


def _base64_forms(secret: str) -> set[str]:
    """Alone, and inside a longer text. There it begins at one of three places in a group of bytes."""
    data = secret.encode(errors="replace")
    forms = {base64.b64encode(data).decode()}
    for shift in range(3):
        encoded = base64.b64encode(bytes(shift) + data).decode()
        forms.add(encoded[(shift * 8 + 5) // 6 : (shift + len(data)) * 8 // 6])
    forms |= {form.replace("+", "-").replace("/", "_") for form in forms}
    return {form for form in forms if len(form) >= _SHORTEST_BASE64}
