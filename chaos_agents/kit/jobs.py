"""Work that retirement must wait for and may cut short: tasks taken from the table, and ASGI requests."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator

_workers: set["Worker"] = set()


class Worker:
    """Runs one job at a time. With no `owner`, any lifecycle of the process retires it."""

    def __init__(self, owner: object = None) -> None:
        self.owner = owner
        self.is_stopped = False
        self._loop = asyncio.get_running_loop()
        self._job: asyncio.Timeout | None = None

    @property
    def is_busy(self) -> bool:
        return self._job is not None

    @contextlib.contextmanager
    def registered(self) -> Iterator["Worker"]:
        _workers.add(self)
        try:
            yield self
        finally:
            _workers.discard(self)

    @contextlib.asynccontextmanager
    async def job(self) -> AsyncIterator[asyncio.Timeout]:
        """Ends without an error where it is cut short, and what it gave has then `expired()`."""
        job = asyncio.timeout(None)
        try:
            async with job:
                self._job = job
                yield job
        except TimeoutError:
            if not job.expired():
                raise
        finally:
            self._job = None

    def cut_short(self) -> None:
        def expire() -> None:
            if self._job and not self._job.expired():
                self._job.reschedule(self._loop.time())

        self._loop.call_soon_threadsafe(expire)


def workers_of(owner: object) -> list[Worker]:
    return [each for each in _workers.copy() if each.owner is None or each.owner is owner]
