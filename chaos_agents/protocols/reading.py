"""What a whole message says, whether it came plain or streamed."""

from collections.abc import Hashable, Iterator
from urllib.parse import unquote_plus

from chaos_agents.base.lookup import parse_json
from chaos_agents.base.substitution import as_text
from chaos_agents.protocols import sse
from chaos_agents.protocols.messages import Message, Request, Unreadable
from chaos_agents.protocols.plain import leaves
from chaos_agents.protocols.view import DeltaProtocol, Part, Protocol

FORM = "application/x-www-form-urlencoded"


def text_of(message: Message) -> str:
    """The body as text; empty where it cannot be read."""
    try:
        return message.content().decode(errors="replace")
    except Unreadable:
        return ""


def parts_of(protocol: Protocol, message: Message) -> list[Part]:
    text = text_of(message)
    if isinstance(message, Request):
        return list(protocol.request_parts(parse_json(text)))
    if message.media_type != sse.MEDIA_TYPE:
        return list(protocol.response_parts(parse_json(text)))
    events = [parse_json(sse.data_of(event)) for event in sse.EventSplitter().feed(text.encode())]
    if not isinstance(protocol, DeltaProtocol):
        return [part for event in events for part in protocol.response_parts(event)]
    joined: dict[Hashable, Part] = {}
    for fragment in (fragment for event in events for fragment in protocol.fragments(event)):
        whole = joined.setdefault(fragment.channel, fragment)
        if whole is not fragment:
            whole.value += fragment.value
            whole.tool, whole.call_id = whole.tool or fragment.tool, whole.call_id or fragment.call_id
    return list(joined.values())


def values_of(part: Part) -> list[str]:
    """A part's text, or the values inside it where it is JSON, as tool arguments are."""
    inner = parse_json(part.value) if part.kind != "text" else None
    return [as_text(leaf.value) for leaf in leaves(inner)] or [as_text(part.value)]


def texts_of(protocol: Protocol, message: Message) -> Iterator[str]:
    """All that the message says, as sent and with its escapes undone."""
    yield text_of(message)
    if isinstance(message, Request):
        yield unquote_plus(message.target)
    if message.media_type == FORM:
        yield unquote_plus(text_of(message))
    for part in parts_of(protocol, message):
        yield from values_of(part)
