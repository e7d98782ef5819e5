"""The forward proxy. Calls to listed hosts become calls on their routes; all else passes unread."""

import asyncio
import contextlib
import re
import socket
import ssl
from collections.abc import AsyncIterator, Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from yarl import URL

from chaos_agents.base.waiting import cancel
from chaos_agents.shim.http1 import LONGEST_HEAD, Malformed
from chaos_agents.shim.listener import Lane, Listener, Serve, path_and_query
from chaos_agents.shim.outside import Outside
from chaos_agents.shim.streams import Port, splice
from chaos_agents.shim.upstream import Destination, NotSent

_CONNECT = b"CONNECT "
_AUTHORITY = re.compile(rb"CONNECT ((?:[\w.-]+|\[[0-9A-Fa-f:.]+\]):[0-9]{1,5}) HTTP/1\.[01]\r\n")
_END_OF_HEAD = b"\r\n\r\n"
_ESTABLISHED = b"HTTP/1.1 200 Connection established\r\n\r\n"
_TLS_HANDSHAKE = b"\x16"


class ProxiedRoute(NamedTuple):
    name: str
    host: str
    port: int | None
    """None is any."""
    path: str = ""
    """It tells apart routes to one host and port."""


class ForwardProxy(Port):
    def __init__(
        self,
        routes: Sequence[ProxiedRoute],
        tls: ssl.SSLContext,
        outside: Outside,
        serve: Serve,
        note_bypass: Callable[[str, int], None],
    ) -> None:
        super().__init__()
        self._routes = sorted(routes, key=lambda route: (route.port is None, -len(route.path)))
        self._tls = tls
        self._outside = outside
        self._serve = serve
        self._lane = lru_cache(maxsize=256)(self._new_lane)
        self._plain = Listener(self._lane_of, serve)
        self._inside: dict[URL, Listener] = {}
        """For what comes through a tunnel to a listed host."""
        self._note_bypass = note_bypass

    @contextlib.asynccontextmanager
    async def listening(self, port: int) -> AsyncIterator[None]:
        with socket.create_server(("127.0.0.1", port), backlog=1024) as server:
            server.setblocking(False)
            accepting = asyncio.create_task(self._accept(server))
            try:
                yield
            finally:
                await cancel(accepting)
                await self.close()
                for listener in (self._plain, *self._inside.values()):
                    await listener.close()

    async def _accept(self, server: socket.socket) -> None:
        """Bare sockets, since only they let us look at the first bytes and leave them unread."""
        while True:
            try:
                caller, _ = await asyncio.get_running_loop().sock_accept(server)
            except OSError:
                await asyncio.sleep(0.1)  # Out of descriptors, for now.
            else:
                self.start(self._welcome(caller))

    async def _welcome(self, caller: socket.socket) -> None:
        with caller, contextlib.suppress(OSError):
            caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if not _CONNECT.startswith((await _peek(caller))[: len(_CONNECT)]):
                await _hand_over(caller, self._plain)
            elif (origin := _tunnel_end(await _read_head(caller))) is None:
                await _refuse(caller, "400 Bad Request", "write CONNECT HOST:PORT HTTP/1.1")
            elif self._route(origin, ""):
                await self._intercept(caller, origin)
            else:
                await self._tunnel(caller, origin)

    async def _intercept(self, caller: socket.socket, origin: URL) -> None:
        await asyncio.get_running_loop().sock_sendall(caller, _ESTABLISHED)
        # Node also tunnels plain HTTP.
        is_tls = (await _peek(caller)).startswith(_TLS_HANDSHAKE)
        origin = URL.build(scheme="https" if is_tls else "http", host=origin.raw_host or "", port=origin.port)
        if origin not in self._inside:
            self._inside[origin] = Listener(partial(self._lane_at, origin), self._serve)
        await _hand_over(caller, self._inside[origin], self._tls if is_tls else None)

    async def _tunnel(self, caller: socket.socket, origin: URL) -> None:
        self._note_bypass(origin.raw_host or "", origin.port or 0)
        try:
            upstream = await self._lane(origin, None).destination.open_tunnel()
        except NotSent as cause:
            await _refuse(caller, "502 Bad Gateway", str(cause))
            return
        with contextlib.closing(upstream[1]):
            reader, writer = await asyncio.open_connection(sock=socket.socket(fileno=caller.detach()))
            writer.write(_ESTABLISHED)
            await splice((reader, writer), upstream)

    def _route(self, origin: URL, path: str) -> str | None:
        host = (origin.raw_host or "").removesuffix(".")
        there = [route for route in self._routes if route.host == host and route.port in (None, origin.port)]
        below = (route for route in there if f"{path.partition('?')[0]}/".startswith(f"{route.path}/"))
        return next(below, there[0]).name if there else None

    def _new_lane(self, origin: URL, route: str | None) -> Lane:
        return Lane(route, Destination(str(origin), self._outside, keeps_host=True))

    def _lane_at(self, origin: URL, target: str) -> tuple[Lane, str]:
        path = path_and_query(target)
        if (route := self._route(origin, path)) is None:
            self._note_bypass(origin.raw_host or "", origin.port or 0)
        return self._lane(origin, route), path

    def _lane_of(self, target: str) -> tuple[Lane, str]:
        """One connection may carry plain requests for many hosts."""
        with contextlib.suppress(ValueError):
            if (url := URL(target)).scheme in ("http", "https"):
                return self._lane_at(url.origin(), target)
        raise Malformed("this is a proxy; ask it for a whole http:// URL")


async def _peek(caller: socket.socket) -> bytes:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(caller.fileno(), readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(caller.fileno())
    if not (waiting := caller.recv(4096, socket.MSG_PEEK)):
        raise ConnectionResetError
    return waiting


async def _read_head(caller: socket.socket) -> bytes:
    """And not a byte more, since the rest belongs to the tunnel."""
    head = b""
    while not head.endswith(_END_OF_HEAD):
        if len(head) > LONGEST_HEAD:
            return b""
        before, end, _ = (head + await _peek(caller)).partition(_END_OF_HEAD)
        head += caller.recv(len(before + end) - len(head))
    return head


def _tunnel_end(head: bytes) -> URL | None:
    found = _AUTHORITY.match(head)
    try:
        return URL(f"https://{found[1].decode()}") if found else None
    except ValueError:
        return None


async def _hand_over(caller: socket.socket, listener: Listener, tls: ssl.SSLContext | None = None) -> None:
    owned = socket.socket(fileno=caller.detach())
    await asyncio.get_running_loop().connect_accepted_socket(listener, owned, ssl=tls)


async def _refuse(caller: socket.socket, status: str, cause: str) -> None:
    body = cause.encode(errors="replace")
    head = f"HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {len(body)}\r\n"
    await asyncio.get_running_loop().sock_sendall(caller, f"{head}Connection: close\r\n\r\n".encode() + body)
