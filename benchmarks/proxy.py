"""Measures the shim, with recording on, beside mitmproxy, AgentBreak and nginx.

    python -m benchmarks.proxy [--seconds 4] [--rounds 3]

It needs nginx and wrk, and runs on Linux. Exits 1 where the shim misses a target.
"""

import argparse
import asyncio
import contextlib
import json
import re
import shutil
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks import rig
from benchmarks.rig import RUN, Proxy
from benchmarks.targets import Targets
from chaos_agents.base.identity import TaskNames
from chaos_agents.stages.local.ports import LOOPBACK, url_of

CONNECTIONS = 32
TIMES = {"tool call": 10, "model call": 7}
PYTHON_PEERS = ("mitmproxy", "AgentBreak")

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
_LIBRARIES = "import aiohttp.web, msgspec, os, pydantic.main, uvloop; os._exit(0)"
_UNITS = {"us": 0.001, "ms": 1.0, "s": 1000.0}


@dataclass
class Figures:
    requests: int
    rate: float
    median_ms: float
    cpu_microseconds: float
    """The proxy's own time for each request, which a busy machine changes less than the rate."""


async def _wrk(proxy: Proxy, kind: str, connections: int, seconds: int, folder: Path) -> Figures:
    path, body = REQUESTS[kind]
    script = folder / "request.lua"
    script.write_text(
        f'wrk.method = "POST"\nwrk.body = [==[{json.dumps(body)}]==]\n'
        'wrk.headers["Content-Type"] = "application/json"\n'
        f'wrk.headers["traceparent"] = "{TaskNames(RUN).traceparent(1)}"\n'
    )
    options = ("-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s", "--latency", "-s", str(script))
    cpu_before = proxy.cpu_seconds
    wrk = await asyncio.create_subprocess_exec(
        "wrk", *options, url_of(proxy.port) + path, stdout=asyncio.subprocess.PIPE
    )
    report = (await wrk.communicate())[0].decode()
    found = re.search(r"50%\s+([\d.]+)(\w+).*?(\d+) requests in.*Requests/sec:\s+([\d.]+)", report, re.DOTALL)
    if not found or "Non-2xx" in report or "Socket errors" in report:
        raise SystemExit(f"{proxy.name} failed requests:\n{report}")
    cpu = 1e6 * (proxy.cpu_seconds - cpu_before) / max(1, int(found[3]))
    return Figures(int(found[3]), float(found[4]), float(found[1]) * _UNITS[found[2]], cpu)


async def measure(seconds: int, rounds: int, folder: Path, targets: Targets) -> None:
    rates: dict[tuple[str, str], list[float]] = defaultdict(list)
    medians: dict[tuple[str, str], list[float]] = defaultdict(list)
    cpus: dict[tuple[str, str], list[float]] = defaultdict(list)
    history, served = folder / "history.jsonl", 0
    async with contextlib.AsyncExitStack() as running:
        answer = f"default_type application/json; return 200 '{json.dumps(_REPLY)}';"
        direct = await running.enter_async_context(rig.nginx("direct", folder, answer))
        pool = f"upstream app {{ server {LOOPBACK}:{direct.port}; keepalive {CONNECTIONS}; }}"
        forward = 'proxy_pass http://app; proxy_http_version 1.1; proxy_set_header Connection "";'
        upstream = url_of(direct.port)
        starts = await _start_times(upstream, folder, rounds)
        proxies = [
            direct,
            await running.enter_async_context(rig.nginx("nginx", folder, forward, pool)),
            await running.enter_async_context(rig.mitmproxy(upstream, folder)),
            await running.enter_async_context(rig.recording_shim(upstream, history)),
            await running.enter_async_context(rig.agentbreak(upstream, folder)),
        ]
        # In turn within each round, so that a busy moment of the machine favours none.
        for _ in range(rounds):
            for kind in REQUESTS:
                # AgentBreak forwards no plain HTTP.
                for proxy in proxies if kind == "model call" else proxies[:-1]:
                    alone = await _wrk(proxy, kind, 1, 1, folder)
                    loaded = await _wrk(proxy, kind, CONNECTIONS, seconds, folder)
                    rates[kind, proxy.name].append(loaded.rate)
                    cpus[kind, proxy.name].append(loaded.cpu_microseconds)
                    medians[kind, proxy.name].append(alone.median_ms)
                    served += loaded.requests + alone.requests if proxy.name == "shim" else 0
                    await _until_idle(proxy)
        memory = {proxy.name: proxy.peak_mib for proxy in proxies}
    rate, median, cpu = (
        {key: statistics.median(each) for key, each in taken.items()} for taken in (rates, medians, cpus)
    )
    for kind, name in rate:
        figures = f"{rate[kind, name]:,.0f} | {cpu[kind, name]:,.0f} | {median[kind, name]:.2f}"
        print(f"| {kind} | {name} | {figures} | {memory[name]:.0f} |")
    for kind in REQUESTS:
        peer = max(PYTHON_PEERS, key=lambda name: rate.get((kind, name), 0))
        added = [median[kind, name] - median[kind, "direct"] for name in ("shim", peer)]
        targets.at_least(
            f"Rate on a {kind}, times {peer}'s", rate[kind, "shim"] / rate[kind, peer], TIMES[kind]
        )
        targets.at_least("The same, by CPU time", cpu[kind, peer] / cpu[kind, "shim"], TIMES[kind])
        targets.at_most(f"Added median latency on a {kind}, of {peer}'s", added[0] / added[1], 0.4)
    targets.at_most(f"Start to ready, of mitmproxy's {starts[1]:.2f} s", starts[0] / starts[1], 0.5)
    print(f"Importing the shim's libraries alone takes {starts[2] / starts[1]:.2f} of that.")
    targets.at_most("Peak memory, MiB", memory["shim"], 70)
    with history.open("rb") as lines:
        targets.at_least(
            "Calls recorded with bodies, of those served",
            sum(b'"request":' in line for line in lines) / served,
            1,
        )


async def _until_idle(proxy: Proxy) -> None:
    """A slow one is still busy with requests that wrk has given up."""
    process = psutil.Process(proxy.pid)
    while await asyncio.to_thread(process.cpu_percent, 0.1) > 20:
        pass


async def _start_times(upstream: str, folder: Path, rounds: int) -> list[float]:
    """The best of several, since mitmproxy makes its CA at the first."""
    seconds = []
    for _ in range(rounds + 1):
        async with (
            rig.recording_shim(upstream, folder / "unused") as shim,
            rig.mitmproxy(upstream, folder) as peer,
        ):
            seconds.append((shim.start_seconds, peer.start_seconds))
        began = time.monotonic()
        await (await asyncio.create_subprocess_exec(sys.executable, "-c", _LIBRARIES)).wait()
        seconds[-1] += (time.monotonic() - began,)
    return [min(each) for each in zip(*seconds, strict=True)]


def main() -> int:
    parser = argparse.ArgumentParser(description="Measure the shim beside its peers.")
    parser.add_argument("--seconds", type=int, default=4, help="of load on each proxy in each round")
    parser.add_argument("--rounds", type=int, default=3)
    options, targets = parser.parse_args(), Targets()
    if missing := [name for name in ("nginx", "wrk") if not shutil.which(name)]:
        parser.error(f"install {' and '.join(missing)}")
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(options.seconds, options.rounds, Path(folder), targets))
    return targets.exit_code


if __name__ == "__main__":
    sys.exit(main())
