"""The rules that tell a credential from other text: by its name, its place in a URL, or its format."""

import base64
import contextlib
import json
import re
from collections.abc import Generator, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple
from urllib.parse import unquote

MASK = "[redacted"
"""How every placeholder begins."""

Certainty = Literal["sure", "ifRandom", "no"]

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SURE = re.compile(
    r"(secrets?|passw(or)?ds?|passphrase|credentials?)\b|\w (pwd|pass)$"
    r"|(api|access|private|subscription|master|signing|encryption|account|licen[cs]e) ?keys?\b"
    r"|(api|access|auth|refresh|id|session|bearer|security) ?token\b"
)
_IF_RANDOM = re.compile(r"\b(authorization|cookie|signature|token)\b|\b(auth|jwt|sig|session ?key)$")
_SOME_KEY = re.compile(r"_KEY$|^(?i:x-.*-key)$")
# A name such as `password_file` or `next_page_token` speaks of a credential, and holds none.
_ABOUT = re.compile(
    r" (name|file|path|dir|url|uri|endpoint|type|ref|header|method|mode|policy|version|scheme|provider|scope"
    r"|required|enabled|length|count|limit|usage|ttl|expiry|expires( in| at)?|status|error|field|stdin)s?$"
    r"|\b(page|next|continuation|cursor|sync|progress|idempotency|request|eos|bos|pad|first|last) token$"
    r"|^access control|\b(public|publishable|idempotency|partition|sort|cache|primary|routing) key$"
)
_NO_VALUE = re.compile(
    r"(?i:none|null|nil|undefined|true|false|yes|no|empty|unset|string|redacted|bearer|basic)|[\W_]*"
    r"|\$[({].*[)}]|\{\{.*\}\}|<[\w -]+>"
)
_SCHEME = re.compile(r"(?i:bearer|basic|token|apikey|api-key|key|bot|digest|negotiate|dpop) +")
_PARAMETER = re.compile(r'([\w.-]{1,64})="?([^\s;,"]+)')
_COOKIE_ATTRIBUTES = frozenset({"expires", "max-age", "domain", "path", "samesite", "signedheaders"})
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

