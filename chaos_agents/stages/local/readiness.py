"""The signs by which a local instance is ready. Each gives True, and False again where that can change."""

import asyncio
import contextlib
import os
import signal
import subprocess
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path

import aiohttp
import psutil

from chaos_agents.base.durations import format_duration
from chaos_agents.base.errors import CannotRun
from chaos_agents.control import loopback
from chaos_agents.control.setup import ControlSetup
from chaos_agents.spec.local_agents import Process
from chaos_agents.stages.local.launch import Launch

_HEALTH_SECONDS, _HEALTH_INTERVAL = 2.0, 0.25
# A command such as `celery inspect ping` takes a second of CPU time to start.
_COMMAND_SECONDS, _COMMAND_INTERVAL = 10.0, 2.0
_FIRST_INTERVAL = 0.05


async def readiness(process: Process, launch: Launch, pid: int, folder: Path) -> AsyncIterator[bool]:
    if process.ready:
        async for is_ready in _probed(lambda: _succeeds(process, launch, folder), _COMMAND_INTERVAL):
            yield is_ready
    elif process.shim and (path := process.shim.health):
        async with loopback.client(launch.port) as http:
            url = loopback.url(launch.port, path)
            async for is_ready in _probed(lambda: _answers(http, url), _HEALTH_INTERVAL):
                yield is_ready
    else:
        while not await _has_started(process, launch, pid):
            await asyncio.sleep(_FIRST_INTERVAL)
        yield True


def why_late(process: Process, ports: set[int]) -> str:
    """For one that was not ready in time. `ports` are those on which it listens."""
    late = f"within {format_duration(process.start_within)}"
    if process.ready:
        return (
            f"The `ready` command of {process.name} did not succeed {late}; correct it, or raise startWithin."
        )
    if process.worker:
        return f"{process.name} made no connection {late}; give it a `ready` command, or raise startWithin."
    sign = f"answer {process.shim.health}" if process.shim and process.shim.health else "listen"
    fix = "" if ports else " It listens on no port at all: if it is a queue's worker, add `worker: true`."
    return (
        f"{process.name} did not {sign} on $(PORT) {late}; make it use that port, or raise startWithin.{fix}"
    )


def sockets_of(pid: int) -> list[tuple[str, int]]:
    """The state and own port of each TCP socket of a process and its descendants."""
    found: list[tuple[str, int]] = []
    with contextlib.suppress(psutil.Error):
        first = psutil.Process(pid)
        for process in (first, *first.children(recursive=True)):
            found += ((held.status, held.laddr.port) for held in process.net_connections("tcp") if held.laddr)
    return found


async def _probed(probe: Callable[[], Awaitable[bool]], interval: float) -> AsyncIterator[bool]:
    """One that is ready may fail once."""
    is_ready = has_failed = False
    while True:
        passes = await probe()
        is_ready, has_failed = passes or (is_ready and not has_failed), not passes
        yield is_ready
        await asyncio.sleep(interval if is_ready else interval / 5)


async def _has_started(process: Process, launch: Launch, pid: int) -> bool:
    if not process.worker:
        return await loopback.accepts_connections(launch.port)
    if launch.shim:
        return await _shim_saw_connection(launch.shim.control)
    return any(state == psutil.CONN_ESTABLISHED for state, _ in await asyncio.to_thread(sockets_of, pid))


async def _shim_saw_connection(control: ControlSetup) -> bool:
    async with loopback.client(control.port) as http:
        http.headers["Authorization"] = f"Bearer {control.secret}"
        return await _answers(http, loopback.url(control.port, "/started"))


async def _answers(http: aiohttp.ClientSession, url: str) -> bool:
    try:
        async with asyncio.timeout(_HEALTH_SECONDS), http.get(url, allow_redirects=False) as reply:
            await reply.read()
            return 200 <= reply.status < 400
    except (aiohttp.ClientError, OSError):
        return False


async def _succeeds(process: Process, launch: Launch, folder: Path) -> bool:
    try:
        probe = await asyncio.create_subprocess_exec(
            *launch.ready_command,
            cwd=folder,
            env=launch.ready_environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise CannotRun(
            f"{process.name} cannot run {launch.ready_command[0]}: {cause}. Correct its `ready` command."
        ) from None
    try:
        return await asyncio.wait_for(probe.wait(), _COMMAND_SECONDS) == 0
    except TimeoutError:
        return False
    finally:
        with contextlib.suppress(OSError):
            os.killpg(probe.pid, signal.SIGKILL)
        await probe.wait()
