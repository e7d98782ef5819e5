"""Keeps a client on its route where the agent was given the shim's URL in place of the upstream's.

The upstream names itself in redirects, links, cookies and agent cards. Clients keep those, so they are
rewritten outside a run as well.
"""

import re
import sys
from collections.abc import Callable
from functools import cache, lru_cache
from urllib.parse import SplitResult, urlsplit

from chaos_agents.base.lookup import parse_json
from chaos_agents.protocols.a2a import asks_for_card, move_card
from chaos_agents.protocols.documents import dump
from chaos_agents.protocols.messages import Headers, Request, Response
from chaos_agents.shim.listener import Deliver, Lane, Listener, Serve, path_and_query
from chaos_agents.shim.outside import is_loopback
from chaos_agents.shim.upstream import Destination

# Before the path of a URL on the upstream's host that the route's own URL does not lead to.
_DETOUR = "/.chaos-agents/"
_DETOURED = re.compile(rf"{re.escape(_DETOUR)}(https?)-([1-9][0-9]{{0,4}})(/.*)")
_ONE_URL = ("location", "content-location", "operation-location", "azure-asyncoperation")
_REWRITTEN = frozenset({*_ONE_URL, "link", "refresh", "set-cookie"})
_IN_LINK = re.compile(r"(?<=<)[^<>]*(?=>)")
_IN_REFRESH = re.compile(r"(?i)(?<=url=)[^'\"\s]+")
_COOKIE_SCOPE = re.compile(r"(?i);\s*(domain=[^;]*|secure\s*(?=;|$))")
_ANY_ADDRESS = ("0.0.0.0", "::")


def relocating_listener(route: str, destination: Destination, serve: Serve) -> Listener:
    main = Lane(route, destination)

    @lru_cache(maxsize=16)
    def detour(scheme: str, port: int) -> Lane:
        return Lane(route, destination.on_port(scheme, port))

    def lane_of(target: str) -> tuple[Lane, str]:
        path = path_and_query(target)
        if (found := _DETOURED.fullmatch(path)) and (found[1], int(found[2])) in destination.named_ports:
            return detour(found[1], int(found[2])), found[3]
        return main, path

    return Listener(lane_of, serve)


class Relocation:
    """For one call, which went to `destination` from the shim's address in its Host header."""

    def __init__(self, request: Request, destination: Destination, deliver: Deliver) -> None:
        self._request = request
        self._destination = destination
        self._deliver = deliver
        self._asks_for_card = asks_for_card(request)

    async def deliver(self, response: Response) -> None:
        for name, _ in response.headers:
            if name.lower() in _REWRITTEN:
                response.headers = self._headers(response.headers)
                break
        if response.status == 401 and "resource_metadata" in response.header("www-authenticate"):
            _warn_of_oauth()
        if self._asks_for_card:
            response = await _with_card_moved(response, self._card_url)
        await self._deliver(response)

    def _headers(self, headers: Headers) -> Headers:
        return [(name, self._header(name.lower(), value)) for name, value in headers]

    def _header(self, name: str, value: str) -> str:
        if name in _ONE_URL:
            return self.url(value)
        if name in ("link", "refresh"):
            return (_IN_LINK if name == "link" else _IN_REFRESH).sub(lambda found: self.url(found[0]), value)
        # A jar would not send these cookies to plain HTTP on loopback.
        return _COOKIE_SCOPE.sub("", value) if name == "set-cookie" else value

    def url(self, url: str) -> str:
        """A URL of another origin stays, so that the client keeps its credentials from it as before."""
        own = self._destination.url
        if not (named := _split(url)):
            return url
        if not named.netloc:
            return self._path(named, own.scheme, own.port or 0).geturl() if url.startswith("/") else url
        scheme = named.scheme or own.scheme
        if (scheme, named.hostname, _port(named, scheme)) != (own.scheme, own.raw_host, own.port):
            return url
        return self._on_the_shim(named, scheme, own.port or 0)

    def _card_url(self, url: str) -> str:
        """A URL on another host stays, since this route does not lead there."""
        own, named = self._destination.url, _split(url)
        if not named or named.scheme not in ("http", "https"):
            return url
        host, upstream = named.hostname or "", own.raw_host or ""
        if host in _ANY_ADDRESS or (is_loopback(host) and not is_loopback(upstream)):
            # The server names the address that it listens on, which says nothing of how to reach it.
            return self._on_the_shim(named, own.scheme, own.port or 0)
        # In a cluster, `agent` and `agent.team.svc` are one Service.
        is_alias = any(f"{a}.".startswith(f"{b}.") for a, b in ((host, upstream), (upstream, host)))
        if is_alias or is_loopback(host):
            self._destination.named_ports.add((named.scheme, _port(named, named.scheme)))
            return self._on_the_shim(named, named.scheme, _port(named, named.scheme))
        return url

    def _on_the_shim(self, named: SplitResult, scheme: str, port: int) -> str:
        moved = self._path(named, scheme, port)
        return moved._replace(scheme="http", netloc=self._request.header("host")).geturl()

    def _path(self, named: SplitResult, scheme: str, port: int) -> SplitResult:
        destination = self._destination
        added = destination.added_path.rstrip("/")
        is_own = (scheme, port) == (destination.url.scheme, destination.url.port)
        is_below = not added or (named.path.startswith(f"{added}/") and named.path != f"{added}/")
        if is_own and is_below and not destination.is_detour:
            return named._replace(path=named.path.removeprefix(added))
        return named._replace(path=f"{_DETOUR}{scheme}-{port}{named.path or '/'}")


def hiding_own_port(request: Request, port: int | None, deliver: Deliver) -> Deliver:
    """For a local agent's card. Its own port lies behind the shim, so it gets the caller's URL instead."""

    def moved(url: str) -> str:
        named = _split(url)
        is_own = (
            named
            and named.port == port
            and (is_loopback(host := named.hostname or "") or host in _ANY_ADDRESS)
        )
        return named._replace(netloc=request.header("host")).geturl() if named and is_own else url

    async def deliver_card(response: Response) -> None:
        await deliver(await _with_card_moved(response, moved))

    return deliver_card if asks_for_card(request) else deliver


async def _with_card_moved(response: Response, moved: Callable[[str], str]) -> Response:
    await response.gather()
    card = parse_json(response.text())
    before = dump(card)
    move_card(card, moved)
    return response if dump(card) == before else response.with_content(dump(card))


@cache
def _warn_of_oauth() -> None:
    print("An upstream asks for OAuth, which needs its own URL; set keepUrl on its route.", file=sys.stderr)


def _split(url: str) -> SplitResult | None:
    try:
        named = urlsplit(url)
        return named if named.port != 0 else None
    except ValueError:
        return None


def _port(named: SplitResult, scheme: str) -> int:
    return named.port or (443 if scheme == "https" else 80)
