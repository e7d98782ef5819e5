"""The chaos-agents probe: leaks resources, shifts the clock and dumps stacks inside a Python agent.

It runs in the agent's interpreter (3.9 or later), so it is one file and uses only the standard library.
It answers JSON lines on <pid>.sock in its own folder. A fault lasts as long as the connection that asked.
"""

# Importing pathlib would slow the start of every Python process of the agent.
# ruff: noqa: PTH108, PTH112, PTH118, PTH120

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import atexit
import gc
import json
import mmap
import os
import sys
import time

# Bound now, and from the low-level modules, so that gevent's patches never reach the probe.
from _socket import AF_UNIX, socket
from _thread import allocate_lock, get_native_id, start_new_thread
from collections import Counter
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from select import POLLHUP, POLLIN, poll
from time import monotonic, sleep

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

FOLDER = os.path.dirname(os.path.realpath(__file__))
MIB = 2**20
PATIENCE = 1.0
MAX_FRAMES = 60
MAX_DUMP_CHARACTERS = 100_000


class Clock:
    def __init__(self) -> None:
        self.offset = 0.0
        self.shifts: dict[object, float] = {}
        real, real_ns, local, strftime = time.time, time.time_ns, time.localtime, time.strftime

        def now() -> float:
            return real() + self.offset

        def of_now(function: Any, default: Callable[[], object] = now) -> Callable[..., object]:
            return lambda when=None: function(default() if when is None else when)

        shifted = {
            "time": now,
            "time_ns": lambda: real_ns() + round(self.offset * 1e9),
            "gmtime": of_now(time.gmtime),
            "localtime": of_now(local),
            "ctime": of_now(time.ctime),
            "asctime": of_now(time.asctime, lambda: local(now())),
            "strftime": lambda layout, *when: strftime(layout, *(when or [local(now())])),
        }
        self.functions = [
            (self.stand_in(name), getattr(time, name).__wrapped__, shifted[name]) for name in shifted
        ]
        self.methods: list[tuple[type, str, object, object]] = []
        self.now = now

    @staticmethod
    def stand_in(name: str) -> Any:
        """Replace a function of `time` before the agent can bind it.

        Unlike a Python function, the stand-in does not become a method when a class holds it.
        """
        real = getattr(time, name)
        members = {"__call__": real, "__module__": "time", "__doc__": real.__doc__}
        kind = type(name, (), {**members, "__reduce__": lambda _: name, "__repr__": lambda _: repr(real)})
        function = kind()
        function.__name__ = function.__qualname__ = name
        function.__wrapped__ = real
        setattr(time, name, function)
        return kind

    def shift(self, owner: object, seconds: float) -> None:
        if not seconds and owner not in self.shifts:
            return
        import ctypes
        from datetime import date, datetime

        # Kept for good: the interpreter's caches point at these without owning them.
        self.methods = self.methods or [
            (kind, name, vars(kind)[name], classmethod(method))
            for kind, name, method in (
                (datetime, "now", lambda cls, tz=None: cls.fromtimestamp(self.now(), tz)),
                (datetime, "utcnow", lambda cls: cls.utcfromtimestamp(self.now())),
                (date, "today", lambda cls: cls.fromtimestamp(self.now())),
            )
        ]
        self.shifts = {key: value for key, value in {**self.shifts, owner: seconds}.items() if value}
        self.offset = sum(self.shifts.values())
        for kind, real, shifted in self.functions:
            kind.__call__ = staticmethod(shifted) if self.shifts else real
        # A subclass in place of datetime would break isinstance, pickle and C extensions.
        for kind, name, real, method in self.methods:
            gc.get_referents(vars(kind))[0][name] = method if self.shifts else real
            ctypes.PYFUNCTYPE(None, ctypes.py_object)(("PyType_Modified", ctypes.pythonapi))(kind)


