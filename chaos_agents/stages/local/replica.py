"""One local instance. Like a pod, it restarts its processes in place until it is retired."""

import asyncio
import signal
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path

import psutil

from chaos_agents.base.errors import CannotRun
from chaos_agents.base.waiting import cancel
from chaos_agents.control import loopback
from chaos_agents.spec.local_agents import Process
from chaos_agents.stages.local.children import Child, Children
from chaos_agents.stages.local.launch import Surroundings, plan_launch
from chaos_agents.stages.local.readiness import readiness, sockets_of
from chaos_agents.stages.local.reaper import OWNER_VARIABLE

_GRACE_SECONDS = 30.0
_SHIM_GRACE_SECONDS = 3.0


class Replica:
    def __init__(self, name: str, process: Process, around: Surroundings, children: Children) -> None:
        self.name = name
        self.process = process
        self.is_ready = self.is_retiring = self.has_shim_up = self.is_isolated = False
        self.failed_starts = 0
        """How often in a row it has ended before it was ready."""
        self.last_words = "It printed nothing."
        self.obstacle = ""
        """Why it can never be ready."""
        self._folder = around.folder
        self._children = children
        self._scratch = children.folder / name
        self._scratch.mkdir()
        self.launch = plan_launch(process, self._scratch, around)
        self.launch.ready_environment[OWNER_VARIABLE] = str(children.folder)
        self._agent: Child | None = None
        self._shim: Child | None = None

    def why_not_ready(self) -> str:
        return self._agent.output.tail() if self._agent and not self._agent.ended.done() else self.last_words

    def listening_ports(self) -> set[int]:
        sockets = sockets_of(self._agent.pid) if self._agent else []
        return {port for state, port in sockets if state == psutil.CONN_LISTEN}

    async def live(self, may_start: Callable[[], Awaitable[object]]) -> None:
        """Returns once it has retired. Raises `CannotRun` where it cannot be started at all."""
        keeping_shim = None
        try:
            if self.launch.shim:
                await self._start_shim()
                keeping_shim = asyncio.create_task(self._keep_shim())
            await may_start()
            while not self.is_retiring:
                await self._run_agent()
                if not self.is_retiring:
                    await asyncio.sleep(min(2.0, 0.1 * 2 ** min(self.failed_starts, 5)))
        finally:
            await cancel(keeping_shim)
        if self._shim:
            await self._shim.stop(_SHIM_GRACE_SECONDS)

    def retire(self, grace_seconds: float = _GRACE_SECONDS) -> None:
        self.is_retiring, self.is_ready = True, False
        if agent := self._agent:
            agent.signal(signal.SIGTERM)
            asyncio.get_running_loop().call_later(grace_seconds, agent.signal, signal.SIGKILL)

    async def _start_shim(self) -> None:
        assert self.launch.shim is not None
        command = [sys.executable, "-m", "chaos_agents.shim"]
        shim = await self._children.start(
            f"{self.name}.shim", command, self.launch.shim_environment, self._scratch
        )
        self._shim = shim
        while not await loopback.accepts_connections(self.launch.shim.control.port):
            if (await asyncio.wait([shim.ended], timeout=0.02))[0]:
                raise CannotRun(f"The shim of {self.name} did not start. {shim.output.tail()}")
        self.has_shim_up = True

    async def _keep_shim(self) -> None:
        while self._shim:
            await asyncio.wait([self._shim.ended])
            self.has_shim_up = False
            await self._start_shim()

    async def _run_agent(self) -> None:
        launch = self.launch
        try:
            agent = self._agent = await self._children.start(
                self.name, launch.command, launch.environment, self._folder
            )
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise CannotRun(
                f"{self.process.name} cannot run {launch.command[0]}: {cause}. Correct its command."
            ) from None
        pid_file = Path(self._scratch, "pid")
        pid_file.write_text(str(agent.pid))
        if self.is_retiring:
            self.retire()
        watching = asyncio.create_task(self._watch_readiness(agent))
        try:
            await asyncio.wait([agent.ended])
        finally:
            await cancel(watching)
            self.is_ready = False
        pid_file.unlink()
        self.failed_starts += 1
        self.last_words = f"It ended with status {agent.ended.result()}. {agent.output.tail()}"

    async def _watch_readiness(self, agent: Child) -> None:
        try:
            async for is_ready in readiness(self.process, self.launch, agent.pid, self._folder):
                self.is_ready = is_ready
                self.failed_starts = 0 if is_ready else self.failed_starts
        except CannotRun as cause:
            self.obstacle = str(cause)
