"""All that surrounds the agent: a price list, a model, a store with idempotency keys, and a gateway."""

import os
from collections import defaultdict

import aiohttp
from aiohttp import web

PRICES = {"lamp": 42, "desk": 170, "sofa": 655}
state = {"orders": [], "count": 0}
notes = defaultdict(list)
keys = set()
CLIENT = web.AppKey("client", aiohttp.ClientSession)
routes = web.RouteTableDef()


def is_new(request):
    key = request.headers.get("Idempotency-Key")
    seen = key and (request.path, key) in keys
    keys.add((request.path, key))
    return not seen


@routes.post("/price")
@routes.post("/price-list")
async def price(request):
    item = (await request.json())["item"]
    return web.json_response({"item": item, "price": PRICES[item]})


@routes.post("/chat/completions")
async def chat(request):
    message = {"role": "assistant", "content": (await request.json())["messages"][-1]["content"]}
    return web.json_response({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})


@routes.post("/orders")
async def add_order(request):
    order = await request.json()
    if is_new(request):
        state["orders"].append(order["id"])
    return web.json_response({})


@routes.post("/count")
async def add_one(request):
    state["count"] += is_new(request)
    return web.json_response({})


@routes.put("/count")
async def set_count(request):
    state["count"] = (await request.json())["count"]
    return web.json_response({})


@routes.get("/state")
async def read_state(_):
    return web.json_response(state)


@routes.post("/notes/{key}")
async def add_note(request):
    note = await request.json()
    if is_new(request):
        notes[request.match_info["key"]].append(note["text"])
    return web.json_response({})


@routes.get("/notes/{key}")
async def read_notes(request):
    return web.json_response({"notes": notes[request.match_info["key"]]})


@routes.route("*", "/work/{rest:.*}")
async def gateway(request):
    """Unlike the load, it keeps its connections, and so still reaches an instance that is retiring."""
    url, body = os.environ["AGENT_URL"] + request.path, await request.read()
    try:
        async with request.app[CLIENT].request(request.method, url, data=body, headers=request.headers) as r:
            return web.Response(status=r.status, body=await r.read())
    except aiohttp.ClientError:
        return web.Response(status=502)


async def client(app):
    async with aiohttp.ClientSession() as app[CLIENT]:
        yield


if __name__ == "__main__":
    app = web.Application()
    app.add_routes(routes)
    app.cleanup_ctx.append(client)
    web.run_app(app, host="127.0.0.1", port=int(os.environ["PORT"]), access_log=None, shutdown_timeout=1)
