# ruff: noqa: RUF001
"""Turns what a model wrote into plain prose: no reasoning blocks, Markdown, HTML or LaTeX."""

import html
import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby, zip_longest

# Each stands just before a number. They count as white space, so that they part it from no word.
BOXED, BOLD, SPELLED = "\x1d", "\x1e", "\x1f"

_THOUGHT_TAG = re.compile(r"<(/?)(?:think|thinking|thought|reasoning|scratchpad|reflection)>", re.I)
_HAS_MARKUP = re.compile(
    r"[^ -~\n]|[<&*_`~\[\\|#{]|\S\$(?![\d.])|://|^ {0,16}(?:[-+>]\s|\(?\d{1,2}[.)]\s|step \d)", re.I | re.M
)
_SIGNS = str.maketrans(
    {"’": "'", "‘": "'", "“": '"', "”": '"', "−": "-", "‑": "-", "⁄": "/", "٫": ".", "٬": ",", "٪": "%"}
    | dict.fromkeys(f"\r\u200b\u200e\u200f\u00ad\ufeff{BOXED}{BOLD}{SPELLED}")
)
_SUPERSCRIPT = re.compile(r"(?<=10)(⁻?[⁰¹²³⁴-⁹]+)|[⁰¹²³⁴-⁹]+")
_FRACTION_SIGN = re.compile(r"(?<=\d)(?=[¼-¾⅐-⅞])")
# A full-width comma parts two numbers, where a plain one might group the digits of one.
_WIDE_COMMA = re.compile(r"(?<![０-９])，")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_BOX = re.compile(r"\\(?:boxed|fbox)\{([^{}]{0,200})\}|<answer>([^<]{0,200})</answer>")
_STRONG = re.compile(r"\*\*([^*\n]{1,200})\*\*|__([^_\n]{1,200})__")
_FIRST_NUMBER = re.compile(r"[-+–]?[$€£¥₹]?\d")
_RULER = re.compile(r"[\s|:-]+")
_LATEX = (
    (r"\{([,.])\}", r"\1"),
    (r"\\[,;:! ]|\\q?quad", " "),
    (r"\\(?:text|math|operatorname)[a-z]{0,4}\{([^{}]{0,200})\}", r"\1"),
    (r"(?<=\d)(?=\\[dt]?frac)", " "),
    (r"\\[dt]?frac\{([^{}]{1,80})\}\{([^{}]{1,80})\}", r"\1/\2"),
    (r"\^\{([^{}]{1,20})\}", r"^\1"),
    (r"\\(?:times|cdot)", "×"),
    (r"\\div", "÷"),
    (r"\\approx", "≈"),
    (r"\\neq?\b", "≠"),
    (r"\\[()\[\]]|\\(?:left|right)\b|\$\$|\\(?:begin|end)\{[a-z*]{1,20}\}|&(?==)", " "),
    (r"(?<!\\)\$(?=\S)((?:\\\$|[^$\n]){1,80})(?<=[^\s\\(*/+=-])\$(?![\d.])", r"\1"),
    (r"\\([$%])", r"\1"),
)
_NOISE = (
    (r"~~[^~\n]{1,200}~~|<(s|del)>[^<]{0,200}</\1>", " "),
    (r"\[\^?\d{1,2}\^?\](?=[.,\[\s]|$)(?<!^\[\d\])(?<!^\[\d\d\])|【[^】\n]{0,60}†[^】\n]{0,60}】", ""),
    (r"\]\([^()\s]{1,2000}\)|https?://[^\s<>\"]+", " "),
    (r"</t[dh]>", "; "),
    (r"<br ?/?>|</(?:p|li|tr|div|h\d)>", "\n"),
    (r"</?[a-zA-Z][a-zA-Z0-9]{0,12}(?: [^<>\n]{0,300})?/?>", " "),
    (r"(?m)^[ \t]{0,16}#{4} ?(?=[-$]?[\d,.]{1,30}$)", BOXED),
    (r"(?m)^[ \t]{0,16}(?:(?:#{1,6}|[-+*•>]) {1,4}){1,3}", ""),
    (r"(?<![\w*)])\*{1,3}(?=[^\s*])|(?<=[^\s*])\*{1,3}(?![\w*(.$])|(?<=[^\s*])\*{1,3}(?=\.(?!\d))|`", ""),
    (r"(?<![^\W_])_{1,3}|_{1,3}(?![^\W_])", ""),
    (r"(?mi)^[ \t]{0,16}(?:\(?\d{1,2}[.)] {1,4}(?=\S)|step [\x1e]?\d{1,2}\b[.:)]?)", ""),
)
_LATEX_RULES, _NOISE_RULES = ([(re.compile(old), new) for old, new in rules] for rules in (_LATEX, _NOISE))


def plain(text: str) -> str:
    """Bold and boxed numbers keep a mark. It treats all digits alike."""
    if not _HAS_MARKUP.search(text):
        return text
    text = _normalised(html.unescape(_without_thoughts(text)))
    if any(sign in text for sign in "\\${"):
        for pattern, new in _LATEX_RULES:
            text = pattern.sub(new, text)
    text = _BOX.sub(lambda found: _marked(found, BOXED), text)
    text = _STRONG.sub(lambda found: _marked(found, BOLD), text)
    if "|" in text:
        text = "\n".join(_without_tables(text.split("\n")))
    for pattern, new in _NOISE_RULES:
        text = pattern.sub(new, text)
    return text


def _without_thoughts(text: str) -> str:
    """Some chat templates open the block themselves, and a reply that is cut off never closes it."""
    kept: list[str] = []
    start, is_inside = 0, False
    for tag in _THOUGHT_TAG.finditer(text):
        if not is_inside:
            if tag[1]:
                kept.clear()
            else:
                kept.append(text[start : tag.start()])
        start, is_inside = tag.end(), not tag[1]
    return " ".join(kept if is_inside else [*kept, text[start:]])


def _normalised(text: str) -> str:
    if not text.isascii():
        # A raised digit is a power of ten, or else a footnote or part of a unit.
        text = _SUPERSCRIPT.sub(lambda found: f"^{found[1]}" if found[1] else "", text)
        text = unicodedata.normalize("NFKC", _WIDE_COMMA.sub(", ", _FRACTION_SIGN.sub(" ", text)))
        text = _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), text)
    return text.translate(_SIGNS)


def _marked(span: re.Match[str], mark: str) -> str:
    return _FIRST_NUMBER.sub(lambda number: mark + number[0], span[1] or span[2] or "", count=1)


def _without_tables(lines: list[str]) -> Iterator[str]:
    """Each row becomes a line in which a cell follows its column's name."""
    for is_table, group in groupby(lines, lambda line: "|" in line):
        rows = list(group)
        if not is_table or len(rows) < 3 or not _RULER.fullmatch(rows[1]):
            yield from rows
            continue
        header, _, *body = ([cell.strip() for cell in row.strip().strip("|").split("|")] for row in rows)
        for cells in body:
            named = zip_longest((name[:40].lower() for name in header[: len(cells)]), cells, fillvalue="")
            # With two columns, the first cell names the second better than "Value" does.
            yield ": ".join(cells) if len(cells) == 2 else "; ".join(f"{n}: {cell}" for n, cell in named)
