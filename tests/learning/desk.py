"""A sound agent with many kinds of endpoint. `desk.py PORT TOOL_URL` ignores the variable PORT."""

import asyncio
import json
import os
import random
import sys
import uuid
from urllib.parse import urlsplit

import aiohttp
from aiohttp import web
from dotenv import load_dotenv

load_dotenv(".env")
TOOL = {"name": "get_price", "parameters": {"properties": {"item": {"enum": ["lamp", "desk"]}}}}
routes, sessions, jobs = web.RouteTableDef(), {}, {}


async def post(url, body):
    async with aiohttp.ClientSession(trust_env=True, raise_for_status=True) as http:
        return await (await http.post(url, json=body)).json()


async def answer(question):
    assert os.environ["OPENAI_API_KEY"]
    messages = [{"role": "user", "content": question}]
    while True:
        prompt = {"model": "any", "messages": messages, "tools": [{"type": "function", "function": TOOL}]}
        said = (await post(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", prompt))["choices"][0][
            "message"
        ]
        if not said.get("tool_calls"):
            return said["content"]
        (call,) = said["tool_calls"]
        result = await post(f"{sys.argv[2]}/price", json.loads(call["function"]["arguments"]))
        messages += [said, {"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)}]


@routes.post("/ask")
async def ask(request):
    if request.headers.get("Authorization") != f"Bearer {os.environ['DESK_KEY']}":
        return web.json_response({"detail": "who are you?"}, status=401)
    cache = urlsplit(os.environ["CACHE_URL"])
    reader, writer = await asyncio.open_connection(cache.hostname, cache.port)
    writer.write(b"GET /state HTTP/1.0\r\n\r\n")
    await reader.read(1)
    writer.close()
    return web.json_response({"answer": await answer((await request.json())["question"])})


@routes.post("/sessions")
async def open_session(_):
    sessions[name := uuid.uuid4().hex] = []
    return web.json_response({"id": name})


@routes.post("/sessions/{name}/messages")
async def say(request):
    if (said := sessions.get(request.match_info["name"])) is None:
        raise web.HTTPNotFound
    said.append((await request.json())["text"])
    pieces = [{"type": "token", "text": word} for word in ("You have said ", str(len(said) + 10), " things.")]
    body = "".join(f"data: {json.dumps(each)}\n\n" for each in (*pieces, {"type": "done"}))
    return web.Response(text=body, content_type="text/event-stream")


@routes.post("/jobs")
async def start_job(request):
    jobs[name := uuid.uuid4().hex] = asyncio.create_task(answer((await request.json())["input"]))
    return web.json_response({"job_id": name, "status": "queued"}, status=202)


@routes.get("/jobs/{name}")
async def read_job(request):
    job = jobs[request.match_info["name"]]
    return web.json_response(
        {"status": "done", "result": job.result()} if job.done() else {"status": "queued"}
    )


@routes.post("/orders")
async def find_order(request):
    is_known = (await request.json())["id"] == "A17"
    return web.json_response({"answer": "It holds 12 lamps." if is_known else "That order is unknown to me."})


@routes.post("/recall")
async def recall(request):
    said = sessions.setdefault(request.cookies["sid"], [])
    said.append((await request.json())["message"])
    return web.json_response({"answer": "Noted, with thanks.", "history": said})


@routes.post("/luck")
async def luck(_):
    return web.json_response({"answer": f"Your number is {random.randrange(10**9)}."})


@routes.post("/chat")
async def chat(request):
    return web.json_response({"reply": await answer((await request.json())["message"])})


@routes.get("/openapi.json")
async def described(_):
    schema = {"required": ["message"], "properties": {"message": {"type": "string"}}}
    body = {"requestBody": {"content": {"application/json": {"schema": {"$ref": "#/components/Chat"}}}}}
    return web.json_response({"paths": {"/chat": {"post": body}}, "components": {"Chat": schema}})


@routes.get("/health")
async def health(_):
    return web.Response()


app = web.Application()
app.add_routes(routes)
web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), print=None)
