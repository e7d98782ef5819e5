"""One HTTP call during a run: attributed, led through the faults that choose it, and recorded."""

import asyncio
from collections.abc import Coroutine
from dataclasses import replace
from functools import partial
from typing import Any

from chaos_agents.base.credentials import shortened
from chaos_agents.base.matching import INBOUND
from chaos_agents.faults.interfaces import Forward
from chaos_agents.history.events import CALLER_LEFT
from chaos_agents.protocols.catalog import recognise, why_unsupported
from chaos_agents.protocols.holding import gather_for
from chaos_agents.protocols.messages import LARGE_BODY, Disconnect, Request, Response
from chaos_agents.protocols.model import ModelProtocol
from chaos_agents.protocols.outcomes import receipt_of
from chaos_agents.protocols.reading import fields_in, fields_of
from chaos_agents.protocols.view import Memory
from chaos_agents.scripted.serving import HEADER as SCRIPTED
from chaos_agents.shim import aws_signing
from chaos_agents.shim.armed import Armed
from chaos_agents.shim.identification import identify, number_attempt
from chaos_agents.shim.listener import Deliver
from chaos_agents.shim.matcher import Matcher
from chaos_agents.shim.observed import ObservedCall, given
from chaos_agents.shim.reach import WHOLE, Outcome, why_unanswered
from chaos_agents.shim.recording import CAPTURED, keep_bodies, learn_credentials, why_unread
from chaos_agents.shim.tap import ModelTap, Tap
from chaos_agents.shim.traffic import Traffic
from chaos_agents.shim.upstream import AgentItself, Forwarder, NotSent, Upstream

_LONGEST_RECEIPT = 1024 * 1024
_RECEIPT_SECONDS = 1.0


