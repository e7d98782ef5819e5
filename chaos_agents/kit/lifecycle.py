"""An instance's id and state, and its retirement in order."""

import asyncio
import contextlib
import inspect
import os
import signal
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, get_args

from chaos_agents.kit.calling import log, settled
from chaos_agents.kit.censor import Censor
from chaos_agents.kit.errors import Refused, describe
from chaos_agents.kit.jobs import workers_of

State = Literal["init", "ready", "working", "paused", "retiring", "retired"]
Stage = Literal["stop_intake", "drain", "tell_peers", "release", "hand_over", "exit"]

MOVES: Mapping[State, tuple[State, ...]] = {
    "init": ("ready", "retired"),
    "ready": ("working", "retiring"),
    "working": ("ready", "paused", "retiring"),
    "paused": ("working", "retiring"),
    "retiring": ("retired",),
    "retired": (),
}
# Together below the 30 s that Kubernetes gives a pod.
_SECONDS: Mapping[Stage, float] = {
    "stop_intake": 1,
    "drain": 18,
    "tell_peers": 2,
    "release": 2,
    "hand_over": 3,
    "exit": 2,
}
_SECONDS_TO_UNWIND = 0.5


class Lifecycle:
    """An instance's id and state, and its retirement. Any thread may use it.

    Retirement goes through the stages stop_intake (1 s), drain (18 s), tell_peers (2 s), release (2 s),
    hand_over (3 s) and exit (2 s). `seconds` replaces the time limits of those that it names.
    """

    def __init__(self, name: str = "agent", seconds: Mapping[Stage, float] | None = None) -> None:
        self.id = f"{name}-{uuid.uuid4().hex}"
        self.in_flight = 0
        self._seconds = {**_SECONDS, **{_known(stage): limit for stage, limit in (seconds or {}).items()}}
        self._states: deque[State] = deque(["init"], maxlen=50)
        self._hooks: dict[Stage, list[Callable[[], object]]] = {stage: [] for stage in _SECONDS}
        self._lock = threading.RLock()
        self._retirement: asyncio.Task[dict[Stage, str]] | None = None
        self._exit_by = 0.0

    @property
    def state(self) -> State:
        """One of init, ready, working, paused, retiring and retired."""
        return self._states[-1]

    @property
    def takes_work(self) -> bool:
        """Whether it is ready or working."""
        return self.state in ("ready", "working")

    def describe(self) -> dict[str, Any]:
        """Its id, state and latest states, as `/state` shows them."""
        with self._lock:
            return {"id": self.id, "state": self.state, "history": list(self._states)}

    def ready(self) -> None:
        """Starts taking work, at first or after a pause."""
        with self._lock:
            if self.state == "paused":
                self._move("working")
            if self.state != "ready" and not self.in_flight:
                self._move("ready")

    def pause(self) -> None:
        """Refuses new work until `ready` is called."""
        with self._lock:
            if self.state == "ready":
                self._move("working")
            if self.state != "paused":
                self._move("paused")

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        """Around each task. Raises Refused where the instance takes no work."""
        with self._lock:
            if not self.takes_work:
                raise Refused(f"this instance is {self.state}")
            if self.state == "ready":
                self._move("working")
            self.in_flight += 1
        try:
            yield
        finally:
            with self._lock:
                self.in_flight -= 1
                if self.state == "working" and not self.in_flight:
                    self._move("ready")

    def on(self, stage: Stage, hook: Callable[[], object]) -> None:
        """Adds a hook to a stage. Those of one stage run together, and a plain function in a thread."""
        self._hooks[_known(stage)].append(hook)

    async def retire(self) -> dict[Stage, str]:
        """Retires, and gives what went wrong in each stage. A failure or overrun does not stop the next.

        The drain also covers each `Hardened.watch` and `resume` of the process. They take up no more tasks,
        and one that outlasts the drain goes back to the table.
        """
        self._retirement = self._retirement or asyncio.create_task(self._retire())
        return await asyncio.shield(self._retirement)

    async def until_retired(self) -> None:
        """Takes work until SIGTERM, then retires. A process that then fails to exit in time is ended.

        It is for a program that owns its event loop. Under an ASGI server, use `LifecycleMiddleware`.
        """
        told, of_the_server = asyncio.Event(), signal.getsignal(signal.SIGTERM)
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, told.set)
        self.ready()
        await told.wait()
        await self.retire()
        self._exit_in_time(is_served=callable(of_the_server))
        if callable(of_the_server):
            of_the_server(signal.SIGTERM, None)

    def _exit_in_time(self, is_served: bool) -> None:
        """A server has its own shutdown still to run, and gets the time that the stages did not use."""
        seconds = max(self._seconds["exit"], self._exit_by - time.monotonic() if is_served else 0)
        last_resort = threading.Timer(seconds, os._exit, [1])
        last_resort.daemon = True
        last_resort.start()

    async def _retire(self) -> dict[Stage, str]:
        with self._lock:
            self._move("retired" if self.state == "init" else "retiring")
        self._exit_by = time.monotonic() + sum(self._seconds.values())
        log.info("%s is retiring", self.id)
        self._stop_workers()
        self.on("drain", self._drained)
        troubles: dict[Stage, str] = {}
        for stage, hooks in self._hooks.items():
            if hooks and (trouble := await _run_all(hooks, self._seconds[stage])):
                troubles[stage] = trouble
                log.warning("%s, in the stage %s: %s", self.id, stage, trouble)
            if stage == "drain":
                await self._cut_short()
        with self._lock:
            if self.state != "retired":
                self._move("retired")
        return troubles

    async def _drained(self) -> None:
        while self._stop_workers() or self.in_flight:
            await asyncio.sleep(0.02)

    def _stop_workers(self) -> bool:
        """Says whether any is still busy."""
        for worker in (workers := workers_of(self)):
            worker.is_stopped = True
        return any(worker.is_busy for worker in workers)

    async def _cut_short(self) -> None:
        """Ends what outlasted the drain, before the next stages take away what it uses."""
        for worker in workers_of(self):
            worker.cut_short()
        give_up = time.monotonic() + _SECONDS_TO_UNWIND
        while self._stop_workers() and time.monotonic() < give_up:
            await asyncio.sleep(0.01)

    def _move(self, state: State) -> None:
        if state not in MOVES[self.state]:
            raise RuntimeError(f"an instance that is {self.state} cannot become {state}")
        self._states.append(state)


def _known(stage: Stage) -> Stage:
    if stage not in get_args(Stage):
        raise ValueError(f"there is no stage {stage!r}; use one of: {', '.join(get_args(Stage))}")
    return stage


async def _run_all(hooks: list[Callable[[], object]], seconds: float) -> str:
    async def run(hook: Callable[[], object]) -> None:
        await settled(hook() if inspect.iscoroutinefunction(hook) else await asyncio.to_thread(hook))

    # Unlike a timeout, this does not wait for a hook that ignores its cancellation.
    done, late = await asyncio.wait([asyncio.create_task(run(hook)) for hook in hooks], timeout=seconds)
    for task in late:
        task.cancel()
    errors = [describe(error) for task in done if not task.cancelled() and (error := task.exception())]
    return Censor()("; ".join([*errors, *([f"it took over {seconds:g}s"] if late else [])]))
