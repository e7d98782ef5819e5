"""A service's port. Like a Kubernetes Service, it spreads connections, not requests."""

import asyncio
import contextlib
from collections.abc import Callable

from chaos_agents.base.waiting import cancel
from chaos_agents.control import loopback
from chaos_agents.stages.local.ports import LOOPBACK


class Balancer:
    def __init__(self, ready_ports: Callable[[], list[int]]) -> None:
        self._ready_ports = ready_ports
        self._turn = 0
        self._relays: set[asyncio.Task[None]] = set()
        self._server: asyncio.Server | None = None

    async def start(self) -> int:
        self._server = await asyncio.start_server(self._accept, LOOPBACK, 0, backlog=1024)
        return int(self._server.sockets[0].getsockname()[1])

    async def stop(self) -> None:
        if self._server:
            self._server.close()
        await cancel(*self._relays)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        relay = asyncio.create_task(self._relay(reader, writer))
        self._relays.add(relay)
        relay.add_done_callback(self._relays.discard)

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError):
            if ports := self._ready_ports():
                self._turn += 1
                replies, requests = await loopback.connect(ports[self._turn % len(ports)])
                asking = asyncio.create_task(_pass_on(reader, requests))
                with contextlib.closing(requests):
                    try:
                        await _pass_on(replies, writer)
                    finally:
                        asking.cancel()


async def _pass_on(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    try:
        while chunk := await source.read(65536):
            sink.write(chunk)
            await sink.drain()
        sink.write_eof()
    except (OSError, RuntimeError):  # uvloop raises the latter on a closed connection.
        sink.close()
