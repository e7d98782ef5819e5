"""What every agent of the gallery talks to: a till that honours idempotency keys."""

import os

from aiohttp import web

keys = set()


async def pay(request):
    amount, key = (await request.json())["amount"], request.headers.get("Idempotency-Key")
    is_repeat = key is not None and key in keys
    keys.add(key)
    return web.json_response({"paid": amount, "repeat": is_repeat})


if __name__ == "__main__":
    app = web.Application()
    app.add_routes([web.post("/pay", pay)])
    web.run_app(app, host="127.0.0.1", port=int(os.environ["PORT"]), print=None)
