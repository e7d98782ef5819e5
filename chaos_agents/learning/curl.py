"""Reads a curl command, as people paste it from a manual or a browser."""

import base64
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import SplitResult, quote_plus, urlsplit

from chaos_agents.base.credentials import secrets_under
from chaos_agents.base.errors import BadInput
from chaos_agents.base.lookup import parse_json
from chaos_agents.learning import shell
from chaos_agents.learning.requests import Request

_DATA = ("data", "data-raw", "data-binary", "data-ascii", "data-urlencode", "json")
_SHORT = {"d": "data", "H": "header", "X": "request", "u": "user", "b": "cookie", "c": "cookie-jar"}
_SHORT |= {"F": "form", "G": "get", "I": "head"} | dict.fromkeys("AeomwxD", "output")
_SHORT |= dict.fromkeys("sSvikLNfg#460", "silent")
# These say how curl connects or prints, which is no part of the request.
_IGNORED_WITH_VALUE = re.compile(
    r"output|user-agent|referer|max-(time|redirs)|connect-timeout|retry(-delay|-max-time)?|write-out"
    r"|dump-header|(no)?proxy|resolve|cacert|cert|key|trace(-ascii)?|limit-rate"
)
_IGNORED = re.compile(
    r"silent|show-error|verbose|include|insecure|location(-trusted)?|no-[a-z-]+|fail(-with-body)?|globoff"
    r"|compressed|http[\d.]+|ipv[46]|progress-bar|raw|basic|show-headers|path-as-is"
)
_WITH_VALUE = {*_DATA, "header", "request", "user", "cookie", "cookie-jar", "form", "form-string", "url"}
_WITH_VALUE |= {"oauth2-bearer", "url-query"}
# The load sets the first few itself, and the rest describe a browser.
_DROPPED_HEADER = re.compile(
    r"host|content-length|connection|accept-encoding|transfer-encoding|traceparent|tracestate|user-agent"
    r"|sec-.*|origin|referer|priority|pragma|cache-control|dnt|te|sentry-trace|baggage|upgrade-insecure-.*"
)
_BOUNDARY = "chaos-agents-form"
_LARGEST_BODY = 65536

Options = list[tuple[str, str]]


def read_curl(text: str, environment: Mapping[str, str], label: str = "--curl") -> Request:
    """No message repeats the command, which may hold a credential."""
    try:
        words, given = shell.split(text, environment)
        if not words or not re.fullmatch(r"(.*/)?curl(\.exe)?", words[0]):
            raise ValueError(
                "it does not start with curl; give a whole command in quotes, such as"
                """ 'curl localhost:8000/ask -d "question=Hello"'. In a browser, use Copy as cURL"""
            )
        return _request(list(_options(iter(words[1:]))), given, label)
    except ValueError as error:
        raise BadInput(f"{label}: {error}") from None


def _options(words: Iterator[str]) -> Iterator[tuple[str, str]]:
    for word in words:
        if word.startswith("--"):
            name, _, attached = word[2:].partition("=")
            yield _option(f"--{name}", name, attached, words)
        elif word.startswith("-"):
            for index, letter in enumerate(word[1:], start=2):
                yield _option(f"-{letter}", name := _SHORT.get(letter, ""), word[index:], words)
                if _takes_value(name):
                    break
        else:
            yield "url", word


def _takes_value(name: str) -> bool:
    return name in _WITH_VALUE or bool(_IGNORED_WITH_VALUE.fullmatch(name))


def _option(written: str, name: str, attached: str, words: Iterator[str]) -> tuple[str, str]:
    if _takes_value(name):
        if (value := attached or next(words, None)) is None:
            raise ValueError(f"{written} has no value; add it")
        return name, value
    if name not in ("get", "head") and not _IGNORED.fullmatch(name):
        raise ValueError(f"the option {written[:40]} is not supported; remove it")
    return name, ""


