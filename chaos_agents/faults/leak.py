import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Literal

from pydantic import Field

from chaos_agents.base.matching import Phase
from chaos_agents.faults.clock_skew import NO_PROBE
from chaos_agents.faults.interfaces import (
    Ability,
    Call,
    CallFault,
    Forward,
    Host,
    InstanceFault,
    until_undone,
)
from chaos_agents.protocols.messages import Chunks, Disconnect, Response

Grow = Callable[[int], Awaitable[int]]
_TICK = 0.05


class Leak(CallFault, InstanceFault):
    """Uses up one of the agent's resources at a steady rate, and releases all of it afterwards."""

    effect = "strains"
    example: ClassVar[dict[str, Any]] = {"resource": "connections"}
    phases: ClassVar[tuple[Phase, ...]] = ("response",)

    resource: Literal["connections", "replies", "memory", "descriptors", "threads", "asyncioTasks"]
    """`connections` to the agent that never finish their request, `replies` on the matched calls that
    never end, or, through the Python probe, any of the others. Memory counts in MiB."""
    rate: float = Field(default=10, gt=0, le=1000)
    """Units a second."""
    cap: int = Field(default=200, ge=1, le=10_000)
    """The most units that are taken."""

    @property
    def on_calls(self) -> bool:
        return self.resource == "replies"

    def needs(self) -> set[Ability]:
        if self.on_calls:
            return set()
        return {"inbound"} if self.resource == "connections" else {"pythonProbe"}

    def _due(self, started: float) -> int:
        return min(self.cap, 1 + int((time.monotonic() - started) * self.rate))

    @cached_property
    def _replies_taken_at(self) -> list[float]:
        return []

    async def apply(self, call: Call, forward: Forward) -> Response:
        response = await forward(call.request)
        taken = self._replies_taken_at
        if taken and len(taken) >= self._due(taken[0]):
            return response
        taken.append(time.monotonic())
        call.changed()
        headers = [(name, value) for name, value in response.headers if name.lower() != "content-length"]
        return replace(response, headers=headers, body=b"", rest=_never_ending(response, call))

    async def run(self, host: Host) -> None:
        outside = self.resource == "connections"
        started, asked, most = time.monotonic(), 0, 0
        try:
            async with _connections(host) if outside else host.leak_inside(self.resource) as grow:
                while asked < self.cap:
                    if (due := self._due(started)) > asked:
                        most, asked = max(most, await grow(due - asked)), due
                    await asyncio.sleep(_TICK)
                await until_undone()
        finally:
            nothing = "the agent accepted no connection" if outside else NO_PROBE
            unit = "MiB of memory" if self.resource == "memory" else self.resource
            host.report(most > 0, f"held {most} {unit}" if most else nothing, held=most)


async def _never_ending(response: Response, call: Call) -> Chunks:
    async for chunk in response.chunks():
        yield chunk
    await call.undone.wait()
    raise Disconnect("left unfinished until the fault was undone")


@contextlib.asynccontextmanager
async def _connections(host: Host) -> AsyncIterator[Grow]:
    held: list[asyncio.StreamWriter] = []

    async def grow(count: int) -> int:
        for _ in range(count):
            with contextlib.suppress(OSError):
                held.append(await host.connect())
                held[-1].write(b"GET / HTTP/1.1\r\nHost: localhost\r\n")
        return len(held)

    try:
        yield grow
    finally:
        for connection in held:
            connection.transport.abort()
