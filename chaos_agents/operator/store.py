"""The folders of runs on the operator's volume. None lasts longer than its campaign."""

import asyncio
import contextlib
import hmac
import shutil
from collections.abc import Collection
from pathlib import Path

from chaos_agents.base.waiting import cancel
from chaos_agents.checks.judge import Result
from chaos_agents.history.file import HISTORY
from chaos_agents.operator.limited import run_limited
from chaos_agents.operator.retention import StoredRun
from chaos_agents.report.folder import read_result

_JUDGE_SECONDS = 900
_JUDGE_BYTES = 1536 * 2**20
_SMALL_HISTORY = 32 * 2**20
_PATIENCE_SECONDS = 5


def run_key(uid: str, number: int) -> str:
    return f"{uid}_{number}" if number > 1 else uid


def uid_of(key: str) -> str:
    return key.partition("_")[0]


class RunStore:
    def __init__(self, root: Path, secret: str) -> None:
        self._root = root
        self._secret = secret.encode()
        self._judging = asyncio.Lock()

    def folder(self, key: str) -> Path:
        return self._root / key

    def token(self, key: str) -> str:
        """A uid alone would not do: it shows on the run's Job, and in events."""
        return f"{key}.{hmac.new(self._secret, key.encode(), 'sha256').hexdigest()}"

    def files(self, token: str) -> dict[str, Path]:
        """Those of the token's run. There are none for a wrong token."""
        key = token.partition(".")[0]
        if token.isascii() and hmac.compare_digest(token, self.token(key)):
            return {path.name: path for path in sorted(self.folder(key).glob("*")) if path.is_file()}
        return {}

    def stored(self) -> set[str]:
        return {history.parent.name for history in self._root.glob(f"*/{HISTORY}")}

    def inventory(self) -> list[StoredRun]:
        found = []
        for key in self.stored():
            with contextlib.suppress(FileNotFoundError):
                files = [path.stat() for path in self.folder(key).iterdir()]
                found.append(StoredRun(key, sum(f.st_size for f in files), self.folder(key).stat().st_mtime))
        return found

    def remove(self, key: str) -> None:
        shutil.rmtree(self.folder(key), ignore_errors=True)

    def remove_runs_of(self, uid: str, but: Collection[str] = ()) -> None:
        for folder in self._root.glob(f"{uid}*"):
            if uid_of(folder.name) == uid and folder.name not in but:
                self.remove(folder.name)

    async def judge(self, key: str) -> Result:
        """One at a time, for memory's sake. But a small run that is slow to judge holds up no other."""
        folder, judging = self.folder(key), None
        is_small = (folder / HISTORY).stat().st_size < _SMALL_HISTORY
        try:
            async with self._judging:
                arguments = ["-m", "chaos_agents.report", str(folder)]
                judging = asyncio.create_task(run_limited(arguments, _JUDGE_SECONDS, _JUDGE_BYTES))
                await asyncio.wait([judging], timeout=_PATIENCE_SECONDS if is_small else None)
            await judging
        finally:
            await cancel(judging)
        return await asyncio.to_thread(read_result, folder)
