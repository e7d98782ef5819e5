"""The shim's side of the Python probe: commands every probed process of one agent."""

import asyncio
import json
import os
import socket
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

RESOURCES = ("memory", "descriptors", "threads", "asyncioTasks")

_TIME_LIMIT = 2.0
_MAX_REPLY_BYTES = 2 * 2**20
_MAX_STACKS = 200


class _Link:
    """A connection to one process. Closing it undoes the faults that it asked for."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        self._unread = bytearray()
        self._waiting = False
        self.reply: dict[str, Any] = {}
        """The latest answer, or nothing once the process is gone."""

    @property
    def closed(self) -> bool:
        return self._socket.fileno() < 0

    async def ask(self, command: dict[str, object]) -> None:
        loop = asyncio.get_running_loop()
        try:
            async with asyncio.timeout(_TIME_LIMIT):
                # One command at a time, or a frozen process would wake to a burst of them.
                if self._waiting:
                    await self._receive()
                self._waiting = True
                await loop.sock_sendall(self._socket, json.dumps(command).encode() + b"\n")
                await self._receive()
        except TimeoutError:
            pass
        except (OSError, ValueError):
            self.close()

    async def _receive(self) -> None:
        while not self._unread.endswith(b"\n"):
            received = await asyncio.get_running_loop().sock_recv(self._socket, 2**16)
            if not received or len(self._unread) > _MAX_REPLY_BYTES:
                raise ConnectionError
            self._unread += received
        reply = json.loads(self._unread)
        self.reply = reply if isinstance(reply, dict) else {}
        self._unread.clear()
        self._waiting = False

    async def release(self) -> None:
        """The probe closes its end once everything is undone. One that is not answering undoes it later."""
        if self.closed or self._waiting:
            return
        with suppress(OSError):
            async with asyncio.timeout(_TIME_LIMIT):
                self._socket.shutdown(socket.SHUT_WR)
                await asyncio.get_running_loop().sock_recv(self._socket, 1)

    def close(self) -> None:
        self._socket.close()
        self.reply = {}


class _Links:
    """A connection to each live process, for as long as one fault or question lasts."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._links: dict[str, _Link] = {}
        self._turn = asyncio.Lock()

    async def ask(self, **command: object) -> list[dict[str, Any]]:
        async with self._turn:
            self._connect()
            await asyncio.gather(*(link.ask(command) for link in self._links.values()))
            return [link.reply for link in self._links.values()]

    def drop_silent(self) -> None:
        for link in self._links.values():
            if not link.reply:
                link.close()

    async def __aenter__(self) -> "_Links":
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            await asyncio.gather(*(link.release() for link in self._links.values()))
        finally:
            for link in self._links.values():
                link.close()

    def _connect(self) -> None:
        self._links = {name: link for name, link in self._links.items() if not link.closed}
        try:
            folder = os.open(self._folder, os.O_RDONLY)
        except OSError:
            return
        try:
            # A socket's path may have about 100 bytes. The way through /proc is always short.
            short = Path(f"/proc/self/fd/{folder}")
            for path in (short if short.is_dir() else self._folder).glob("*.sock"):
                # The agent can write here, and must not lead the shim to any other socket.
                if path.name not in self._links and not path.is_symlink():
                    self._connect_to(path)
        finally:
            os.close(folder)

    def _connect_to(self, path: Path) -> None:
        connection = socket.socket(socket.AF_UNIX)
        connection.setblocking(False)
        try:
            connection.connect(str(path))
        except OSError:  # Left by a dead process, or the queue of a frozen one is full.
            connection.close()
        else:
            self._links[path.name] = _Link(connection)


class ProbeClient:
    def __init__(self, folder: Path) -> None:
        """`folder` goes first on the agent's PYTHONPATH.

        Whoever can reach it can command the agent, so its parent must be private to the agent and the shim.
        """
        self.folder = folder

    def install(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        # The agent may have another uid. A volume's root belongs to someone else, but is open already.
        with suppress(PermissionError):
            self.folder.chmod(0o1777)
        # A starting agent must never read half a file.
        draft = self.folder / "sitecustomize.draft"
        draft.write_bytes(files("chaos_agents.shim.probe").joinpath("sitecustomize.py").read_bytes())
        draft.chmod(0o644)
        draft.replace(draft.with_suffix(".py"))

    @asynccontextmanager
    async def leak(self, resource: str) -> AsyncIterator[Callable[[int], Awaitable[int]]]:
        """Yields `grow(units)`, which adds units in each process and returns the total held by all.

        A unit of memory is 1 MiB. A process that starts later joins at the next growth.
        """
        if resource not in RESOURCES:
            raise ValueError(f"cannot leak {resource!r}: choose one of {', '.join(RESOURCES)}")
        ended = False

        async def grow(units: int) -> int:
            if ended:
                return 0
            return sum(_numbers(await links.ask(do="leak", resource=resource, units=units), "held"))

        async with _Links(self.folder) as links:
            try:
                yield grow
            finally:
                ended = True

    @asynccontextmanager
    async def skew(self, seconds: float) -> AsyncIterator[int]:
        """Shifts the wall clock of the processes that answer now, and yields their number."""
        async with _Links(self.folder) as links:
            replies = await links.ask(do="skew", seconds=seconds)
            # Or a frozen process would shift its clock on waking, uncounted.
            links.drop_silent()
            yield sum(_numbers(replies, "shifted"))

    async def task_count(self) -> int | None:
        """Asyncio tasks in all processes, leaked ones included.

        None when no loop runs, or when a process is silent: a partial sum would look like a drop.
        """
        async with _Links(self.folder) as links:
            replies = await links.ask(do="tasks")
        counts = _numbers(replies, "tasks")
        return sum(counts) if counts and all(replies) else None

    async def stacks(self) -> list[str]:
        """A text for each distinct stack, innermost call last. Threads come first, then the most frequent."""
        async with _Links(self.folder) as links:
            replies = await links.ask(do="stacks")
        counts: Counter[str] = Counter()
        for reply in replies:
            if isinstance(stacks := reply.get("stacks"), dict):
                counts.update({text: count for text, count in stacks.items() if isinstance(count, int)})
        ranked = sorted(counts, key=lambda text: (not text.startswith("thread"), -counts[text], text))
        return [f"{counts[text]} x {text}" for text in ranked[:_MAX_STACKS]]


def _numbers(replies: list[dict[str, Any]], field: str) -> list[int]:
    return [number for reply in replies if isinstance(number := reply.get(field), int)]
