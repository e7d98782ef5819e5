"""The logs of local processes, with the run's credentials masked."""

import asyncio
import contextlib
import os
from collections import deque
from collections.abc import Mapping, Sequence
from itertools import islice, pairwise
from pathlib import Path

from chaos_agents.base.credentials import shortened
from chaos_agents.base.scrubber import Scrubber
from chaos_agents.spec.local_agents import LocalAgents
from chaos_agents.stages.local.dotenv_file import read_dotenv

_LONGEST_LINE = 64 * 1024
_MOST_FILES = 1000
_LARGEST_FILE = 2**20


def learn_from_files(agents: LocalAgents, folder: Path, scrubber: Scrubber) -> None:
    """An agent may print its settings before any shim has told of them."""
    configs = (folder / each.shim.config for each in agents.processes if each.shim and each.shim.config)
    files = [path for config in configs for path in islice(config.rglob("*"), _MOST_FILES)]
    for name, value in read_dotenv(folder).items():
        scrubber.learn_variable(name, value)
    for path in (*folder.glob(".env*"), *files):
        with contextlib.suppress(OSError):
            if path.is_file() and path.stat().st_size <= _LARGEST_FILE:
                scrubber.learn_file(path.name, path.read_bytes())


def learn_from_launch(command: Sequence[str], environment: Mapping[str, str], scrubber: Scrubber) -> None:
    for name, value in environment.items():
        scrubber.learn_variable(name, value)
    for flag, value in pairwise([*command, ""]):
        if flag.startswith("--") and "=" not in flag and not value.startswith("-"):
            scrubber.learn_variable(flag, value)
        scrubber.learn_text(flag)


def mask_again(log: Path, scrubber: Scrubber) -> None:
    """A line may have been written before anything showed that it holds a credential."""
    draft = log.with_suffix(".tmp")
    with contextlib.suppress(OSError):
        try:
            with log.open("rb") as lines, draft.open("wb") as output:
                while block := b"".join(lines.readlines(_LARGEST_FILE)):
                    output.write(scrubber.scrub(block.decode(errors="replace")).encode())
            draft.replace(log)
        finally:
            draft.unlink(missing_ok=True)


class Output:
    def __init__(self, log: Path, scrubber: Scrubber) -> None:
        self._log = log
        self._scrubber = scrubber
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
            # A long line is broken between words, so that no credential is cut in two.
            end = self._unfinished.rfind(b" ") + 1 if chunk else 0
            end = end or len(self._unfinished)
            lines = b"\n".join(filter(None, (lines, self._unfinished[:end])))
            self._unfinished = self._unfinished[end:]
        if lines:
            text = self._scrubber.scrub(lines.decode(errors="replace"))
            self._tail.extend(shortened(line, 300) for line in text.splitlines())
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
