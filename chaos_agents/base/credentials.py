"""The rules that tell a credential from other text: by its name, or its place in a list or a URL."""

import base64
import contextlib
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, Literal

MASK = "[redacted"
"""How every placeholder begins."""

Certainty = Literal["sure", "ifRandom", "no"]
Pair = Literal["amongPairs", "listInField", "alone"]
"""How two items stand together."""
LABELS = ("name", "key", "field", "header")
"""The fields that may name the field `value` beside them."""

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SURE = re.compile(
    r"(secrets?|passw(or)?ds?|passphrase|credentials?)\b|\w (pwd?|pass)$"
    r"|\b(?!\w*(by|com|sur|over|under|tres|ask|multi|low|high|band)pass$|oldpwd$)\w+(pass|pwd)$"
    r"|(api|access|private|subscription|master|signing|encryption|account|licen[cs]e) ?keys?\b"
    r"|(api|access|auth|refresh|id|session|bearer|security) ?token\b"
)
_IF_RANDOM = re.compile(r"\b(authorization|cookie|signature|token)\b|\b(auth|jwt|sig|session ?key)$")
_SOME_KEY = re.compile(r"_KEY$|_PAT$|[A-Z]TOKEN$|^(?i:x-.*-key)$")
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
SCHEME = re.compile(r"(?i:bearer|basic|token|apikey|api-key|key|bot|digest|negotiate|dpop) +")
_PARAMETER = re.compile(r'([\w.-]{1,64})="?([^\s;,"]+)')
_COOKIE_ATTRIBUTES = frozenset({"expires", "max-age", "domain", "path", "samesite", "signedheaders"})
_OPTION = re.compile(r"--?(?!no-|ask-|skip-)[A-Za-z][\w-]{0,64}")
_RANDOM_RUN = re.compile(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{12,}")
_WORD_END = re.compile(r"""[^\s"'&,]*(?=[\s"'&,])""")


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
    if scheme := SCHEME.match(value):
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


def names_next(item: str, value: str, pair: Pair | None = None) -> bool:
    """Whether an item of a list names the next, as an option or a header does. Names of fields do not."""
    if _OPTION.fullmatch(item):
        return is_credential(item.lstrip("-")) and not value.startswith("-")
    if pair is None or " " in item or not is_credential(item):
        return False
    if pair == "listInField" and re.fullmatch("[a-z]+", item):
        # Two tags look the same, so the value must speak for itself.
        return bool(SCHEME.match(value)) or _is_api_key(value)
    return pair == "amongPairs" or not re.fullmatch(r"[A-Za-z_ -]*", value)


def named_fields(data: Mapping[Any, Any]) -> Iterator[tuple[Any, Any, str]]:
    """Each key and value, with the value's name: its key, but in `{"name": "X-Api-Key", "value": …}`."""
    for key, value in data.items():
        name = str(key)
        if name in ("value", "Value"):
            labels = (data.get(each, data.get(each.title())) for each in LABELS)
            name = next((each for each in labels if _is_label(each)), name)
        yield key, value, name


def _is_label(text: object) -> bool:
    return isinstance(text, str) and len(text) <= 80 and " " not in text and is_credential(text)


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


def shortened(text: str, longest: int) -> str:
    """Cuts between words where it can, since half of a credential is harder to recognise."""
    if len(text) <= longest:
        return text
    last_word = _WORD_END.match(text[max(0, longest - 256) : longest + 1][::-1])
    return text[: longest - max(0, last_word.end() - 1) if last_word else longest] + "…"
