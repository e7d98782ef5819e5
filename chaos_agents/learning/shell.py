"""Splits a pasted command into words as a shell would. It runs nothing."""

import codecs
import re
import uuid
from collections.abc import Mapping

UNSET = re.compile(r"\$\{(\w+)\}")
"""What stays in a word for a variable that has no value."""

_HERE_DOCUMENT = re.compile(r"""<<-?\s*(['"]?)(\w+)\1([^\n]*)\n(.*?)\n\s*\2\s*$""", re.S)
_PIECE = re.compile(
    r"""(?P<space>(?:\s|\\\s*\n|\\\ +(?=-)|\\$)+)|'(?P<single>[^']*)'|\$'(?P<ansi>(?:\\.|[^'\\])*)'"""
    r"""|"(?P<double>(?:\\.|[^"\\])*)"|\\(?P<escaped>.)|(?P<end>[|;]|&&|\d?>)"""
    r"""|(?P<bare>(?:\$\([^)]*\)|<[\w -]+>|(?!\$'|&&)[^\s'"\\|;>])+)""",
    re.S,
)
_EXPANSION = re.compile(
    r"""\\\n|\\(["\\$`])|\$\{(\w+)(?::?-([^}]*))?\}|\$([A-Za-z_]\w*)|\$\(([^)]*)\)""", re.S
)
_ANSI_ESCAPE = re.compile(r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[0-7]{1,3}|[abfnrtv\\'\"])")


def split(text: str, environment: Mapping[str, str]) -> tuple[list[str], str | None]:
    """The words of its first command, and its here-document. Raises ValueError with the cause and the fix."""
    text, given = _as_posix(text), None
    if found := _HERE_DOCUMENT.search(text):
        given = found[4] if found[1] else _expanded(found[4], environment)
        text = text[: found.start()] + found[3]
    words: list[str] = []
    position, is_in_word = 0, False
    while position < len(text):
        if not (piece := _PIECE.match(text, position)):
            raise ValueError(f"a {text[position : position + 2].strip('$')[0]} is never closed; close it")
        kind, position = piece.lastgroup or "", piece.end()
        if kind == "end" or (not is_in_word and piece[0].startswith("#")):
            break
        if kind != "space":
            words += [] if is_in_word else [""]
            words[-1] += _value(kind, piece[kind], environment)
        is_in_word = kind != "space"
    return words, given


def _as_posix(text: str) -> str:
    """Takes out what Windows, a prompt or a word processor has put in."""
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\xa0", " ").strip()
    text = re.sub(r"\A(?:(?:#|```)[^\n]*\n\s*)*(?:[$>%] )?|\n```\Z", "", text)
    if re.search(r' \^"| \^\n', text):
        text = re.sub(r"\^(.)", lambda found: found[1].strip("\n"), text, flags=re.S).replace("$", r"\$")
    if not re.search("['\"]", text):
        text = text.translate(str.maketrans("\u2018\u2019\u201c\u201d", "''\"\""))
    return text.replace(" `\n", " ")


def _value(kind: str, text: str, environment: Mapping[str, str]) -> str:
    if kind == "ansi":
        decoded = _ANSI_ESCAPE.sub(lambda found: codecs.decode(found[0], "unicode_escape"), text)
        return decoded.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return _expanded(text, environment) if kind in ("double", "bare") else text


def _expanded(text: str, environment: Mapping[str, str]) -> str:
    def expand(found: re.Match[str]) -> str:
        escaped, braced, fallback, plain, command = found.groups()
        if command == "uuidgen":
            return str(uuid.uuid4())
        if command is not None:
            raise ValueError("it holds a $(command), which is not run; put that in a variable, and export it")
        if name := braced or plain:
            return environment.get(name) or (f"${{{name}}}" if fallback is None else fallback)
        return escaped or ""

    return _EXPANSION.sub(expand, text)
