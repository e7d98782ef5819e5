"""One command or statement during a run: attributed, matched against faults and rules, and recorded."""

import asyncio
import time
from collections.abc import Coroutine
from functools import cached_property, partial
from typing import Any, NamedTuple

from chaos_agents.base.credentials import shortened
from chaos_agents.base.lookup import select
from chaos_agents.base.matching import CallMatch, Phase
from chaos_agents.base.substitution import as_text
from chaos_agents.checks.effects import EffectRule
from chaos_agents.faults.interfaces import CallFault, Forward
from chaos_agents.history.events import CallOutcome, FaultMark, WriteReceipt
from chaos_agents.protocols.messages import Request, Response
from chaos_agents.protocols.reading import fields_in
from chaos_agents.protocols.stores.payloads import HIDDEN, recordable, text_of
from chaos_agents.protocols.stores.session import WRITES, Batch, Effect, Operation, Session
from chaos_agents.protocols.stores.view import StoreReply, StoreView
from chaos_agents.shim.armed import Armed
from chaos_agents.shim.lineage import ids_in
from chaos_agents.shim.matcher import key_digest
from chaos_agents.shim.observed import ObservedCall
from chaos_agents.shim.reach import WHOLE, Meeting, Outcome
from chaos_agents.shim.traffic import Traffic
from chaos_agents.spec.route_faults import why_not_on, why_unmatched_on

_OUTCOMES: dict[Effect, CallOutcome] = {"made": "succeeded", "none": "refused"}
_SEARCHED = 256 * 1024
_RECORDED = 4096
# A queue may hand out only a job's id. The worker's next read shows whose job that is.
_LINEAGE_SECONDS = 0.5


class Channel(NamedTuple):
    route: str
    protocol: str
    session: Session


