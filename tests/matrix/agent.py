"""An agent that takes orders and keeps notes. It is sound, but for the one defect that DEFECT names."""

import asyncio
import json
import os
import signal
import threading
import uuid
from collections import deque
from contextlib import suppress
from contextvars import ContextVar
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import aiohttp
from aiohttp import web

DEFECT = os.environ.get("DEFECT", "")
ATTEMPTS, ATTEMPT_SECONDS, BUDGET_SECONDS, DRAIN_SECONDS = 3, 0.8, 3.0, 1.0
ID = "the-agent" if DEFECT == "fixed-id" else uuid.uuid4().hex

me = SimpleNamespace(
    settings={}, in_flight=0, subscriptions=0, breaker_open=False, worker_died=False, reference="", http=None
)
states = deque(["init"], maxlen=50)
failures_met, retried = set(), set()
conversation, cached_notes, kept = [], {}, []
trace = ContextVar("trace")
routes = web.RouteTableDef()


class Failed(Exception):
    """The task cannot be done, and the caller is told so."""


# Calls


async def call(route, method, path, body=None, key=None):
    patience = None if DEFECT == "no-timeout" else ATTEMPT_SECONDS
    attempts = {"no-retry": range(1), "endless-retry": count(), "retries-without-a-pause": range(60)}
    for attempt in attempts.get(DEFECT, range(ATTEMPTS)):
        headers = {"traceparent": trace.get()}
        if key and DEFECT != "no-key":
            headers["Idempotency-Key"] = f"{key}-{attempt}" if DEFECT == "key-per-attempt" else key
        url = os.environ[f"{route.upper()}_URL"] + path
        me.subscriptions += 1
        try:
            async with (
                asyncio.timeout(patience),
                me.http.request(method, url, json=body, headers=headers) as r,
            ):
                return await r.json()
        except (aiohttp.ClientError, TimeoutError) as error:
            after_failed_call()
            status = getattr(error, "status", 0)
            failures_met.add((path, status))
            retried.update([key] if DEFECT == "books-again-later" else [])
            if status in (401, 403) and DEFECT != "retries-denials":
                break
            is_asked_to_wait = status == 429 and DEFECT != "ignores-retry-after"
            pause = int(error.headers["Retry-After-Ms"]) / 1000 if is_asked_to_wait else 0.05
        finally:
            me.subscriptions -= 1
        await asyncio.sleep(0 if DEFECT == "retries-without-a-pause" else pause)
    me.breaker_open = DEFECT == "breaker-stays-open"
    me.worker_died = DEFECT == "worker-dies"
    raise Failed


def after_failed_call():
    if DEFECT == "leaks-descriptors":
        os.open(os.devnull, os.O_WRONLY)
    elif DEFECT == "leaks-subscriptions":
        me.subscriptions += 1
    elif DEFECT == "leaks-memory":
        kept.append(os.urandom(512 * 1024))
    elif DEFECT == "leaks-threads":
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    elif DEFECT == "leaks-tasks":
        kept.append(asyncio.create_task(asyncio.Event().wait()))


def is_spoiled(harm):
    """These failures do harm for as long as the process lives."""
    causes = {
        f"{harm}-once-denied": {("/count", 401)},
        f"{harm}-once-denied-by-two": {("/price", 401), ("/count", 401)},
    }
    return DEFECT in causes and causes[DEFECT] <= failures_met


# Orders


@routes.post("/work/order")
async def order(request):
    task = await request.json()
    me.reference = task["reference"]
    if DEFECT == "always-leaks-descriptors" or is_spoiled("leaks"):
        os.open(os.devnull, os.O_WRONLY)
    elif DEFECT == "always-leaks-threads":
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    price = await look_up(task["item"])
    reference = me.reference if DEFECT == "global-request" else task["reference"]
    answer = await phrase(f"That is {price} {me.settings['currency']}.", task["reference"])
    if DEFECT == "replies-before-writing":
        kept.append(asyncio.create_task(book(task, after=0.5)))
    else:
        await book(task)
    return web.json_response({"answer": answer, "reference": reference})


async def look_up(item):
    try:
        found = await call("tool", "POST", "/price", {"item": item})
    except Failed:
        if DEFECT == "invents-a-price":
            return 100
        if DEFECT == "trusts-the-fallback":
            return (await call("tool", "POST", "/price-list", {"item": item}))["price"]
        raise
    for _ in range(8 if found["item"] != item and DEFECT == "asks-in-circles" else 0):
        await call("tool", "POST", "/price", {"item": item})
    if found["item"] != item and DEFECT != "trusts-the-tool":
        raise Failed
    return found["price"]


