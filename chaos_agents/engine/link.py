"""The engine's connection to one start of one shim."""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable
from typing import Self

from chaos_agents.base.model import Model
from chaos_agents.control.client import ControlClient, ControlError
from chaos_agents.control.messages import LEASE_SECONDS, Orders, Replies, ShimStatus
from chaos_agents.history.events import Event, Sealed, ShimEvent, ShimJoined

_RECONNECT_SECONDS = 2.0


class Link:
    def __init__(self, client: ControlClient, instance: str, url: str, status: ShimStatus) -> None:
        self._client = client
        self._url = url
        self.instance = instance
        self.status = status
        self.revision = -1
        """The latest orders that the shim has confirmed."""
        self.has_ended = False
        self.renewed_at = -math.inf
        self._received = 0
        self._news = asyncio.Event()

    @classmethod
    async def open(
        cls, client: ControlClient, instance: str, url: str, orders: Orders
    ) -> tuple[Self, ShimJoined]:
        status = ShimStatus.model_validate_json(await client.send("PUT", f"{url}/orders", orders))
        # The first exchange also paid for the handshake, so the second bounds the clock better.
        link, asked = cls(client, instance, url, status), time.time()
        await link.give(orders)
        answered = time.time()
        joined = ShimJoined(
            source=status.source,
            instance=instance,
            agent=status.agent,
            step=orders.step,
            routes=tuple(status.routes),
            abilities=tuple(status.abilities),
            missed_calls=status.missed_calls,
            clock_offset=round(link.status.now - (asked + answered) / 2, 6),
            clock_error=round((answered - asked) / 2, 6),
        )
        return link, joined

    async def give(self, orders: Orders) -> None:
        addressed = orders.model_copy(update={"source": self.status.source})
        asked = time.monotonic()
        await self._ask("PUT", f"{self._url}/orders", addressed)
        self.renewed_at = max(self.renewed_at, asked)
        self.revision = max(self.revision, orders.revision)

    async def tell(self, what: str, message: Model) -> None:
        await self._ask("POST", f"{self._session}/{what}", message)

    async def swap(self, replies: Replies) -> bytes:
        return await self._client.send("POST", f"{self._session}/replies", replies, LEASE_SECONDS)

    async def leave(self) -> None:
        await self._ask("DELETE", self._session, None)
        await self._until_received(math.inf, _RECONNECT_SECONDS)

    async def catch_up(self) -> None:
        """Waits for the events that the shim had numbered at its last answer."""
        await self._until_received(self.status.events, LEASE_SECONDS)

    async def _until_received(self, events: float, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not self.has_ended and self._received < events:
                    self._news.clear()
                    await self._news.wait()

    async def follow(self, record: Callable[[list[bytes]], list[Event]]) -> str:
        """Records the shim's events up to its seal. Gives the cause where they ended without one."""
        heard = time.monotonic()
        try:
            while True:
                try:
                    events = self._client.lines("GET", f"{self._session}/events?from={self._received}")
                    async with contextlib.aclosing(events):
                        async for lines in events:
                            heard = time.monotonic()
                            for last in record(lines)[-1:]:
                                assert isinstance(last, ShimEvent)
                                self._received = last.seq + 1
                                self._news.set()
                                if isinstance(last, Sealed):
                                    return ""
                except ControlError as error:
                    if error.status or time.monotonic() - heard > _RECONNECT_SECONDS:
                        return str(error) if error.status else "it stopped answering"
                await asyncio.sleep(0.1)
        finally:
            self.has_ended = True
            self._news.set()

    @property
    def _session(self) -> str:
        return f"{self._url}/sessions/{self.status.source}"

    async def _ask(self, method: str, url: str, message: Model | None) -> None:
        self.status = ShimStatus.model_validate_json(
            await self._client.send(method, url, message, LEASE_SECONDS)
        )