_HINTS = ("token", "secret", "pass", "pwd", "key", "auth", "cookie", "credential", "sig", "jwt")
_NAME_START = re.compile(r"[\w-]{0,48}")
_AFTER_HINT = re.compile(
    r"""([\w-]{0,32})(\\*["']|)(?:[ \t]{0,8}(=>|:|=(?!=))|(?<=')(,)(?= b?'))[ \t]{0,8}"""
)
# What follows the name of a list, a pair's first half, or an option in a list of arguments or a command.
_BEFORE_ITEM = re.compile(r"""([\w-]{0,32})(?:\\*["'](?:(: {0,8}[\[(])|(,))\s{0,32}| {1,8})""")
_ITEM = re.compile(r"""b?(\\*["'])((?:(?!\1)(?:[^\\\n]|\\.)){1,8192})\1\s{0,32}([,\])])\s{0,32}""")
_PAIR_START = re.compile(r"""(\[\s*|[\])],\s*)?[\[(]\s*\\*["']$""")
_ARGUMENT = re.compile(r"""(?:\\*["']([^"'\\\n]{1,512})\\*["']|([^\s"'\\,;()\[\]<>]{1,8192}))""")
_OPTION = re.compile(r"--?(?!no-|ask-|skip-)[A-Za-z][\w-]{0,64}")
_RANDOM_RUN = re.compile(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{12,}")
_QUOTED = re.compile(r"""b?(?:"((?:[^"\\\n]|\\.){0,8192})|'((?:[^'\\\n]|\\.){0,8192})|(\\+["']))""")
_BARE = re.compile(rf"""(?:{_SCHEME.pattern})?[^\s"'&,;\\(){{}}\[\]<>]{{1,8192}}""")
_TO_END_OF_LINE = re.compile(r"""[^\r\n"'\\]{1,8192}""")
_SETTING = re.compile(r"\S[^\r\n]*?(?=\s+#|\s*$)", re.MULTILINE)
_WORD_END = re.compile(r"""[^\s"'&,]*(?=[\s"'&,])""")


class Found(NamedTuple):
    start: int
    end: int
    secrets: tuple[str, ...]
    """What stands there, with its escapes undone, and then other readings of it."""
    is_number: bool = False
    """It is a number in JSON, so what replaces it needs quotes."""


@lru_cache(maxsize=4096)
def certainty_of(name: str) -> Certainty:
    """Whether a header, parameter, field or variable of this name holds a credential.

    A name such as `token` may as well hold a word of a stream, so there the value must look random.
    """
    words = " ".join(_WORD.findall(name)).lower()
    if _ABOUT.search(words):
        return "no"
    if _SURE.search(words) or name in ("pwd", "Pwd") or name.endswith("_TOKEN"):
        return "sure"
    return "ifRandom" if _IF_RANDOM.search(words) or _SOME_KEY.search(name) else "no"


def is_credential(name: str) -> bool:
    return certainty_of(name) != "no"


def looks_random(value: str) -> bool:
    if len(value) < 8 or " " in value:
        return False
    return len(value) >= 20 or (any(map(str.isdigit, value)) and any(map(str.isalpha, value)))


def is_value(text: str) -> bool:
    """False for what stands in for a value: `none`, `***`, `$(password)` or a placeholder."""
    return MASK not in text and not _NO_VALUE.fullmatch(text)


def secrets_under(name: str, value: str) -> list[str]:
    """The credentials in a named value. Of `Bearer KEY` that is the key, and of cookies their values."""
    certainty, value, lowered = certainty_of(name), value.strip(), name.lower()
    if certainty == "no":
        # Google's APIs take theirs as ?key=, where a store takes a short name.
        return [value] if name == "key" and _is_api_key(value) else []
    if scheme := _SCHEME.match(value):
        value, certainty = value[scheme.end() :], "sure"
    if "cookie" in lowered or (lowered.endswith("authorization") and " " in value and "=" in value):
        return [
            part
            for key, part in _PARAMETER.findall(value)
            if key.lower() not in _COOKIE_ATTRIBUTES and _is_secret(part, _certainty_of_cookie(key))
        ] or ([value] if "=" not in value and _is_secret(value, certainty) else [])
    return [value, *_basic_password(scheme, value)] if _is_secret(value, certainty) else []


def _is_api_key(value: str) -> bool:
    if len(value) >= 32:
        return looks_random(value)
    runs = _RANDOM_RUN.findall(value)
    return "/" not in value and any(len(run) >= 16 or not (run.islower() or run.isupper()) for run in runs)


def names_next(item: str, value: str, is_pair: bool, is_among_pairs: bool) -> bool:
    """Whether an item of a list names the next, as an option or a header does. Names of fields do not."""
    if _OPTION.fullmatch(item):
        return is_credential(item.lstrip("-")) and not value.startswith("-")
    is_word = re.fullmatch(r"[A-Za-z_ -]*", value) is not None
    return is_pair and " " not in item and is_credential(item) and (is_among_pairs or not is_word)


def _is_secret(value: str, certainty: Certainty) -> bool:
    return (certainty == "sure" or looks_random(value)) and is_value(value)


def _certainty_of_cookie(name: str) -> Certainty:
    return "sure" if re.search("sess|sid$", name.lower()) else certainty_of(name)


def _basic_password(scheme: re.Match[str] | None, value: str) -> list[str]:
    if scheme and scheme[0].lower().startswith("basic"):
        with contextlib.suppress(ValueError):
            user, _, password = base64.b64decode(value).decode().partition(":")
            return [each for each in [password or user] if is_value(each)]
    return []


def secrets_in_path(path: str, is_confidential: bool = False) -> list[str]:
    """The segments of a base URL's path that may be a token. One from a Secret gives all but its words."""
    if is_confidential:
        return [each for each in path.split("/") if not re.fullmatch(r"[a-z]{0,11}|v\d\w{0,7}", each)]
    return [each for each in path.split("/") if re.search(r"(?=[A-Za-z]*\d)\w{16}|[\da-f-]{36}", each)]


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
    if (name != "key" and not is_credential(name)) or (after[4] and name.startswith("-")):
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


def _items_after(text: str, name: str, before: re.Match[str]) -> Generator[Found, None, int]:
    """The values of a named list, a pair's second half, or an option's value. Returns where a list ends."""
    at = before.end()
    if not is_credential(name):
        return 0
    if before[2]:
        while item := _ITEM.match(text, at):
            # A form's errors come as lists of sentences, under the names of its fields.
            if _SCHEME.match(item[2]) or not (" " in item[2] or _is_prose(name, ":", item[2])):
                yield from _found_in(name, item[2], item.start(2), len(item[1]).bit_length())
            at = item.end()
            if item[3] != ",":
                break
        return at
    if before[3]:
        start = before.end(1) - len(name)
        if item := _ITEM.match(text, at):
            pair = _PAIR_START.search(text, max(0, start - 64), start) if item[3] != "," else None
            if names_next(name, item[2], pair is not None, bool(pair and pair[1])):
                yield from _found_in(name, item[2], item.start(2), len(item[1]).bit_length())
    elif name.startswith("--") and (word := _ARGUMENT.match(text, at)):
        value = word[word.lastindex or 0]
        if names_next(name, value, False, False) and (
            word[1] or not _is_prose(name, ":", value.capitalize())
        ):
            yield from _found_in(name, value, word.start(word.lastindex or 0), 0)
    return 0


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


def shortened(text: str, longest: int) -> str:
    """Cuts between words where it can, since half of a credential is harder to recognise."""
    if len(text) <= longest:
        return text
    last_word = _WORD_END.match(text[max(0, longest - 256) : longest + 1][::-1])
    return text[: longest - max(0, last_word.end() - 1) if last_word else longest] + "…"
