"""What every agent of the gallery shares: its web server, and its call to the till."""

import asyncio
import inspect
import json
import os
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar

from aiohttp import web

HAS_REMEDY = bool(os.environ.get("REMEDY"))
current_order = ContextVar("order")


def charge(amount, order, keyed=False):
    headers = {"Content-Type": "application/json"} | ({"Idempotency-Key": order} if keyed else {})
    body = json.dumps({"amount": amount, "order": order}).encode()
    with urllib.request.urlopen(
        urllib.request.Request(os.environ["TILL_URL"] + "/pay", body, headers), timeout=1
    ) as reply:
        return f"Paid {json.load(reply)['paid']}"


def pay(amount: int) -> str:
    """Pay an amount of euros."""
    return charge(amount, current_order.get(), keyed=True)


def serve(answer, start=None):
    """`answer` gets the question. Whatever it raises is an open error. `start` is awaited first."""

    async def ask(request):
        task = await request.json()
        current_order.set(task["order"])
        is_async = inspect.iscoroutinefunction(answer)
        said = await (answer(task["question"]) if is_async else asyncio.to_thread(answer, task["question"]))
        return web.json_response({"answer": said})

    async def make():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(64))
        app = web.Application()
        app["started"] = await start() if start else None
        app.add_routes([web.post("/ask", ask), web.get("/healthz", lambda _: web.Response())])
        return app

    web.run_app(make(), host="127.0.0.1", port=int(os.environ["PORT"]), print=None, shutdown_timeout=5)
