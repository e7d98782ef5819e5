"""Edits what a message says and keeps it valid: in JSON, tool arguments, URLs and streams."""

import codecs
import json
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from chaos_agents.base.lookup import parse_json
from chaos_agents.base.substitution import as_text
from chaos_agents.protocols import sse
from chaos_agents.protocols.messages import BODY_LIMIT, Chunks, Disconnect, Request, Response, Unreadable
from chaos_agents.protocols.plain import leaves
from chaos_agents.protocols.reading import FORM
from chaos_agents.protocols.view import DeltaProtocol, Part, Protocol

_JSON_LINES = ("application/x-ndjson", "application/jsonl")


class Editor(ABC):
    @abstractmethod
    def edit(self, text: str) -> str: ...

    @abstractmethod
    def undecided(self, text: str) -> int:
        """How many characters at the end must wait for the next fragment before they can be edited."""

    def wants(self, part: Part) -> bool:
        return True


def rewrite_request(protocol: Protocol, request: Request, editor: Editor) -> Request:
    content = request.content()
    if request.media_type == FORM and parse_json(content) is None:
        edited = _edit_form(_decode(content), editor).encode(errors="surrogateescape")
    else:
        edited = _edit_content(content, protocol, editor, is_request=True)
    if edited != content:
        request = request.with_content(edited)
    if protocol.is_model:
        return request
    path, mark, query = request.target.partition("?")
    path = "/".join(_edit_quoted(segment, editor, plus=False) for segment in path.split("/"))
    return replace(request, target=path + mark + _edit_form(query, editor))


async def rewrite_response(protocol: Protocol, response: Response, editor: Editor) -> Response:
    """A stream stays a stream: only text that may be the start of an edit is held back."""
    if response.media_type == sse.MEDIA_TYPE:
        return response.with_stream(_guarded(_edit_events(response.plain_chunks(), protocol, editor)))
    if response.media_type in _JSON_LINES:
        return response.with_stream(_guarded(_edit_lines(response.plain_chunks(), protocol, editor)))
    if response.media_type.startswith("text/") and not response.header("content-length"):
        return response.with_stream(_guarded(_edit_text_stream(response.plain_chunks(), editor)))
    await response.gather()
    content = response.content()
    edited = _edit_content(content, protocol, editor)
    return response if edited == content else response.with_content(edited)


def _decode(content: bytes) -> str:
    return content.decode(errors="surrogateescape")


def _dump(document: Any) -> bytes:
    # Half of a surrogate pair comes out as the JSON escape that it came in as.
    return json.dumps(document, ensure_ascii=False).encode(errors="backslashreplace")


def _edit_content(content: bytes, protocol: Protocol, editor: Editor, is_request: bool = False) -> bytes:
    document = parse_json(content)
    if not isinstance(document, dict | list):
        return editor.edit(_decode(content)).encode(errors="surrogateescape")
    parts = protocol.request_parts(document) if is_request else protocol.response_parts(document)
    return _dump(document) if _edit_parts(filter(editor.wants, parts), editor) else content


def _edit_parts(parts: Iterable[Part], editor: Editor) -> bool:
    changed = False
    for part in parts:
        before = part.value
        part.value = _edit_value(before, editor, may_be_json=part.kind != "text")
        changed |= as_text(part.value) != as_text(before)
    return changed


def _edit_value(value: Any, editor: Editor, may_be_json: bool) -> Any:
    if not isinstance(value, str):
        # A number stays a number, and a boolean a boolean, where the edit allows it.
        edited = editor.edit(as_text(value))
        parsed = parse_json(edited)
        return parsed if isinstance(parsed, int | float) else edited
    inner = parse_json(value) if may_be_json else None
    if not isinstance(inner, dict | list):
        return editor.edit(value)
    return json.dumps(inner, ensure_ascii=False) if _edit_parts(leaves(inner), editor) else value


def _edit_quoted(quoted: str, editor: Editor, plus: bool) -> str:
    text = unquote_plus(quoted) if plus else unquote(quoted)
    edited = editor.edit(text)
    if edited == text:
        return quoted
    return quote_plus(edited, errors="replace") if plus else quote(edited, safe="", errors="replace")


