"""Finds, signals and measures the agent's processes."""

import contextlib
import os
import signal
import threading
from collections import Counter
from collections.abc import Container, Iterator
from pathlib import Path

import psutil

from chaos_agents.control.setup import ProcessSetup


class Processes:
    def __init__(self, setup: ProcessSetup) -> None:
        self._setup = setup
        self._known: psutil.Process | None = None
        self._used = (0.0, 0.0)
        self._queued = 0.0
        self._queued_by_thread: dict[int, float] = {}
        self._counting = threading.Lock()

    def first(self) -> psutil.Process | None:
        """The process that the runtime or the stage started, while it lives."""
        if self._known is None or not _lives(self._known):
            self._known = min(filter(_lives, self._candidates()), key=_age_order, default=None)
        return self._known

    def identity(self) -> str:
        first = self.first()
        return str(first.pid) if first else ""

    def environment(self) -> dict[str, str]:
        """What the agent was started with, which includes its image's variables."""
        with contextlib.suppress(psutil.Error):
            if first := self.first():
                return first.environ()
        return {}

    def _candidates(self) -> Iterator[psutil.Process]:
        if self._setup.pid_file:
            with contextlib.suppress(OSError, ValueError, psutil.Error):
                yield psutil.Process(int(Path(self._setup.pid_file).read_text()))
            return
        # A variable is no marker: programs overwrite theirs. An exec also has parent 0, but is younger.
        for pid in psutil.pids():
            with contextlib.suppress(OSError, psutil.Error):
                process = psutil.Process(pid)
                mounts = Path(f"/proc/{pid}/mountinfo")
                if process.ppid() == 0 and f" {self._setup.marker_mount} " in mounts.read_text(
                    errors="replace"
                ):
                    yield process

    def tree(self) -> list[psutil.Process]:
        """Its descendants, and the orphans that keep its session."""
        first = self.first()
        if first is None:
            return []
        members = {first.pid: first}
        with contextlib.suppress(psutil.Error):
            members |= {child.pid: child for child in first.children(recursive=True)}
        for pid in psutil.pids():
            with contextlib.suppress(OSError, psutil.Error):
                if pid not in members and os.getsid(pid) == first.pid:
                    members[pid] = psutil.Process(pid)
        return list(members.values())

    def signal(self, number: signal.Signals, whole_tree: bool = True) -> bool:
        """Raises PermissionError where the agent runs under another uid."""
        first = self.first()
        if first and whole_tree and number in (signal.SIGKILL, signal.SIGSTOP):
            # Or a worker that forks for each job could fork once more after its tree was listed.
            with contextlib.suppress(psutil.Error):
                first.suspend()
        targets = self.tree() if whole_tree else [first] if first else []
        reached = False
        for process in targets:
            try:
                process.send_signal(number)
                reached = True
            except psutil.NoSuchProcess:
                continue
            except psutil.AccessDenied:
                if process is first:
                    raise PermissionError(
                        "the shim may not signal the agent; set runAsUser in its wiring"
                    ) from None
        return reached

    def has_connection(self) -> bool:
        for process in self.tree():
            with contextlib.suppress(psutil.Error):
                if any(held.status == psutil.CONN_ESTABLISHED for held in process.net_connections("tcp")):
                    return True
        return False

    def peers(self) -> set[tuple[str, int]]:
        """The addresses to which it has connections open, other than its callers' and its own."""
        sockets = []
        for process in self.tree():
            with contextlib.suppress(psutil.Error):
                sockets += process.net_connections("tcp")
        served = {held.laddr.port for held in sockets if held.laddr and held.status == psutil.CONN_LISTEN}
        return {
            (held.raddr.ip.removeprefix("::ffff:"), held.raddr.port)
            for held in sockets
            if held.laddr and held.raddr and held.laddr.port not in served
            if not (held.raddr.ip == held.laddr.ip and held.raddr.port in served)
        }

    def measure(self, own_port: int | None, route_ports: Container[int]) -> dict[str, float]:
        """Of its descriptors, `pooled` are held open by its callers, and `connections` lead to routes."""
        totals: Counter[str] = Counter()
        for process in self.tree():
            with contextlib.suppress(psutil.Error):
                sockets = process.net_connections("tcp")
                totals.update(
                    descriptors=process.num_fds(),
                    threads=process.num_threads(),
                    memory=process.memory_info().rss,
                )
                for held in sockets:
                    if held.status == psutil.CONN_ESTABLISHED and held.laddr and held.laddr.port == own_port:
                        totals["pooled"] += 1
                    elif held.raddr and held.raddr.port in route_ports:
                        totals["connections"] += 1
        if not totals["threads"]:
            return {}
        return {
            "descriptors": totals["descriptors"],
            "pooled": totals["pooled"],
            "connections": totals["connections"],
            "threads": totals["threads"],
            "memoryMiB": round(totals["memory"] / 2**20, 2),
        }

    def cpu_seconds(self) -> tuple[float, float]:
        """Those used, and those spent waiting for a CPU.

        The kernel forgets how long a child that has ended waited, so it is taken to have fared as the rest.
        """
        with self._counting:
            own = ended = 0.0
            by_thread: dict[int, float] = {}
            for process in self.tree():
                with contextlib.suppress(psutil.Error):
                    times = process.cpu_times()
                    own, ended = own + sum(times[:2]), ended + sum(times[2:4])
                    by_thread |= {
                        each.id: _queued_seconds(process.pid, each.id) for each in process.threads()
                    }
            queued = sum(max(0, now - self._queued_by_thread.get(key, 0)) for key, now in by_thread.items())
            more_own, more_ended = own - self._used[0], ended - self._used[1]
            if min(more_own, more_ended) > 0:
                queued += more_ended * queued / more_own
            self._used, self._queued_by_thread = (own, ended), by_thread
            self._queued += queued
            return round(own + ended, 3), round(self._queued, 3)


def _queued_seconds(pid: int, thread: int) -> float:
    try:
        return int(Path(f"/proc/{pid}/task/{thread}/schedstat").read_text().split()[1]) / 1e9
    except (OSError, ValueError, IndexError):
        return 0.0


def _lives(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _age_order(process: psutil.Process) -> tuple[float, int]:
    return process.create_time(), process.pid
