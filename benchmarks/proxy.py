"""Measures the shim, with recording on, beside mitmproxy and nginx.

    python -m benchmarks.proxy [--mitmdump PATH] [--seconds 4] [--rounds 3]

It needs nginx, wrk and mitmdump, and runs on Linux. Exits 1 where the shim misses a target.
"""

import argparse
import asyncio
import contextlib
import json
import os
import re
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from chaos_agents.base.identity import TaskNames
from chaos_agents.base.waiting import cancel
from chaos_agents.checks.catalog import Checks
from chaos_agents.control.client import ControlClient, Credentials
from chaos_agents.control.messages import RENEW_SECONDS, Orders
from chaos_agents.control.setup import SETUP_VARIABLE, ControlSetup, RouteSetup, ShimSetup
from chaos_agents.engine.link import Link
from chaos_agents.history.events import Event
from chaos_agents.history.file import decode
from chaos_agents.stages.local.ports import LOOPBACK, free_port, url_of

TARGET_RATIO = 5.0
TARGET_MIB = 70.0
CONNECTIONS = 32

_RUN, _SECRET = "benchrun", "benchmark"
_TEXT = "The quarter's sales rose in every region. " * 48
REQUESTS = {
    "tool call": ("/query", {"product": "Alpha", "notes": _TEXT}),
    "model call": ("/v1/chat/completions", {"model": "m", "messages": [{"role": "user", "content": _TEXT}]}),
}
_REPLY = {
    "object": "chat.completion",
    "choices": [{"index": 0, "message": {"role": "assistant", "content": "Sales were 1250."}}],
    "usage": {"prompt_tokens": 500, "completion_tokens": 5},
}
_UNITS = {"us": 0.001, "ms": 1.0, "s": 1000.0}


@dataclass
class Proxy:
    name: str
    port: int
    pid: int

    @property
    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024


@dataclass
class Figures:
    requests: int
    rate: float
    median_ms: float


@contextlib.asynccontextmanager
async def _started(name: str, port: int, *command: str, **variables: str) -> AsyncIterator[Proxy]:
    process = await asyncio.create_subprocess_exec(*command, env=os.environ | variables)
    try:
        async with asyncio.timeout(60):
            while not await _listens(port):
                await asyncio.sleep(0.05)
        yield Proxy(name, port, process.pid)
    finally:
        process.terminate()
        await process.wait()


async def _listens(port: int) -> bool:
    try:
        (await asyncio.open_connection(LOOPBACK, port))[1].close()
    except OSError:
        return False
    return True


def _nginx(
    name: str, folder: Path, location: str, pool: str = ""
) -> contextlib.AbstractAsyncContextManager[Proxy]:
    port, config = free_port(), folder / f"{name}.conf"
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    config.write_text(
        f"daemon off; master_process off; pid {name}.pid; events {{}} http {{ access_log off; {pool}"
        + "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        + f"server {{ listen {LOOPBACK}:{port}; keepalive_requests 1000000; location / {{ {location} }} }} }}"
    )
    return _started(name, port, "nginx", "-e", "stderr", "-p", str(folder), "-c", str(config))


