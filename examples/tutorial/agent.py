"""Answers questions on prices, with a model and one tool. It has a flaw."""

import json
import os

import aiohttp
from aiohttp import web

MODEL_URL = os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1") + "/chat/completions"
TIMEOUT = aiohttp.ClientTimeout(total=2)
ITEM = {"type": "object", "properties": {"item": {"enum": ["lamp", "desk"]}}, "required": ["item"]}
TOOLS = [{"type": "function", "function": {"name": "price", "parameters": ITEM}}]


async def price(item, trace):
    url = os.environ["PRICES_URL"] + "/price"
    async with aiohttp.request("POST", url, json={"item": item}, headers=trace, timeout=TIMEOUT) as reply:
        found = await reply.json()
    return {"item": item, "euros": found.get("euros", 0)}


async def think(messages, trace):
    body = {"model": "gpt-4.1-mini", "messages": messages, "tools": TOOLS}
    headers = trace | {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
    async with aiohttp.request("POST", MODEL_URL, json=body, headers=headers, timeout=TIMEOUT) as reply:
        (choice,) = (await reply.json())["choices"]
    if choice["finish_reason"] not in ("stop", "tool_calls") or not any(
        choice["message"].get(part) for part in ("content", "tool_calls")
    ):
        raise web.HTTPBadGateway(text="The model gave no whole answer.")
    return choice["message"]


async def ask(request):
    trace = {"traceparent": request.headers.get("traceparent", "")}
    messages = [{"role": "user", "content": (await request.json())["question"]}]
    for _ in range(4):
        messages.append(message := await think(messages, trace))
        if not message.get("tool_calls"):
            return web.json_response({"answer": message["content"]})
        for call in message["tool_calls"]:
            result = await price(json.loads(call["function"]["arguments"])["item"], trace)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
    raise web.HTTPBadGateway(text="The model came to no answer.")


app = web.Application()
app.add_routes([web.post("/ask", ask)])
web.run_app(app, host="127.0.0.1", port=int(os.environ.get("PORT", "8000")))
