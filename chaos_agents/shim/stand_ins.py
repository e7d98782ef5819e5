"""Serves calls in place of their upstream, from stubs, recorded replies and the scripted model."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from chaos_agents.base.credentials import shortened
from chaos_agents.base.identity import TaskNames
from chaos_agents.base.lookup import parse_json
from chaos_agents.base.scrubber import Scrubber
from chaos_agents.faults.interfaces import Forward
from chaos_agents.history.events import Call
from chaos_agents.history.recording import LARGEST_RECORDING, LARGEST_REPLY, RecordedReply
from chaos_agents.protocols import sse
from chaos_agents.protocols.aws_frames import AWS_EVENTS
from chaos_agents.protocols.canned import canned
from chaos_agents.protocols.documents import dump
from chaos_agents.protocols.fingerprint import Fingerprint, as_first_recorded, fingerprint, fitted, said_whole
from chaos_agents.protocols.framing import SSE
from chaos_agents.protocols.mcp import Mcp
from chaos_agents.protocols.messages import Chunks, Disconnect, Request, Response, Unreadable
from chaos_agents.protocols.model import ModelProtocol
from chaos_agents.protocols.view import Protocol
from chaos_agents.scripted.script import Script
from chaos_agents.scripted.serving import respond
from chaos_agents.shim.matcher import Matcher
from chaos_agents.spec.routes import Pin, Replay, RouteRule

# No SDK retries it.
_FAILED_DEPENDENCY = 424
# These speak of the moment or of the caller, and not of the request.
_PASSING = (401, 403, 408, 409, 429)
_MOST_COUNTED = 100_000


class StandIns:
    def __init__(self, rules: Sequence[RouteRule], tasks: TaskNames, scrubber: Scrubber) -> None:
        self.rules = rules
        self.is_loaded = asyncio.Event()
        """The engine has sent all that was recorded before this shim joined."""
        self._tasks = tasks
        self._scrubber = scrubber
        self._replies: dict[str, dict[int, RecordedReply]] = {}
        self._size = 0
        self._news: list[RecordedReply] = []
        self._turns: Counter[tuple[int, str]] = Counter()

    def swap(self, theirs: list[RecordedReply]) -> list[RecordedReply]:
        """Takes replies from the engine, and gives those that were recorded here since it last asked."""
        for reply in theirs:
            self._keep(reply)
        news, self._news = self._news, []
        return news

    def _keep(self, reply: RecordedReply) -> bool:
        turns = self._replies.setdefault(reply.key, {})
        if reply.turn in turns:
            return False
        turns[reply.turn] = reply
        self._size += len(reply.body)
        return True

    def before(self, upstream: Forward, event: Call, protocol: Protocol, matcher: Matcher) -> Forward:
        """The first rule that serves the call decides, and the first that pins it."""
        rules = [rule for rule in self.rules if matcher.request_matches(rule.match)]
        forward = upstream
        for rule in rules:
            if rule.stub:
                event.served = "stub"
                return partial(
                    _given, protocol, canned(protocol, rule.stub.status, rule.stub.json_body, rule.stub.text)
                )
            if rule.scripted and isinstance(protocol, ModelProtocol):
                event.served = "script"
                return partial(_scripted, rule.scripted, protocol)
            if rule.replay:
                forward = partial(self._replay, rule.replay, upstream, event, protocol)
                break
        pin = next((rule.pin for rule in rules if rule.pin), None)
        return partial(_pinned, pin, event, protocol, forward) if pin else forward

    async def _replay(
        self, rule: Replay, upstream: Forward, event: Call, protocol: Protocol, request: Request
    ) -> Response:
        await self.is_loaded.wait()
        may_record = rule.on_miss == "record"
        try:
            asked = fingerprint(event.route, protocol, request, self._tasks, time.time(), rule.ignore)
        except (Unreadable, RecursionError):
            return await upstream(request) if may_record else _missed(event, protocol)
        fits = protocol
        if asked.key not in self._replies and (plain := as_first_recorded(protocol)):
            earlier = fingerprint(event.route, plain, plain.request, self._tasks, time.time(), rule.ignore)
            asked, fits = (earlier, plain) if earlier.key in self._replies else (asked, protocol)
        turn, known = self._turn(event.task, asked.key), self._replies.get(asked.key, {})
        # A call that goes upstream later needs the session that a handshake opens.
        needs_upstream = isinstance(protocol, Mcp) and not protocol.tool
        if may_record and (needs_upstream or turn not in known):
            try:
                response = await upstream(request)
            except Disconnect:
                if not known:
                    return _missed(event, protocol)
            else:
                return _watched(protocol, response, partial(self._record, event, protocol, asked, turn))
        if not known:
            return _missed(event, protocol)
        event.served = "recording"
        reply = known[max((each for each in known if each <= turn), default=min(known))]
        names = dict(zip(reply.names, asked.names, strict=False))
        return await _given(protocol, _replayed(fits, reply, names), request)

    def _turn(self, task: int | None, key: str) -> int:
        if task is None:
            return 0
        if len(self._turns) > _MOST_COUNTED:
            del self._turns[next(iter(self._turns))]
        self._turns[task, key] += 1
        return self._turns[task, key] - 1

    def _record(
        self, event: Call, protocol: Protocol, asked: Fingerprint, turn: int, response: Response
    ) -> None:
        try:
            stored = _as_text(protocol, response)
            body = stored.body.decode()
        except (Unreadable, UnicodeDecodeError):
            return
        content_type, response, scrubber = response.header("content-type"), stored, self._scrubber
        # What a model calls a password is an example, unless it is known from elsewhere.
        if not protocol.is_model:
            scrubber.learn_text(f"{protocol.request.text()}\n{body}")
        said = said_whole(protocol, response)
        # A masked reply would be a fault that nobody asked for.
        has_room = len(body) <= LARGEST_REPLY and self._size + len(body) <= LARGEST_RECORDING
        if not has_room or scrubber.holds_secret(said) or _broke_off(protocol, response):
            return
        reply = RecordedReply(
            key=asked.key,
            call=shortened(f"{event.route} {event.method} {event.path}", 512),
            status=response.status,
            content_type=content_type,
            body=body,
            turn=turn,
            names=tuple(name if name in said else "" for name in asked.names),
        )
        if self._keep(reply):
            self._news.append(reply)


def _as_text(protocol: Protocol, response: Response) -> Response:
    """A model's stream of AWS's binary frames is stored as SSE."""
    if protocol.is_model and response.media_type == AWS_EVENTS.media_type:
        as_sse = Response(status=response.status, headers=[("Content-Type", sse.MEDIA_TYPE)])
        return as_sse.with_content(protocol.stream_framing.as_sse(response.content()))
    return response.with_content(response.content())


def _replayed(protocol: Protocol, reply: RecordedReply, names: dict[str, str]) -> Response:
    response = Response(status=reply.status, headers=[("Content-Type", reply.content_type)])
    if not protocol.is_model or response.media_type != AWS_EVENTS.media_type:
        return fitted(protocol, response.with_content(reply.body.encode()), names)
    stored = Response(
        status=reply.status, headers=[("Content-Type", sse.MEDIA_TYPE)], body=reply.body.encode()
    )
    events = SSE.split(fitted(protocol, stored, names).body)
    return response.with_content(b"".join(protocol.stream_framing.written(events)))


def _broke_off(protocol: Protocol, response: Response) -> bool:
    framing = protocol.framing(response)
    if not framing or not isinstance(protocol, ModelProtocol):
        return False
    return not protocol.last_event.search(framing.as_sse(response.body))


def _watched(protocol: Protocol, response: Response, record: Callable[[Response], None]) -> Response:
    """Passes the reply on as it comes, and records it before the caller has its end, and may hang up."""
    if response.status in _PASSING or response.status // 100 not in (2, 4):
        return response
    if response.rest is None:
        record(response)
        return response
    last_event = protocol.last_event if isinstance(protocol, ModelProtocol | Mcp) else None
    length = response.header("content-length")
    framing = protocol.framing(response) if not response.header("content-encoding") else None
    splitter = framing.splitter() if framing and last_event and not framing.closing else None

    def ends(chunk: bytes) -> bool:
        if not (framing and splitter and last_event):
            return False
        return any(last_event.search(framing.as_sse(event)) for event in splitter.feed(chunk))

    async def passing() -> Chunks:
        body, is_over = bytearray(), False
        async for chunk in response.chunks():
            if not is_over:
                body += chunk
                if is_whole := str(len(body)) == length or ends(chunk):
                    record(replace(response, body=bytes(body), rest=None))
                is_over = is_whole or len(body) > LARGEST_REPLY
            yield chunk
        if not is_over:
            record(replace(response, body=bytes(body), rest=None))

    return replace(response, body=b"", rest=passing())


async def _given(protocol: Protocol, response: Response, _: Request) -> Response:
    if framing := protocol.framing(response):
        return response.with_stream(framing.events(response.chunks()))
    return replace(response)


async def _scripted(script: Script, protocol: ModelProtocol, request: Request) -> Response:
    # The model reads the request as faults have left it.
    return await _given(protocol, respond(type(protocol)(request, protocol.memory), script), request)


def _missed(event: Call, protocol: Protocol) -> Response:
    event.served = "miss"
    return protocol.error(_FAILED_DEPENDENCY, "chaos-agents has no recorded reply to this request.")


async def _pinned(pin: Pin, event: Call, protocol: Protocol, forward: Forward, request: Request) -> Response:
    if request.seal:
        event.detail = f"it was not pinned: {request.seal}"
    elif isinstance(protocol, ModelProtocol) and isinstance(prompt := parse_json(request.text()), dict):
        protocol.pin(prompt, pin.written())
        request = request.with_content(dump(prompt))
    return await forward(request)
