"""Reads a reply as it passes, and delays none of it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from chaos_agents.base.lookup import parse_json
from chaos_agents.protocols import sse
from chaos_agents.protocols.framing import SSE, Framing
from chaos_agents.protocols.messages import BODY_LIMIT, Chunks, Decompressor, Response, Unreadable
from chaos_agents.protocols.model import Document, ModelProtocol
from chaos_agents.protocols.reading import parts_of
from chaos_agents.protocols.view import Part, Protocol


class Tap:
    """Keeps up to `limit` bytes of a reply that is still coming. Pass `response` on in its place."""

    def __init__(self, response: Response, protocol: Protocol, limit: int) -> None:
        self.response = response
        self.size = len(response.body)
        self.is_whole = response.rest is None
        self._protocol = protocol
        self._limit = limit
        self._kept: bytearray | None = None
        if not self.is_whole:
            self._kept = bytearray()
            self.response = replace(response, body=b"", rest=self._watch(response))

    @property
    def seen(self) -> Response:
        return (
            self.response if self._kept is None else replace(self.response, body=bytes(self._kept), rest=None)
        )

    @property
    def is_too_large(self) -> bool:
        return self.size > BODY_LIMIT

    def text(self) -> str:
        return self.seen.text()

    def parts(self) -> list[Part]:
        return parts_of(self._protocol, self.seen)

    async def _watch(self, response: Response) -> Chunks:
        length, size = response.header("content-length"), 0
        async for chunk in response.chunks():
            size = self.size = size + len(chunk)
            self._take(chunk)
            if length and str(size) == length:
                self.is_whole = True
                self.finish()
            yield chunk
        self.is_whole = True
        self.finish()

    def _take(self, chunk: bytes) -> None:
        if self._kept is not None and len(self._kept) < self._limit:
            self._kept += chunk[: self._limit - len(self._kept)]

    def finish(self) -> None:
        """Nothing more will pass."""


class ModelTap(Tap):
    """Shows a model's reply to `heard` before the caller has its end, and so before it can call the tools.

    A stream of any length is read event by event, and its start is kept as SSE whatever its framing.
    """

    def __init__(
        self, response: Response, model: ModelProtocol, limit: int, heard: Callable[[Any], None]
    ) -> None:
        self._model = model
        self._heard: Callable[[Any], None] | None = heard
        self._document: Any = None
        framing = model.framing(response)
        self._stream = framing and _ModelStream(model, framing, response, limit)
        super().__init__(response, model, BODY_LIMIT)
        if self.is_whole:
            self._take(response.body)
            self.finish()

    @property
    def document(self) -> Any:
        """What has passed, as a plain reply."""
        if self._document is None:
            self._document = self._stream.document() if self._stream else parse_json(self.seen.text())
        return self._document

    @property
    def tokens(self) -> tuple[int, int]:
        return self._model.tokens(self.document) if isinstance(self.document, dict) else (0, 0)

    @property
    def is_too_large(self) -> bool:
        return not self._stream and super().is_too_large

    def text(self) -> str:
        return self._stream.start.decode(errors="replace") if self._stream else super().text()

    def parts(self) -> list[Part]:
        return list(self._model.response_parts(self.document))

    def _take(self, chunk: bytes) -> None:
        self._document = None
        if not self._stream:
            super()._take(chunk)
        elif self._stream.feed(chunk):
            # A caller may act on the last event before the body has ended.
            self.is_whole = True
            self._tell()

    def finish(self) -> None:
        if self._stream and self._stream.end():
            self._document = None
        self._tell()

    def _tell(self) -> None:
        heard, self._heard = self._heard, None
        if heard:
            heard(self.document)


class _ModelStream:
    def __init__(self, model: ModelProtocol, framing: Framing, response: Response, limit: int) -> None:
        self.start = bytearray()
        self._model = model
        self._framing = framing
        self._limit = limit
        self._splitter = framing.splitter()
        self._state: Document = {}
        self._decompressor: Decompressor | None
        try:
            self._decompressor = Decompressor(response)
        except Unreadable:
            self._decompressor = None

    def document(self) -> Document:
        return self._model.absorbed(self._state)

    def feed(self, chunk: bytes) -> bool:
        """Says whether it completed the stream's last event."""
        try:
            plain = self._decompressor.feed(chunk) if self._decompressor else b""
        except Unreadable:
            self._decompressor, plain = None, b""
        if self._framing is SSE:
            self._keep(plain)
        return self._absorb(self._splitter.feed(plain))

    def end(self) -> bool:
        """Says whether the end of the body completed an event."""
        events, self._splitter = self._framing.last(self._splitter), self._framing.splitter()
        self._absorb(events)
        return bool(events)

    def _absorb(self, events: list[bytes]) -> bool:
        is_over = False
        for event in events:
            if not (data := self._framing.data_of(event)):
                continue
            if isinstance(document := parse_json(data), dict):
                self._model.absorb(self._state, document)
            if self._framing is not SSE:
                self._keep(event := sse.with_data(b"", data))
            is_over = is_over or self._model.last_event.search(event) is not None
        return is_over

    def _keep(self, text: bytes) -> None:
        if len(self.start) < self._limit:
            self.start += text[: self._limit - len(self.start)]
