"""Forwards requests to one upstream, unchanged and exactly once."""

import asyncio
import contextlib
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from urllib.parse import unquote, urlsplit

from yarl import URL

from chaos_agents.control import loopback
from chaos_agents.protocols.messages import Disconnect, Headers, Request, Response
from chaos_agents.shim.aws_signing import is_signed
from chaos_agents.shim.outside import Outside, basic_login
from chaos_agents.shim.streams import Connection
from chaos_agents.shim.wire import Wire


class NotSent(Disconnect):
    """No connection was made, so the call cannot have taken effect."""


class Destination:
    """Where a route leads."""

    def __init__(
        self, url: str, outside: Outside | None = None, *, adds_path: bool = False, keeps_host: bool = False
    ) -> None:
        parts = urlsplit(url)
        self.authority = parts.netloc.rpartition("@")[2]
        self.origin = f"{parts.scheme}://{self.authority}"
        self.url = URL(self.origin)
        self._host_header = self.authority if self.authority.isascii() else self.url.raw_authority
        self.is_detour = False
        """It is not the route's own URL, but another on the same host."""
        self.named_ports = {(self.url.scheme, self.url.port)}
        """The schemes and ports on its host that it has named as its own. A caller reaches no others."""
        self.is_tls = parts.scheme == "https"
        self.outside = outside or Outside({})
        self.proxy = self.outside.proxy_for(self.url)
        self.plain_proxy = None if self.is_tls else self.proxy
        """It is sent the requests themselves. Many proxies tunnel only to port 443."""
        self.keeps_host = keeps_host
        self.added_path, self._query = (parts.path, parts.query) if adds_path else ("", "")
        login = unquote(parts.username or ""), unquote(parts.password or "")
        self.authorization = basic_login(*login) if parts.username else ""
        self.credentials = (
            [("authorization", self.authorization), ("password", unquote(parts.password or ""))]
            if parts.username
            else []
        )

    def on_port(self, scheme: str, port: int) -> "Destination":
        other = Destination(str(self.url.with_scheme(scheme).with_port(port)), self.outside)
        other.is_detour, other.named_ports = True, self.named_ports
        if (scheme, port) == (self.url.scheme, self.url.port):
            other.authorization, other.credentials = self.authorization, self.credentials
        return other

    def target(self, asked: str) -> str:
        """The path and query that the agent would have used without the shim."""
        if not self.added_path and not self._query:
            return asked
        path, _, query = asked.partition("?")
        path = (self.added_path or "/") if path == "/" else self.added_path.rstrip("/") + path
        query = "&".join(filter(None, (self._query, query)))
        return f"{path}?{query}" if query else path

    def headers(self, request: Request) -> Headers:
        headers = list(request.headers)
        for position, (name, _) in enumerate(headers):
            if name.lower() == "host":
                # AWS's signature covers it, and a server that checks one goes by that alone.
                if not self.keeps_host and not is_signed(request):
                    headers[position] = (name, self._host_header)
                break
        else:
            headers.insert(0, ("Host", self._host_header))
        if self.authorization and not request.header("authorization"):
            headers.append(("Authorization", self.authorization))
        return headers

    async def connect(self) -> Connection:
        reader, writer = await self.open_tunnel()
        if self.is_tls:
            try:
                await writer.start_tls(self.outside.tls, server_hostname=self.url.raw_host)
            except OSError as error:
                writer.close()
                raise NotSent(f"cannot connect to {self.authority}: {error}") from None
        return reader, writer

    async def open_tunnel(self) -> Connection:
        """A bare connection, through the agent's own proxy where it had one."""
        url, proxy = self.url, self.proxy
        if proxy is None:
            return await self._open(url, is_tls=False)
        connection = await self.reach_proxy()
        try:
            await _ask_for_tunnel(connection, proxy, f"{url.host_subcomponent}:{url.port}")
        except BaseException:
            connection[1].close()
            raise
        return connection

    async def reach_proxy(self) -> Connection:
        assert self.proxy is not None
        return await self._open(self.proxy, is_tls=self.proxy.scheme == "https")

    async def _open(self, url: URL, is_tls: bool) -> Connection:
        try:
            return await asyncio.open_connection(
                url.raw_host, url.port, ssl=self.outside.tls if is_tls else None
            )
        except (OSError, UnicodeError) as error:
            raise NotSent(f"cannot connect to {self.authority}: {error}") from None


class AgentItself(Destination):
    def __init__(self, port: int | None, keeps_host: bool = True) -> None:
        super().__init__(f"http://127.0.0.1:{port}", keeps_host=keeps_host)

    async def open_tunnel(self) -> Connection:
        try:
            return await loopback.connect(self.url.port)
        except OSError as error:
            raise NotSent(f"cannot connect to {self.authority}: {error}") from None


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
        self._idle: list[Wire] = []
        self._busy: list[Wire] = []

    @property
    def credentials(self) -> Headers:
        return self.destination.credentials

    @contextlib.asynccontextmanager
    async def apart(self) -> AsyncIterator[Forwarder]:
        other = Upstream(self.destination)
        try:
            yield other
        finally:
            other.close()

    async def forward(self, request: Request) -> Response:
        destination = self.destination
        target, headers = request.target, destination.headers(request)
        if proxy := destination.plain_proxy:
            target = destination.origin + target
            if proxy.user:
                headers.append(("Proxy-Authorization", basic_login(proxy.user, proxy.password or "")))
        wire = self._reuse() or Wire(await (destination.reach_proxy() if proxy else destination.connect()))
        try:
            response = await wire.exchange(request, target, headers)
        except BaseException:
            wire.close()
            raise
        self._busy.append(wire)
        return response

    def _reuse(self) -> Wire | None:
        while self._idle:
            if (wire := self._idle.pop()).is_reusable and wire.is_fresh:
                return wire
            wire.close()
        return None

    def release(self) -> None:
        """Hangs up on replies that nobody will read to their end."""
        while self._busy:
            if (wire := self._busy.pop()).is_reusable:
                wire.idle_since = time.monotonic()
                self._idle.append(wire)
            else:
                wire.close()

    def close(self) -> None:
        for wires in (self._busy, self._idle):
            while wires:
                wires.pop().close()
