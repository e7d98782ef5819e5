"""Edits what a message says and keeps it valid: in JSON, tool arguments, URLs and streams."""

import asyncio
import codecs
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from chaos_agents.base.lookup import parse_json
from chaos_agents.base.substitution import as_text
from chaos_agents.protocols import sse
from chaos_agents.protocols.documents import Body, change_request, change_response, dump, guarded
from chaos_agents.protocols.framing import SSE
from chaos_agents.protocols.messages import BODY_LIMIT, Chunks, Request, Response
from chaos_agents.protocols.plain import leaves
from chaos_agents.protocols.reading import FORM, data_in
from chaos_agents.protocols.regrouping import Regrouper
from chaos_agents.protocols.view import DeltaProtocol, Part, Protocol


class Editor(ABC):
    @abstractmethod
    def edit(self, text: str) -> str: ...

    def undecided(self, text: str) -> int:
        """How many characters at the end must wait for the next fragment before they can be edited."""
        return len(text)

    def wants(self, part: Part) -> bool:
        return True


class Seeker(Editor):
    """An editor that seeks fixed texts, so that little of a stream is ever undecided."""

    @abstractmethod
    def spans(self, text: str) -> Iterable[tuple[int, int]]: ...


def rewrite_request(protocol: Protocol, request: Request, editor: Editor) -> Request:
    content = request.content_to_edit()
    if request.media_type == FORM and parse_json(content) is None:
        form = _edit_form(content.decode(errors="surrogateescape"), editor).encode(errors="surrogateescape")
        request = request if form == content else request.with_content(form)
    else:
        request = change_request(protocol, request, partial(_edit_body, editor))
    if not protocol.is_bare:
        return request
    path, mark, query = request.target.partition("?")
    path = "/".join(_edit_quoted(segment, editor, plus=False) for segment in path.split("/"))
    return replace(request, target=path + mark + _edit_form(query, editor))


async def rewrite_response(
    protocol: Protocol, response: Response, editor: Editor, undone: asyncio.Event
) -> Response:
    """Where the format allows it, only text that may be the start of an edit is held back."""
    framing = protocol.framing(response)
    if framing is SSE and isinstance(protocol, DeltaProtocol):
        return response.with_stream(guarded(_Fragments(protocol, editor).rewrite(response.plain_chunks())))
    if framing and not protocol.is_model and isinstance(editor, Seeker):
        regrouper = Regrouper(protocol, framing, editor.spans, editor.undecided)
        response = response.with_stream(guarded(regrouper.regroup(response.plain_chunks())))
    elif not framing and response.media_type.startswith("text/") and not response.header("content-length"):
        return response.with_stream(guarded(_edit_text_stream(response.plain_chunks(), editor)))
    return await change_response(protocol, response, partial(_edit_body, editor), undone)


def _edit_body(editor: Editor, body: Body) -> bool:
    return _edit_parts(filter(editor.wants, body.parts()), editor)


def _edit_parts(parts: Iterable[Part], editor: Editor) -> bool:
    changed = False
    for part in parts:
        before = part.value
        if isinstance(before, dict | list):
            changed |= _edit_parts(leaves(before), editor)
        elif before is not None:
            part.value = _edit_value(before, editor, may_be_json=part.kind != "text")
            changed |= as_text(part.value) != as_text(before)
    return changed


def _edit_value(value: Any, editor: Editor, may_be_json: bool) -> Any:
    if not isinstance(value, str):
        # A number stays a number, and a boolean a boolean, where the edit allows it.
        edited = editor.edit(as_text(value))
        parsed = parse_json(edited)
        return parsed if isinstance(parsed, int | float) else edited
    inner = data_in(value) if may_be_json else None
    if inner is None:
        return editor.edit(value)
    return as_text(inner) if _edit_parts(leaves(inner), editor) else value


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


async def _edit_text_stream(chunks: Chunks, editor: Editor) -> Chunks:
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    held = ""
    async for chunk in chunks:
        ready, held = _split_decided(held + decoder.decode(chunk), editor)
        yield ready.encode(errors="surrogateescape")
    yield editor.edit(held + decoder.decode(b"", final=True)).encode(errors="surrogateescape")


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

    async def rewrite(self, chunks: Chunks) -> Chunks:
        splitter = sse.EventSplitter()
        async for chunk in chunks:
            for event in splitter.feed(chunk):
                yield self._rewrite(event)
        yield self._flush() + splitter.unfinished

    def _rewrite(self, event: bytes) -> bytes:
        data = sse.data_of(event)
        document = parse_json(data)
        if not isinstance(document, dict):
            # Data that is no JSON ends the stream; a comment only keeps it alive.
            return (self._flush() if data else b"") + event
        parts = {part.channel: part for part in self._protocol.fragments(document)}
        ended = [c for c in self._held if c not in parts and self._protocol.closes(document, c)]
        before = self._flush(ended)
        changed = False
        for part in self._protocol.fragments(document):
            closes = part.value is parts[part.channel].value and self._protocol.closes(document, part.channel)
            original, part.value = part.value, self._advance(part, document, closes)
            changed |= part.value != original
        return before + (sse.with_data(event, dump(document)) if changed else event)

    def _flush(self, channels: list[Hashable] | None = None) -> bytes:
        events = b""
        for channel in list(self._held) if channels is None else channels:
            held = self._held[channel]
            if text := self._finish(held):
                added = self._protocol.fragment_event(held.event, channel, text)
                events += sse.with_data(b"", dump(added))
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