def _request(options: Options, given: str | None, label: str) -> Request:
    last, url, headers = dict(options), _url(options), _headers(options)
    body = "&".join(_data(name, value, given) for name, value in options if name in _DATA)
    query = [url.query, *(_data("data-urlencode", v, given) for name, v in options if name == "url-query")]
    if "get" in last:
        query, body = [*query, body], ""
    if fields := [value for name, value in options if name in ("form", "form-string")]:
        body, headers["Content-Type"] = _multipart(fields), f"multipart/form-data; boundary={_BOUNDARY}"
    if len(body) > _LARGEST_BODY:
        raise ValueError("its body is over 64 KiB; use a smaller one")
    document, kind = parse_json(body), headers.get("Content-Type", "")
    if isinstance(document, dict | list):
        if kind.startswith("application/json"):
            del headers["Content-Type"]
    elif body and ("json" in last or "json" in kind or (not kind and body.startswith("{"))):
        raise ValueError(
            "its body is not valid JSON; if your shell took its quotes out, put the command in a file"
            ' and use --curl "$(cat FILE)"'
        )
    elif body:
        headers.setdefault("Content-Type", "application/x-www-form-urlencoded")
    method = last.get("request", "HEAD" if "head" in last else "POST" if body else "GET").upper()
    target = "?".join(filter(None, (url.path or "/", "&".join(filter(None, query)))))
    request = Request.of(method, target, headers, document if isinstance(document, dict | list) else body)
    request.label, request.port = label, url.port or 0
    request.keeps_cookies = any(name == "cookie" and "=" not in value for name, value in options)
    for slot in request.slots():
        if slot.place != "header" and not slot.placeholder and secrets_under(slot.name, slot.text):
            raise ValueError(
                f"{slot.name} is a credential, and the campaign would have to hold it; send it in a header"
            )
    return request


def _url(options: Options) -> SplitResult:
    urls = [value for name, value in options if name == "url"]
    if len(urls) != 1:
        fix = "quote each value that holds a space, and give each request its own --curl"
        raise ValueError(
            f"it has {len(urls)} words that are no option; {fix}" if urls else "it has no URL; add one"
        )
    # The request goes to the agent that is started, so a host that is only a variable will do.
    text = re.sub(r"^(\w+://)?[^/]*\$\{\w+\}[^/]*", "localhost", urls[0])
    try:
        url = urlsplit(text if re.match(r"\w+://", text) else f"http://{text}")
        if url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return url
    except ValueError:
        pass
    raise ValueError("its URL is not one of HTTP; write one such as localhost:8000/ask")


def _headers(options: Options) -> dict[str, str]:
    url, headers = _url(options), dict[str, str]()
    login = [("user", f"{url.username}:{url.password or ''}")] if url.username else []
    for name, value in (*login, *options):
        if name == "user":
            if unset := shell.UNSET.search(value):
                raise ValueError(f"{unset[1]} is not set; export it")
            headers["Authorization"] = f"Basic {base64.b64encode(value.encode()).decode()}"
        elif name == "oauth2-bearer":
            headers["Authorization"] = f"Bearer {value}"
        elif name == "cookie" and "=" in value:
            headers["Cookie"] = value
        elif name == "header":
            if not (found := re.fullmatch(r"([\w-]+)\s*[:;]\s*(.*)", value.strip(), re.ASCII)):
                raise ValueError("a header is not written as NAME: VALUE; correct it, and put it in quotes")
            if found[2] and found[2] != "*/*" and not _DROPPED_HEADER.fullmatch(found[1].lower()):
                headers[found[1].title()] = found[2]
    return headers


def _data(option: str, value: str, given: str | None) -> str:
    if option == "data-urlencode":
        name, equals, content = value.partition("=")
        return f"{name}={quote_plus(content)}".removeprefix("=") if equals else quote_plus(value)
    if option == "data-raw" or not value.startswith("@"):
        return value
    if value == "@-":
        if given is None:
            raise ValueError("it reads its body from a pipe; write the body out, or name a file with @FILE")
        return given
    try:
        with Path(value[1:]).open("rb") as file:
            raw = file.read(4 * _LARGEST_BODY)
        return raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "it is not text")
        raise ValueError(f"{value[1:]}: {cause}; name a text file, from this folder") from None


def _multipart(fields: list[str]) -> str:
    parts = []
    for name, _, value in (field.partition("=") for field in fields):
        if value.startswith(("@", "<")):
            raise ValueError(f"its field {name} uploads a file, which a task cannot; use text fields only")
        disposition = f'Content-Disposition: form-data; name="{name}"'
        parts.append(f"--{_BOUNDARY}\r\n{disposition}\r\n\r\n{value.strip(chr(34))}\r\n")
    return "".join(parts) + f"--{_BOUNDARY}--\r\n"
