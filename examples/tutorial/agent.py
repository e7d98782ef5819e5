"""Quotes the price of an item. It looks the price up, and has one flaw."""

import os

import aiohttp
from aiohttp import web


async def look_up(item, headers):
    url, timeout = os.environ["PRICES_URL"] + "/price", aiohttp.ClientTimeout(total=0.5)
    async with aiohttp.request("POST", url, json={"item": item}, headers=headers, timeout=timeout) as reply:
        return await reply.json()


async def ask(request):
    item = (await request.json())["item"]
    found = await look_up(item, {"traceparent": request.headers.get("traceparent", "")})
    return web.json_response({"answer": f"The {item} costs {found.get('price', 0)} euros."})


app = web.Application()
app.add_routes([web.post("/ask", ask)])
web.run_app(app, host="127.0.0.1", port=int(os.environ["PORT"]))
