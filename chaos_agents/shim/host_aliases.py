"""Leads an agent to the shim by its database's own name, where the webhook could not change the URL.

The shim gives each such host a loopback address, listens there at the URL's port, and writes the file that
the agent has as /etc/hosts. Its own /etc/hosts is untouched, so it finds the real server.
No cause names a part of a URL, which comes from a Secret.
"""

import asyncio
import contextlib
import errno
import os
import re
import socket
from collections.abc import AsyncIterator, Iterator, Mapping
from functools import partial
from pathlib import Path

from chaos_agents.control.setup import AGENT_PREFIX, AGENT_SECRET_PREFIX, HostsSetup, RouteSetup
from chaos_agents.shim.streams import Port, reset, splice
from chaos_agents.spec.addresses import tcp_address

Address = tuple[str, int]

_NETWORK = "127.77.0."
# The last label of an IP address is a number.
_NAME = re.compile(r"([\w-]+\.)*[\w-]*[a-z][\w-]*\.?", re.ASCII)
_WRITE_IT_OUT = "write the URL under `env`, with only its secret parts as references"


class _Obstacle(Exception):
    pass


def address_in(url: str, own_hosts: str) -> Address:
    """Raises `_Obstacle` for a URL whose calls a line in /etc/hosts would not bring to the shim."""
    if not url:
        raise _Obstacle("its variable is not set; set it, or give the route a `default`")
    if (address := tcp_address(url)) is None or re.search(r"[?&](host|hostaddr|port)=", url):
        raise _Obstacle(
            "its variable holds no URL with one host and its port; correct it, or remove the route"
        )
    host = address[0].lower()
    if not _NAME.fullmatch(host):
        raise _Obstacle(
            f"its host is an IP address, which is never looked up; use a name, or {_WRITE_IT_OUT}"
        )
    lines = map(_words, own_hosts.splitlines())
    on_loopback = {name for words in lines if words and words[0].startswith("127.") for name in words[1:]}
    if host.rstrip(".") in {"localhost", *on_loopback}:
        raise _Obstacle(f"its host is the pod itself, whose name must keep its meaning; {_WRITE_IT_OUT}")
    return host, address[1]


def hosts_file(own_hosts: str, aliases: Mapping[str, str]) -> str:
    """A name is taken off any other line, or a client would be given both addresses."""
    lines = [f"{address}\t{host} {host}." for host, address in aliases.items()]
    for line in own_hosts.splitlines():
        words = _words(line)
        kept = [word for word in words if word.rstrip(".") not in aliases]
        if kept == words or len(kept) > 1:
            lines.append(line if kept == words else "\t".join(kept))
    return "".join(f"{line}\n" for line in lines)


def _words(line: str) -> list[str]:
    return line.partition("#")[0].lower().split()


class HostAliases:
    def __init__(self, setup: HostsSetup | None) -> None:
        self.obstacles: list[str] = []
        """Why a route does not see the agent's calls. The agent still reaches its server."""
        self.ports: set[int] = set()
        """Those at which the agent reaches routes by an alias."""
        self._setup = setup
        self._own_hosts = Path(setup.original).read_text() if setup else ""
        self._aliases: dict[str, str] = {}
        self._claims: dict[Address, RouteSetup] = {}
        self._sockets: dict[int, socket.socket] = {}
        """By the route's own port."""

    def is_route(self, address: str, port: int) -> bool:
        return any((self._aliases[host], at) == (address, port) for host, at in self._claims)

    def claim(self, routes: list[RouteSetup]) -> Iterator[RouteSetup]:
        """The routes to open. One by alias is left with only its address: the agent sees to login and TLS."""
        for route in routes:
            try:
                yield self._claim(route) if route.by_alias else route
            except _Obstacle as cause:
                self.obstacles.append(f"The route {route.name} would see no calls, since {cause}.")

    def _claim(self, route: RouteSetup) -> RouteSetup:
        url = os.environ.get(route.upstream_variable, "").strip()
        # The kubelet leaves a reference to an unset variable as it is written.
        host, port = address_in(
            ("" if url.startswith("$(") else url) or route.fallback or "", self._own_hosts
        )
        if other := self._claims.get((host.rstrip("."), port)):
            raise _Obstacle(
                f"the route {other.name} has the same host and port and gets them; keep only that"
            )
        self._sockets[route.port] = self._bind(host.rstrip("."), port)
        self._claims[host.rstrip("."), port] = route
        self.ports.add(port)
        return route.model_copy(update={"upstream_variable": "", "fallback": f"{host}:{port}"})

    def _bind(self, host: str, port: int) -> socket.socket:
        if self._setup and port in self._setup.taken_ports:
            raise _Obstacle(f"a container of the pod listens on its port, {port}; {_WRITE_IT_OUT}")
        address = self._aliases.get(host, f"{_NETWORK}{len(self._aliases) + 1}")
        try:
            bound = socket.create_server((address, port), backlog=1024)
        except OSError as error:
            cause = os.strerror(error.errno or errno.EINVAL)
            raise _Obstacle(
                f"the shim cannot listen on its port, {port} ({cause}); {_WRITE_IT_OUT}"
            ) from None
        self._aliases[host] = address
        return bound

    @contextlib.asynccontextmanager
    async def serving(self, routes: Mapping[int, object]) -> AsyncIterator[None]:
        """`routes` are by their own ports, and have yet to listen."""
        for number, bound in self._sockets.items():
            if isinstance(route := routes[number], Port):
                route.more_sockets.append(bound)
        relays = Port()
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(relays.close)
            for address in self._other_ports():
                with contextlib.suppress(_Obstacle):
                    accept = partial(_relay_in, relays, address)
                    stack.callback((await asyncio.start_server(accept, sock=self._bind(*address))).close)
            if self._setup:
                self._publish(Path(self._setup.file))
            yield

    def _other_ports(self) -> set[Address]:
        """An alias stands for all of a host's ports. Those in the agent's other URLs must go on working."""
        urls = (
            url for name, url in os.environ.items() if name.startswith((AGENT_PREFIX, AGENT_SECRET_PREFIX))
        )
        named = filter(None, (tcp_address(url.strip()) for url in urls))
        addresses = {(host.lower().rstrip("."), port) for host, port in named}
        return {address for address in addresses - self._claims.keys() if address[0] in self._aliases}

    def _publish(self, file: Path) -> None:
        """In place, since the agent's mount would not follow a new file when the shim restarts."""
        content = hosts_file(self._own_hosts, self._aliases)
        if not file.exists() or file.read_text() != content:
            file.write_text(content)
            file.chmod(0o644)


def _relay_in(
    port: Port, address: Address, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    async def relay() -> None:
        try:
            await splice((reader, writer), await asyncio.open_connection(*address))
        except OSError:
            reset(writer.transport)

    port.start(relay())