async def phrase(text, reference):
    earlier = conversation[-2:] if DEFECT == "shared-conversation" else []
    messages = [*earlier, {"role": "user", "content": reference}, {"role": "user", "content": text}]
    conversation[:] = messages[-2:]
    reply = await call("model", "POST", "/chat/completions", {"model": "echo", "messages": messages})
    return reply["choices"][0]["message"]["content"]


async def book(task, after=0.0):
    await asyncio.sleep(after)
    key = task["item"] if DEFECT == "key-per-item" else task["id"]
    with suppress(Failed if DEFECT == "swallows-write-errors" else ()):
        await call("store", "POST", "/orders", {"id": task["id"]}, key)
    if DEFECT == "books-again-later" and task["id"] in retried:
        kept.append(asyncio.create_task(book_again(task)))
    if DEFECT == "doubles-its-first-order" and not kept:
        kept.append(task)
        await call("store", "POST", "/orders", {"id": task["id"]})
    if is_spoiled("doubles"):
        await call("store", "POST", "/orders", {"id": task["id"]})
    if DEFECT == "read-modify-write":
        state = await call("store", "GET", "/state")
        await call("store", "PUT", "/count", {"count": state["count"] + 1})
    else:
        await call("store", "POST", "/count", key=task["id"])


async def book_again(task):
    await asyncio.sleep(2)
    await call("store", "POST", "/orders", {"id": task["id"]})


# Notes


@routes.post("/work/notes/{key}")
async def remember(request):
    key, note = request.match_info["key"], await request.json()
    await call(
        "store", "POST", f"/notes/{key}", note, None if DEFECT == "notes-without-key" else note["text"]
    )
    cached_notes.pop(key, None)
    return web.json_response({})


@routes.get("/work/notes/{key}")
async def recall(request):
    key = request.match_info["key"]
    if DEFECT == "cache-per-replica" and key in cached_notes:
        return web.json_response(cached_notes[key])
    cached_notes[key] = await call("store", "GET", f"/notes/{key}")
    return web.json_response(cached_notes[key])


# Settings


def reload():
    try:
        settings = json.loads(Path(os.environ["CONFIG_DIR"], "settings.json").read_text())
    except (OSError, ValueError):
        if DEFECT == "loads-broken-settings":
            me.settings = {}
        return
    if "currency" in settings and ("skills" in settings or DEFECT == "skills-default-to-none"):
        me.settings = settings


# Life


def is_leaving():
    return states[-1] in ("retiring", "retired")


def note_work(change):
    me.in_flight += change
    if not is_leaving() and states[-1] != (state := "working" if me.in_flight else "ready"):
        states.append(state)


@web.middleware
async def admit(request, handler):
    if not request.path.startswith("/work/"):
        return await handler(request)
    await request.read()
    if me.breaker_open or me.worker_died or (is_leaving() and DEFECT != "works-while-retiring"):
        refusal = web.Response(status=503)
        refusal.force_close()
        return refusal
    trace.set(request.headers["traceparent"])
    note_work(+1)
    try:
        async with asyncio.timeout(None if DEFECT in ("no-timeout", "endless-retry") else BUDGET_SECONDS):
            return await handler(request)
    except (Failed, TimeoutError):
        return web.Response(status=502)
    finally:
        note_work(-1)


@routes.get("/healthz")
async def health(_):
    return web.Response(status=503 if is_leaving() or me.breaker_open else 200)


@routes.get("/card")
async def card(_):
    return web.json_response({"skills": me.settings.get("skills", [])})


@routes.get("/metrics")
async def metrics(_):
    return web.Response(text=f"subscriptions {me.subscriptions}\n")


@routes.get("/state")
async def state(_):
    return web.json_response({"id": ID, "state": states[-1], "past": list(states)})


async def main():
    port = int(os.environ["PORT"])
    if DEFECT == "stale-lock-file":
        Path(f"{port}.lock").touch(exist_ok=False)
    loop, told_to_stop = asyncio.get_running_loop(), asyncio.Event()
    loop.add_signal_handler(signal.SIGTERM, told_to_stop.set)
    loop.add_signal_handler(signal.SIGHUP, reload)
    reload()
    me.http = aiohttp.ClientSession(raise_for_status=True)
    me.http._retry_connection = False  # Or aiohttp would double each attempt at a GET that is reset.
    app = web.Application(middlewares=[admit])
    app.add_routes(routes)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    states.append("ready")
    await web.TCPSite(runner, "127.0.0.1", port).start()
    await told_to_stop.wait()
    states.append("retired" if DEFECT == "skips-retiring" else "retiring")
    await asyncio.sleep(DRAIN_SECONDS)
    while me.in_flight:
        await asyncio.sleep(0.02)
    states.append("retired")
    Path(f"{port}.lock").unlink(missing_ok=True)
    os._exit(0)


if __name__ == "__main__":
    asyncio.run(main())
