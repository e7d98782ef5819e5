"""One small agent for each part of the kit. PART chooses it, and with WITHOUT it does without that part."""

import asyncio
import contextlib
import json
import os
from pathlib import Path

import aiohttp
from aiohttp import web

from chaos_agents import kit

HAS_PART = not os.environ.get("WITHOUT")
SETTINGS = Path(os.environ["CONFIG_DIR"], "settings.json")
lifecycle, tracker, background = kit.Lifecycle(), kit.Tracker(), set()


def spawn(work):
    background.add(task := asyncio.create_task(work))
    task.add_done_callback(background.discard)


def part(context):
    return context if HAS_PART else contextlib.nullcontext()


async def call(route, path, body=None, key=None):
    url = os.environ[f"{route.upper()}_URL"] + path
    headers = kit.trace_headers() | ({"Idempotency-Key": key} if key else {})
    method = "GET" if body is None else "POST"
    async with aiohttp.request(method, url, json=body, headers=headers, raise_for_status=True) as reply:
        return await reply.json()


async def price(task):
    return (await call("tool", "/price", {"item": task["item"]}))["price"]


async def book(id, after=0.0, keyed=True):
    await asyncio.sleep(after)
    await call("store", "/orders", {"id": id}, id if keyed else None)


def hardened():
    run = kit.Hardened(kit.tool(effect="read")(price))

    async def order(task):
        return (await run(task)).output

    return order if HAS_PART else price


def idempotency():
    store = kit.Idempotency("shop.db")

    async def order(task):
        def write():
            return book(task["id"], keyed=False)

        await (store.once(kit.Key(task["id"], "book"), write) if HAS_PART else write())
        return await price(task)

    return order


def task_table():
    table = kit.TaskTable("shop.db")
    spawn(kit.Hardened(lambda id: book(id, after=0.1), name="book", table=table).watch(0.1))

    async def order(task):
        table.add(task["id"], "book", task["id"]) if HAS_PART else spawn(book(task["id"], after=0.5))
        return await price(task)

    return order


def retirement():
    async def finish_bookings():
        await asyncio.gather(*background)

    async def order(task):
        spawn(book(task["id"], after=0.5))
        return await price(task)

    if HAS_PART:
        lifecycle.on("hand_over", finish_bookings)
    return order


def versions():
    store = kit.Versions("shop.db")
    app.router.add_get("/count", lambda _: web.json_response({"count": store.read("count")[0] or 0}))

    async def order(task):
        async def counted(before):
            await price(task)
            return (before or 0) + 1

        if HAS_PART:
            await store.update("count", counted, attempts=50)
        else:
            store.write("count", await counted(store.read("count")[0]), store.read("count")[1])
        return await price(task)

    return order


def reconciler():
    ledger = {}

    async def stored():
        return dict.fromkeys((await call("store", "/state"))["orders"], True)

    async def order(task):
        ledger[task["id"]] = True
        with contextlib.suppress(aiohttp.ClientError):
            await book(task["id"])
        return await price(task)

    if HAS_PART:
        spawn(kit.Reconciler(lambda: ledger, stored, lambda id, *_: book(id)).watch(0.1))
    return order


def pool():
    conversations, shared = kit.Pool(list, list.clear), []

    async def order(task):
        async with conversations.lease() if HAS_PART else contextlib.nullcontext(shared) as messages:
            messages.append({"role": "user", "content": task["reference"]})
            answer = await price(task)
            await call("model", "/chat/completions", {"model": "echo", "messages": messages})
            messages.pop()
            return answer

    return order


def intake():
    door, worker = kit.Intake(1, waiting=2), asyncio.Lock()

    async def order(task):
        async with part(door.admit()), worker:
            return await price(task)

    return order


def breaker():
    switch, worker = kit.Breaker(failures=2, seconds=1), asyncio.Lock()

    async def order(task):
        async with worker:
            with part(switch.call()):
                return await asyncio.wait_for(price(task), 0.5)

    return order


def tracking():
    async def order(task):
        with part(tracker.scope()):
            unsubscribe = tracker.track(lambda: None)
            answer = await price(task)
            unsubscribe()
            return answer

    return order


def live_config():
    settings = kit.LiveConfig(SETTINGS, json.loads)
    spawn(settings.watch(0.05))

    async def order(task):
        assert (settings.current if HAS_PART else json.loads(SETTINGS.read_text()))["currency"]
        return await price(task)

    return order


def health():
    async def order(task):
        assert skills()
        return await price(task)

    return order


def skills():
    return ["orders"] if json.loads(SETTINGS.read_text()).get("skills") else []


async def main():
    order = globals()[os.environ["PART"]]()
    knows_skills = HAS_PART and os.environ["PART"] == "health"
    pages = kit.Health(
        lifecycle, tracker=tracker, **({"capabilities": skills, "needs": ["orders"]} if knows_skills else {})
    )

    async def ask(request):
        with contextlib.suppress(Exception), lifecycle.working(), kit.traced(request.headers["traceparent"]):
            return web.json_response({"answer": await order(await request.json())})
        return web.Response(status=503)

    async def page(request):
        shown = await pages.page(request.path)
        return web.Response(status=shown.status, text=shown.text, content_type=shown.content_type)

    app.add_routes([web.post("/work/order", ask), *(web.get(path, page) for path in pages.paths)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", int(os.environ["PORT"])).start()
    if HAS_PART:
        return await lifecycle.until_retired()
    lifecycle.ready()
    return await asyncio.Event().wait()


app = web.Application()
asyncio.run(main())
