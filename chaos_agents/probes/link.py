"""The probe's side of one call. Each side writes one JSON object to a line, on a connection for that call.

    probe: {"path", "trace", "body"}    the call, in a wire format that the shim knows
    shim:  {"run": body}                carry it out like this; said never, once or several times
    probe: {"status", "body"}           what came of that
    shim:  {"status", "body", "retryAfter"} or {"dropped": why}, which is what the caller gets

A probe whose caller has given up says {"left": true}, and then obeys only a `run` that is marked `late`.
Probes outlive upgrades of the shim, so fields are only ever added.
"""

import asyncio
import contextlib
import json
import os
import socket
from collections.abc import Awaitable, Callable, Generator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from chaos_agents.kit.errors import describe
from chaos_agents.kit.failures import status_of
from chaos_agents.kit.trace import current_trace

A = TypeVar("A")
R = TypeVar("R")

PORTS_VARIABLE = "CHAOS_AGENTS_PROBES"
LARGEST_BODY = 8 * 1024 * 1024
LONGEST_LINE = 8 * LARGEST_BODY

_lingering: set[asyncio.Task[None]] = set()


class InjectedError(Exception):
    """A fault answered the call with an error status."""

    def __init__(self, status: int, text: str, retry_after: float = 0.0) -> None:
        super().__init__(f"status {status}: {text}")
        self.status, self.retry_after = status, retry_after


@dataclass(frozen=True)
class Crossing(Generic[A, R]):
    """A call, with the way from what is asked and its result to a wire format, and back."""

    route: str
    path: str
    asked: A
    request: Callable[[], Any]
    edited: Callable[[Any], A]
    reply: Callable[[R], Any]
    result: Callable[[Any, R | None], R]
    """From an edited reply, and the real result if the call was made."""


@dataclass(frozen=True)
class Raised:
    error: Exception


def port_of(route: str) -> int | None:
    pairs = (pair.partition("=") for pair in os.environ.get(PORTS_VARIABLE, "").split(","))
    return next((int(port) for name, _, port in pairs if name == route and port.isdecimal()), None)


class _Dialogue(Generic[A, R]):
    """Whatever no fault changed is handed on as the very object that it was."""

    def __init__(self, crossing: Crossing[A, R]) -> None:
        self._crossing = crossing
        self._body = json.dumps(crossing.request())
        self._runs: list[tuple[str, R | Raised]] = []
        self._last_word: dict[str, Any] | None = None
        self.is_too_large = len(self._body) > LARGEST_BODY

    def opening(self) -> bytes:
        return _line(path=self._crossing.path, trace=current_trace.get(), body=self._body)

    def hear(self, line: bytes) -> tuple[A] | None:
        """What to run next. Where the shim has gone, the call goes on as if there had been none."""
        if not line.endswith(b"\n"):
            return None if self._runs else (self._crossing.asked,)
        said = json.loads(line)
        if "run" not in said:
            self._last_word = said
            return None
        is_same = said["run"] == self._body
        return (self._crossing.asked if is_same else self._crossing.edited(json.loads(said["run"])),)

    def ran(self, outcome: R | Raised) -> bytes:
        if isinstance(outcome, Raised):
            status, reply = status_of(outcome.error) or 500, {"error": describe(outcome.error)}
        else:
            status, reply = 200, self._crossing.reply(outcome)
        body = json.dumps(reply)
        self._runs.append((body if len(body) <= LARGEST_BODY else "{}", outcome))
        return _line(status=status, body=self._runs[-1][0])

    def result(self) -> R:
        said = self._last_word or {"body": self._runs[0][0]}
        if "dropped" in said:
            raise ConnectionResetError(said["dropped"])
        for body, outcome in self._runs:
            if body == said["body"]:
                if isinstance(outcome, Raised):
                    raise outcome.error
                return outcome
        if said["status"] >= 300:
            raise InjectedError(said["status"], said["body"], said["retryAfter"])
        real = next((outcome for _, outcome in self._runs if not isinstance(outcome, Raised)), None)
        return self._crossing.result(json.loads(said["body"]), real)


def _line(**fields: Any) -> bytes:
    return json.dumps(fields).encode() + b"\n"


def _is_late(line: bytes) -> bool:
    return line.endswith(b"\n") and "late" in json.loads(line)


def steps(crossing: Crossing[A, R], port: int) -> Generator[A, R | Raised, R]:
    """Yields what to run, and is sent what came of it. For hooks that are called before and after."""
    dialogue = _Dialogue(crossing)
    with socket.socket() as connection, connection.makefile("rb") as lines:
        is_there = not dialogue.is_too_large and connection.connect_ex(("127.0.0.1", port)) == 0

        def exchange(line: bytes) -> bytes:
            with contextlib.suppress(OSError):
                if is_there:
                    connection.sendall(line)
                    return lines.readline()
            return b""

        line = dialogue.opening()
        while order := dialogue.hear(exchange(line)):
            line = dialogue.ran((yield order[0]))
    return dialogue.result()


def cross(crossing: Crossing[A, R], run: Callable[[A], R]) -> R:
    if (port := port_of(crossing.route)) is None:
        return run(crossing.asked)
    with contextlib.closing(steps(crossing, port)) as dialogue:
        return carry_on(dialogue, None, run)


def carry_on(dialogue: Generator[A, Any, R], outcome: R | Raised | None, run: Callable[[A], R]) -> R:
    while True:
        try:
            asked = dialogue.send(outcome)
        except StopIteration as end:
            result: R = end.value
            return result
        try:
            outcome = run(asked)
        except Exception as error:
            outcome = Raised(error)


async def cross_async(crossing: Crossing[A, R], run: Callable[[A], Awaitable[R]]) -> R:
    if (port := port_of(crossing.route)) is None or (dialogue := _Dialogue(crossing)).is_too_large:
        return await run(crossing.asked)
    try:
        reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=LONGEST_LINE)
    except OSError:
        return await run(crossing.asked)

    async def exchange(line: bytes) -> bytes:
        writer.write(line)
        with contextlib.suppress(OSError):
            return await reader.readline()
        return b""

    async def attempt(asked: A) -> bytes:
        try:
            outcome: R | Raised = await run(asked)
        except Exception as error:
            outcome = Raised(error)
        return dialogue.ran(outcome)

    async def linger() -> None:
        """A request that the shim held back may still be delivered."""
        with contextlib.closing(writer):
            line = _line(left=True)
            while _is_late(said := await exchange(line)) and (order := dialogue.hear(said)):
                line = await attempt(order[0])

    with contextlib.ExitStack() as closing:
        closing.callback(writer.close)
        try:
            line = dialogue.opening()
            while order := dialogue.hear(await exchange(line)):
                line = await attempt(order[0])
        except asyncio.CancelledError:
            closing.pop_all()
            _lingering.add(task := asyncio.create_task(linger()))
            task.add_done_callback(_lingering.discard)
            raise
    return dialogue.result()
