"""Tells when two requests ask the same, and fits the reply to one of them to the other."""

import hashlib
import json
import re
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

from chaos_agents.base.identity import UUID, TaskNames
from chaos_agents.base.lookup import parse_json, places
from chaos_agents.protocols import sse
from chaos_agents.protocols.a2a import A2a
from chaos_agents.protocols.documents import dump
from chaos_agents.protocols.framing import SSE
from chaos_agents.protocols.json_rpc import JsonRpc
from chaos_agents.protocols.messages import Request, Response
from chaos_agents.protocols.model import ModelProtocol
from chaos_agents.protocols.plain import PlainHttp
from chaos_agents.protocols.reading import FORM, documents_of, parts_of
from chaos_agents.protocols.view import DeltaProtocol, Part, Protocol, member

_MOMENT = r"(?<![0-9])[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?)?"
_RANDOM = re.compile(rf"{UUID}|[0-9a-fA-F]{{16,}}")
_NAMES_THE_REQUEST = re.compile(r"(?i)(request|trace|span|correlation)[-_]?id|idempotency[-_]?key|nonce")
# Fewer than are masked in a history: a page's token or a function's signature does choose the data.
_NAMES_THE_CALLER = re.compile(r"(?i)api[-_]?key|access[-_]?token|client[-_]?secret|password")
_HOLDS_A_TIME = re.compile(r"(?i:time|timestamp|^ts|^now|^created|_at)$|[a-z]At$")
_BOUNDARY = re.compile(r'(?i)multipart/.*;\s*boundary=(?:"([^"]+)"|([^;\s]+))')
_DAY = 86_400
# A shorter text could stand in a reply by chance.
_SHORTEST_NAME = 8


class Fingerprint(NamedTuple):
    key: str
    names: tuple[str, ...]


def fingerprint(
    route: str, protocol: Protocol, request: Request, tasks: TaskNames, now: float, ignore: Iterable[str] = ()
) -> Fingerprint:
    """Leaves out what differs each time. What may choose the data stays in: a date that is not today, and
    any other UUID in a call to a tool."""
    text = request.text()
    document = dict(parse_qsl(text)) if request.media_type == FORM else parse_json(text)
    if boundary := _BOUNDARY.match(request.header("content-type")):
        # Clients draw a new one for each upload.
        document = request.content().decode("latin-1").split(f"--{boundary[1] or boundary[2]}")
    call_ids = {part.call_id for part in protocol.request_parts(document) if part.call_id}
    blanker = _Blanker(tasks, now, call_ids, protocol.is_model)
    if isinstance(protocol, JsonRpc) and isinstance(document, dict):
        document.pop("id", None)
        member(document, "params").pop("_meta", None)
    message = member(member(document, "params") or document, "message")
    if isinstance(protocol, A2a) and "messageId" in message:
        message["messageId"] = blanker.blank(str(message["messageId"]))
    for path in ignore if isinstance(document, dict | list) else ():
        for holder, key in places(path, document):
            holder[key] = blanker.blank(str(holder[key]))
    query = parse_qsl(request.target.partition("?")[2], keep_blank_values=True)
    # Google's APIs take their credential as ?key=.
    query = [pair for pair in query if pair[0] != "key" or len(pair[1]) < 32]
    asked = [
        blanker.walk(unquote(request.path)),
        [[name, blanker.walk(value, name)] for name, value in sorted(query, key=lambda pair: pair[0])],
        blanker.walk(request.content().decode("latin-1") if document is None else document),
    ]
    own = [protocol.name] if protocol.was_read_as_plain else []
    digest = hashlib.sha256(json.dumps([route, request.method, asked, *own]).encode()).hexdigest()
    return Fingerprint(digest[:32], tuple(blanker.names))


def as_first_recorded(protocol: Protocol) -> PlainHttp | None:
    """The call as the first recordings of format 1 keyed it, where that differs."""
    request = protocol.request
    if request.media_type.startswith("multipart/"):
        return PlainHttp(
            replace(request, headers=[h for h in request.headers if h[0].lower() != "content-type"])
        )
    return PlainHttp(request) if protocol.was_read_as_plain else None