class StoreCall(ObservedCall):
    def __init__(self, traffic: Traffic, channel: Channel, batch: Batch, operation: Operation) -> None:
        target = operation.targets[0] if operation.targets else ""
        super().__init__(traffic, channel.route, channel.protocol, operation.command, shortened(target, 256))
        self.operation, self._batch, self._channel = operation, batch, channel
        self.detached: asyncio.Task[None] | None = None
        """Work that a fault goes on with after the caller has left."""
        self._asked = [*map(text_of, operation.arguments)]
        self._text = "\n".join((operation.statement, *self._asked))[:_SEARCHED]
        self._ids = ids_in(self._text)
        self.event.role = operation.role
        traffic.in_flight[self] = None
        self._attribute(self._text, self._ids)
        if traffic.effects:
            rules = (rule for rule in traffic.effects if self._is_write_of(rule))
            self.event.effects = {rule.name: "" for rule in rules} or None

    def _attribute(self, text: str, ids: set[str]) -> None:
        event, attribution, transaction = self.event, self._traffic.attribution, self.operation.transaction
        if event.task is None:
            named = attribution.names.tasks_in(" ".join((text, *ids)))
            event.via = "marker" if named else "lineage"
            named = named or attribution.lineage.tasks_of(ids)
            if transaction:
                transaction.tasks |= named
            event.task = next(iter(named)) if len(named) == 1 else None
            if not named and text is self._text and self.operation.role in ("read", "write", "send"):
                event.task = attribution.by_arguments(None, lambda: [text])[0]
        if event.task is not None:
            attribution.lineage.learn(ids, event.task)

    def join_transaction(self) -> None:
        """An operation that names no task belongs to the one that the rest of its transaction names."""
        event, transaction = self.event, self.operation.transaction
        if event.task is None and transaction and len(transaction.tasks) == 1:
            (event.task,), event.via = transaction.tasks, "lineage"

    def hear(self) -> None:
        """Reads the reply, which shows whose message or job it is."""
        operation, event = self.operation, self.event
        event.delivery = "acknowledged" if operation.is_answered else "unknown"
        event.upstream_status = (
            _status(operation.error, operation.is_transient) if operation.is_answered else 0
        )
        # A plain read may return any task's data, unless it asks by an id.
        if operation.span and (operation.role != "read" or (self._ids and event.task is None)):
            self._ids |= ids_in(self._heard)
            self._attribute(self._heard, self._ids)
        if operation.span and operation.role == "read":
            self._traffic.attribution.lineage.note_stored(ids_in(self._heard))

    @cached_property
    def _view(self) -> StoreView:
        return StoreView(self._channel.protocol, self._channel.session, self._batch, self.operation)

    @cached_property
    def _values(self) -> list[Any]:
        return self._values_in(bytes(self._batch.reply[slice(*self.operation.span or (0, 0))]))

    def _values_in(self, result: bytes) -> list[Any]:
        limit = _SEARCHED if self.operation.role == "receive" or self._traffic.faults else 4 * _RECORDED
        return self._channel.session.values(self.operation, result[:limit])

    @cached_property
    def _heard(self) -> str:
        return "\n".join(map(as_text, self._values))

    def _covers(self, match: CallMatch) -> bool:
        operation = self.operation
        return any(
            match.covers(self.event.route, operation.command, target, is_store=True)
            for target in operation.targets or ("",)
        )

    def _is_write_of(self, rule: EffectRule) -> bool:
        """A rule that names a command counts that, such as a SELECT which calls a function."""
        match = rule.match
        is_write = self.operation.role in WRITES or bool(match.command)
        is_write &= not why_unmatched_on(self.event.protocol, match)
        return is_write and self._covers(match) and (match.contains or "") in self._text

    def may_meet(self, armed: Armed, phase: Phase) -> bool:
        if self._phase_of(armed) != phase or why_not_on(self.event.protocol, armed.spec):
            return False
        if phase == "response" and self.operation.role == "receive" and not self.operation.span:
            return False
        fits = self._is_meant(armed) and self._covers(armed.match) and armed.fault.fits(self._view)
        if not fits or not armed.has_place_for(self.event.task):
            return False
        wanted = armed.match.contains or ""
        return wanted in self._text or (phase == "response" and wanted in self._heard)

    def _phase_of(self, armed: Armed) -> Phase:
        """A read from a queue may wait for ever, and has a task only once it gets a message."""
        can_wait = not isinstance(armed.fault, CallFault) or "response" in armed.fault.phases
        is_delivery = self.operation.role == "receive" and can_wait and not armed.match.phase
        return "response" if is_delivery else armed.phase

    async def meet(self, armed: Armed, applied: set[str], forward: Forward, request: Request) -> Response:
        """`applied` holds the faults that have chosen another operation of the batch."""
        event = self.event
        if event.task is not None and not event.attempt:
            event.attempt = self._traffic.attribution.next_attempt(event.task, event.route, "")
        if armed.name in applied or not (mark := self._choose(armed)):
            return await forward(request)
        if mark.applied:
            applied.add(armed.name)
        call = self._call_for(armed, request, self._view, self._phase_of(armed))
        return await self._apply(armed, mark, call, forward)

    def _detach(self, armed: Armed, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self.detached = super()._detach(armed, work)
        return self.detached

    def changes(self, *effects: str) -> list[str]:
        """The faults with one of these effects that have acted on it."""
        return [m.mark.name for m in self._meetings if m.call and m.call.has_changed and m.effect in effects]

    def share(self, faults: list[str]) -> None:
        """These held or broke its connection for another call, so its task is no untouched one."""
        own = {
            meeting.mark.name for meeting in self._meetings if meeting.mark.applied or meeting.mark.changed
        }
        if self.event.task is not None:
            shared = (FaultMark(name, changed=True) for name in faults if name not in own)
            self._meetings += map(Meeting, shared)

    def finish(self, reply: StoreReply | None = None, detail: str = "") -> None:
        """Its caller has got the server's reply, a fault's `reply`, or with a `detail` none."""
        event, operation = self.event, self.operation
        event.seconds, event.detail = round(time.monotonic() - self._began, 4) or 0.0001, detail
        if not detail:
            is_faults = bool(reply and reply.error) and (bool(operation.error) or not operation.is_answered)
            event.error = reply.error if reply and is_faults else operation.error
            event.status = _status(event.error, is_faults or operation.is_transient)
        if reply and operation in reply.results:
            self._values = self._values_in(reply.results[operation])

    @property
    def awaits_commit(self) -> bool:
        operation = self.operation
        return operation.effect == "uncommitted" and (operation.role in WRITES or bool(self.event.effects))

    def forget(self) -> None:
        self._traffic.in_flight.pop(self, None)

    def record_when_known(self) -> None:
        if self.event.task is None and self.operation.role == "receive" and self.operation.span and self._ids:
            asyncio.get_running_loop().call_later(_LINEAGE_SECONDS, self.record)
        else:
            self.record()

    def record(self) -> None:
        traffic, event, operation = self._traffic, self.event, self.operation
        if traffic.in_flight.pop(self, True):
            return
        if event.task is None and operation.role == "receive":
            self._attribute("", self._ids)
        self.join_transaction()
        if event.task is None:
            event.via = None
            if operation.role == "write":
                traffic.attribution.lineage.note_stored(self._ids)
        if operation.is_part_of_next and event.effects:
            # Unless a rule asks for just this command.
            named = {rule.name for rule in traffic.effects if rule.match.command}
            event.effects = dict.fromkeys(event.effects.keys() & named, "") or None
        if operation.role in WRITES or event.effects:
            event.receipt = self._receipt()
        if traffic.keeps_bodies:
            self._keep_values()
        if traffic.is_learning and not operation.is_secret:
            traffic.vocabulary.learn(fields_in(self._view, self._view.response_parts(self._values)))
        outcome = Outcome(event.delivery != "unsent", WHOLE if event.status else 0, event.detail)
        self._add_to_journal(outcome, traffic.keeps_bodies and not operation.is_secret)

    def _receipt(self) -> WriteReceipt:
        event, operation = self.event, self.operation
        if counted := event.effects:
            counted |= {rule.name: self._key(rule) for rule in self._traffic.effects if rule.name in counted}
        # The server has said that each of these made something, whatever their keys.
        is_new = event.effects and operation.effect == "made" and not operation.is_idempotent
        ids = (key_digest([self._traffic.journal.source, self._traffic.journal.count]),) if is_new else ()
        return WriteReceipt(_OUTCOMES.get(operation.effect, "unknown"), ids)

    def _key(self, rule: EffectRule) -> str:
        if rule.key and rule.key.at:
            return key_digest(select(rule.key.at, recordable(self._asked, _SEARCHED)))
        return (
            key_digest([self.event.task, self.event.method, self._text])
            if self.operation.is_idempotent
            else ""
        )

    def _keep_values(self) -> None:
        event, operation = self.event, self.operation
        if operation.is_secret:
            event.request = event.response = HIDDEN
            return
        asked = as_text(recordable(self._asked, _RECORDED)) if self._asked else ""
        event.request = f"{shortened(operation.statement, _RECORDED)}\n{shortened(asked, _RECORDED)}".strip()
        if event.status and not event.error and operation.span:
            event.response = shortened(as_text(recordable(self._values, _RECORDED)), _RECORDED)


class Unrecorded:
    """One connection's finished calls. A write is recorded only when its transaction has ended."""

    def __init__(self) -> None:
        self._awaiting_commit: list[StoreCall] = []

    def add(self, calls: list[StoreCall]) -> None:
        # The oldest tells for all, so a long transaction is not walked at each statement.
        if self._awaiting_commit and not self._awaiting_commit[0].awaits_commit:
            calls, self._awaiting_commit = [*self._awaiting_commit, *calls], []
        for call in calls:
            if call.awaits_commit:
                self._awaiting_commit.append(call)
            else:
                call.record_when_known()

    def record_all(self) -> None:
        for call in self._awaiting_commit:
            call.record()
        self._awaiting_commit.clear()


def through_faults(traffic: Traffic, calls: list[StoreCall], phase: Phase, end: Forward) -> Forward:
    """Gives `end` itself where no fault matches."""
    applied: set[str] = set()
    found = [(armed, call) for armed in traffic.faults for call in calls if call.may_meet(armed, phase)]
    # Each takes a few frames of the stack.
    for armed, call in reversed(found[:100]):
        end = partial(call.meet, armed, applied, end)
    return end


def _status(error: str, is_transient: bool) -> int:
    return 200 if not error else 503 if is_transient else 400
