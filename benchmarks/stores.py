"""Measures the shim on Redis and Postgres, with recording on, beside a direct connection and a plain relay.

    python -m benchmarks.stores [--commands 1000000]

It needs redis-server, Postgres and socat, and runs on Linux. Exits 1 where the shim misses a target.
"""

import argparse
import asyncio
import contextlib
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import psycopg
import redis

from benchmarks import rig
from benchmarks.rig import RUN, Proxy
from benchmarks.targets import Targets
from chaos_agents.base.identity import TaskNames
from chaos_agents.spec.wiring import RouteProtocol
from chaos_agents.stages.local.ports import LOOPBACK, free_port
from tests.support import servers

NAMES = TaskNames(RUN)
_ROUNDS, _PER_ROUND, _PIPELINE = 10, 1000, 100
_LARGE = 100_000_000


@dataclass
class Client:
    one: Callable[[int], object]
    many: Callable[[range], object]
    """As one pipeline."""
    large: Callable[[], int]
    """Reads 100 MB, and says how much came."""


def _value(number: int) -> str:
    return f"Send me a lamp. Reference {NAMES.marker(number)}. " * 4


@contextlib.contextmanager
def _redis(url: str) -> Iterator[Client]:
    with redis.Redis.from_url(url, socket_timeout=60) as db:

        def many(numbers: range) -> None:
            pipeline = db.pipeline(transaction=False)
            for number in numbers:
                pipeline.set(f"job:{NAMES.uuid(number % 1000)}", _value(number % 1000))
            pipeline.execute()

        def large() -> int:
            db.setrange("large", _LARGE - 1, "x")
            return len(db.get("large"))

        yield Client(lambda number: db.set(f"job:{NAMES.uuid(number)}", _value(number)), many, large)


@contextlib.contextmanager
def _postgres(url: str) -> Iterator[Client]:
    with psycopg.connect(url, autocommit=True) as db:
        db.execute("CREATE TEMPORARY TABLE jobs (id uuid, request text)")
        insert = "INSERT INTO jobs VALUES (%s, %s)"

        def many(numbers: range) -> None:
            db.cursor().executemany(insert, [(NAMES.uuid(number), _value(number)) for number in numbers])

        def large() -> int:
            rows = db.execute("SELECT repeat('x', 1000) FROM generate_series(1, %s::int)", [_LARGE // 1000])
            return sum(len(text) for (text,) in rows)

        yield Client(lambda number: db.execute(insert, [NAMES.uuid(number), _value(number)]), many, large)


def _medians(clients: dict[str, Client]) -> dict[str, float]:
    """In turn within each round, so that a busy moment of the machine favours none."""
    times: dict[str, list[float]] = {name: [] for name in clients}
    for start in range(0, _ROUNDS * _PER_ROUND, _PER_ROUND):
        for name, client in clients.items():
            for number in range(start, start + _PER_ROUND):
                began = time.perf_counter()
                client.one(number)
                times[name].append(1000 * (time.perf_counter() - began))
    return {name: statistics.median(each) for name, each in times.items()}


def _memory(client: Client, shim: Proxy, commands: int) -> tuple[float, float, float]:
    """The shim's peak after a tenth of the commands, after all, and after the large result."""
    peaks = []
    for numbers in (range(commands // 10), range(commands // 10, commands)):
        for start in numbers[::_PIPELINE]:
            client.many(range(start, start + _PIPELINE))
        peaks.append(shim.peak_mib)
    if client.large() != _LARGE:
        raise SystemExit("The large result did not arrive whole.")
    return peaks[0], peaks[1], shim.peak_mib


async def measure(protocol: RouteProtocol, commands: int, folder: Path, targets: Targets) -> None:
    serving, connect = (
        (servers.running_redis, _redis) if protocol == "redis" else (servers.running_postgres, _postgres)
    )
    async with contextlib.AsyncExitStack() as running:
        server, port, history = running.enter_context(serving()), free_port(), folder / protocol
        ends = f"TCP-LISTEN:{port},bind={LOOPBACK},fork,nodelay", f"TCP:{LOOPBACK}:{server.port},nodelay"
        await running.enter_async_context(rig.started("socat", port, "socat", *ends))
        shim = await running.enter_async_context(rig.recording_shim(server.url, history, protocol=protocol))
        ports = {"direct": server.port, "socat": port, "shim": shim.port}
        clients = {
            name: running.enter_context(connect(replace(server, port=at).url)) for name, at in ports.items()
        }
        median = await asyncio.to_thread(_medians, clients)
        early, late, large = await asyncio.to_thread(_memory, clients["shim"], shim, commands)
    print(f"| {protocol} | " + " | ".join(f"{name} {each:.3f} ms" for name, each in median.items()) + " |")
    targets.at_most("Added to the median command, ms", median["shim"] - median["direct"], 0.5)
    targets.at_most(
        f"Peak memory after {commands:,} commands, of {early:.0f} MiB after a tenth", late / early, 1.1
    )
    targets.at_most("The same after a result of 100 MB", large / early, 1.1)
    with history.open("rb") as lines:
        recorded = sum(b"Send me a lamp" in line for line in lines)
    targets.at_least("Commands recorded, of those served", recorded / (commands + _ROUNDS * _PER_ROUND), 1)


def main() -> int:
    parser = argparse.ArgumentParser(description="Measure the shim on Redis and Postgres.")
    parser.add_argument("--commands", type=int, default=1_000_000, help="for the measure of memory")
    options, targets = parser.parse_args(), Targets()
    if not (servers.REDIS and servers.POSTGRES and shutil.which("socat")):
        parser.error("install redis-server, postgresql and socat")
    with tempfile.TemporaryDirectory() as folder:
        for protocol in ("redis", "postgres"):
            asyncio.run(measure(protocol, options.commands, Path(folder), targets))
    return targets.exit_code


if __name__ == "__main__":
    sys.exit(main())
