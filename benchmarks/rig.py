"""Starts the shim and its peers on loopback."""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from chaos_agents.base.model import SETUP_VARIABLE
from chaos_agents.base.waiting import cancel
from chaos_agents.checks.catalog import Checks
from chaos_agents.control.client import ControlClient, Credentials
from chaos_agents.control.messages import RENEW_SECONDS, Orders
from chaos_agents.control.setup import ControlSetup, RouteSetup, ShimSetup
from chaos_agents.engine.link import Link
from chaos_agents.history.events import Event
from chaos_agents.history.file import decode
from chaos_agents.spec.campaign import FaultSpec
from chaos_agents.spec.wiring import RouteProtocol
from chaos_agents.stages.local.ports import LOOPBACK, free_port, url_of

ROOT = Path(__file__).parents[1]
_PEERS = {"mitmproxy": "11.0.2", "agentbreak": "0.4.6"}
RUN, _SECRET = "benchrun", "benchmark"


@dataclass
class Proxy:
    name: str
    port: int
    pid: int
    start_seconds: float

    @property
    def cpu_seconds(self) -> float:
        return sum(psutil.Process(self.pid).cpu_times()[:2])

    @property
    def mib(self) -> float:
        return psutil.Process(self.pid).memory_info().rss / 2**20

    @property
    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024


@contextlib.asynccontextmanager
async def started(
    name: str, port: int, *command: str, cwd: Path | None = None, **variables: str
) -> AsyncIterator[Proxy]:
    began = time.monotonic()
    process = await asyncio.create_subprocess_exec(
        *command, cwd=cwd, env=os.environ | variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    try:
        async with asyncio.timeout(60):
            while not await _listens(port):
                await asyncio.sleep(0.01)
        yield Proxy(name, port, process.pid, time.monotonic() - began)
    finally:
        process.terminate()
        await process.wait()


async def _listens(port: int) -> bool:
    try:
        (await asyncio.open_connection(LOOPBACK, port))[1].close()
    except OSError:
        return False
    return True


def nginx(
    name: str, folder: Path, location: str, pool: str = ""
) -> contextlib.AbstractAsyncContextManager[Proxy]:
    port, config = free_port(), folder / f"{name}.conf"
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    config.write_text(
        f"daemon off; master_process off; pid {name}.pid; events {{}} http {{ access_log off; {pool}"
        + "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        + f"server {{ listen {LOOPBACK}:{port}; keepalive_requests 1000000; location / {{ {location} }} }} }}"
    )
    return started(name, port, "nginx", "-e", "stderr", "-p", str(folder), "-c", str(config))


@contextlib.asynccontextmanager
async def recording_shim(
    upstream: str,
    history: Path,
    faults: Mapping[str, FaultSpec] | None = None,
    protocol: RouteProtocol = "http",
) -> AsyncIterator[Proxy]:
    """A shim in a run that keeps bodies, with its events read and stored as the engine does."""
    route = RouteSetup(name="route", port=free_port(), protocol=protocol, upstream_variable="UPSTREAM")
    control = ControlSetup(host=LOOPBACK, port=free_port(), secret=_SECRET)
    variables = {SETUP_VARIABLE: ShimSetup(agent="agent", control=control, routes=[route]).to_json()}
    orders = Orders(
        run=RUN,
        revision=1,
        seed=1,
        step="s",
        cycle=0,
        load_seconds=0,
        faults=dict(faults or {}),
        checks=Checks(),
        bodies=True,
    )
    command = (sys.executable, "-m", "chaos_agents.shim")
    client = ControlClient(Credentials(_SECRET))

    def store(lines: list[bytes]) -> list[Event]:
        file.writelines(line + b"\n" for line in lines)
        return [decode(line) for line in lines[-1:]]

    async def renew() -> None:
        while True:
            await asyncio.sleep(RENEW_SECONDS)
            await link.give(orders)

    async with started("shim", control.port, *command, UPSTREAM=upstream, **variables) as shim:
        with history.open("wb") as file:
            link, _ = await Link.open(client, "agent", url_of(control.port), orders)
            chores = asyncio.create_task(link.follow(store)), asyncio.create_task(renew())
            try:
                yield replace(shim, port=route.port)
                await link.leave()
            finally:
                await cancel(*chores)
                await client.close()


def mitmproxy(upstream: str, folder: Path) -> contextlib.AbstractAsyncContextManager[Proxy]:
    port = free_port()
    options = ("-q", "--set", f"confdir={folder}", "--mode", f"reverse:{upstream}@{LOOPBACK}:{port}")
    return started("mitmproxy", port, program("mitmproxy", "mitmdump"), *options)


def agentbreak(upstream: str, folder: Path) -> contextlib.AbstractAsyncContextManager[Proxy]:
    port, config = free_port(), folder / "agentbreak.yaml"
    settings = {"llm": {"mode": "proxy", "upstream_url": upstream}, "serve": {"host": LOOPBACK, "port": port}}
    config.write_text(json.dumps(settings))
    return started(
        "AgentBreak", port, program("agentbreak", "agentbreak"), "serve", "--config", str(config), cwd=folder
    )


def program(package: str, name: str) -> str:
    """Of a peer, which gets an environment of its own."""
    home, uv = ROOT / ".venv/peers" / package, [sys.executable, "-m", "uv", "--quiet"]
    if not (home / "bin" / name).exists():
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, home], check=True)
        pinned = f"{package}=={_PEERS[package]}"
        subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", home, pinned], check=True)
    return str(home / "bin" / name)
