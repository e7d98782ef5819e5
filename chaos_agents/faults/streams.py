"""Faults in the middle of an event stream."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Literal

from pydantic import Field

from chaos_agents.base.durations import LONGEST, Duration
from chaos_agents.base.matching import Phase
from chaos_agents.base.model import Text, default
from chaos_agents.faults.interfaces import Call, CallFault, Forward
from chaos_agents.protocols.documents import guarded
from chaos_agents.protocols.framing import JSON_ARRAY, Framing
from chaos_agents.protocols.messages import Chunks, Disconnect, Response, Unreadable

_PIECES = 10
_NO_STREAM = (
    "no reply was a stream; the supported formats are server-sent events, lines of JSON, a JSON list and"
    " AWS's frames"
)


def _framing(call: Call, response: Response) -> Framing | None:
    """JSON of no stated length may be a list that is sent item by item."""
    may_be_list = response.media_type == JSON_ARRAY.media_type and not response.header("content-length")
    return call.protocol.framing(response) or (JSON_ARRAY if may_be_list and call.protocol.is_bare else None)


class _Interruption(CallFault, ABC):
    phases: ClassVar[tuple[Phase, ...]] = ("response",)

    after_events: int = Field(default=1, ge=0, le=1_000_000)
    """How many events get through first."""

    @abstractmethod
    async def _interrupt(self, call: Call) -> bytes | None:
        """Gives the stream's last event as SSE, which may be empty, or None to let it go on."""

    async def apply(self, call: Call, forward: Forward) -> Response:
        response = await forward(call.request)
        call.note = _NO_STREAM
        if (framing := _framing(call, response)) is None:
            return response
        try:
            return response.with_stream(guarded(self._interrupted(call, framing, response.plain_chunks())))
        except Unreadable as error:
            call.note = str(error)
            return response

    async def _interrupted(self, call: Call, framing: Framing, chunks: Chunks) -> Chunks:
        passed = size = 0
        async for event in framing.events(chunks):
            # A comment only keeps the connection alive.
            if framing.data_of(event):
                call.note = f"no stream had more than {self.after_events} events; lower afterEvents"
                if passed == self.after_events and not call.undone.is_set():
                    call.changed()
                    call.cut_at = size if self.effect == "cutsStream" else None
                    if (last := await self._interrupt(call)) is not None:
                        yield last and framing.from_sse(last, is_first=not passed) + framing.closing
                        return
                passed += 1
            size += len(event)
            yield event


class CutStream(_Interruption):
    """Ends an event stream early."""

    effect = "cutsStream"
    example: ClassVar[dict[str, Any]] = {"afterEvents": 3, "how": "end"}

    how: Literal["end", "reset"] = "end"
    """`end` closes the body cleanly, which most SDKs take for a whole reply. `reset` breaks it off."""

    async def _interrupt(self, call: Call) -> bytes:
        if self.how == "reset":
            raise Disconnect("the stream was cut")
        return b""


class StreamError(_Interruption):
    """Ends an event stream with the protocol's error event. The status stays 200."""

    effect = "cutsStream"

    message: Text = "The server had an error while processing your request."
    """The error's text."""

    async def _interrupt(self, call: Call) -> bytes:
        return call.protocol.error_event(self.message)


class StallStream(_Interruption):
    """An event stream falls silent, and goes on later."""

    effect = "delays"

    duration: Duration | None = None
    """How long. Default: until the step ends."""

    async def _interrupt(self, call: Call) -> None:
        await call.sleep(self.duration or LONGEST)


class Drip(CallFault):
    """Lets a reply through slowly, so that a timeout for each read never fires."""

    effect = "delays"
    phases: ClassVar[tuple[Phase, ...]] = ("response",)

    every: Duration = default("1s")
    """The pause before each event of a stream, or before each tenth of another body."""

    async def apply(self, call: Call, forward: Forward) -> Response:
        response = await forward(call.request)
        call.note = "no reply had a body"
        framing = None if response.header("content-encoding") else call.protocol.framing(response)
        pieces = framing.events(response.chunks()) if framing else _tenths(response.chunks())
        return replace(response, body=b"", rest=self._slowly(call, pieces))

    async def _slowly(self, call: Call, pieces: Chunks) -> Chunks:
        async for piece in pieces:
            if not call.undone.is_set():
                call.changed()
                await call.sleep(self.every)
            yield piece


async def _tenths(chunks: Chunks) -> Chunks:
    async for chunk in chunks:
        size = len(chunk) // _PIECES + 1
        for start in range(0, len(chunk), size):
            yield chunk[start : start + size]
