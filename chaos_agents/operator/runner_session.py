"""The operator's side of its connection to one runner: steers it, answers it, and stores its files."""

import asyncio
import contextlib
import json
import logging
import time
from collections.abc import AsyncIterator, Callable

import aiohttp
import msgspec

from chaos_agents.base.errors import BadInput, CannotRun
from chaos_agents.base.waiting import cancel
from chaos_agents.control.certificates import RUNNER_LIFETIME, Identity
from chaos_agents.engine.progress import Progress
from chaos_agents.engine.steering import Steering
from chaos_agents.history.recording import HEADER, encode_replies
from chaos_agents.operator.runner_requests import RunnerRequests
from chaos_agents.operator.store import StoredRun
from chaos_agents.runner import messages
from chaos_agents.spec.campaign import FaultCampaign

_log = logging.getLogger(__name__)

# Its shims' leases have ended long before. A runner that is only short of CPU should not be given up.
_SILENCE_SECONDS = 30.0
_LOOK_SECONDS = 0.05
# After each message, so that no runner can take the operator's time from the others.
_REST_SECONDS = 0.002
_MOST_REQUESTS = 2000


class RunnerLost(CannotRun):
    """The connection ended before the run did."""


def assignment_of(campaign: FaultCampaign, steering: Steering) -> messages.Assignment:
    source = campaign.spec.recording_from
    recording = HEADER + encode_replies(source.replies) if source else None
    written = campaign.written() | {"metadata": {"name": campaign.metadata.name}}
    return messages.Assignment(json.dumps(written), recording, steering.prometheus, steering.radius.most)


class RunnerSession:
    def __init__(
        self,
        socket: aiohttp.ClientWebSocketResponse,
        requests: RunnerRequests,
        steering: Steering,
        files: StoredRun,
        on_progress: Callable[[Progress], None],
    ) -> None:
        self._socket = socket
        self._requests = requests
        self._steering = steering
        self._files = files
        self._on_progress = on_progress
        self._answering: set[asyncio.Task[None]] = set()
        self._instances = messages.Instances([])

    async def run(self, assignment: messages.Assignment, issue: Callable[[], Identity]) -> messages.Ended:
        """Raises `RunnerLost`, or `CannotRun` where the runner's files cannot be stored."""
        await self._send(messages.Certificate(issue()))
        await self._send(self._directions())
        await self._send(assignment)
        background = [
            asyncio.create_task(each) for each in (self._keep_directing(), self._keep_renewing(issue))
        ]
        try:
            while not isinstance(message := await self._receive(), messages.Ended):
                if isinstance(message, messages.Replace):
                    await self._files.replace(message.name, self._chunks())
                else:
                    self._take(message)
            return message
        except BadInput as error:
            raise CannotRun(f"The runner sent a file that cannot be stored: {error}") from None
        finally:
            await cancel(*background, *self._answering)

    async def _chunks(self) -> AsyncIterator[bytes]:
        while True:
            if not isinstance(message := await self._receive(), messages.Chunk):
                self._take(message)
            elif message.content:
                yield message.content
            else:
                return

    async def _receive(self) -> messages.ToOperator:
        await asyncio.sleep(_REST_SECONDS)
        try:
            frame = await self._socket.receive(_SILENCE_SECONDS)
        except TimeoutError:
            raise RunnerLost("stopped answering") from None
        if frame.type != aiohttp.WSMsgType.BINARY:
            raise RunnerLost("closed its connection")
        try:
            return messages.decode_for_operator(frame.data)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise CannotRun("The runner sent a message that cannot be read.") from None

    def _take(self, message: messages.ToOperator) -> None:
        match message:
            case messages.Request() if len(self._answering) < _MOST_REQUESTS:
                task = asyncio.create_task(self._answer(message))
                self._answering.add(task)
                task.add_done_callback(self._answering.discard)
            case messages.GiveRoomBack(instances):
                self._requests.give_back(instances)
            case messages.Heartbeat(progress, upstreams):
                if len(self._steering.upstreams) < messages.MOST_UPSTREAMS:
                    self._steering.upstreams.update(upstreams)
                if progress:
                    self._on_progress(progress)
            case messages.Happened(event):
                self._steering.on_event(event)
            case messages.Append(name, offset, content):
                self._files.append(name, offset, content)
            case _:
                raise CannotRun("The runner sent a message out of turn.")

    async def _answer(self, request: messages.Request) -> None:
        try:
            reply = messages.Reply(request.number, await self._requests.answer(request.question))
        except CannotRun as cause:
            reply = messages.Reply(request.number, refusal=cause.args)
        except Exception as error:
            _log.exception("A runner's request crashed")
            crash = f"The operator crashed with {type(error).__name__}. That is a bug; report it."
            reply = messages.Reply(request.number, refusal=(crash,))
        # The runner must see what its request has changed as soon as it has the reply.
        await self._send_instances()
        await self._send(reply)

    async def _keep_directing(self) -> None:
        sent, due = None, 0.0
        while True:
            await self._send_instances()
            if (directions := self._directions()) != sent or time.monotonic() > due:
                await self._send(sent := directions)
                due = time.monotonic() + messages.HEARTBEAT_SECONDS
            await asyncio.sleep(_LOOK_SECONDS)

    async def _keep_renewing(self, issue: Callable[[], Identity]) -> None:
        while True:
            await asyncio.sleep(RUNNER_LIFETIME.total_seconds() / 4)
            await self._send(messages.Certificate(issue()))

    def _directions(self) -> messages.Directions:
        steering = self._steering
        steering.stop(self._files.stop_cause)
        return messages.Directions(
            steering.is_paused,
            frozenset(steering.approved),
            steering.stop_cause,
            frozenset(steering.other_faults()),
        )

    async def _send_instances(self) -> None:
        try:
            instances = await self._requests.instances()
            latest = self._instances if instances is None else messages.Instances(list(instances))
        except CannotRun as cause:
            latest = messages.Instances([], cause.args)
        if latest != self._instances:
            self._instances = latest
            await self._send(latest)

    async def _send(self, message: messages.ToRunner) -> None:
        # `_receive` notices that the runner is gone.
        with contextlib.suppress(ConnectionError):
            await self._socket.send_bytes(messages.encode(message))
