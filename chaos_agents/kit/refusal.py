"""Decides whether a write that ended in an error has surely not happened.

The error alone cannot tell: a 429 may answer a redirect, an SDK's own retry, or a tool's second request.
"""

import inspect
import re
import traceback
from collections.abc import Awaitable, Generator
from types import CoroutineType, FrameType
from typing import Any, TypeVar

from chaos_agents.kit.errors import Refused
from chaos_agents.kit.failures import calls_behind, is_named, request_of, status_of

T = TypeVar("T")

_UNCONNECTED = re.compile("ConnectionRefusedError|ConnectError|ConnectTimeout|ClientConnectorError")
_CLIENTS = ("httpx", "httpx2", "aiohttp")
_BLOCKING_CLIENTS = ("requests", "urllib", "urllib3")
_SENDS_NOTHING = ("__aexit__", "aclose", "close", "aread", "read", "text", "json")


class Sending:
    """Counts the operations that one attempt at a write waits for. Blocking calls are not seen."""

    def __init__(self) -> None:
        self._operations = 0
        self._latest: object = None

    async def watch(self, write: Awaitable[T]) -> T:
        async def awaited() -> T:
            return await write

        result: T = await _Watched(awaited(), self)
        return result

    def was_refused(self, error: BaseException) -> bool:
        """Whether `error` refuses the only thing that was sent."""
        if isinstance(error, Refused):
            # The tool's own word is proof. A breaker knows nothing of what the tool did before.
            frames = _frames(error)
            is_ours = bool(frames) and _module(frames[-1]).startswith("chaos_agents.kit.")
            return not (is_ours and self._operations)
        return self._operations <= 1 and had_no_effect(error) and not _is_from_blocking_client(error)

    def note(self, waiting: Any) -> None:
        """Follows a suspended coroutine down to the HTTP client's call, or to whatever else it waits for."""
        while isinstance(waiting, CoroutineType) and waiting.cr_frame:
            module, name = _module(waiting.cr_frame), waiting.cr_code.co_name
            is_client = module.partition(".")[0] in _CLIENTS
            is_pause = module == "asyncio.locks" or (module, name) == ("asyncio.tasks", "sleep")
            if is_pause or (name in _SENDS_NOTHING and (is_client or module == "contextlib")):
                return
            if is_client:
                break
            waiting = waiting.cr_await
        if waiting is not self._latest:
            # Behind a bare future is a thread, a task or a driver, which may have sent any number of things.
            self._operations += 2 if type(waiting).__name__ == "FutureIter" else 1
            self._latest = waiting


class _Watched:
    """Awaits a coroutine, and shows it to `sending` each time that it suspends."""

    def __init__(self, coroutine: Any, sending: Sending) -> None:
        self._coroutine, self._sending = coroutine, sending

    def __await__(self) -> Generator[Any, Any, Any]:
        resume, value = self._coroutine.send, None
        while True:
            try:
                signal = resume(value)
            except StopIteration as stop:
                return stop.value
            self._sending.note(self._coroutine)
            try:
                resume, value = self._coroutine.send, (yield signal)
            except BaseException as error:
                resume, value = self._coroutine.throw, error


def had_no_effect(error: BaseException) -> bool:
    """Whether the request that ended so was turned away, and was neither a read nor a follow-up."""
    status = status_of(error)
    if not ((400 <= status < 500 and status not in (408, 409, 499)) or is_named(error, _UNCONNECTED)):
        return False
    is_read = getattr(request_of(error), "method", "") in ("GET", "HEAD")
    # Only 307 and 308 say that the request was not carried out.
    was_answered = any(status_of(reply) not in (307, 308) for reply in _redirects(error))
    return not (is_read or was_answered or calls_behind(error) > 1)


def _is_from_blocking_client(error: BaseException) -> bool:
    """Such a client may have sent any number of requests before this one, unseen."""
    sends = [
        each for each in _frames(error) if _module(each).startswith("httpx") and each.f_code.co_name == "send"
    ]
    return (
        type(error).__module__.partition(".")[0] in _BLOCKING_CLIENTS
        or any(not each.f_code.co_flags & inspect.CO_COROUTINE for each in sends)
        or "SyncStream" in type(getattr(getattr(error, "response", None), "stream", None)).__name__
    )


def _redirects(error: BaseException) -> list[Any]:
    """An error of connecting has no history, but the client's frame that followed the redirects has."""
    histories = [getattr(holder, "history", None) for holder in (error, getattr(error, "response", None))]
    clients = [frame for frame in _frames(error) if _module(frame).partition(".")[0] in _CLIENTS]
    histories += [frame.f_locals.get("history") for frame in clients]
    return [reply for history in histories if isinstance(history, list | tuple) for reply in history]


def _frames(error: BaseException) -> list[FrameType]:
    return [frame for frame, _ in traceback.walk_tb(error.__traceback__)]


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))
