"""The runner's side of its connection to the operator. The run stops when the operator falls silent."""

import asyncio
import contextlib
import itertools
from collections.abc import Callable
from typing import Any

from aiohttp import WSMsgType, web

from chaos_agents.base.errors import CannotRun
from chaos_agents.control.certificates import Identity
from chaos_agents.control.messages import LEASE_SECONDS
from chaos_agents.engine.steering import INTERRUPTED, Steering
from chaos_agents.runner import messages

OPERATOR_LOST = f"{INTERRUPTED} Its runner lost the operator."


class Connection:
    def __init__(
        self, socket: web.WebSocketResponse, steering: Steering, on_certificate: Callable[[Identity], None]
    ) -> None:
        self.assignment: messages.Assignment | None = None
        self.instances = messages.Instances([])
        self.is_lost = False
        self._socket = socket
        self._steering = steering
        self._on_certificate = on_certificate
        self._outbox: asyncio.Queue[messages.ToOperator] = asyncio.Queue()
        self._numbers = itertools.count()
        self._unanswered: dict[int, asyncio.Future[messages.Reply]] = {}

    def post(self, message: messages.ToOperator) -> None:
        """Returns at once. Messages arrive in the order in which they were posted."""
        if not self.is_lost:
            self._outbox.put_nowait(message)

    async def send(self, message: messages.ToOperator) -> None:
        """Returns once it is on its way, so that a large file never piles up in memory."""
        self.post(message)
        await self._outbox.join()

    async def ask(self, question: messages.Question) -> Any:
        """Raises `CannotRun` with the operator's refusal."""
        if self.is_lost:
            raise CannotRun(OPERATOR_LOST)
        number = next(self._numbers)
        answered = self._unanswered[number] = asyncio.get_running_loop().create_future()
        self.post(messages.Request(number, question))
        reply = await asyncio.shield(answered)
        if reply.refusal:
            raise CannotRun(*reply.refusal)
        return reply.result

    async def keep_sending(self) -> None:
        try:
            while True:
                message = await self._outbox.get()
                try:
                    await self._socket.send_bytes(messages.encode(message))
                except ConnectionError:
                    pass  # `listen` notices that the operator is gone.
                finally:
                    self._outbox.task_done()
        finally:
            # Nobody may be left waiting in `send`.
            self.is_lost = True
            while not self._outbox.empty():
                self._outbox.get_nowait()
                self._outbox.task_done()

    async def listen(self) -> None:
        """Returns when the operator has closed the connection, or let the lease run out."""
        try:
            with contextlib.suppress(TimeoutError):
                while (frame := await self._socket.receive(LEASE_SECONDS)).type == WSMsgType.BINARY:
                    self._take(messages.decode_for_runner(frame.data))
        finally:
            self.is_lost = True
            self._steering.stop(OPERATOR_LOST)
            for number in list(self._unanswered):
                self._take(messages.Reply(number, refusal=(OPERATOR_LOST,)))

    def _take(self, message: messages.ToRunner) -> None:
        match message:
            case messages.Assignment():
                self.assignment = message
            case messages.Certificate(identity):
                self._on_certificate(identity)
            case messages.Directions(is_paused, approved, stop_cause, other_faults):
                self._steering.is_paused, self._steering.approved = is_paused, set(approved)
                self._steering.other_faults = lambda: set(other_faults)
                self._steering.stop(stop_cause)
            case messages.Instances():
                self.instances = message
            case messages.Reply(number):
                self._unanswered.pop(number).set_result(message)
