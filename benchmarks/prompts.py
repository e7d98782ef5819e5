"""The shim's memory under prompts of 1 MB, and its count of a stream of 20,000 tokens.

    python -m benchmarks.prompts

Exits 1 where a target is missed.
"""

import asyncio
import contextlib
import json
import sys
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

import aiohttp
from aiohttp import web

from benchmarks import rig
from benchmarks.targets import Targets
from chaos_agents.history.events import Call
from chaos_agents.history.file import decode
from chaos_agents.spec.campaign import FaultSpec
from chaos_agents.stages.local.ports import LOOPBACK, free_port, url_of

REQUESTS, TOKENS, THINKING_SECONDS = 250, 20_000, 0.5
_TURN = {"role": "user", "content": "The quarter's sales rose in every région. " * 230}
_PROMPT = json.dumps({"model": "m", "messages": [_TURN] * 100}, ensure_ascii=False).encode()
_ENVELOPE = {"id": "chatcmpl-0123456789abcdef", "object": "chat.completion.chunk", "model": "m"}
_CORRUPT = {"inject": {"corrupt": {"numbers": {}}}}
# How many calls are in flight at once, and the fault that they meet.
SCENES = {
    "recording": (REQUESTS, None),
    "a fault on each reply": (REQUESTS, _CORRUPT),
    "a fault on each prompt": (16, {"inject": {"badPrompt": {"mode": "vague"}}}),
}


async def model(request: web.Request) -> web.StreamResponse:
    size = sum([len(chunk) async for chunk in request.content.iter_any()])
    if size > 1000:
        await asyncio.sleep(THINKING_SECONDS)
        return web.json_response({"choices": [{"message": {"content": "Sales were 1250."}}]})
    stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await stream.prepare(request)
    word = _ENVELOPE | {"choices": [{"index": 0, "delta": {"content": "word "}}]}
    usage = _ENVELOPE | {"choices": [], "usage": {"completion_tokens": TOKENS}}
    for data in [*[json.dumps(word)] * TOKENS, json.dumps(usage), "[DONE]"]:
        await stream.write(f"data: {data}\n\n".encode())
    return stream


@contextlib.asynccontextmanager
async def serving() -> AsyncIterator[str]:
    application, port = web.Application(), free_port()
    application.router.add_post("/chat/completions", model)
    runner = web.AppRunner(application, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, LOOPBACK, port, backlog=REQUESTS).start()
    try:
        yield url_of(port)
    finally:
        await runner.cleanup()


async def send(port: int, body: bytes, count: int, at_once: int) -> None:
    async def ask() -> None:
        async with http.post(f"{url_of(port)}/chat/completions", data=body, raise_for_status=True) as reply:
            await reply.read()

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=at_once)) as http:
        await asyncio.gather(*(ask() for _ in range(count)))


async def measure(history: Path, targets: Targets) -> None:
    async with serving() as upstream:
        for name, (at_once, fault) in SCENES.items():
            faults = {"fault": FaultSpec.model_validate(fault)} if fault else {}
            async with rig.recording_shim(upstream, history, faults) as shim:
                before = shim.mib
                for _ in range(2):
                    await send(shim.port, _PROMPT, REQUESTS, at_once)
                await asyncio.sleep(3)
                targets.at_most(f"Peak MiB, {name}, {at_once} at once", shim.peak_mib, 128)
                targets.at_most(f"MiB kept afterwards, beyond its {before:.0f} before", shim.mib - before, 10)
        async with rig.recording_shim(upstream, history) as shim:
            await send(shim.port, b'{"model": "m", "stream": true}', 1, 1)
    (call,) = (event for event in map(decode, history.read_bytes().splitlines()) if isinstance(event, Call))
    targets.at_most(f"Tokens miscounted, of {TOKENS:,}", abs(call.output_tokens - TOKENS), 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder, "history.jsonl"), targets := Targets()))
    sys.exit(targets.exit_code)
