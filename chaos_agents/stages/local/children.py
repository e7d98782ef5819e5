"""Starts processes that cannot outlive the command, and keeps their output."""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path

from chaos_agents.base.scrubber import Scrubber
from chaos_agents.stages.local import reaper

_LONGEST_LINE = 64 * 1024


class Output:
    """A process's log, free of the credentials in its variables."""

    def __init__(self, log: Path, environment: Mapping[str, str]) -> None:
        self._log = log
        self._scrubber = Scrubber()
        self._scrubber.learn(environment.items())
        self._unfinished = b""
        self._tail: deque[str] = deque(maxlen=15)
        self._reading, self.writing = os.pipe()
        os.set_blocking(self._reading, False)
        asyncio.get_running_loop().add_reader(self._reading, self._read)

    def _read(self) -> bool:
        try:
            chunk = os.read(self._reading, 65536)
        except BlockingIOError:
            return False
        if not chunk:
            asyncio.get_running_loop().remove_reader(self._reading)
        lines, _, self._unfinished = (self._unfinished + chunk).rpartition(b"\n")
        if not chunk or len(self._unfinished) > _LONGEST_LINE:
            lines, self._unfinished = lines + self._unfinished, b""
        if lines:
            text = self._scrubber.scrub(lines.decode(errors="replace"))
            self._tail.extend(line[:300] for line in text.splitlines())
            with contextlib.suppress(OSError), self._log.open("a", encoding="utf-8") as log:
                log.write(text + "\n")
        return bool(chunk)

    def tail(self) -> str:
        return "Its last output:\n" + "\n".join(self._tail) if self._tail else "It printed nothing."

    def close(self) -> None:
        while self._read():
            pass
        asyncio.get_running_loop().remove_reader(self._reading)
        os.close(self._reading)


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
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    async def stop(self, grace_seconds: float) -> None:
        if grace_seconds:
            self.signal(signal.SIGTERM)
            await asyncio.wait([self.ended], timeout=grace_seconds)
        self.signal(signal.SIGKILL)
        await asyncio.wait([self.ended])


class Children:
    def __init__(self, logs: Path) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="chaos-agents-"))
        """Private scratch space, which goes with the processes."""
        self._logs = logs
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
        output = Output(self._logs / f"{name}.log", environment)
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
