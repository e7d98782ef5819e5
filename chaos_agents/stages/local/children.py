"""Starts processes that cannot outlive the command, and keeps their output."""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

from chaos_agents.base.scrubber import Scrubber
from chaos_agents.stages.local import reaper
from chaos_agents.stages.local.output import Output, learn_from_launch, mask_again


class Child:
    def __init__(self, process: asyncio.subprocess.Process, output: Output, children: "Children") -> None:
        self.pid = process.pid
        self.output = output
        self._process = process
        self.ended = asyncio.create_task(self._see_out(children))
        """Gives the exit status. Await it through `asyncio.wait`, which never cancels it."""

    async def _see_out(self, children: "Children") -> int:
        status = await self._process.wait()
        # As in a container, the rest go with the first process.
        with contextlib.suppress(OSError):
            os.killpg(self.pid, signal.SIGKILL)
        children.forget(self)
        self.output.close()
        return status

    def signal(self, number: signal.Signals) -> None:
        if self._process.returncode is None:
            # A child may lead a group of its own, as RQ's work horse does.
            for pid in (self.pid, *(self._descendants() if number == signal.SIGKILL else ())):
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.kill(pid, number)

    def _descendants(self) -> list[int]:
        try:
            return [child.pid for child in psutil.Process(self.pid).children(recursive=True)]
        except psutil.Error:
            return []

    async def stop(self, grace_seconds: float) -> None:
        if grace_seconds:
            self.signal(signal.SIGTERM)
            await asyncio.wait([self.ended], timeout=grace_seconds)
        self.signal(signal.SIGKILL)
        await asyncio.wait([self.ended])


class Children:
    def __init__(self, logs: Path, scrubber: Scrubber) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="chaos-agents-"))
        """Private scratch space, which goes with the processes."""
        self._logs = logs
        self._scrubber = scrubber
        self._written: set[Path] = set()
        self._living: set[Child] = set()
        self._reaper = subprocess.Popen(
            [sys.executable, "-P", reaper.__file__, str(self.folder)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        logs.mkdir(parents=True, exist_ok=True)

    async def start(
        self, name: str, command: Sequence[str], environment: Mapping[str, str], folder: Path
    ) -> Child:
        """Raises OSError where the program cannot be run."""
        learn_from_launch(command, environment, self._scrubber)
        self._written.add(log := self._logs / f"{name}.log")
        output = Output(log, self._scrubber)
        try:
            process = await asyncio.create_subprocess_exec(
                *command,
                cwd=folder,
                env={"PYTHONUNBUFFERED": "1", **environment, reaper.OWNER_VARIABLE: str(self.folder)},
                stdin=subprocess.DEVNULL,
                stdout=output.writing,
                stderr=output.writing,
                start_new_session=True,
            )
        except BaseException:
            output.close()
            raise
        finally:
            os.close(output.writing)
        child = Child(process, output, self)
        self._living.add(child)
        self._tell_reaper(f"+{child.pid}")
        return child

    def forget(self, child: Child) -> None:
        self._living.discard(child)
        self._tell_reaper(f"-{child.pid}")

    def _tell_reaper(self, line: str) -> None:
        assert self._reaper.stdin is not None
        with contextlib.suppress(OSError, ValueError):
            self._reaper.stdin.write(f"{line}\n".encode())

    async def end_all(self) -> None:
        await asyncio.gather(*(child.stop(grace_seconds=0) for child in list(self._living)))
        await asyncio.to_thread(self._reaper.communicate)
        for log in self._written:
            mask_again(log, self._scrubber)