def running_loops() -> list[Any]:
    """No public call finds another thread's loop. Look at its tasks, and at the frame that runs it."""
    tasks = sys.modules.get("asyncio.tasks")
    registry = getattr(tasks, "_scheduled_tasks", getattr(tasks, "_all_tasks", None))
    found = [task.get_loop() for ref in list(getattr(registry, "data", ())) if (task := ref()) is not None]
    for top in sys._current_frames().values():
        for frame in thread_frames(top):
            place = (frame.f_globals.get("__name__"), frame.f_code.co_name)
            if place in (("asyncio.base_events", "run_forever"), ("asyncio.runners", "run")):
                owner = frame.f_locals.get("self")
                found.append(getattr(owner, "_loop", owner))
    return [loop for loop in dict.fromkeys(found) if loop is not None and loop.is_running()]


def live_tasks() -> list[Any]:
    return [task for loop in running_loops() for task in sys.modules["asyncio"].all_tasks(loop)]


def thread_frames(frame: Any) -> list[Any]:
    frames = []
    while frame is not None:
        frames.append(frame)
        frame = frame.f_back
    return frames[::-1]


def task_frames(task: Any) -> list[Any]:
    # Task.get_stack() stops at the outermost coroutine, and the wait is in the innermost.
    frames, step = [], task.get_coro()
    while frame := getattr(step, "cr_frame", None) or getattr(step, "gi_frame", None):
        frames.append(frame)
        step = getattr(step, "cr_await", None) or getattr(step, "gi_yieldfrom", None)
    return frames


def stacks() -> dict[str, int]:
    threads = [thread_frames(frame) for frame in sys._current_frames().values()]
    dump, room = {}, MAX_DUMP_CHARACTERS
    for kind, group in (("thread", threads), ("asyncio task", map(task_frames, live_tasks()))):
        counts = Counter(
            tuple((f.f_code.co_filename, f.f_lineno, f.f_code.co_name) for f in frames[-MAX_FRAMES:])
            for frames in group
            if frames and frames[0].f_globals is not globals()
        )
        for places, count in counts.most_common():
            text = kind + "".join(
                f"\n  {file}:{line} in {name}" for file, line, name in places if file != __file__
            )
            if len(text) <= room:
                room -= len(text)
                dump[text] = count
    return dump


def new_gate() -> Any:
    gate = allocate_lock()
    gate.acquire()
    return gate


def hold_thread(gate: Any, entry: list[str]) -> None:
    entry.append(f"/proc/self/task/{get_native_id()}")
    gate.acquire()


async def hold_task(loop: Any) -> None:
    await loop.create_future()


