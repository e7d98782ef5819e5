"""A small agent for faults to act on. Each path gives one fact about it, as JSON."""

import asyncio
import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

CONFIG = Path(os.environ["CONFIG"])
state = {"config": None, "retiring": False}
connections = []


def load():
    try:
        state["config"] = CONFIG.read_text()
    except FileNotFoundError:
        state["config"] = None


async def watch():
    while True:
        load()
        await asyncio.sleep(0.01)


def write(url):
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, data=b"{}").read()
    Path(os.environ["RECEIPT"]).touch()


async def serve(reader, writer):
    with contextlib.suppress(OSError, asyncio.IncompleteReadError), contextlib.closing(writer):
        path, _, query = (await reader.readuntil(b"\r\n\r\n")).decode().split()[1].partition("?")
        facts = state | {"time": time.time(), "tasks": len(asyncio.all_tasks())}
        facts["descriptors"] = len(list(Path("/dev/fd").iterdir()))
        if path == "/reload":
            load()
        elif path == "/write":
            await asyncio.to_thread(write, query)
        elif path == "/connect":
            connections.append(await asyncio.open_connection("127.0.0.1", int(query)))
        elif path == "/work":
            await asyncio.Event().wait()
        elif path == "/worker":
            facts["worker"] = subprocess.Popen(["sleep", "600"]).pid
        status, body = 404 if path == "/missing" else 200, json.dumps(facts).encode()
        writer.write(b"HTTP/1.1 %d \r\nConnection: close\r\nContent-Length: %d\r\n\r\n" % (status, len(body)))
        writer.write(body)


async def main():
    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGHUP, load)
    if "drains" in sys.argv:
        loop.add_signal_handler(signal.SIGTERM, lambda: state.update(retiring=True))
    load()
    await asyncio.start_server(serve, sock=socket.socket(fileno=int(os.environ["SOCKET"])))
    await (watch() if "watches" in sys.argv else asyncio.Event().wait())


asyncio.run(main())
