"""A doubler on asyncio that reads its factor from a file, and says what state it is in."""

import asyncio
import json
import os
import time
from pathlib import Path

import aiohttp
import psutil
from aiohttp import web

SETTINGS = Path("/etc/agent/settings.json")


async def ask(request):
    async with (
        aiohttp.ClientSession() as http,
        http.post(f"{os.environ['TOOL_URL']}/double", json=await request.json()) as reply,
    ):
        answer = (await reply.json(content_type=None))["answer"]
    return web.json_response({"answer": answer * json.loads(SETTINGS.read_text())["factor"]})


async def state(_):
    process = psutil.Process()
    return web.json_response(
        {
            "factor": json.loads(SETTINGS.read_text())["factor"],
            "clock": time.time(),
            "memory": process.memory_info().rss / 2**20,
            "descriptors": process.num_fds() - len(process.net_connections()),
            "connections": len(process.net_connections()),
            "threads": process.num_threads(),
            "asyncioTasks": sum(
                "aiohttp" not in repr(task.get_coro().cr_code) for task in asyncio.all_tasks()
            ),
        }
    )


app = web.Application()
app.add_routes([web.post("/ask", ask), web.get("/healthz", state)])
web.run_app(app, port=int(os.environ["PORT"]), handler_cancellation=True, access_log=None)
