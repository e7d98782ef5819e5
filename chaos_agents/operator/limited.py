"""Work whose cost a campaign decides runs in a process of its own, with limits."""

import asyncio
import contextlib
import logging
import os
import resource
import sys
from asyncio.subprocess import PIPE

from chaos_agents.base.durations import format_duration
from chaos_agents.base.errors import CannotRun

_log = logging.getLogger(__name__)


async def run_limited(arguments: list[str], seconds: float, most_bytes: int, given: bytes = b"") -> str:
    """Runs Python, and gives its output."""
    process = await asyncio.create_subprocess_exec(
        sys.executable, *arguments, stdin=PIPE, stdout=PIPE, stderr=PIPE
    )
    try:
        with contextlib.suppress(OSError):
            if sys.platform == "linux":
                resource.prlimit(process.pid, resource.RLIMIT_DATA, (most_bytes, most_bytes))
            os.setpriority(os.PRIO_PROCESS, process.pid, 5)
        output, complaint = await asyncio.wait_for(process.communicate(given), seconds)
    except TimeoutError:
        raise CannotRun(f"it took over {format_duration(seconds)}") from None
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        _log.error("A subprocess failed: %s", complaint.decode(errors="replace")[-4000:])
        raise CannotRun(f"it exited with code {process.returncode}; see the operator's log")
    return output.decode(errors="replace")
