"""Follows the pages of a list over HTTP."""

import json
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import SplitResult, quote, unquote, urljoin, urlsplit

from chaos_agents.base.lookup import parse_json, select
from chaos_agents.base.substitution import as_text
from chaos_agents.checks.state_sources import Pages
from chaos_agents.load.messages import Fetched
from chaos_agents.load.stores import Unread
from chaos_agents.protocols.messages import BODY_LIMIT

_LINK = re.compile(r'<([^<>]*)>((?:[^,"<]|"[^"]*")*)')
_PARAMETER = re.compile(r';\s*([\w*-]+)\s*=\s*(?:"([^"]*)"|([^;\s]*))')
_URL_SYNTAX = "/?&=%:@!$'()*+,;[]~"


def read_pages(first: str, pages: Pages | None, get: Callable[[str], Fetched]) -> tuple[int, str, int]:
    """The status, body and `pages` of a `StateRead`. Raises `Unread` for a list that it cannot read whole."""
    fetched = _whole(get(first))
    if pages is None or fetched.status != 200:
        return fetched.status, fetched.body, 0
    url, seen, documents, size = first, {first}, [parse_json(fetched.body)], len(fetched.body)
    while following := next_url(url, pages, fetched.headers.get("link", ""), documents[-1]):
        number = len(documents) + 1
        if following in seen:
            raise Unread(f"a page {number} that it had read already")
        if number > pages.most:
            raise Unread(f"more pages than pages.most, which is {pages.most}")
        seen.add(url := following)
        fetched = _whole(get(url), f" on page {number}")
        if fetched.status != 200:
            raise Unread(f"{fetched.status} on page {number}")
        if (document := parse_json(fetched.body)) is None:
            raise Unread(f"no JSON on page {number}")
        if (size := size + len(fetched.body)) > BODY_LIMIT:
            raise Unread("pages that are larger than 8 MiB together")
        documents.append(document)
    return (200, fetched.body, 0) if len(documents) == 1 else (200, json.dumps(documents), len(documents))


def _whole(fetched: Fetched, where: str = "") -> Fetched:
    if fetched.too_large or fetched.broke:
        raise Unread(("a reply larger than 8 MiB" if fetched.too_large else fetched.broke) + where)
    return fetched


def next_url(url: str, pages: Pages, link_header: str, document: Any) -> str | None:
    """None on the last page. Raises `Unread` for a next page elsewhere."""
    path = pages.next or pages.cursor
    found = select(path, document) if path else _next_links(link_header)
    found = [each for each in found if each not in (None, "") and each is not False]
    if not found:
        return None
    if any(each != found[0] for each in found) or type(found[0]) not in (
        (str, int) if pages.cursor else (str,)
    ):
        raise Unread(f"no single next page at {path or 'its Link header'}")
    here = urlsplit(url)
    if pages.parameter:
        kept = [p for p in here.query.split("&") if p and unquote(p.partition("=")[0]) != pages.parameter]
        cursor = f"{quote(pages.parameter)}={quote(as_text(found[0]), safe='', errors='replace')}"
        return here._replace(query="&".join([*kept, cursor])).geturl()
    try:
        there = urlsplit(urljoin(url, quote(found[0].partition("#")[0], _URL_SYNTAX, errors="replace")))
        if _origin(there) == _origin(here):
            return there._replace(netloc=here.netloc).geturl()
    except ValueError:
        pass
    raise Unread("a next page at another origin, which is not followed")


def _next_links(header: str) -> list[str]:
    return [
        target
        for target, parameters in _LINK.findall(header)
        for name, quoted, plain in _PARAMETER.findall(parameters)
        if name.lower() == "rel" and "next" in (quoted or plain).lower().split()
    ]


def _origin(url: SplitResult) -> tuple[str, str | None, int]:
    return url.scheme, url.hostname, url.port or 80
