"""Relays one parsed connection to a database or a queue, and leads its calls through the faults.

Replies reach the client in the order of its requests. While a fault holds a request, later ones wait.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import dropwhile

from chaos_agents.base.waiting import cancel, until
from chaos_agents.faults.interfaces import Forward
from chaos_agents.faults.stores import CLOSED_BY_FAULT
from chaos_agents.history.events import CALLER_LEFT
from chaos_agents.protocols.messages import Closed, Disconnect, Request, Response
from chaos_agents.protocols.stores.session import READ_LIMIT, Batch, Piece
from chaos_agents.protocols.stores.view import StoreReply, StoreRequest, reply_of, request_for
from chaos_agents.shim.observed import given
from chaos_agents.shim.store_call import Channel, StoreCall, Unrecorded, through_faults
from chaos_agents.shim.streams import CHUNK, Connection, half_close, reset
from chaos_agents.shim.tcp import Bursts
from chaos_agents.shim.traffic import Traffic

_MOST_WAITING = 4 * READ_LIMIT
_SERVER_LEFT = "the server closed the connection"


@dataclass(slots=True, eq=False)
class _Turn:
    """A batch, from its arrival until its client has the reply."""

    batch: Batch
    calls: list[StoreCall] = field(default_factory=list)
    is_sent: bool = False
    is_done: bool = False
    has_reply_begun: bool = False
    held: bytearray | None = None
    """The reply so far, while a fault may want it."""
    output: list[bytes] = field(default_factory=list)
    """What waits for the replies to earlier batches."""
    edited: StoreReply | None = None
    answered: asyncio.Future[bytes] | None = None
    may_be_overtaken: bool = False
    is_own: bool = False
    """A fault sent it, and its reply is not for the client."""


class StoreLink:
    def __init__(
        self, channel: Channel, traffic: Callable[[], Traffic | None], client: Connection, server: Connection
    ) -> None:
        self._channel, self._session, self._traffic = channel, channel.session, traffic
        self._client, self._server = client, server
        self._waiting: deque[_Turn | bytes] = deque()
        """For the server."""
        self._waiting_size = 0
        self._turns: deque[_Turn] = deque()
        self._sent: dict[Batch, _Turn] = {}
        self._holds: dict[_Turn, asyncio.Task[None]] = {}
        """The requests that are on their way through faults."""
        self._is_holding_reply = self._has_client_left = False
        self._up: list[bytes] = []
        self._down: list[bytes] = []
        self._done: list[_Turn] = []
        self._unrecorded = Unrecorded()
        self._bursts: Bursts | None = None
        self._ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def run(self, first: bytes) -> None:
        pumps = [asyncio.create_task(each) for each in (self._follow_client(first), self._follow_server())]
        for pump in pumps:
            pump.add_done_callback(self._end_on_error)
        detail = _SERVER_LEFT
        try:
            await self._ended
        except Closed as cause:
            detail = str(cause)
        except (OSError, Disconnect) as cause:
            detail = str(cause) if isinstance(cause, Disconnect) else _SERVER_LEFT
            reset(self._client[1].transport)
            reset(self._server[1].transport)
        finally:
            self._client[1].close()
            self._server[1].close()
            self._waiting.clear()
            await cancel(*pumps, *self._holds.values())
            self._session.close()
            self._abandon(CALLER_LEFT if self._has_client_left else detail)

    def _end_on_error(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()) and not self._ended.done():
            self._ended.set_exception(error)

    async def _follow_client(self, data: bytes) -> None:
        reader, server = self._client[0], self._server[1]
        while data:
            if self._session.unread and not self._holds:
                await self._unparsed().up(b"".join(map(_bytes_of, self._session.from_client(data))), server)
            else:
                self._take(self._session.from_client(data))
                await server.drain()
            if self._waiting_size > _MOST_WAITING:
                await until(lambda: self._waiting_size <= _MOST_WAITING, None)
            try:
                data = await reader.read(CHUNK)
            except OSError:
                data = b""
        self._has_client_left = True
        if not self._is_holding_reply and not any(not turn.is_sent for turn in self._turns):
            await asyncio.gather(*self._holds.values())
            half_close(server)
            return
        self._waiting.clear()
        await cancel(*self._holds.values())
        late = [call.detached for turn in self._turns for call in turn.calls if call.detached]
        await asyncio.gather(*late, return_exceptions=True)
        raise Closed(CALLER_LEFT)

    def _take(self, items: list[Batch | bytes]) -> None:
        traffic, turns = self._traffic(), []
        for item in items:
            self._waiting_size += len(_bytes_of(item))
            if isinstance(item, Batch):
                turns.append(_Turn(item))
            self._waiting.append(turns[-1] if isinstance(item, Batch) else item)
        self._turns += turns
        is_calm = not (traffic and traffic.faults)
        if is_calm:
            self._advance()  # The server works while the calls are read.
        for turn in turns if traffic else ():
            if traffic and not turn.is_done:
                self._observe(traffic, turn)
        if not is_calm:
            self._advance()

    def _observe(self, traffic: Traffic, turn: _Turn) -> None:
        """A read from a queue becomes a call when it returns, unless a fault may want its request."""
        known = {call.operation for call in turn.calls}
        turn.calls += (
            StoreCall(traffic, self._channel, turn.batch, operation)
            for operation in turn.batch.operations
            if operation not in known
            and (operation.role != "receive" or turn.has_reply_begun or traffic.faults)
        )
        for call in turn.calls:
            call.join_transaction()
            if turn.is_sent:
                call.event.delivery = "unknown"

    def _advance(self) -> None:
        while self._waiting:
            item = self._waiting[0]
            may_overtake = isinstance(item, _Turn) and item.batch.may_change_places
            if self._holds and not (may_overtake and all(turn.may_be_overtaken for turn in self._holds)):
                break
            self._waiting.popleft()
            self._waiting_size -= len(item.batch.data if isinstance(item, _Turn) else item)
            if isinstance(item, bytes):
                self._up.append(item)
            elif not self._hold(item):
                self._send(item)
        self._flush()

    def _hold(self, turn: _Turn) -> bool:
        traffic, end = self._traffic(), partial(self._forward, turn)
        if not traffic or not traffic.faults or not turn.batch.may_be_held:
            return False
        if (forward := through_faults(traffic, turn.calls, "request", end)) is end:
            return False
        self._holds[turn] = asyncio.create_task(self._through(turn, forward))
        self._holds[turn].add_done_callback(self._end_on_error)
        if turn.batch.may_change_places and any(armed.fault.lets_others_pass for armed in traffic.faults):
            # By then a request that no fault chose has been sent, and has kept its place.
            asyncio.get_running_loop().call_soon(self._let_others_pass, turn)
        return True

    def _let_others_pass(self, turn: _Turn) -> None:
        turn.may_be_overtaken = True
        self._advance()

    async def _through(self, turn: _Turn, forward: Forward) -> None:
        reply = await forward(request_for(turn.batch))
        if not turn.is_sent and isinstance(reply, StoreReply):
            turn.edited, turn.is_sent = reply, True
            for call in turn.calls:
                if call.operation.is_answered:
                    call.hear()
            self._output(turn, reply.wire(), is_last=True)
            if reply.closes:
                self._share(turn, "fails")
                self._flush()
                raise Closed(CLOSED_BY_FAULT)
        self._holds.pop(turn, None)
        self._advance()

    async def _forward(self, turn: _Turn, request: Request) -> Response:
        """The client gets the reply to its own batch as it comes, so only a fault's batch returns one."""
        assert isinstance(request, StoreRequest)
        if request.batch is not turn.batch:
            turn = _Turn(request.batch, is_own=True, held=bytearray())
        else:
            self._share(turn, "delays")
        turn.answered = asyncio.get_running_loop().create_future()
        self._send(turn)
        self._flush()
        # A blocking read must not keep a command waiting that would not wait for it at the server.
        if any(operation.role == "receive" for operation in turn.batch.operations) and not turn.is_own:
            return reply_of(b"")
        return reply_of(await turn.answered)

    def _send(self, turn: _Turn) -> None:
        turn.is_sent = True
        # The message that a read waits for may come in a later step, and makes a call of its own.
        for call in [call for call in turn.calls if call.operation.role == "receive" and not call.is_faulted]:
            turn.calls.remove(call)
            call.forget()
        for call in turn.calls:
            call.event.delivery = "unknown"
        self._up.append(turn.batch.data)
        if self._session.sent(turn.batch):
            self._sent[turn.batch] = turn
        else:
            self._hear(turn)
            self._output(turn, b"", is_last=True)

    async def _follow_server(self) -> None:
        reader, client = self._server[0], self._client[1]
        while data := await reader.read(CHUNK):
            for piece in self._session.from_server(data):
                if self._session.unread and not piece.batch:
                    await self._unparsed().down(piece.data, client)
                elif turn := self._receive(piece):
                    await self._release(turn, piece.is_last)
            self._flush()
            if not self._has_client_left:
                await client.drain()
        if not self._ended.done():
            self._ended.set_result(None)

    def _receive(self, piece: Piece) -> _Turn | None:
        """Passes a piece on, or gives the turn whose held reply is now ready for the faults."""
        if piece.batch is None:
            self._down.append(piece.data)
            return None
        if (turn := self._sent.get(piece.batch)) is None:
            # Nobody asked for it, so it goes ahead of the replies that are still to come.
            self._turns.appendleft(turn := _Turn(piece.batch, is_sent=True))
            self._sent[piece.batch] = turn
        if not turn.has_reply_begun:
            turn.has_reply_begun, traffic = True, self._traffic()
            if traffic and traffic.faults and turn.batch.operations and turn.batch.may_be_held:
                turn.held = bytearray()
        if turn.held is None:
            self._output(turn, piece.data, piece.is_last)
            return None
        turn.held += piece.data
        if turn.is_own and piece.is_last:
            self._output(turn, b"", is_last=True)
        return turn if not turn.is_own and (piece.is_last or len(turn.held) > READ_LIMIT) else None

    async def _release(self, turn: _Turn, is_last: bool) -> None:
        reply, turn.held = reply_of(bytes(turn.held or b"")), None
        self._hear(turn)
        traffic, end = self._traffic(), partial(given, reply)
        if traffic and (forward := through_faults(traffic, turn.calls, "response", end)) is not end:
            self._flush()
            self._is_holding_reply = True
            edited = await forward(request_for(turn.batch))
            self._is_holding_reply = False
            self._share(turn, "delays")
            turn.edited = reply = edited if isinstance(edited, StoreReply) else reply
        self._output(turn, reply.wire(), is_last)

    def _hear(self, turn: _Turn) -> None:
        if (traffic := self._traffic()) and turn.batch.operations:
            turn.has_reply_begun = True
            self._observe(traffic, turn)
        for call in turn.calls:
            call.hear()

    def _output(self, turn: _Turn, data: bytes, is_last: bool) -> None:
        turn.output.append(data)
        if is_last:
            turn.is_done = True
            self._sent.pop(turn.batch, None)
            if turn.answered and not turn.answered.done():
                turn.answered.set_result(bytes(turn.held or b""))
        while self._turns:
            self._down += self._turns[0].output
            self._turns[0].output.clear()
            if not self._turns[0].is_done:
                break
            self._done.append(self._turns.popleft())

    def _flush(self) -> None:
        """Writes first, so that recording adds nothing to a call's time."""
        for chunks, (_, writer) in ((self._up, self._server), (self._down, self._client)):
            if chunks and not writer.is_closing():
                writer.write(b"".join(chunks))
            chunks.clear()
        # A fault may go on after the reply, as to send a copy.
        done = [turn for turn in self._done if turn not in self._holds]
        self._done = [turn for turn in self._done if turn in self._holds]
        for turn in done:
            if not turn.edited:
                self._hear(turn)
            for call in turn.calls:
                call.finish(turn.edited, CALLER_LEFT if call.detached else "")
        if done:
            self._unrecorded.add([call for turn in done for call in turn.calls])

    def _share(self, turn: _Turn, *effects: str) -> None:
        """A delay reaches the calls behind it, and a broken connection all that are under way."""
        if faults := [name for call in turn.calls for name in call.changes(*effects)]:
            for other in dropwhile(lambda other: other is not turn and "fails" not in effects, self._turns):
                for call in other.calls:
                    call.share(faults)

    def _abandon(self, detail: str) -> None:
        """Records the calls whose replies will not come, or cannot be told apart."""
        self._holds.clear()
        self._flush()
        for turn in self._turns:
            self._share(turn, "delays", "fails")
        for turn in self._turns:
            for call in turn.calls:
                call.finish(None, detail)
                call.record()
        self._unrecorded.record_all()
        self._turns.clear()

    def _unparsed(self) -> Bursts:
        if not self._bursts:
            self._bursts = Bursts(self._channel.route, self._traffic, self._session.unread)
            for turn in self._turns:
                self._down += (*turn.output, bytes(turn.held or b""))
            self._abandon(f"it passed unread: {self._session.unread}")
        return self._bursts


def _bytes_of(item: Batch | bytes) -> bytes:
    return item if isinstance(item, bytes) else item.data
