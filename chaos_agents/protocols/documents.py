"""Edits a message as a parsed document, plain or streamed. What is not edited keeps its bytes."""

import asyncio
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

from chaos_agents.base.lookup import parse_json
from chaos_agents.protocols.framing import Framing
from chaos_agents.protocols.holding import gather_until
from chaos_agents.protocols.messages import Chunks, Disconnect, Request, Response, Unreadable
from chaos_agents.protocols.model import ModelProtocol
from chaos_agents.protocols.reading import documents_of
from chaos_agents.protocols.view import Part, Protocol


@dataclass(slots=True)
class Body:
    """A message, or one event of a stream that is no model's."""

    protocol: Protocol
    is_request: bool
    _box: list[Any]

    @classmethod
    def parse(cls, protocol: Protocol, content: bytes, is_request: bool = False) -> Self:
        document = parse_json(content)
        is_json = isinstance(document, dict | list)
        return cls(protocol, is_request, [document if is_json else content.decode(errors="surrogateescape")])

    def dump(self) -> bytes:
        document = self.document
        return document.encode(errors="surrogateescape") if isinstance(document, str) else dump(document)

    def pieces(self) -> Iterator[Part]:
        """The texts that the next event may continue."""
        if isinstance(self.document, str):
            return iter([Part("text", self._box, 0)] if self.protocol.is_bare else [])
        return self.protocol.pieces(self.document)

    @property
    def document(self) -> Any:
        """An object or list where the body is such JSON, or else its text."""
        return self._box[0]

    def parts(self) -> Iterator[Part]:
        if self.protocol.is_bare:
            return iter([Part("text", self._box, 0)])
        find = self.protocol.request_parts if self.is_request else self.protocol.response_parts
        return find(self.document)


# Changes the body in place, and says whether it did.
Change = Callable[[Body], bool]


def change_request(protocol: Protocol, request: Request, change: Change) -> Request:
    content = request.content_to_edit()
    edited = _changed(content, protocol, change, is_request=True)
    return request if edited == content else protocol.mirror(request.with_content(edited), parse_json(edited))


async def change_response(
    protocol: Protocol, response: Response, change: Change, undone: asyncio.Event
) -> Response:
    """A model's stream is held until it is whole. Other streams pass event by event."""
    framing = protocol.framing(response)
    if framing and not isinstance(protocol, ModelProtocol):
        return response.with_stream(guarded(_events(response.plain_chunks(), framing, protocol, change)))
    await gather_until(response, undone)
    if undone.is_set():
        return response
    content = response.content()
    if not framing:
        edited = _changed(content, protocol, change)
        return response if edited == content else response.with_content(edited)
    assert isinstance(protocol, ModelProtocol)
    if not protocol.last_event.search(framing.as_sse(content)):
        raise Unreadable("the model's stream broke off by itself")
    body = Body(protocol, False, documents_of(protocol, response))
    if not change(body):
        return response
    return response.with_stream(_each(framing.written(protocol.events_of(body.document))))


def dump(document: Any) -> bytes:
    # Half of a surrogate pair comes out as the JSON escape that it came in as.
    return json.dumps(document, ensure_ascii=False).encode(errors="backslashreplace")


async def guarded(chunks: Chunks) -> Chunks:
    try:
        async for chunk in chunks:
            if chunk:
                yield chunk
    except Unreadable as error:
        raise Disconnect(str(error)) from None


def _changed(content: bytes, protocol: Protocol, change: Change, is_request: bool = False) -> bytes:
    body = Body.parse(protocol, content, is_request)
    return body.dump() if content and change(body) else content


async def _each(events: Iterable[bytes]) -> Chunks:
    for event in events:
        yield event


async def _events(chunks: Chunks, framing: Framing, protocol: Protocol, change: Change) -> Chunks:
    async for event in framing.events(chunks):
        data = framing.data_of(event)
        edited = _changed(data, protocol, change)
        yield event if edited == data else framing.with_data(event, edited)
