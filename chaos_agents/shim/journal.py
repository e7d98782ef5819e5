"""The numbered events of one start of a shim, kept until the engine has them."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from itertools import islice

from chaos_agents.base.waiting import wait_for_event
from chaos_agents.control.learned import Learned
from chaos_agents.history.events import Call, FaultActed, FromShim, Sealed
from chaos_agents.history.file import encode

# Past this the oldest events are dropped, which the engine sees as a gap in the numbers.
_MOST_BYTES = 12 * 1024 * 1024
# Events that were sent are kept for a while, in case the connection broke with them on the way.
_KEPT_AFTER_SENDING = 1024 * 1024
_BATCH_SECONDS = 0.01
MOST_SECRETS = 4000


class Journal:
    def __init__(self, source: str) -> None:
        self.source = source
        self.step, self.cycle = "", 0
        self.count = 0
        self.fired = 0
        self.sealed = False
        self.delivered = asyncio.Event()
        self._lines: deque[bytes] = deque()
        self._bytes = 0
        self._secrets: deque[bytes] = deque(maxlen=MOST_SECRETS)
        self._secret_count = 0
        self._news = asyncio.Event()

    def add(self, event: FromShim) -> None:
        if self.sealed:
            return
        event.source, event.seq = self.source, self.count
        event.at = event.at or time.time()
        if not event.step:
            event.step, event.cycle = self.step, self.cycle
        if isinstance(event, Call) and event.faults:
            self.fired += sum(mark.changed for mark in event.faults)
        elif isinstance(event, FaultActed):
            self.fired += event.changed
        line = encode(event)
        self._lines.append(line)
        self._bytes += len(line)
        self.count += 1
        self.sealed = isinstance(event, Sealed)
        self._trim(_MOST_BYTES, before=self.count)
        self._news.set()

    def add_secret(self, secret: str) -> None:
        """The engine masks the events, so it gets a credential ahead of them."""
        self._secrets.append(encode(Learned(secret)))
        self._secret_count += 1
        self._news.set()

    async def follow(self, position: int) -> AsyncIterator[bytes]:
        """Events from this number on, in batches, until the seal. A blank line shows that we live."""
        told = 0
        while position < self.count or not self.sealed:
            is_idle = position >= self.count and told == self._secret_count
            if is_idle and not await wait_for_event(self._news, 1):
                yield b"\n"
                continue
            self._news.clear()
            first = self.count - len(self._lines)
            batch, position = b"".join(islice(self._lines, max(0, position - first), None)), self.count
            secrets = b"".join(islice(reversed(self._secrets), self._secret_count - told))
            told = self._secret_count
            yield secrets + batch
            self._trim(_KEPT_AFTER_SENDING, before=position)
            await asyncio.sleep(_BATCH_SECONDS)
        self.delivered.set()

    def _trim(self, most_bytes: int, before: int) -> None:
        while self._bytes > most_bytes and self.count - len(self._lines) < before:
            self._bytes -= len(self._lines.popleft())
