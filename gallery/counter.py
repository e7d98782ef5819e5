"""What every agent of the gallery shares: its web server, and its calls to the model and the till."""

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


def amount_in(question, timeout):
    """Asks the model, and once more if that fails."""
    body = {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": question}]}
    url, headers = os.environ["OPENAI_BASE_URL"] + "/chat/completions", {"Content-Type": "application/json"}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    try:
        reply = urllib.request.urlopen(request, timeout=timeout)
    except OSError:
        reply = urllib.request.urlopen(request, timeout=timeout)
    with reply:
        return json.loads(json.load(reply)["choices"][0]["message"]["content"])["amount"]


def serve(answer, start=None):
    """`answer` gets the question. Whatever it raises is an open error. `start` is awaited first."""

    async def ask(request):
        task = await request.json()
        current_order.set(task["order"])
        is_async = inspect.iscoroutinefunction(answer)
        said = await (answer(task["question"]) if is_async else asyncio.to_thread(answer, task["question"]))
        return web.json_response({"answer": said})

    _listen([web.post("/ask", ask)], start)


def serve_jobs(submit, look_up):
    """`submit` turns a question and an order into a job's id. `look_up` gives its status and answer."""

    async def accept(request):
        task = await request.json()
        job = await asyncio.to_thread(submit, task["question"], task["order"])
        return web.json_response({"id": job}, status=202)

    async def report(request):
        status, answer = await asyncio.to_thread(look_up, request.match_info["id"])
        return web.json_response({"status": status, "answer": answer})

    _listen([web.post("/jobs", accept), web.get("/jobs/{id}", report)])


def _listen(routes, start=None):
    async def make():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(64))
        app = web.Application()
        app["started"] = await start() if start else None
        app.add_routes([*routes, web.get("/healthz", lambda _: web.Response())])
        return app

    web.run_app(make(), host="127.0.0.1", port=int(os.environ["PORT"]), print=None, shutdown_timeout=5)
