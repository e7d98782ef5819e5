"""Takes the events that an agent's kit posts to the desk, and puts them into the history."""

import time
from collections.abc import Callable
from typing import Annotated

import msgspec
from aiohttp import web

from chaos_agents.base.credentials import shortened
from chaos_agents.history.events import KitEvent
from chaos_agents.shim.traffic import Traffic

MOST_IN_A_SECOND = 1000
# Endings have an allowance of their own, so that a flood of steps costs the report no figures.
_ENDING = "task"
_LONGEST_TEXT = 1000
_LONGEST_NAME = 100

_Count = Annotated[int, msgspec.Meta(ge=0, le=10**12)]


class _Posted(msgspec.Struct):
    type: str
    task: str = ""
    trace: str = ""
    step: _Count = 0
    action: str = ""
    input: str = ""
    status: str = ""
    error: str = ""
    duration: Annotated[float, msgspec.Meta(ge=0, le=10**9)] = 0.0
    tokens: _Count = 0
    repairs: _Count = 0
    repair_tokens: _Count = 0
    lost: _Count = 0


_decode = msgspec.json.Decoder(Annotated[list[_Posted], msgspec.Meta(max_length=1000)]).decode


class KitEvents:
    def __init__(self, traffic: Callable[[], Traffic | None]) -> None:
        self._traffic = traffic
        self._second = 0
        self._taken = {True: 0, False: 0}
        self._lost = 0

    def route(self) -> web.RouteDef:
        return web.post("/events", self._take)

    async def _take(self, request: web.Request) -> web.Response:
        body = await request.read()
        if traffic := self._traffic():
            try:
                batch: list[_Posted] = _decode(body)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                return web.Response(status=400, text=f"post a JSON list of the kit's events: {error}")
            for posted in batch:
                self._record(posted, traffic)
        return web.Response(status=204)

    def _record(self, posted: _Posted, traffic: Traffic) -> None:
        if (second := int(time.monotonic())) != self._second:
            self._second, self._taken = second, {True: 0, False: 0}
        self._lost += posted.lost
        self._taken[posted.type == _ENDING] += 1
        if self._taken[posted.type == _ENDING] > MOST_IN_A_SECOND:
            self._lost += 1
            return
        event = _event(posted, traffic)
        event.lost, self._lost = self._lost, 0
        traffic.journal.add(event)


def _event(posted: _Posted, traffic: Traffic) -> KitEvent:
    def kept(text: str, length: int) -> str:
        return shortened(text, length - 1) if length else ""

    longest = _LONGEST_TEXT if traffic.keeps_bodies else 0
    return KitEvent(
        task=traffic.attribution.by_name(posted.trace, lambda: f"{posted.task} {posted.input}")[0],
        number=posted.step,
        kind=kept(posted.type, _LONGEST_NAME),
        action=kept(posted.action, _LONGEST_NAME),
        status=kept(posted.status, _LONGEST_NAME),
        input=kept(posted.input, longest),
        error=kept(posted.error, longest),
        seconds=posted.duration,
        tokens=posted.tokens,
        repairs=posted.repairs,
        repair_tokens=posted.repair_tokens,
    )