class Leaks:
    """All that one connection has leaked."""

    def __init__(self) -> None:
        self.held: dict[str, list[Any]] = {"memory": [], "descriptors": [], "threads": [], "asyncioTasks": []}
        self.loop: Any = None

    def grow(self, resource: str, units: int) -> int:
        held = self.held[resource]
        if resource == "asyncioTasks":
            if self.loop is None or not self.loop.is_running():
                self.loop = next(iter(running_loops()), None)
            self.on_loop(self.start_tasks, units)
            return sum(not task.done() for task in list(held))
        # Reaching a limit of the process is what a leak does, not an error.
        with suppress(OSError, RuntimeError, MemoryError):
            for _ in range(units):
                held.append(self.acquire(resource))
        return len(held)

    @staticmethod
    def acquire(resource: str) -> Any:
        if resource == "descriptors":
            return os.open(os.devnull, os.O_RDONLY)
        if resource == "threads":
            thread: tuple[Any, list[str]] = new_gate(), []
            start_new_thread(hold_thread, thread)
            return thread
        # The allocator may keep freed memory, while a mapping goes back. Only written pages are resident.
        block = mmap.mmap(-1, MIB, flags=mmap.MAP_PRIVATE)
        block[:: mmap.PAGESIZE] = b"\1" * (MIB // mmap.PAGESIZE)
        return block

    def release(self, forked: bool) -> None:
        for block in self.held["memory"]:
            block.close()
        for descriptor in self.held["descriptors"]:
            with suppress(OSError):
                os.close(descriptor)
        if forked:  # Threads do not survive a fork, and the loop is the parent's.
            return
        for gate, _ in self.held["threads"]:
            gate.release()
        deadline = monotonic() + PATIENCE
        for _, entry in self.held["threads"]:
            while (not entry or os.path.isdir(entry[0])) and monotonic() < deadline:
                sleep(0.001)
        self.on_loop(self.cancel_tasks)

    def on_loop(self, action: Callable[..., None], *arguments: object) -> None:
        # A blocked loop runs the actions later but in order, so a release still undoes every growth.
        if self.loop is not None and not self.loop.is_closed():
            done = new_gate()
            self.loop.call_soon_threadsafe(action, self.loop, done, *arguments)
            done.acquire(timeout=PATIENCE)

    def start_tasks(self, loop: Any, done: Any, units: int) -> None:
        self.held["asyncioTasks"].extend(loop.create_task(hold_task(loop)) for _ in range(units))
        done.release()

    def cancel_tasks(self, loop: Any, done: Any) -> None:
        for task in self.held["asyncioTasks"]:
            if not task.get_loop().is_closed():
                task.get_loop().call_soon_threadsafe(task.cancel)
        # A task ends one turn after its cancellation.
        loop.call_soon(loop.call_soon, done.release)


class Probe:
    """One thread serves every connection, so that looking at the agent does not change its thread count."""

    def __init__(self) -> None:
        self.clock = Clock()
        self.sessions: dict[int, tuple[socket, bytearray, Leaks]] = {}
        self.spare: list[socket] = []
        self.listen()
        os.register_at_fork(after_in_child=self.after_fork)
        atexit.register(self.unlink)

    def listen(self) -> None:
        self.name = f"{os.getpid()}.sock"
        self.unlink()
        self.listener = socket(AF_UNIX)
        self.listener.setblocking(False)
        self.identity = os.fstat(self.listener.fileno())
        folder = os.open(FOLDER, os.O_RDONLY)
        try:
            # A socket's path may have about 100 bytes. The way through /proc is always short.
            short = f"/proc/self/fd/{folder}"
            self.listener.bind(f"{short if os.path.isdir(short) else FOLDER}/{self.name}")
            os.chmod(self.name, 0o666, dir_fd=folder)
            self.listener.listen(64)
        except OSError:
            self.listener.close()
            raise
        finally:
            os.close(folder)
        self.reserve()
        start_new_thread(self.serve, ())

    def reserve(self) -> None:
        """Keep a descriptor back, so that an agent that has run out can still be asked for its stacks."""
        with suppress(OSError):
            self.spare = self.spare or [socket(AF_UNIX)]

    def unlink(self) -> None:
        with suppress(OSError):
            os.unlink(os.path.join(FOLDER, self.name))

    def owns_listener(self) -> bool:
        """A daemon may close every descriptor and use the number for a socket of its own."""
        with suppress(OSError):
            if os.path.samestat(os.fstat(self.listener.fileno()), self.identity):
                return True
        for stale in (self.listener, *self.spare):
            stale.detach()
        self.spare = []
        return False

    def after_fork(self) -> None:
        with suppress(Exception):
            for descriptor in list(self.sessions):
                self.end(descriptor, forked=True)
            if self.owns_listener():
                self.listener.close()
            self.listen()

    def serve(self) -> None:
        # Signals are for the agent's threads. Leaked threads inherit the mask.
        _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals())
        while True:
            watch = poll()
            for descriptor in (self.listener.fileno(), *self.sessions):
                watch.register(descriptor, POLLIN)
            for descriptor, events in watch.poll():
                if descriptor in self.sessions:
                    # After a freeze, commands whose sender gave up are still waiting. Never run those.
                    if events & POLLHUP or not self.answer(*self.sessions[descriptor]):
                        self.end(descriptor)
                elif self.owns_listener():
                    self.accept()
                else:
                    for descriptor in list(self.sessions):
                        self.end(descriptor)
                    return

    def accept(self) -> None:
        try:
            connection = socket(fileno=self.listener._accept()[0])  # type: ignore[attr-defined]
        except OSError:
            if self.spare:
                self.spare.pop().close()
            else:
                sleep(0.05)  # The connection stays ready, and would spin this thread.
            return
        connection.settimeout(PATIENCE)
        self.sessions[connection.fileno()] = (connection, bytearray(), Leaks())

    def answer(self, connection: socket, unread: bytearray, leaks: Leaks) -> bool:
        """False ends the session. Nothing is printed, since the agent's output is not ours."""
        try:
            received = connection.recv(4096)
            *lines, unread[:] = (unread + received).split(b"\n")
            for line in lines:
                connection.sendall(json.dumps(self.run(json.loads(line), leaks)).encode() + b"\n")
        except Exception:
            return False
        return bool(received) and len(unread) < 4096

    def run(self, command: dict[str, Any], leaks: Leaks) -> dict[str, object]:
        if command["do"] == "leak":
            return {"held": leaks.grow(command["resource"], int(command["units"]))}
        if command["do"] == "skew":
            # A time that cannot be a date would raise inside the agent, so let it raise here.
            if not 1 < time.gmtime(self.clock.now() + command["seconds"]).tm_year < 9999:
                raise ValueError(command)
            self.clock.shift(leaks, command["seconds"])
            return {"shifted": True}
        if command["do"] == "tasks":
            return {"tasks": len(live_tasks()) if running_loops() else None}
        if command["do"] == "stacks":
            return {"stacks": stacks()}
        raise ValueError(command)

    def end(self, descriptor: int, forked: bool = False) -> None:
        connection, _, leaks = self.sessions.pop(descriptor)
        with suppress(Exception):
            self.clock.shift(leaks, 0)
        with suppress(Exception):
            leaks.release(forked)
        with suppress(OSError):
            connection.close()  # Last, since the shim takes it as the confirmation.
        self.reserve()


