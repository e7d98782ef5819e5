"""500 streams of 20 events a second at once, straight and through a shim that records.

    python -m benchmarks.streams

An event counts as held back where it arrives after the next was due, while all streams are open.
 Exits 1 where a target is missed.
"""

import asyncio
import contextlib
import statistics
import sys
import tempfile
import time
from pathlib import Path

import uvloop

from benchmarks import rig
from benchmarks.targets import Targets
from chaos_agents.base.limits import allow_many_sockets
from chaos_agents.stages.local.ports import LOOPBACK, url_of

STREAMS, INTERVAL, SECONDS = 500, 0.05, 30
_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n"
_EVENT = b'data: {"choices": [{"index": 0, "delta": {"content": "word"}}], "sent": %f}\n\n'
_ASK = b"POST /v1/chat/completions HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s"
_PROMPT = b'{"model": "m", "stream": true, "messages": [{"role": "user", "content": "Talk."}]}'


async def talk(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    await reader.readuntil(_PROMPT)
    writer.write(_HEAD)
    with contextlib.closing(writer):
        while not reader.at_eof() and not writer.is_closing():
            writer.write(_EVENT % time.monotonic())
            await asyncio.sleep(INTERVAL)


async def delays(port: int, seconds: float) -> list[float]:
    async def listen(number: int) -> None:
        await asyncio.sleep(number / STREAMS)
        reader, writer = await asyncio.open_connection(LOOPBACK, port)
        writer.write(_ASK % (len(_PROMPT), _PROMPT))
        with contextlib.closing(writer):
            while time.monotonic() < ends:
                event = await reader.readuntil(b"}\n\n")
                now = time.monotonic()
                (taken if now < ends else last).append(now - float(event[:-3].rpartition(b" ")[2]))

    taken, last, ends = [], [], time.monotonic() + seconds
    await asyncio.gather(*map(listen, range(STREAMS)))
    print(f"As all streams end at once, the last events take up to {max(last) * 1000:.0f} ms.")
    return taken


async def measure(folder: Path, targets: Targets) -> None:
    async with await asyncio.start_server(talk, LOOPBACK, 0, backlog=STREAMS) as server:
        port = server.sockets[0].getsockname()[1]
        straight = await delays(port, 5)
        async with rig.recording_shim(url_of(port), folder / "history.jsonl") as shim:
            listening, sizes = asyncio.create_task(delays(shim.port, SECONDS)), []
            for _ in range(2):
                await asyncio.sleep(SECONDS / 2 - 0.5)
                sizes.append(shim.mib)
            through, peak = await listening, shim.peak_mib
    for name, taken in (("straight", straight), ("through the shim", through)):
        print(
            f"{name}: {len(taken):,} events, p99 delay {statistics.quantiles(taken, n=100)[-1] * 1000:.1f} ms"
        )
    targets.at_most("Events held back, %", 100 * sum(delay > INTERVAL for delay in through) / len(through), 0)
    targets.at_most("Memory at the end, of that halfway", sizes[1] / sizes[0], 1.05)
    targets.at_most("Peak memory, MiB", peak, 100)


if __name__ == "__main__":
    allow_many_sockets()
    with tempfile.TemporaryDirectory() as folder:
        uvloop.run(measure(Path(folder), targets := Targets()))
    sys.exit(targets.exit_code)