@contextlib.asynccontextmanager
async def _recording_shim(upstream: str, history: Path) -> AsyncIterator[Proxy]:
    """A shim in a run that keeps bodies, with its events read and stored as the engine does."""
    route = RouteSetup(name="route", port=free_port(), upstream_variable="UPSTREAM")
    control = ControlSetup(host=LOOPBACK, port=free_port(), secret=_SECRET)
    variables = {SETUP_VARIABLE: ShimSetup(agent="agent", control=control, routes=[route]).to_json()}
    orders = Orders(
        run=_RUN,
        revision=1,
        seed=1,
        step="s",
        cycle=0,
        load_seconds=0,
        faults={},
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

    async with _started("shim", control.port, *command, UPSTREAM=upstream, **variables) as shim:
        with history.open("wb") as file:
            link, _ = await Link.open(client, "agent", url_of(control.port), orders)
            chores = asyncio.create_task(link.follow(store)), asyncio.create_task(renew())
            try:
                yield Proxy(shim.name, route.port, shim.pid)
                await link.leave()
            finally:
                await cancel(*chores)
                await client.close()


async def _wrk(proxy: Proxy, kind: str, connections: int, seconds: int, folder: Path) -> Figures:
    path, body = REQUESTS[kind]
    script = folder / "request.lua"
    script.write_text(
        f'wrk.method = "POST"\nwrk.body = [==[{json.dumps(body)}]==]\n'
        'wrk.headers["Content-Type"] = "application/json"\n'
        f'wrk.headers["traceparent"] = "{TaskNames(_RUN).traceparent(1)}"\n'
    )
    options = ("-t1", f"-c{connections}", f"-d{seconds}s", "--latency", "-s", str(script))
    wrk = await asyncio.create_subprocess_exec(
        "wrk", *options, url_of(proxy.port) + path, stdout=asyncio.subprocess.PIPE
    )
    report = (await wrk.communicate())[0].decode()
    found = re.search(r"50%\s+([\d.]+)(\w+).*?(\d+) requests in.*Requests/sec:\s+([\d.]+)", report, re.DOTALL)
    if not found or "Non-2xx" in report or "Socket errors" in report:
        raise SystemExit(f"{proxy.name} failed requests:\n{report}")
    return Figures(int(found[3]), float(found[4]), float(found[1]) * _UNITS[found[2]])


async def measure(mitmdump: str, seconds: int, rounds: int, folder: Path) -> bool:
    rates: dict[tuple[str, str], list[float]] = defaultdict(list)
    medians: dict[tuple[str, str], list[float]] = defaultdict(list)
    history, served = folder / "history.jsonl", 0
    async with contextlib.AsyncExitStack() as running:
        answer = f"default_type application/json; return 200 '{json.dumps(_REPLY)}';"
        direct = await running.enter_async_context(_nginx("direct", folder, answer))
        pool = f"upstream app {{ server {LOOPBACK}:{direct.port}; keepalive {CONNECTIONS}; }}"
        forward = 'proxy_pass http://app; proxy_http_version 1.1; proxy_set_header Connection "";'
        port, upstream = free_port(), url_of(direct.port)
        options = ("-q", "--set", f"confdir={folder}", "--mode", f"reverse:{upstream}@{LOOPBACK}:{port}")
        proxies = [
            direct,
            await running.enter_async_context(_nginx("nginx", folder, forward, pool)),
            await running.enter_async_context(_started("mitmproxy", port, mitmdump, *options)),
            await running.enter_async_context(_recording_shim(upstream, history)),
        ]
        # In turn within each round, so that a busy moment of the machine favours none.
        for _ in range(rounds):
            for kind in REQUESTS:
                for proxy in proxies:
                    loaded = await _wrk(proxy, kind, CONNECTIONS, seconds, folder)
                    alone = await _wrk(proxy, kind, 1, 1, folder)
                    rates[kind, proxy.name].append(loaded.rate)
                    medians[kind, proxy.name].append(alone.median_ms)
                    served += loaded.requests + alone.requests if proxy.name == "shim" else 0
        memory = {proxy.name: proxy.peak_mib for proxy in proxies}
    with history.open("rb") as lines:
        recorded = sum(b'"request":' in line for line in lines)
    ratios = _print_table(rates, medians, memory)
    print(f"The shim served {served:,} calls and recorded {recorded:,} with their bodies.")
    return min(ratios) >= TARGET_RATIO and memory["shim"] <= TARGET_MIB and recorded >= served


def _print_table(
    rates: dict[tuple[str, str], list[float]],
    medians: dict[tuple[str, str], list[float]],
    memory: dict[str, float],
) -> list[float]:
    """Gives the shim's rates as multiples of mitmproxy's."""
    row = "{:<12}{:<11}{:>11}{:>13}{:>11}{:>10}".format
    print(row("request", "proxy", "requests/s", "x mitmproxy", "median ms", "peak MiB"))
    ratios = {
        key: statistics.median(rates[key]) / statistics.median(rates[key[0], "mitmproxy"]) for key in rates
    }
    for (kind, name), ratio in ratios.items():
        rate, median = statistics.median(rates[kind, name]), statistics.median(medians[kind, name])
        print(row(kind, name, f"{rate:,.0f}", f"{ratio:.1f}", f"{median:.2f}", f"{memory[name]:.0f}"))
    return [ratios[kind, "shim"] for kind in REQUESTS]


def main() -> int:
    parser = argparse.ArgumentParser(description="Measure the shim beside mitmproxy and nginx.")
    parser.add_argument("--mitmdump", default="mitmdump", help="the program, if it is not on PATH")
    parser.add_argument("--seconds", type=int, default=4, help="of load on each proxy in each round")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if missing := [name for name in ("nginx", "wrk", options.mitmdump) if not shutil.which(name)]:
        parser.error(f"install {' and '.join(missing)}")
    with tempfile.TemporaryDirectory() as folder:
        return (
            0 if asyncio.run(measure(options.mitmdump, options.seconds, options.rounds, Path(folder))) else 1
        )


if __name__ == "__main__":
    sys.exit(main())