class Exchange(ObservedCall):
    def __init__(
        self,
        traffic: Traffic,
        route: str,
        request: Request,
        upstream: Forwarder,
        memory: Memory | None = None,
    ) -> None:
        self._protocol = recognise(request, memory)
        super().__init__(traffic, route, self._protocol.name, request.method, request.path)
        self._request = request
        self._upstream = upstream
        self._text = ""
        self._met: set[str] = set()
        self._detached: asyncio.Task[None] | None = None
        self._tap: Tap | None = None
        self._upstreams_reply: Tap | None = None
        """To a write, before any fault has changed it."""
        self._is_signed = self._needs_request = False
        self._sender: Upstream | None = None
        self._matcher = Matcher(self.event, self._protocol, request)

    async def serve(self, deliver: Deliver) -> None:
        self._traffic.in_flight[self] = None
        try:
            self._identify()
            response = await self._through_faults()(self._request)
            if self._chains and self.event.route == INBOUND and not self.event.entry:
                self._chains.put_into(response, self.event.task)
            if isinstance(model := self._protocol, ModelProtocol):
                self._tap = ModelTap(response, model, CAPTURED, self._heard)
            else:
                self._tap = Tap(response, model, CAPTURED)
            await deliver(self._tap.response)
            self.event.status = response.status
        except Disconnect as cause:
            self.event.detail = str(cause)
            raise
        except (asyncio.CancelledError, ConnectionError):
            # A caller may hang up as soon as it has what it came for.
            self.event.status = self._tap.response.status if self._tap and self._tap.is_whole else 0
            self.event.detail = CALLER_LEFT
            raise
        finally:
            if self._detached:
                self._detached.add_done_callback(lambda _: self.record())
            else:
                self.record()
            if self._sender:
                self._sender.close()

    def _identify(self) -> None:
        traffic, request, event = self._traffic, self._request, self.event
        traffic.scrubber.learn(request.headers)
        traffic.scrubber.learn(self._upstream.credentials)
        traffic.scrubber.learn_query(request.target)
        text = request.text()
        self._text = text[:CAPTURED]
        identify(event, traffic.attribution, self._protocol, request, text)
        if (traffic.faults or traffic.stand_ins) and aws_signing.is_signed(request):
            self._is_signed, request.seal = True, aws_signing.seal_of(request)
        number_attempt(event, traffic.attribution, self._protocol, request)
        if event.route == INBOUND:
            traffic.visitors[self] = event.task
            self._chains.take_from(request, event.task)
        elif event.task is None and len(traffic.visitors) == 1:
            event.likely_task = next(iter(traffic.visitors.values()))
        if traffic.effects:
            event.effects = self._matcher.writes(traffic.effects) or None

    def _through_faults(self) -> Forward:
        forward: Forward = self._forward
        for armed in reversed(self._traffic.faults):
            if armed.match.part or armed.match.tool:
                self._note_unsupported(armed)
            if self._may_meet(armed):
                forward = partial(self._meet, armed, forward)
                self._needs_request |= armed.reads_request_later
        return forward

    def _note_unsupported(self, armed: Armed) -> None:
        """Or the fault would seem to have been aimed at nothing."""
        event, match = self.event, armed.match
        is_meant = armed.is_for(event.task) and match.covers(event.route, event.method, event.path)
        if is_meant and match.tool not in event.tools and (note := why_unsupported(self._protocol)):
            self._note(armed, note)

    def _may_meet(self, armed: Armed) -> bool:
        event, match = self.event, armed.match
        if not self._is_meant(armed) or "http" not in armed.fault.media:
            return False
        is_other_tool = match.tool and not self._protocol.is_model and match.tool not in event.tools
        is_covered = match.covers(event.route, event.method, event.path) and not is_other_tool
        return is_covered and armed.has_place_for(event.task)

    async def _meet(self, armed: Armed, forward: Forward, request: Request) -> Response:
        is_copy = armed.name in self._met
        self._met.add(armed.name)
        if armed.phase == "request":
            matched = self._matcher.request_matches(armed.match)
            matched = matched and (armed.match.part is None or self._matcher.has_part(armed.match))
        else:
            before = len(self._meetings)
            try:
                response = await forward(request)
                matched = await self._matcher.reply_matches(armed.match, response, armed.undone)
            except (Disconnect, asyncio.CancelledError) as cause:
                self._note(armed, why_unanswered(self._meetings[before:], str(cause) or CALLER_LEFT))
                raise
            forward = partial(given, response)
        if not matched or not (mark := self._choose(armed)):
            return await forward(request)
        is_unread = armed.phase == "response" and armed.fault.effect in ("fails", "stops")
        if mark.applied and self._upstreams_reply and is_unread:
            # Nobody else will read what the upstream made of the write.
            await gather_for(await forward(request), _RECEIPT_SECONDS)
        call = self._call_for(armed, request, self._protocol, armed.phase)
        return await self._apply(armed, mark, call, forward, is_copy)

    async def _to_sender(self, request: Request) -> Response:
        self._sender = self._sender or Upstream(AgentItself(self._traffic.agent_port, keeps_host=False))
        return await self._sender.forward(request)

    async def _forward(self, request: Request) -> Response:
        event = self.event
        send: Forward = self._send_signed if self._is_signed else self._upstream.forward
        if self._traffic.stand_ins:
            send = self._traffic.stand_ins.before(send, event, self._protocol, self._matcher)
        elif len(request.body) > LARGE_BODY and self._may_forget(request):
            request = self._without_a_copy(request)
        tells_peer = self._chains and event.route != INBOUND and not self._protocol.is_model
        if tells_peer:
            self._chains.put_into(request := replace(request), event.task)
        if event.delivery != "unsent":
            # The shim's own duplicate is not the agent's write.
            return await send(request)
        event.delivery = "unknown"
        try:
            response = await send(request)
        except NotSent:
            event.delivery = "unsent"
            raise
        event.delivery, event.upstream_status = "acknowledged", response.status
        if self._protocol.is_model and response.header(SCRIPTED):
            event.served = "script"
        if tells_peer:
            self._chains.take_from(response, event.task)
        if event.effects:
            self._upstreams_reply = Tap(replace(response), self._protocol, _LONGEST_RECEIPT)
            return replace(self._upstreams_reply.response)
        return response

    async def _send_signed(self, request: Request) -> Response:
        is_edited = (request.target, request.body) != (self._request.target, self._request.body)
        may_sign = is_edited and not request.seal and request.rest is None
        return await self._upstream.forward(aws_signing.signed_again(request) if may_sign else request)

    def _may_forget(self, request: Request) -> bool:
        is_needed = self._needs_request or self.is_faulted or self.event.effects
        is_plain = self._protocol.is_model or self._protocol.is_bare
        return is_plain and not is_needed and request.rest is None and isinstance(self._upstream, Upstream)

    def _without_a_copy(self, request: Request) -> Request:
        """A large prompt is freed once it is sent, and not only when the model has answered."""
        self._learn_request()
        sent = replace(request, body=b"", rest=self._traffic.large_bodies.sending(request.body))
        request.body = self._request.body = b""
        return sent

    def _learn_request(self) -> None:
        if self._traffic.is_learning:
            self._traffic.vocabulary.learn(fields_of(self._protocol, self._request))

    def _detach(self, armed: Armed, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        async def on_a_connection_of_its_own() -> None:
            async with self._upstream.apart() as self._upstream:
                try:
                    await work
                except Disconnect as cause:
                    self.event.detail = str(cause)

        self._detached = armed.start(on_a_connection_of_its_own())
        self._detached.add_done_callback(lambda _: work.close())
        return self._detached

    def _heard(self, reply: Any) -> None:
        self._protocol.learn(reply)
        if self.event.route != INBOUND:
            parts = [part for part in self._protocol.response_parts(reply) if part.kind == "toolCall"]
            self.event.tool_calls = len(parts)
            if parts:
                self._traffic.attribution.note_reply(self.event.task, parts)
                self.event.tools = tuple(
                    dict.fromkeys((*self.event.tools, *(p.tool for p in parts if p.tool)))
                )

    def _read_reply(self, tap: Tap) -> None:
        event, protocol = self.event, self._protocol
        tap.finish()
        if isinstance(tap, ModelTap) and event.route != INBOUND:
            event.input_tokens, event.output_tokens = tap.tokens
        if self._traffic.is_learning:
            self._learn_request()
            self._traffic.vocabulary.learn(fields_in(protocol, tap.parts()))

    def record(self) -> None:
        traffic, event, scrubber = self._traffic, self.event, self._traffic.scrubber
        if traffic.in_flight.pop(self, True):
            return
        if (visitor := traffic.visitors.pop(self, None)) is not None:
            traffic.attribution.note_departure(visitor)
        if self._tap:
            self._read_reply(self._tap)
        if self._upstreams_reply:
            asked = self._request.target + self._request.text()
            event.receipt = receipt_of(self._protocol, asked, self._upstreams_reply.seen)
        event.detail = event.detail or why_unread(self._request, self._text, self._tap)
        learn_credentials(self._protocol, self._text, self._tap, scrubber, traffic.keeps_bodies)
        if traffic.keeps_bodies:
            keep_bodies(event, self._request, self._text, self._tap)
        event.path = shortened(event.path, 512)
        self._add_to_journal(self._outcome(), traffic.keeps_bodies)

    def _outcome(self) -> Outcome:
        event, tap = self.event, self._tap
        streamed = tap.size if tap and tap.response.rest else 0
        was_sent = event.delivery != "unsent" or self._sender is not None
        return Outcome(was_sent, WHOLE if event.status else streamed, event.detail)
