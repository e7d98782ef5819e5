"""Tells whether a worker, which listens on no port, has started: it has once it has made a connection."""

import asyncio
import contextlib
import os
from collections.abc import Callable

import psutil

from chaos_agents.shim.processes import Processes

_POLL_SECONDS = 0.1


class WorkerStart:
    def __init__(self, processes: Processes | None, route_connections: Callable[[], int]) -> None:
        """`route_connections` counts all so far, so that a short one between two looks is not missed."""
        self.has_connected = False
        """Of the present process. Without process control, a restart goes unseen."""
        self._processes = processes
        self._route_connections = route_connections
        self._process = ""
        self._earlier_connections = 0

    async def follow(self) -> None:
        while True:
            await self.look()
            await asyncio.sleep(_POLL_SECONDS)

    async def look(self) -> bool:
        process = self._processes.identity() if self._processes else "unseen"
        if process != self._process:
            if self._process:
                self._earlier_connections = self._route_connections()
            self._process, self.has_connected = process, False
        if process and not self.has_connected:
            found = self._route_connections() > self._earlier_connections or await asyncio.to_thread(
                self._processes.has_connection if self._processes else _pod_has_connection
            )
            self.has_connected |= found and process == self._process
        return self.has_connected


def _pod_has_connection() -> bool:
    """A pod's containers share their network, so the shim sees the sockets of processes that it cannot."""
    with contextlib.suppress(psutil.Error):
        sockets = psutil.net_connections("tcp")
        served = {held.laddr.port for held in sockets if held.laddr and held.status == psutil.CONN_LISTEN}
        return any(
            held.status == psutil.CONN_ESTABLISHED and held.pid != os.getpid()
            for held in sockets
            if held.laddr and held.laddr.port not in served
        )
    return False
