"""Finds in a question the words and values that a tool could take."""

import re

_LONGEST = 4000
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+")


def words_in(text: str) -> list[str]:
    """In lower case. Names such as `getWeather` and `get_weather` are two words."""
    return [word.lower() for word in _WORD.findall(text[:_LONGEST])]


_COMMON = frozenset(
    words_in(
        "a about all also am an and any are as at be been by can could current currently did do does for "
        "from get give given had has have hello hi how i if in is it its know like look many me much my "
        "need not now of on only or our please reference right s should show so tell than thank thanks that "
        "the their them then there these this to today tool up us use want was we were what when where "
        "which who why will with would you your"
    )
)
# The load adds these to tell tasks apart, and they are no part of what is asked.
_TASK_NAME = re.compile(r" ?(?:Reference )?\b(?:zq[a-z]{13}|[a-z]{8}-\d{7})\b\.?")
_QUOTED = re.compile(r"\"([^\"\n]+)\"|“([^”\n]+)”|`([^`\n]+)`|(?<!\w)'([^'\n]+)'(?!\w)")
_NAME = re.compile(r"\b[A-ZÀ-Þ][^\W\d_]*(?:[ -][A-ZÀ-Þ][^\W\d_]*)*\b(?![-_]?\d)")
_NUMBER = re.compile(r"(?<![\w.-])-?\d{1,15}(?:,\d{3}){0,4}(?:\.\d+)?(?![\w-])")
_CODE = re.compile(r"(?<![\w-])(?=[\w-]*\d)\w[\w-]*")
_BEFORE_A_NOUN = re.compile(r"\b(?:the|an?|of|for|in|about) ")
_OPERAND = r"\(*-?\d+(?:\.\d+)?\)*"
_OPERATORS = {"plus": "+", "minus": "-", "times": "*", "multiplied by": "*", "divided by": "/", "x": "*"}
# By a word in an argument's name, or by its format.
_SHAPES = {
    "email": re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"),
    "url": (_URL := re.compile(r"https?://[^\s\"'<>]*[^\s\"'<>.,?!)]")),
    "uri": _URL,
    "date": re.compile(r"\d{4}-\d\d-\d\d"),
    "quarter": re.compile(r"\d{4}[ -]Q[1-4]|Q[1-4][ -]\d{4}|Q[1-4]"),
    "expression": re.compile(rf"(?<![\w(]){_OPERAND}(?: ?(?:\*\*|[-+*/%^]) ?{_OPERAND})+"),
}


def stem(word: str) -> str:
    return word.removesuffix("s")[:6]


def stems_in(text: str) -> set[str]:
    return {stem(word) for word in words_in(text) if word not in _COMMON}


class Question:
    """Gives each of its values once, so that two arguments do not get the same."""

    def __init__(self, text: str) -> None:
        self.as_sent = text
        self.text = _TASK_NAME.sub("", text)
        self._text = self.text[:_LONGEST]
        self._taken: list[tuple[int, int]] = []

    @property
    def stems(self) -> set[str]:
        has_sum = _SHAPES["expression"].search(self._with_operators())
        return stems_in(self._text) | (stems_in("calculate math expression") if has_sum else set())

    @property
    def numbers_left(self) -> int:
        return sum(self._is_free(*found.span()) for found in _NUMBER.finditer(self._text))

    def labelled(self, name: str) -> str | None:
        """What follows `name:` or `name=`."""
        label = "[ _-]?".join(words_in(name)) or re.escape(name)
        value = r"(?:\"([^\"\n]*)\"|([^\s,;}]*[^\s,;}.?!]))"
        return self._take(re.compile(rf"\b{label}\"? ?[:=] ?{value}", re.IGNORECASE))

    def mentioned(self, choice: str) -> bool:
        return bool(choice) and bool(self._take(re.compile(rf"(?i)(?<!\w){re.escape(choice)}(?!\w)")))

    def shaped(self, kinds: list[str]) -> str | None:
        """An address, a date or a sum, where one of the kinds names such a shape."""
        if "expression" in kinds and (found := _SHAPES["expression"].search(self._with_operators())):
            return found[0]
        return next(filter(None, (self._take(_SHAPES[kind]) for kind in kinds if kind in _SHAPES)), None)

    def number(self, name: str) -> str | None:
        """The number beside a word of the name."""
        return self._beside(name, _NUMBER)

    def any_number(self) -> str | None:
        return self._take(_NUMBER)

    def code(self, name: str) -> str | None:
        """A word with a digit in it, such as A-17."""
        return self._beside(name, _CODE) or self._take(_CODE)

    def subject(self, known: set[str]) -> str | None:
        """What is quoted, or else a name, a code, or the first sentence's last noun that is not known."""
        if quoted := self._take(_QUOTED):
            return quoted
        for found in _NAME.finditer(self._text):
            start, (first, _, rest) = found.start(), found[0].partition(" ")
            if self._text[:start].rstrip()[-1:] in ".?!":  # Any word has a capital there.
                start += len(first) + 1 if rest else len(found[0])
            name = self._text[start : found.end()]
            if stems_in(name) - known and self._claim(start, found.end()):
                return name
        sentence = re.split(r"[.?!]\s", self._text)[0]
        words = [each for each in re.finditer(r"\w[\w-]*", sentence) if stems_in(each[0]) - known]
        nouns = {each.end() for each in _BEFORE_A_NOUN.finditer(sentence)}
        words.sort(key=lambda w: (bool(_CODE.match(w[0])), w.start() in nouns, w.start()), reverse=True)
        return next((each[0] for each in words if self._claim(*each.span())), None) or self._take(_CODE)

    def _with_operators(self) -> str:
        return re.sub(
            rf"(?<=\d) ({'|'.join(_OPERATORS)}) (?=\d)", lambda m: f" {_OPERATORS[m[1]]} ", self._text
        )

    def _beside(self, name: str, shape: re.Pattern[str]) -> str | None:
        for each in sorted(stems_in(name)):
            for pattern in (rf"\b{each}\w* (?:of |is |#)?({shape.pattern})", rf"({shape.pattern}) {each}"):
                if found := self._take(re.compile(pattern, re.IGNORECASE)):
                    return found
        return None

    def _take(self, pattern: re.Pattern[str]) -> str | None:
        for found in pattern.finditer(self._text):
            group = found.lastindex or 0
            if self._claim(*found.span(group)):
                return found[group]
        return None

    def _is_free(self, start: int, end: int) -> bool:
        return not any(start < taken_end and taken_start < end for taken_start, taken_end in self._taken)

    def _claim(self, start: int, end: int) -> bool:
        if not self._is_free(start, end):
            return False
        self._taken.append((start, end))
        return True