def restore_python_path() -> None:
    """In a pod, our PYTHONPATH takes the place of the image's, which an init container has written down."""
    with suppress(OSError), open(os.path.join(FOLDER, "pythonpath")) as file:  # noqa: PTH123
        present = os.environ.get("PYTHONPATH", "").split(":")
        own = [index for index, entry in enumerate(present) if os.path.realpath(entry) == FOLDER]
        hidden = [entry for entry in file.read().split(":") if entry and entry not in present]
        if own and hidden:
            os.environ["PYTHONPATH"] = ":".join([*present[: own[0] + 1], *hidden, *present[own[0] + 1 :]])
            after = [os.path.realpath(entry) for entry in sys.path].index(FOLDER) + 1
            sys.path[after:after] = map(os.path.abspath, hidden)


def main() -> None:
    # Another sitecustomize may chain back to this one. Each folder gets one turn.
    visited = vars(sys).setdefault("_chaos_agents_sitecustomize", set())
    if FOLDER not in visited:
        visited.add(FOLDER)
        restore_python_path()
        with suppress(Exception):
            Probe()
    folders = [os.path.realpath(entry) for entry in sys.path]
    for folder in folders[folders.index(FOLDER) if FOLDER in folders else 0 :]:
        spec = None if folder in visited else PathFinder.find_spec("sitecustomize", [folder])
        if spec and spec.loader:
            visited.add(folder)
            # Its errors are left to `site`, which reports them as it would without the probe.
            module = sys.modules["sitecustomize"] = module_from_spec(spec)
            spec.loader.exec_module(module)
            return


if __name__ == "sitecustomize":
    main()