def _edit_form(form: str, editor: Editor) -> str:
    pairs = (pair.partition("=") for pair in form.split("&"))
    return "&".join(name + mark + _edit_quoted(value, editor, plus=True) for name, mark, value in pairs)


def _split_decided(text: str, editor: Editor) -> tuple[str, str]:
    cut = len(text) - editor.undecided(text)
    return editor.edit(text[:cut]), text[cut:]


async def _guarded(chunks: Chunks) -> Chunks:
    try:
        async for chunk in chunks:
            if chunk:
                yield chunk
    except Unreadable as error:
        raise Disconnect(str(error)) from None


async def _edit_text_stream(chunks: Chunks, editor: Editor) -> Chunks:
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    held = ""
    async for chunk in chunks:
        ready, held = _split_decided(held + decoder.decode(chunk), editor)
        yield ready.encode(errors="surrogateescape")
    yield (held + decoder.decode(b"", final=True)).encode(errors="surrogateescape")


async def _edit_lines(chunks: Chunks, protocol: Protocol, editor: Editor) -> Chunks:
    unfinished = b""
    async for chunk in chunks:
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        yield b"".join(_edit_content(line, protocol, editor) + b"\n" for line in lines)
        if len(unfinished) > BODY_LIMIT:
            yield unfinished
            unfinished = b""
    yield _edit_content(unfinished, protocol, editor)


async def _edit_events(chunks: Chunks, protocol: Protocol, editor: Editor) -> Chunks:
    splitter = sse.EventSplitter()
    fragments = _Fragments(protocol, editor) if isinstance(protocol, DeltaProtocol) else None
    async for chunk in chunks:
        for event in splitter.feed(chunk):
            if fragments:
                yield fragments.rewrite(event)
            else:
                data = sse.data_of(event)
                edited = _edit_content(data, protocol, editor)
                yield event if edited == data else sse.with_data(event, edited)
    yield (fragments.flush() if fragments else b"") + splitter.unfinished


@dataclass
class _Held:
    first: Part
    event: Any
    text: str = ""


class _Fragments:
    """Edits across the events of one stream. Tool arguments are JSON, so they wait until whole."""

    def __init__(self, protocol: DeltaProtocol, editor: Editor) -> None:
        self._protocol = protocol
        self._editor = editor
        self._held: dict[Hashable, _Held] = {}

    def rewrite(self, event: bytes) -> bytes:
        data = sse.data_of(event)
        document = parse_json(data)
        if not isinstance(document, dict):
            # Data that is no JSON ends the stream; a comment only keeps it alive.
            return (self.flush() if data else b"") + event
        parts = {part.channel: part for part in self._protocol.fragments(document)}
        ended = [c for c in self._held if c not in parts and self._protocol.closes(document, c)]
        before = self.flush(ended)
        changed = False
        for part in self._protocol.fragments(document):
            closes = part.value is parts[part.channel].value and self._protocol.closes(document, part.channel)
            original, part.value = part.value, self._advance(part, document, closes)
            changed |= part.value != original
        return before + (sse.with_data(event, _dump(document)) if changed else event)

    def flush(self, channels: list[Hashable] | None = None) -> bytes:
        events = b""
        for channel in list(self._held) if channels is None else channels:
            held = self._held[channel]
            if text := self._finish(held):
                added = self._protocol.fragment_event(held.event, channel, text)
                events += sse.with_data(b"", _dump(added))
        return events

    def _advance(self, part: Part, event: Any, closes: bool) -> str:
        held = self._held.setdefault(part.channel, _Held(part, event))
        if not self._editor.wants(held.first):
            return str(part.value)
        held.text += part.value
        if closes or len(held.text) > BODY_LIMIT:
            return self._finish(held)
        if part.kind == "toolCall":
            return ""
        ready, held.text = _split_decided(held.text, self._editor)
        return ready

    def _finish(self, held: _Held) -> str:
        text, held.text = held.text, ""
        return str(_edit_value(text, self._editor, may_be_json=held.first.kind != "text"))
