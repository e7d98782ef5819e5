"""The folders of runs on the operator's volume. Each lasts as long as its campaign."""

import asyncio
import contextlib
import hmac
import logging
import os
import resource
import shutil
import sys
from pathlib import Path

from chaos_agents.base.errors import CannotRun
from chaos_agents.checks.judge import Result
from chaos_agents.history.file import HISTORY
from chaos_agents.report.folder import read_result

_log = logging.getLogger(__name__)

_JUDGE_SECONDS = 900
_JUDGE_BYTES = 1536 * 2**20


class RunStore:
    def __init__(self, root: Path, secret: str) -> None:
        self._root = root
        self._secret = secret.encode()
        self._judging = asyncio.Lock()

    def folder(self, uid: str) -> Path:
        return self._root / uid

    def token(self, uid: str) -> str:
        """A uid alone would not do: it shows on the run's Job, and in events."""
        return f"{uid}.{hmac.new(self._secret, uid.encode(), 'sha256').hexdigest()}"

    def files(self, token: str) -> dict[str, Path]:
        """Those of the token's run. There are none for a wrong token."""
        uid = token.partition(".")[0]
        if token.isascii() and hmac.compare_digest(token, self.token(uid)):
            return {path.name: path for path in sorted(self.folder(uid).glob("*")) if path.is_file()}
        return {}

    def stored(self) -> set[str]:
        return {history.parent.name for history in self._root.glob(f"*/{HISTORY}")}

    def remove(self, uid: str) -> None:
        shutil.rmtree(self.folder(uid), ignore_errors=True)

    async def judge(self, uid: str) -> Result:
        """In a process of its own, so that a huge history cannot stall the webhook or end other runs."""
        async with self._judging:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", "chaos_agents.report", self.folder(uid)),
                stderr=asyncio.subprocess.PIPE,
            )
            try:
                _limit(process.pid)
                _, complaint = await asyncio.wait_for(process.communicate(), _JUDGE_SECONDS)
            except TimeoutError:
                raise CannotRun(f"it took over {_JUDGE_SECONDS // 60} minutes") from None
            finally:
                if process.returncode is None:
                    process.kill()
                    await process.wait()
        if process.returncode:
            _log.error("Judging %s failed: %s", uid, complaint.decode(errors="replace"))
            raise CannotRun(f"the judge exited with code {process.returncode}; see the operator's log")
        return read_result(self.folder(uid))


def _limit(pid: int) -> None:
    with contextlib.suppress(OSError):
        if sys.platform == "linux":
            resource.prlimit(pid, resource.RLIMIT_DATA, (_JUDGE_BYTES, _JUDGE_BYTES))
        os.setpriority(os.PRIO_PROCESS, pid, 5)
