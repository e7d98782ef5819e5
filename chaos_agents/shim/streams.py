"""Joins two connections, so that each side sees the other's bytes, its half-close and its reset."""

import asyncio
import contextlib
import socket
import struct
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from functools import partial
from typing import Any

from chaos_agents.base.waiting import cancel
from chaos_agents.protocols.messages import Disconnect

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]
Pass = Callable[[bytes, asyncio.StreamWriter], Awaitable[None]]
Follow = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Coroutine[Any, Any, None]]

CHUNK = 64 * 1024


async def write(chunk: bytes, to: asyncio.StreamWriter) -> None:
    if to.is_closing():
        raise ConnectionResetError
    to.write(chunk)
    await to.drain()


async def splice(caller: Connection, upstream: Connection, up: Pass = write, down: Pass = write) -> None:
    pumps = [
        asyncio.create_task(_pump(caller[0], upstream[1], up)),
        asyncio.create_task(_pump(upstream[0], caller[1], down)),
    ]
    try:
        await asyncio.gather(*pumps)
    except (OSError, Disconnect):
        reset(caller[1].transport)
        reset(upstream[1].transport)
    finally:
        caller[1].close()
        upstream[1].close()
        await cancel(*pumps)


async def _pump(source: asyncio.StreamReader, to: asyncio.StreamWriter, pass_on: Pass) -> None:
    while chunk := await source.read(CHUNK):
        await pass_on(chunk, to)
    half_close(to)


def half_close(to: asyncio.StreamWriter) -> None:
    if not to.is_closing() and to.can_write_eof():
        to.write_eof()
    else:
        to.close()


def reset(transport: asyncio.WriteTransport) -> None:
    if transport.is_closing():
        return
    with contextlib.suppress(OSError):
        # Without this the peer would see an orderly close.
        transport.get_extra_info("socket").setsockopt(
            socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
        )
    transport.abort()


class Port:
    """A loopback port whose connections each have a task, and end with it."""

    def __init__(self) -> None:
        self.connections = 0
        """All that it has had."""
        self._tasks: set[asyncio.Task[None]] = set()
        self.more_sockets: list[socket.socket] = []
        """Bound elsewhere. It accepts on these too."""

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        self.connections += 1
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def close(self) -> None:
        await cancel(*self._tasks)

    @contextlib.asynccontextmanager
    async def accepting(self, port: int, follow: Follow, longest_line: int = CHUNK) -> AsyncIterator[None]:
        start = partial(
            asyncio.start_server, lambda *connection: self.start(follow(*connection)), limit=longest_line
        )
        servers = [await start("127.0.0.1", port, backlog=1024)]
        try:
            servers += [await start(sock=bound, backlog=1024) for bound in self.more_sockets]
            yield
        finally:
            for server in servers:
                server.close()
            await self.close()
