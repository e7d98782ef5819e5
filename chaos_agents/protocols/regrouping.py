"""Moves text between a stream's events, so that what an edit seeks is whole in one of them."""

import asyncio
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import accumulate

from chaos_agents.protocols.documents import Body
from chaos_agents.protocols.framing import Framing
from chaos_agents.protocols.holding import next_chunk
from chaos_agents.protocols.messages import Chunks, Disconnect
from chaos_agents.protocols.view import Part, Protocol

# An event that ends in the start of a sought text waits this long for the next.
_PATIENCE_SECONDS = 1.0
_MOST_HELD = 4096

Spans = Callable[[str], Iterable[tuple[int, int]]]


@dataclass(slots=True, eq=False)
class _Held:
    event: bytes
    body: Body
    is_changed: bool = False


class Regrouper:
    """No event is added or lost, and one that shares no sought text with another keeps its bytes."""

    def __init__(
        self, protocol: Protocol, framing: Framing, spans: Spans, undecided: Callable[[str], int]
    ) -> None:
        self._protocol = protocol
        self._framing = framing
        self._spans = spans
        self._undecided = undecided
        self._held: deque[_Held] = deque()
        self._open: dict[Hashable, list[tuple[Part, _Held]]] = {}
        """For each channel, the pieces that hold its undecided end."""

    async def regroup(self, chunks: Chunks) -> Chunks:
        events = self._framing.events(chunks)
        while True:
            coming = asyncio.ensure_future(next_chunk(events))
            try:
                if self._held and not (await asyncio.wait([coming], timeout=_PATIENCE_SECONDS))[0]:
                    self._open.clear()
                    yield self._release()
                event = await coming
            finally:
                coming.cancel()
            if not isinstance(event, bytes):
                break
            self._take(event)
            yield self._release()
        self._open.clear()
        yield self._release()
        if isinstance(event, Disconnect):
            raise event

    def _take(self, event: bytes) -> None:
        data = self._framing.data_of(event)
        self._held.append(held := _Held(event, Body.parse(self._protocol, data)))
        if len(self._held) > _MOST_HELD:
            self._open.clear()
        if not data:
            return
        earlier, self._open = self._open, {}
        for piece in held.body.pieces():
            run = self._open.pop(piece.channel, None) or earlier.pop(piece.channel, [])
            if undecided := self._join([*run, (piece, held)]):
                self._open[piece.channel] = undecided

    def _join(self, run: list[tuple[Part, _Held]]) -> list[tuple[Part, _Held]]:
        """Gives those of the pieces that must wait for the next."""
        text = "".join(piece.value for piece, _ in run)
        ends = list(accumulate(len(piece.value) for piece, _ in run))
        for start, end in self._spans(text) if len(run) > 1 else ():
            ends = [end if start < cut < end else cut for cut in ends]
        for (piece, held), start, end in zip(run, [0, *ends], ends, strict=False):
            held.is_changed |= piece.value != text[start:end]
            piece.value = text[start:end]
        decided = len(text) - self._undecided(text)
        return [each for each, end in zip(run, ends, strict=True) if end > decided]

    def _release(self) -> bytes:
        waiting = {held for run in self._open.values() for _, held in run}
        released = []
        while self._held and (held := self._held[0]) not in waiting:
            self._held.popleft()
            is_changed = held.is_changed
            released.append(
                self._framing.with_data(held.event, held.body.dump()) if is_changed else held.event
            )
        return b"".join(released)
