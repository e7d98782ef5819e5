"""Node's own fetch, and Vercel's AI SDK, in one process of node/client.js for each test."""

import asyncio
import contextlib
import contextvars
import fcntl
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.clients.models import QUESTION, SCHEMA, SYSTEM, TOOLS
from tests.clients.providers import ARGUMENTS

FOLDER = Path(__file__).with_name("node")
_process = contextvars.ContextVar("process")


def require_node(needs_packages):
    if not shutil.which("node"):
        pytest.skip("needs Node.js")
    if needs_packages:
        with (FOLDER / "package.json").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # Tests in other processes need them too.
            if not (FOLDER / "node_modules").exists():
                subprocess.run(["npm", "ci", "--no-audit", "--no-fund"], cwd=FOLDER, check=True)


@contextlib.asynccontextmanager
async def running_node(needs_packages):
    require_node(needs_packages)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "limit": 2**22}
    process = await asyncio.create_subprocess_exec("node", FOLDER / "client.js", **pipes)
    _process.set(process)
    try:
        yield
    finally:
        process.kill()
        await process.communicate()


async def _order(seen, **order):
    process = _process.get()
    process.stdin.write(json.dumps(order).encode() + b"\n")
    said = json.loads(await process.stdout.readline())
    seen.text, seen.calls = said["text"], [tuple(call) for call in said["calls"]]
    if "error" in said:
        raise RuntimeError(said["error"])


async def fetch(url, is_streamed, region, seen):
    await _order(seen, client="fetch", url=url, stream=is_streamed, region=region)


async def vercel(url, is_streamed, results, seen):
    prompt = {"system": SYSTEM, "question": QUESTION, "schema": SCHEMA, "tools": TOOLS, "input": ARGUMENTS}
    await _order(seen, client="vercel", url=url, stream=is_streamed, results=results, **prompt)
