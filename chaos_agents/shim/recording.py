"""What is kept of a call's headers and bodies."""

import zlib
from collections.abc import Callable
from dataclasses import replace

from chaos_agents.base.credentials import shortened
from chaos_agents.base.scrubber import Scrubber
from chaos_agents.faults.interfaces import Call
from chaos_agents.history import events
from chaos_agents.protocols.messages import BODY_LIMIT, Chunks, Request, Response, Unreadable
from chaos_agents.protocols.model import ModelProtocol
from chaos_agents.protocols.view import Protocol

_LONGEST_TEXT = 16 * 1024
# More is captured than kept, so that the cut can fall between words.
_CAPTURED = _LONGEST_TEXT + 4096
# A model's stream is read for its tool calls, and spends some 200 bytes on each token.
_CAPTURED_OF_MODEL = 512 * 1024
_BLOCK = 8 * 1024
_KEPT_HEADERS = frozenset({"content-type", "content-encoding", "traceparent", "x-stainless-retry-count"})


class _Capture:
    """The start of a stream. Its events are much alike, so packed they take a tenth of the room or less."""

    def __init__(self, limit: int) -> None:
        self._room = limit
        self._packed: list[bytes] = []
        self._latest = bytearray()

    def add(self, chunk: bytes) -> None:
        if self._room > 0:
            self._latest += chunk[: self._room]
            self._room -= len(chunk)
            if len(self._latest) >= _BLOCK:
                self._packed.append(zlib.compress(self._latest, 1))
                self._latest = bytearray()

    def content(self) -> bytes:
        return b"".join([*map(zlib.decompress, self._packed), self._latest])


class Tap:
    """Keeps the start of a response as it passes, and shows a model's reply to `heard` at its end."""

    def __init__(self, response: Response, protocol: Protocol, heard: Callable[[Response], None]) -> None:
        self._heard = heard if protocol.is_model else None
        self._capture: _Capture | None = None
        self._last_event = protocol.last_event if isinstance(protocol, ModelProtocol) else None
        self._is_ending = False
        self.response = response
        self.size = len(response.body)
        self.is_whole = response.rest is None
        if self.is_whole:
            self.finish()
        else:
            self._capture = _Capture(_CAPTURED_OF_MODEL if protocol.is_model else _CAPTURED)
            self.response = replace(response, body=b"", rest=self._watch(response, self._capture))

    @property
    def seen(self) -> Response:
        return (
            replace(self.response, body=self._capture.content(), rest=None)
            if self._capture
            else self.response
        )

    async def _watch(self, response: Response, capture: _Capture) -> Chunks:
        length, size = response.header("content-length"), 0
        async for chunk in response.chunks():
            size = self.size = size + len(chunk)
            capture.add(chunk)
            if (length and str(size) == length) or self._ends_stream(chunk):
                self.is_whole = True
                self.finish()
            yield chunk
        self.is_whole = True
        self.finish()

    def _ends_stream(self, chunk: bytes) -> bool:
        """A caller may act on a model's last event before the body has ended."""
        if self._last_event is None:
            return False
        self._is_ending = self._is_ending or self._last_event.search(chunk) is not None
        return self._is_ending and chunk.endswith((b"\n\n", b"\r\n\r\n"))

    def finish(self) -> None:
        heard, self._heard = self._heard, None
        if heard:
            heard(self.seen)

    def text(self) -> str:
        return self.seen.text()


def why_unread(request: Request, text: str, tap: Tap | None) -> str:
    """No marker or `match.contains` is found in a body that the shim cannot read."""
    if not text and request.body:
        try:
            request.content()
        except Unreadable as cause:
            return f"the request passed unread: {cause}"
    return "the reply is larger than 8 MiB" if tap and tap.size > BODY_LIMIT else ""


def learn_credentials(protocol: Protocol, text: str, tap: Tap | None, scrubber: Scrubber, kept: bool) -> None:
    """From what the engine does not get: a reply's headers, and bodies that are not `kept`."""
    if tap:
        scrubber.learn(tap.response.headers)
    if not kept and not protocol.is_model:
        scrubber.learn_text(f"{text[:_CAPTURED]}\n{tap.text()[:_CAPTURED] if tap else ''}")


def keep_bodies(event: events.Call, request: Request, text: str, tap: Tap | None) -> None:
    if tap:
        event.response = shortened(tap.text(), _LONGEST_TEXT)
    query = request.target.partition("?")[2]
    event.request = shortened(f"?{query}\n{text[:_CAPTURED]}" if query else text, _LONGEST_TEXT)
    lowered = ((name.lower(), value) for name, value in request.headers)
    event.headers = {name: shortened(value, 256) for name, value in lowered if name in _KEPT_HEADERS}


def finished(mark: events.FaultMark, call: Call | None, scrubber: Scrubber, edits: bool) -> events.FaultMark:
    if call is not None:
        mark.changed, mark.note = call.has_changed, "" if call.has_changed else call.note
        mark.altered_request = call.phase == "request" and bool(call.edits)
        for edit in call.edits:
            # A damaged credential is still most of the real one.
            scrubber.learn((edit.at.rpartition(".")[2], value) for value in (edit.before, edit.after))
        if edits:
            mark.edits = tuple(call.edits)
    return mark
