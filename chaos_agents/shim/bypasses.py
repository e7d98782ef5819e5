"""Finds the agent's connections that go around every route, and so meet no fault."""

import asyncio
import time

from chaos_agents.control.setup import ShimSetup
from chaos_agents.shim.host_aliases import HostAliases
from chaos_agents.shim.outside import is_loopback
from chaos_agents.shim.processes import Processes

_MOST_KEPT = 32
_SHORTEST_PAUSE = 0.25
# Listing sockets is slow on a busy host, and must not take more of the shim's time than this.
_SHARE_OF_TIME = 0.02


class Bypasses:
    """Open sockets are polled, so a short connection that is made only once may be missed."""

    def __init__(self, setup: ShimSetup, processes: Processes | None, aliases: HostAliases) -> None:
        self._aliases = aliases
        self._processes = processes
        self._own_ports = {setup.desk_port, setup.proxy and setup.proxy.port, *(r.port for r in setup.routes)}
        self._found: set[str] = set()

    def note(self, host: str, port: int) -> None:
        is_own = (port in self._own_ports and is_loopback(host)) or self._aliases.is_route(host, port)
        if len(self._found) < _MOST_KEPT and not is_own:
            self._found.add(f"[{host}]:{port}" if ":" in host else f"{host}:{port}")

    def watch(self) -> asyncio.Task[None] | None:
        """Begins anew, for a run."""
        self._found.clear()
        return asyncio.create_task(self._poll()) if self._processes else None

    async def so_far(self) -> tuple[str, ...]:
        await self._look()
        return tuple(sorted(self._found))

    async def _poll(self) -> None:
        while True:
            began = time.monotonic()
            await self._look()
            await asyncio.sleep(max(_SHORTEST_PAUSE, (time.monotonic() - began) / _SHARE_OF_TIME))

    async def _look(self) -> None:
        for address in await asyncio.to_thread(self._processes.peers) if self._processes else ():
            self.note(*address)
