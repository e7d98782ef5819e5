"""Edits a message as a parsed document, plain or streamed. What is not edited keeps its bytes."""

import asyncio
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from chaos_agents.base.lookup import parse_json
from chaos_agents.protocols import sse
from chaos_agents.protocols.holding import gather_until
from chaos_agents.protocols.messages import BODY_LIMIT, Chunks, Disconnect, Request, Response, Unreadable
from chaos_agents.protocols.model import ModelProtocol
from chaos_agents.protocols.reading import documents_of
from chaos_agents.protocols.view import Part, Protocol

JSON_LINES = ("application/x-ndjson", "application/jsonl")


@dataclass(slots=True)
class Body:
    """A message, or one event of a stream that is no model's."""

    protocol: Protocol
    is_request: bool
    _box: list[Any]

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
    content = request.content()
    edited = _changed(content, protocol, change, is_request=True)
    return request if edited == content else protocol.mirror(request.with_content(edited), parse_json(edited))


async def change_response(
    protocol: Protocol, response: Response, change: Change, undone: asyncio.Event
) -> Response:
    """A model's stream is held until it is whole. Other streams pass event by event."""
    is_stream = response.media_type == sse.MEDIA_TYPE
    if is_stream and not isinstance(protocol, ModelProtocol):
        return response.with_stream(guarded(_events(response.plain_chunks(), protocol, change)))
    if response.media_type in JSON_LINES:
        return response.with_stream(guarded(_lines(response.plain_chunks(), protocol, change)))
    await gather_until(response, undone)
    if undone.is_set():
        return response
    content = response.content()
    if not is_stream:
        edited = _changed(content, protocol, change)
        return response if edited == content else response.with_content(edited)
    assert isinstance(protocol, ModelProtocol)
    if not protocol.last_event.search(content):
        raise Unreadable("the model's stream broke off by itself")
    body = Body(protocol, False, documents_of(protocol, response))
    return response.with_stream(_each(protocol.events_of(body.document))) if change(body) else response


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
    document = parse_json(content)
    is_json = isinstance(document, dict | list)
    body = Body(protocol, is_request, [document if is_json else content.decode(errors="surrogateescape")])
    if not content or not change(body):
        return content
    if isinstance(body.document, str):
        return body.document.encode(errors="surrogateescape")
    return dump(body.document)


async def _each(events: Iterator[bytes]) -> Chunks:
    for event in events:
        yield event


async def _events(chunks: Chunks, protocol: Protocol, change: Change) -> Chunks:
    async for event in sse.events(chunks):
        data = sse.data_of(event)
        edited = _changed(data, protocol, change)
        yield event if edited == data else sse.with_data(event, edited)


async def _lines(chunks: Chunks, protocol: Protocol, change: Change) -> Chunks:
    unfinished = b""
    async for chunk in chunks:
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        yield b"".join(_changed(line, protocol, change) + b"\n" for line in lines)
        if len(unfinished) > BODY_LIMIT:
            yield unfinished
            unfinished = b""
    yield _changed(unfinished, protocol, change)
