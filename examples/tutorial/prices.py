"""The agent's tool: a price list."""

import os

from aiohttp import web

PRICES = {"lamp": 42, "desk": 170}


async def price(request):
    item = (await request.json())["item"]
    return web.json_response({"item": item, "euros": PRICES[item]})


app = web.Application()
app.add_routes([web.post("/price", price)])
web.run_app(app, host="127.0.0.1", port=int(os.environ["PORT"]))
