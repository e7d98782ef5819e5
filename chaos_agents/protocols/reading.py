"""What a whole message says, whether it came plain or streamed."""

from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import parse_qsl, unquote_plus

from chaos_agents.base.lookup import parse_json
from chaos_agents.base.substitution import as_text
from chaos_agents.protocols.messages import Message, Request, Response, Unreadable
from chaos_agents.protocols.model import ModelProtocol
from chaos_agents.protocols.plain import leaves
from chaos_agents.protocols.view import Part, Protocol

FORM = "application/x-www-form-urlencoded"


def documents_of(protocol: Protocol, response: Response) -> list[Any]:
    """A model's stream is one document, and any other stream one for each event."""
    if (framing := protocol.framing(response)) is None:
        return [parse_json(response.text())]
    events = [parse_json(framing.data_of(event)) for event in framing.split(content_of(response))]
    if isinstance(protocol, ModelProtocol):
        return [protocol.assemble(event for event in events if isinstance(event, dict))]
    return events


def content_of(message: Message) -> bytes:
    """The body, decompressed; empty where it cannot be read."""
    try:
        return message.content()
    except Unreadable:
        return b""


def _joined_texts(protocol: Protocol, response: Response) -> list[str]:
    """The texts that a stream which is no model's splits over its events."""
    if protocol.is_model or (framing := protocol.framing(response)) is None:
        return []
    channels: dict[object, list[str]] = {}
    for data in filter(None, map(framing.data_of, framing.split(content_of(response)))):
        if isinstance(event := parse_json(data), dict | list):
            for piece in protocol.pieces(event):
                channels.setdefault(piece.channel, []).append(piece.value)
        else:
            channels.setdefault(None, []).append(data.decode(errors="replace"))
    return ["".join(pieces) for pieces in channels.values()]


def parts_of(protocol: Protocol, message: Message) -> list[Part]:
    if isinstance(message, Response):
        return [
            part for document in documents_of(protocol, message) for part in protocol.response_parts(document)
        ]
    return list(protocol.request_parts(parse_json(message.text())))


def data_in(value: Any) -> Any:
    """The object or list that a part holds, as such or as JSON text; None where it holds neither."""
    data = parse_json(value) if isinstance(value, str) and value.lstrip()[:1] in ("{", "[") else value
    return data if isinstance(data, dict | list) else None


def values_of(part: Part) -> list[str]:
    """A part's text, or the values inside it where it is JSON, as tool arguments are."""
    inner = data_in(part.value) if part.kind != "text" else part.value
    return [as_text(leaf.value) for leaf in leaves(inner)] or [as_text(part.value)]


def estimate_tokens(protocol: Protocol, request: Request) -> int:
    return 1 + sum(len(as_text(part.value)) for part in parts_of(protocol, request)) // 4


def fields_of(protocol: Protocol, message: Message) -> Iterator[tuple[object, object]]:
    """The names and values in a message's data, its query included."""
    if isinstance(message, Request) and protocol.is_bare:
        yield from parse_qsl(message.target.partition("?")[2])
    yield from fields_in(protocol, parts_of(protocol, message))


def fields_in(protocol: Protocol, parts: Iterable[Part]) -> Iterator[tuple[object, object]]:
    for part in parts:
        found = [part] if protocol.is_bare else leaves(data_in(part.value))
        yield from ((leaf.key, leaf.value) for leaf in found)


def texts_of(protocol: Protocol, message: Message) -> Iterator[str]:
    """All that the message says, as sent and with its escapes undone."""
    yield message.text()
    if isinstance(message, Request):
        yield unquote_plus(message.target)
    elif isinstance(message, Response):
        yield from _joined_texts(protocol, message)
    if message.media_type == FORM:
        yield unquote_plus(message.text())
    for part in parts_of(protocol, message):
        yield from values_of(part)
