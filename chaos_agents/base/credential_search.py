"""Finds the credentials that free text gives away: by a name beside them, a URL, or their format."""

import contextlib
import html
import json
import re
from collections.abc import Generator, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from chaos_agents.base.credentials import (
    LABELS,
    SCHEME,
    Pair,
    is_credential,
    is_value,
    looks_random,
    names_next,
    secrets_under,
)

_URL_USER = re.compile(r"""://([^/:@\s"'\\]{0,512})(?::([^\s/"]{1,512}))?@""")

# The prefixes that a format has are looked for first, which is ten times as fast as its pattern.
_FORMATS = [
    (prefixes, re.compile(pattern))
    for prefixes, pattern in [
        (("sk-",), r"sk-(?=[\w-]{0,200}[0-9A-Z])[\w-]{20,}"),  # OpenAI, Anthropic and many that follow them
        (("k_live_", "k_test_"), r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}"),  # Stripe
        (("AKIA", "ASIA"), r"A[KS]IA[A-Z0-9]{16}\b"),
        (("AIza",), r"AIza[\w-]{35}"),
        (("ya29.",), r"ya29\.[\w.-]{20,}"),
        (("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"gh[pousr]_[A-Za-z0-9]{36,}"),
        (("github_pat_",), r"github_pat_\w{40,}"),
        (("glpat-",), r"glpat-[\w-]{20,}"),
        (("xox",), r"xox[abeprs]-[A-Za-z0-9-]{10,}"),
        (("hooks.slack.com",), r"(?<=hooks\.slack\.com/services/)[A-Za-z0-9/]{20,}"),
        (("hf_", "gsk_", "xai-", "pplx-"), r"(?:hf_|gsk_|xai-|pplx-)[A-Za-z0-9]{30,}"),
        (("lsv2_",), r"lsv2_(?:pt|sk)_\w{30,}"),  # LangSmith
        (("eyJ",), r"eyJ(?<![\w-]eyJ)[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]*"),  # a JSON Web Token
        (("PRIVATE KEY-----",), r"(?<=PRIVATE KEY-----)(?:[\w+/=\s]|\\+[nr/]){40,}(?<!\\)"),
        (("earer ",), r"(?<=[Bb]earer )(?=[\w.~+/-]{0,200}\d)[\w.~+/-]{12,}=*"),
    ]
]
_PART_OF_A_WORD = re.compile(r"(?<=[A-Za-z0-9])(?<!\\[nrt])(?<!%[0-9A-F]{2})")

_HINTS = ("token", "secret", "pass", "pw", "key", "auth", "cookie", "credential", "sig", "jwt")
_NAME_START = re.compile(r"[\w-]{0,48}")
_AFTER_HINT = re.compile(
    r"""([\w-]{0,32}+)(\\*["']|)(?:[ \t]{0,8}(=>|:|=(?!=))|(?<=')(,)(?= b?'))[ \t]{0,8}"""
)
# What follows the name of a list, a pair's first half, or an option in a list of arguments or a command.
_BEFORE_ITEM = re.compile(r"""([\w-]{0,32}+)(?:\\*["'](?:(: {0,8}[\[(])|(,))\s{0,32}| {1,8})""")
_BREAK = r"(?:\r?\n|(?:\\+r)?\\+n)"
# What follows a name whose value stands apart: in an XML element, a part of a form, or a field `value`.
_BEFORE_APART = re.compile(
    r"([\w-]{0,32}+)(?:"
    r"(?P<element>(?: [^<>]{0,256}+(?<!/))?>(?:\s|\\+[nrt]){0,64}+(?P<cdata><!\[CDATA\[)?)"
    rf"""|(?P<part>(?:\\*+")?(?:; [^\r\n]{{1,256}}?)?(?:{_BREAK}[\w-]{{1,64}}: [^\r\n\\]{{0,256}}+){{0,4}}"""
    rf"{_BREAK}{{2}})"
    r"""|(?:\\*+["'])?,?(?:\s|\\+n){0,64}+\\*+["']?[Vv]alue(?=\\*+["']?[ \t]{0,8}[:=]))"""
)
_LABEL = re.compile(rf"""(?i:{"|".join(LABELS)})\\*["']? ?[:=] ?\\*["']?(?:[\w-]+\.)*$""")
_TAG_START = re.compile(r"<(?:[\w.-]{1,32}:)?$")
_ELEMENT = re.compile(r"([^<]{1,8192}+)<\\*/")
_CDATA = re.compile(r"([^\n]{1,512}?)\]\]>")
_PART_START = re.compile(r"""; ?name=\\*"?$""")
_PART = re.compile(rf"([^\r\n]{{1,512}}?)(?={_BREAK}|$)")
_ITEM = re.compile(r"""b?(\\*["'])((?:(?!\1)(?:[^\\\n]|\\.)){1,8192})\1\s{0,32}([,\])])\s{0,32}""")
_PAIR_START = re.compile(r"""(?:(\[\s*|[\])],\s*)|(:\s*(?=\[)))?[\[(]\s*b?\\*["']$""")
_ARGUMENT = re.compile(r"""(?:\\*["']([^"'\\\n]{1,512})\\*["']|([^\s"'\\,;()\[\]<>]{1,8192}))""")
_QUOTED = re.compile(r"""b?(?:"((?:[^"\\\n]|\\.){0,8192})|'((?:[^'\\\n]|\\.){0,8192})|(\\+["']))""")
_BARE = re.compile(rf"""(?:{SCHEME.pattern})?[^\s"'&,;\\(){{}}\[\]<>]{{1,8192}}""")
_TO_END_OF_LINE = re.compile(r"""[^\r\n"'\\]{1,8192}""")
_SETTING = re.compile(r"\S[^\r\n]*?(?=\s+#|\s*$)", re.MULTILINE)


class Found(NamedTuple):
    start: int
    end: int
    secrets: tuple[str, ...]
    """What stands there, with its escapes undone, and then other readings of it."""
    is_number: bool = False
    """It is a number in JSON, so what replaces it needs quotes."""


def find_credentials(text: str, is_settings: bool = False) -> Iterator[Found]:
    """Those that free text gives away. In a file of settings, a plain word after `password:` is one too."""
    yield from find_formats(text)
    if "@" in text:
        for url in _URL_USER.finditer(text):
            group = 2 if url[2] else 1
            if is_value(url[group]) and (url[2] or (len(url[1]) >= 16 and looks_random(url[1]))):
                yield Found(*url.span(group), _readings(url[group], 0))
    yield from _find_named(text, is_settings)


def find_formats(text: str) -> Iterator[Found]:
    """Keys whose issuer gives them a well-known form."""
    for prefixes, pattern in _FORMATS:
        for prefix in prefixes:
            if prefix in text:
                for key in pattern.finditer(text):
                    if not _PART_OF_A_WORD.match(text, key.start()):
                        yield Found(*key.span(), (_unescaped(key[0]).strip(),))
                break


def _find_named(text: str, is_settings: bool) -> Iterator[Found]:
    # Unlike str.lower, this keeps every character in its place.
    lowered = text.encode("ascii", "replace").lower().decode()
    ends = set()
    for hint in _HINTS:
        at, read_to = lowered.find(hint), 0
        while at >= 0:
            after = _AFTER_HINT.match(text, at + len(hint))
            if after and after.end() not in ends:
                ends.add(after.end())
                read_to = yield from _value_after(text, _name_at(text, at, after.end(1)), after, is_settings)
            if before := _BEFORE_ITEM.match(text, at + len(hint)):
                name = _name_at(text, at, before.end(1))
                read_to = max(read_to, (yield from _items_after(text, name, before)))
            if (not after or after[4]) and (apart := _BEFORE_APART.match(text, at + len(hint))):
                yield from _value_apart(text, _name_at(text, at, apart.end(1)), apart)
            at = lowered.find(hint, max(at + len(hint), read_to))


def _name_at(text: str, at: int, end: int) -> str:
    before = _NAME_START.match(text[max(0, at - 48) : at][::-1])
    start = at - (before.end() if before else 0)
    return text[start + (start < at and text[start - 1 : start] == "\\") : end]


def _value_after(
    text: str, name: str, after: re.Match[str], is_settings: bool
) -> Generator[Found, None, int]:
    """Returns where an unquoted value ends, so that a long one is not read again for each name in it."""
    sign, start, depth = after[3], after.end(), 0
    is_parameter = sign == "=" and not after[2]
    # In JSON these are a store's key, and what a model needs to see its own thoughts again.
    if not is_parameter and (name == "key" or name.lower().endswith("signature")):
        return 0
    if name != "key" and not is_credential(name):
        return 0
    # A comma follows a name only at the start of a tuple. Elsewhere it follows a value.
    if after[4] and (name.startswith("-") or not text.endswith(("('", "(b'"), 0, after.end(1) - len(name))):
        return 0
    if quoted := _QUOTED.match(text, start):
        if quoted[3]:
            start, depth = quoted.end(), len(quoted[3]).bit_length()
            value = text[start : start + 8192].partition(quoted[3])[0]
        else:
            start, depth = quoted.start(quoted.lastindex or 0), 1
            value = text[start : quoted.end()]
    else:
        pattern = _SETTING if is_settings else _TO_END_OF_LINE if "cookie" in name.lower() else _BARE
        bare = pattern.match(text, start) if text[start : start + 1] not in "{[" else None
        if not bare:
            return 0
        if not is_settings and (text.startswith(("(", "["), bare.end()) or _is_prose(name, sign, bare[0])):
            return bare.end()
        value = bare[0]
    is_number = not quoted and after[2] == '"' and value.isdigit()
    yield from _found_in(name, value, start, depth, is_number)
    return start + len(value) if not quoted and len(value) > 256 else 0


def _value_apart(text: str, name: str, apart: re.Match[str]) -> Iterator[Found]:
    if not is_credential(name):
        return
    start, value = apart.end(1) - len(name), None
    lead = text[max(0, start - 64) : start]
    if apart["element"]:
        if _TAG_START.search(lead):
            value = (_CDATA if apart["cdata"] else _ELEMENT).match(text, apart.end())
    elif apart["part"]:
        if _PART_START.search(lead):
            value = _PART.match(text, apart.end())
    elif _LABEL.search(lead) and (after := _AFTER_HINT.match(text, apart.end())):
        yield from _value_after(text, name, after, is_settings=False)
    if value:
        written = re.sub(r"(?<!\\)(?:\\+[nrt] *){1,8}$", "", value[1])
        for found in _found_in(name, written, value.start(), 0):
            plain = html.unescape(found.secrets[0]) if apart["element"] else found.secrets[0]
            yield found._replace(secrets=tuple(dict.fromkeys((plain, *found.secrets))))


def _items_after(text: str, name: str, before: re.Match[str]) -> Generator[Found, None, int]:
    """The values of a named list, a pair's second half, or an option's value. Returns where a list ends."""
    at = before.end()
    if not is_credential(name):
        return 0
    if before[2]:
        while item := _ITEM.match(text, at):
            # A form's errors come as lists of sentences, under the names of its fields.
            if SCHEME.match(item[2]) or not (" " in item[2] or _is_prose(name, ":", item[2])):
                yield from _found_in(name, item[2], item.start(2), len(item[1]).bit_length())
            at = item.end()
            if item[3] != ",":
                break
        return at
    if before[3]:
        start = before.end(1) - len(name)
        if item := _ITEM.match(text, at):
            pair = _PAIR_START.search(text, max(0, start - 64), start) if item[3] != "," else None
            if names_next(name, item[2], _kind_of(pair) if pair else None):
                yield from _found_in(name, item[2], item.start(2), len(item[1]).bit_length())
    elif name.startswith("--") and (word := _ARGUMENT.match(text, at)):
        value = word[word.lastindex or 0]
        if names_next(name, value) and (word[1] or not _is_prose(name, ":", value.capitalize())):
            yield from _found_in(name, value, word.start(word.lastindex or 0), 0)
    return 0


def _kind_of(pair_start: re.Match[str]) -> Pair:
    return "amongPairs" if pair_start[1] else "listInField" if pair_start[2] else "alone"


def _found_in(name: str, value: str, start: int, depth: int, is_number: bool = False) -> Iterator[Found]:
    for secret in secrets_under(name, value):
        if (offset := value.find(secret)) < 0:
            yield Found(start, start, (secret,))
        else:
            yield Found(start + offset, start + offset + len(secret), _readings(secret, depth), is_number)


def _is_prose(name: str, sign: str, value: str) -> bool:
    """As in "Wrong password: try again", and in a traceback's `api_key=self.api_key`."""
    if sign != "=":
        return re.fullmatch(r"[A-Za-z][a-z]{0,14}[.!]?", value) is not None
    return value.lower().rpartition(".")[2].lstrip("_") == name.lower()


def _readings(written: str, depth: int) -> tuple[str, ...]:
    for _ in range(depth):
        written = _unescaped(written)
    return tuple(dict.fromkeys((unquote(written), written)))


def _unescaped(written: str) -> str:
    if "\\" in written:
        with contextlib.suppress(ValueError):
            return str(json.loads('"' + written.replace("\\'", "'") + '"', strict=False))
    return written
