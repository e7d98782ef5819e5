"""Keeps large bodies from filling the shim's memory, and returns to the system what they took."""

import asyncio
import ctypes
import gc
from collections import deque
from collections.abc import Callable

from chaos_agents.protocols.messages import BODY_LIMIT, LARGE_BODY, Chunks, Request

_BUDGET = 16 * 2**20
# After this a body no longer counts, so that a slow sender or upstream holds up no other call for long.
_TURN_SECONDS = 2.0
_TIDY_SECONDS = 2.0


class LargeBodies:
    """Leaves a large request with its sender while too much is read and not yet passed on."""

    def __init__(self) -> None:
        self._held = 0
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def read(self, request: Request) -> None:
        length = int(request.header("content-length") or 0)
        if not length:
            await request.gather(LARGE_BODY)
        if request.rest is None or 0 < length <= LARGE_BODY:
            await request.gather()
            return
        while self._held >= _BUDGET:
            self._waiting.append(asyncio.get_running_loop().create_future())
            await self._waiting[-1]
        release = self._hold(min(length or 2**20, BODY_LIMIT))
        try:
            await request.gather()
        finally:
            release()

    def sending(self, body: bytes) -> Chunks:
        """The body as a stream that keeps no copy. It counts until the upstream has taken it."""
        release, box = self._hold(len(body)), [body]

        async def chunks() -> Chunks:
            try:
                yield box.pop()
            finally:
                release()

        return chunks()

    def _hold(self, size: int) -> Callable[[], None]:
        def release() -> None:
            nonlocal size
            expiry.cancel()
            self._held, size = self._held - size, 0
            while self._waiting and self._held < _BUDGET:
                if not (waiter := self._waiting.popleft()).done():
                    waiter.set_result(None)

        self._held += size
        expiry = asyncio.get_running_loop().call_later(_TURN_SECONDS, release)
        return release


async def give_back_memory() -> None:
    # What is alive now lives for good, so a collection need not look at it.
    gc.freeze()
    # Only glibc has it, and only glibc keeps freed memory in the middle of its heap.
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
    while True:
        await asyncio.sleep(_TIDY_SECONDS)
        gc.collect(1)
        if trim:
            trim(0)
