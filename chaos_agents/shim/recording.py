"""What is kept of a call's headers and bodies."""

from collections.abc import Callable
from dataclasses import replace

from chaos_agents.base.credentials import Scrubber
from chaos_agents.protocols.messages import Chunks, Request, Response
from chaos_agents.protocols.reading import text_of
from chaos_agents.protocols.view import Protocol

_LONGEST_TEXT = 16 * 1024
# More is captured than kept, so that a credential at the cut is still recognised.
_CAPTURED = _LONGEST_TEXT + 4096
# A model's stream is read for its tool calls, and spends some 200 bytes on each token.
_CAPTURED_OF_MODEL = 512 * 1024
_KEPT_HEADERS = frozenset({"content-type", "content-encoding", "traceparent", "x-stainless-retry-count"})


def recorded_headers(request: Request, scrubber: Scrubber) -> dict[str, str]:
    lowered = ((name.lower(), value) for name, value in request.headers)
    return {name: scrubber.scrub(value)[:256] for name, value in lowered if name in _KEPT_HEADERS}


def recorded_text(text: str, scrubber: Scrubber) -> str:
    text = scrubber.scrub(text[:_CAPTURED])
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"


class Tap:
    """Keeps the start of a response as it passes, and shows a model's reply to `heard` at its end."""

    def __init__(self, response: Response, protocol: Protocol, heard: Callable[[Response], None]) -> None:
        self._heard = heard if protocol.is_model else None
        self._limit = _CAPTURED_OF_MODEL if protocol.is_model else _CAPTURED
        self._seen = self.response = response
        self.is_whole = response.rest is None
        if self.is_whole:
            self.finish()
        else:
            self._seen = replace(response, body=b"", rest=None)
            self.response = replace(response, body=b"", rest=self._watch(response))

    async def _watch(self, response: Response) -> Chunks:
        length, size = response.header("content-length"), 0
        async for chunk in response.chunks():
            size += len(chunk)
            if len(self._seen.body) < self._limit:
                self._seen.body += chunk[: self._limit]
            if str(size) == length or chunk.rstrip().endswith(b"data: [DONE]"):
                self.is_whole = True
                self.finish()
            yield chunk
        self.is_whole = True
        self.finish()

    def finish(self) -> None:
        heard, self._heard = self._heard, None
        if heard:
            heard(self._seen)

    def text(self) -> str:
        return text_of(self._seen)
