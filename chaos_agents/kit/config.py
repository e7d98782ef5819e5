"""Settings that reload while the agent runs, and never into something broken."""

import asyncio
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from chaos_agents.kit.calling import log, settled
from chaos_agents.kit.censor import Censor
from chaos_agents.kit.errors import describe

T = TypeVar("T")

# A probe may have failed only because a dependency was down.
_RETRY_SECONDS = 30.0


class LiveConfig(Generic[T]):
    """Settings that reload from a file, and keep the last good version.

    `build` makes the settings from the file's text, and `probe` tries them out. Both refuse by raising.
    Half of a TOML or YAML file is often valid. So a file is adopted only after it has stood unchanged for
    `settle_seconds`, and is refused if it is empty or seems to stop within a line. Whole JSON needs no wait.
    The first build is not probed, and its error is raised, since there is nothing to fall back on.
    """

    def __init__(
        self,
        path: str | Path,
        build: Callable[[str], T],
        probe: Callable[[T], object] | None = None,
        probe_seconds: float = 10.0,
        settle_seconds: float = 1.0,
    ) -> None:
        self._path, self._build, self._probe, self._probe_seconds = Path(path), build, probe, probe_seconds
        self._settle_seconds = settle_seconds
        self._text = self._read()
        # With no earlier text to compare, only time tells whether a writer is within a line.
        if not self._text.endswith("\n") and not _is_whole_json(self._text):
            time.sleep(self._unsettled_seconds())
            self._text = self._read()
        self._refused: tuple[str | None, float] | None = None
        self._turn = asyncio.Lock()
        self.current = build(self._text)
        """Read it once for each task, so that the task sees one version."""
        self.error: Exception | None = None
        """Why the file as it now stands was refused."""

    async def reload(self) -> bool:
        """Reads the file once, and says whether new settings were swapped in."""
        async with self._turn:
            text = None
            try:
                if (text := self._read()) == self._text:
                    self.error = self._refused = None
                    return False
                if self._was_just_refused(text):
                    return False
                if not _is_whole_json(text):
                    await asyncio.sleep(self._unsettled_seconds())
                    if self._read() != text:
                        return False
                    _refuse_if_cut(text, self._text)
                candidate = self._build(text)
                if self._probe:
                    async with asyncio.timeout(self._probe_seconds):
                        if await settled(self._probe(candidate)) is False:
                            raise ValueError("the probe gave False")
            except Exception as error:
                if not self._was_just_refused(text):
                    self.error, self._refused = error, (text, time.monotonic())
                    # Parsers quote the file on their later lines.
                    reason = Censor()(describe(error).partition("\n")[0])
                    log.warning("keeping the last good settings; %s was refused: %s", self._path, reason)
                return False
            self.current, self._text, self.error, self._refused = candidate, text, None, None
            return True

    async def watch(self, every: float = 1.0) -> None:
        """Reloads each `every` seconds, until it is cancelled."""
        while True:
            await asyncio.sleep(every)
            await self.reload()

    def _read(self) -> str:
        return self._path.read_text(encoding="utf-8-sig")

    def _unsettled_seconds(self) -> float:
        age = time.time() - self._path.stat().st_mtime
        return max(0.0, self._settle_seconds - max(0.0, age))

    def _was_just_refused(self, text: str | None) -> bool:
        refused = self._refused
        return refused is not None and refused[0] == text and time.monotonic() < refused[1] + _RETRY_SECONDS


def _is_whole_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False


def _refuse_if_cut(text: str, last_good: str) -> None:
    """A writer that died leaves its half for good. Some editors end no file with a line break."""
    if not text.strip():
        raise ValueError("the file is empty")
    if not text.endswith("\n") and (last_good.endswith("\n") or last_good.startswith(text)):
        raise ValueError("the file seems to be cut off; if it is whole, end it with a line break")
