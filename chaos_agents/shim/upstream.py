"""Forwards requests to one upstream, unchanged and exactly once."""

import asyncio
import contextlib
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from urllib.parse import unquote, urlsplit

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from chaos_agents.protocols.messages import Chunks, Disconnect, Headers, Request, Response
from chaos_agents.shim.outside import Outside, basic_login
from chaos_agents.shim.streams import Connection

LONGEST_HEADER = 256 * 1024
# They describe one connection, not the message. `Expect` is answered by the listener.
_HOP_BY_HOP = frozenset(
    {"connection", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade", "expect"}
)
_NO_ADDED_HEADERS = ("Accept", "Accept-Encoding", "User-Agent", "Content-Type")


class NotSent(Disconnect):
    """No connection was made, so the call cannot have taken effect."""


def end_to_end(raw_headers: tuple[tuple[bytes, bytes], ...]) -> Headers:
    pairs = [(name.decode(), value.decode(errors="replace")) for name, value in raw_headers]
    return [pair for pair in pairs if pair[0].lower() not in _HOP_BY_HOP]


class Destination:
    """Where a route leads."""

    def __init__(
        self, url: str, outside: Outside | None = None, *, adds_path: bool = False, keeps_host: bool = False
    ) -> None:
        parts = urlsplit(url)
        self.authority = parts.netloc.rpartition("@")[2]
        self.origin = f"{parts.scheme}://{self.authority}"
        self.is_tls = parts.scheme == "https"
        self.outside = outside or Outside({})
        self.proxy = self.outside.proxy_for(URL(self.origin))
        self.keeps_host = keeps_host
        self.added_path, self._query = (parts.path, parts.query) if adds_path else ("", "")
        login = unquote(parts.username or ""), unquote(parts.password or "")
        self.authorization = basic_login(*login) if parts.username else ""
        self.credentials = (
            [("authorization", self.authorization), ("password", unquote(parts.password or ""))]
            if parts.username
            else []
        )

    def target(self, asked: str) -> str:
        """The path and query that the agent would have used without the shim."""
        if not self.added_path and not self._query:
            return asked
        path, _, query = asked.partition("?")
        path = (self.added_path or "/") if path == "/" else self.added_path.rstrip("/") + path
        query = "&".join(filter(None, (self._query, query)))
        return f"{path}?{query}" if query else path

    def headers(self, request: Request) -> CIMultiDict[str]:
        # aiohttp drops a header that is repeated in another spelling, so all take the first.
        spellings: dict[str, str] = {}
        headers = CIMultiDict((spellings.setdefault(name.lower(), name), v) for name, v in request.headers)
        if not self.keeps_host:
            headers["Host"] = self.authority
        if self.authorization:
            headers.setdefault("Authorization", self.authorization)
        return headers

    async def connect(self) -> Connection:
        reader, writer = await self.open_tunnel()
        if self.is_tls:
            try:
                await writer.start_tls(self.outside.tls, server_hostname=URL(self.origin).raw_host)
            except OSError as error:
                writer.close()
                raise NotSent(f"cannot connect to {self.authority}: {error}") from None
        return reader, writer

    async def open_tunnel(self) -> Connection:
        """A bare connection, through the agent's own proxy where it had one."""
        url, proxy = URL(self.origin), self.proxy
        try:
            if proxy is None:
                return await asyncio.open_connection(url.raw_host, url.port)
            tls = self.outside.tls if proxy.scheme == "https" else None
            connection = await asyncio.open_connection(proxy.raw_host, proxy.port, ssl=tls)
        except (OSError, UnicodeError) as error:
            raise NotSent(f"cannot connect to {self.authority}: {error}") from None
        try:
            await _ask_for_tunnel(connection, proxy, f"{url.host_subcomponent}:{url.port}")
        except BaseException:
            connection[1].close()
            raise
        return connection


async def _ask_for_tunnel(connection: Connection, proxy: URL, authority: str) -> None:
    lines = [f"CONNECT {authority} HTTP/1.1", f"Host: {authority}"]
    if proxy.user:
        lines.append(f"Proxy-Authorization: {basic_login(proxy.user, proxy.password or '')}")
    connection[1].write("\r\n".join([*lines, "", ""]).encode())
    try:
        status = (await connection[0].readuntil(b"\r\n\r\n"))[9:12].decode(errors="replace")
    except (OSError, EOFError, asyncio.LimitOverrunError):
        status = "no reply"
    if not status.startswith("2"):
        raise NotSent(f"cannot connect to {authority}: the agent's proxy gave {status}")


class Forwarder(ABC):
    """Takes a route's requests to their upstream."""

    @property
    def credentials(self) -> Headers:
        """Those that it adds."""
        return []

    @abstractmethod
    async def forward(self, request: Request) -> Response: ...

    @contextlib.asynccontextmanager
    async def apart(self) -> AsyncIterator["Forwarder"]:
        """One that works on after the caller has left."""
        yield self


class Upstream(Forwarder):
    """Serves one connection of one caller. A shared pool would add resets that a direct call never has."""

    def __init__(self, destination: Destination) -> None:
        self.destination = destination
        self._replies: list[aiohttp.ClientResponse] = []
        needs_tls = destination.is_tls or (destination.proxy and destination.proxy.scheme == "https")
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=destination.outside.tls if needs_tls else True),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            skip_auto_headers=_NO_ADDED_HEADERS,
            timeout=aiohttp.ClientTimeout(),
            max_field_size=LONGEST_HEADER,
            max_line_size=LONGEST_HEADER,
        )
        # A retry would forge the very duplicates that the checks look for.
        self._session._retry_connection = False

    @property
    def credentials(self) -> Headers:
        return self.destination.credentials

    @contextlib.asynccontextmanager
    async def apart(self) -> AsyncIterator[Forwarder]:
        other = Upstream(self.destination)
        try:
            yield other
        finally:
            await other.close()

    async def forward(self, request: Request) -> Response:
        try:
            reply = await self._session.request(
                request.method,
                URL(self.destination.origin + request.target, encoded=True),
                headers=self.destination.headers(request),
                data=request.chunks() if request.rest else request.body or None,
                allow_redirects=False,
                proxy=self.destination.proxy,
            )
        except aiohttp.ClientHttpProxyError as error:
            cause = f"the agent's proxy gave {error.status}"
            raise NotSent(f"cannot connect to {self.destination.authority}: {cause}") from None
        except aiohttp.ClientConnectorError as error:
            raise NotSent(f"cannot connect to {self.destination.authority}: {error.os_error}") from None
        except (aiohttp.ClientError, OSError) as error:
            raise Disconnect(f"the upstream broke off: {type(error).__name__}") from None
        response = Response(status=reply.status, reason=reply.reason, headers=end_to_end(reply.raw_headers))
        if reply.content.is_eof() and reply.content.exception() is None:
            response.body = reply.content.read_nowait()
        else:
            self._replies.append(reply)
            response.rest = _chunks(reply.content)
        return response

    def release(self) -> None:
        """Hangs up on replies that nobody will read to their end."""
        while self._replies:
            self._replies.pop().release()

    async def close(self) -> None:
        self.release()
        await self._session.close()


async def _chunks(content: aiohttp.StreamReader) -> Chunks:
    try:
        while chunk := await content.readany():
            yield chunk
    except (aiohttp.ClientError, OSError) as error:
        # What arrived before the break is the caller's; the public methods would only raise again.
        if arrived := content._read_nowait(-1):
            yield arrived
        raise Disconnect(f"the upstream broke off: {type(error).__name__}") from None
