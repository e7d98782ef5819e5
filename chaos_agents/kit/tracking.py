"""Counts what an agent holds open, and closes what a task forgot."""

import asyncio
import contextlib
import re
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar

from chaos_agents.kit.calling import log

T = TypeVar("T")
Close = Callable[[], object]


class Tracker:
    """Counts what is held open, and closes what a task forgot. Each kind is a gauge named open_KIND."""

    def __init__(self) -> None:
        self._open: dict[str, dict[Close, None]] = {"subscriptions": {}, "timers": {}, "background_tasks": {}}
        self._scope: ContextVar[dict[Close, None] | None] = ContextVar("scope", default=None)
        self._lock = threading.Lock()

    def track(self, close: Close, kind: str = "subscriptions") -> Close:
        """Gives the function to call in place of `close`. Calling it twice is harmless."""
        if not re.fullmatch("[a-z0-9_]+", kind):
            raise ValueError(f"the kind {kind!r} cannot name a gauge; use a-z, 0-9 and _")
        scope = self._scope.get()

        def release() -> None:
            with self._lock:
                if self._open[kind].pop(release, True):
                    return
            if scope is not None:
                scope.pop(release, None)
            close()

        with self._lock:
            self._open.setdefault(kind, {})[release] = None
        if scope is not None:
            scope[release] = None
        return release

    def call_later(self, seconds: float, callback: Callable[[], object]) -> Close:
        """Gives the function that cancels the timer."""

        def fire() -> None:
            release()
            callback()

        release = self.track(asyncio.get_running_loop().call_later(seconds, fire).cancel, "timers")
        return release

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Starts a background task, which the end of its scope cancels."""
        task = asyncio.create_task(work)
        # Cancelling a task that has ended would keep asyncio from logging its error.
        release = self.track(lambda: task.done() or task.cancel(), "background_tasks")
        task.add_done_callback(lambda _: release())
        return task

    @contextlib.contextmanager
    def scope(self) -> Iterator[None]:
        """Around a task. What was tracked inside it is closed at its end, however it ends."""
        held: dict[Close, None] = {}
        token = self._scope.set(held)
        try:
            yield
        finally:
            self._scope.reset(token)
            _close_all(list(held))

    async def close(self) -> None:
        """For the `release` stage of retirement."""
        with self._lock:
            held = [release for kind in self._open.values() for release in kind]
        _close_all(held)

    def gauges(self) -> dict[str, int]:
        """How many of each kind are open."""
        with self._lock:
            return {f"open_{kind}": len(held) for kind, held in self._open.items()}

    def metrics(self) -> str:
        """In Prometheus's text format."""
        return "".join(f"# TYPE {name} gauge\n{name} {level}\n" for name, level in self.gauges().items())


def _close_all(held: list[Close]) -> None:
    for release in reversed(held):
        try:
            release()
        except Exception as error:
            log.warning("closing a tracked resource failed with %s", type(error).__name__)