class _Blanker:
    def __init__(self, tasks: TaskNames, now: float, call_ids: set[str], is_model: bool) -> None:
        self.names: dict[str, int] = {}
        self._now = now
        self._call_ids = call_ids
        ours = [tasks.pattern, f"v[0-9]{{7}}{tasks.run}", tasks.run, *([UUID] if is_model else [])]
        self._volatile = re.compile("|".join([*ours, f"(?P<moment>{_MOMENT})"]))

    def blank(self, name: str) -> str:
        return f"\0{self.names.setdefault(name, len(self.names))}\0"

    def walk(self, value: Any, field: str = "") -> Any:
        if isinstance(value, dict):
            return [[self.walk(key), self.walk(value[key], key)] for key in sorted(value)]
        if isinstance(value, list):
            return [self.walk(item, field) for item in value]
        if self._is_epoch(field, value):
            return self.blank(str(value))
        if not isinstance(value, str):
            return value
        if _NAMES_THE_CALLER.fullmatch(field):
            return ""
        is_call_id = value in self._call_ids and field.endswith(("id", "Id"))
        if is_call_id or (_NAMES_THE_REQUEST.fullmatch(field) and _RANDOM.fullmatch(value)):
            return self.blank(value)
        return self._volatile.sub(self._blank_found, value)

    def _blank_found(self, found: re.Match[str]) -> str:
        return self.blank(found[0]) if not found["moment"] or self._is_now(found[0]) else found[0]

    def _is_now(self, moment: str) -> bool:
        """Somewhere on earth."""
        try:
            written = datetime.fromisoformat(moment).replace(tzinfo=UTC)
        except ValueError:
            return False
        now = datetime.fromtimestamp(self._now, UTC)
        if len(moment) == len("2000-01-01"):
            return written.date() in (now.date(), now.astimezone().date())
        # Zones differ by whole quarters of an hour.
        apart = abs(written - now)
        return apart < timedelta(hours=15) and (apart.total_seconds() + 120) % 900 < 240

    def _is_epoch(self, field: str, value: Any) -> bool:
        if not _HOLDS_A_TIME.search(field) or not re.fullmatch(r"[0-9]{10,19}(\.[0-9]+)?", str(value)):
            return False
        return any(abs(float(value) / 1000**unit - self._now) < _DAY / 24 for unit in range(4))


def fitted(protocol: Protocol, response: Response, names: Mapping[str, str]) -> Response:
    """A whole reply with each old name replaced by its new one, and with the request's JSON-RPC id."""
    names = {old: new for old, new in names.items() if old != new and len(old) >= _SHORTEST_NAME}
    if isinstance(protocol, ModelProtocol) and not protocol.keeps_conversations:
        # Lineage tells tasks apart by the ids of their tool calls.
        asked = (part.call_id for part in parts_of(protocol, response))
        names |= {old: f"{old[:5]}{secrets.token_hex(12)}" for old in asked if len(old) >= _SHORTEST_NAME}
    if "json" in response.media_type or response.media_type == sse.MEDIA_TYPE:
        names = {json.dumps(old)[1:-1]: json.dumps(new)[1:-1] for old, new in names.items()}
    if names:
        response = _renamed(protocol, response, names)
    return _with_our_id(protocol, response) if isinstance(protocol, JsonRpc) else response


def said_whole(protocol: Protocol, response: Response) -> str:
    """The reply's text, followed by what a model's stream splits over its events."""
    is_split = protocol.is_model and protocol.framing(response)
    return response.text() + (dump(documents_of(protocol, response)).decode() if is_split else "")


def _renamed(protocol: Protocol, response: Response, names: Mapping[str, str]) -> Response:
    pattern = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))))

    def rename(text: str) -> str:
        return pattern.sub(lambda found: names[found[0]], text)

    without_whole_ones = response.with_content(pattern.sub("", response.text()).encode())
    is_split = pattern.search(said_whole(protocol, without_whole_ones))
    if not is_split or not isinstance(protocol, ModelProtocol):
        return response.with_content(rename(response.text()).encode())
    if not isinstance(protocol, DeltaProtocol):
        whole = parse_json(rename(dump(documents_of(protocol, response)[0]).decode()))
        framing = protocol.framing(response) or SSE
        return response.with_content(b"".join(framing.written(protocol.events_of(whole))))
    # The stream keeps its events, which faults on streams count.
    events = [(event, parse_json(sse.data_of(event))) for event in sse.EventSplitter().feed(response.body)]
    channels: dict[object, list[Part]] = {}
    for part in (part for _, document in events for part in protocol.fragments(document)):
        channels.setdefault(part.channel, []).append(part)
    for *parts, last in channels.values():
        rest = rename("".join(part.value for part in (*parts, last)))
        for part in parts:
            part.value, rest = rest[: len(part.value)], rest[len(part.value) :]
        last.value = rest
    joined = b"".join(event if data is None else sse.with_data(event, dump(data)) for event, data in events)
    return response.with_content(rename(joined.decode()).encode())


def _with_our_id(protocol: JsonRpc, response: Response) -> Response:
    def answered(content: bytes) -> bytes:
        reply = parse_json(content)
        if not isinstance(reply, dict) or "id" not in reply or "method" in reply:
            return content
        return dump(reply | {"id": protocol.asked.get("id")})

    if response.media_type != sse.MEDIA_TYPE:
        return response.with_content(answered(response.body))
    events = sse.EventSplitter().feed(response.body)
    return response.with_content(
        b"".join(
            sse.with_data(each, answered(data)) if (data := sse.data_of(each)) else each for each in events
        )
    )
