"""An agent with sessions, behind several kinds of endpoint. It has the tool of doubler.py double a number.

With DEFECT=poisoned, a session in which the tool once failed never works again, as when a tool call is stored
without its result. With DEFECT=forgets, it answers 0.
With DEFECT=stuck, a job whose stream was cut stays "running" for ever.
"""

import asyncio
import json
import os
import re
import uuid

import aiohttp
from aiohttp import web

DEFECT = os.environ.get("DEFECT")
failed_sessions, jobs = set(), {}
routes = web.RouteTableDef()


async def double(request, session, text):
    if DEFECT == "poisoned" and session in failed_sessions:
        return None
    if DEFECT == "forgets" and session in failed_sessions:
        return "0"
    url, body = f"{os.environ['TOOL_URL']}/double", {"number": int(re.search(r"\d+", text)[0])}
    async with aiohttp.request(
        "POST", url, json=body, headers={"traceparent": request.headers["traceparent"]}
    ) as r:
        if r.ok:
            return str(json.loads(await r.read())["answer"])
    failed_sessions.add(session)
    return None


def reply(answer, document):
    return web.json_response(document) if answer else web.Response(status=500)


@routes.get("/healthz")
@routes.post("/sessions")
async def new_session(_):
    return web.json_response({"id": uuid.uuid4().hex})


@routes.post("/say")
async def say(request):
    body = await request.json()
    answer = await double(request, body["session"], body["text"])
    return reply(answer, {"answer": answer})


@routes.post("/v1/chat/completions")
async def chat(request):
    body = await request.json()
    answer = await double(request, body["user"], body["messages"][-1]["content"])
    message = {"role": "assistant", "content": answer}
    return reply(answer, {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})


@routes.post("/a2a")
async def peer(request):
    body = await request.json()
    message = body["params"]["message"]
    context = message.get("contextId") or uuid.uuid4().hex
    answer = await double(request, context, message["parts"][0]["text"])
    task = {
        "kind": "task",
        "id": uuid.uuid4().hex,
        "contextId": context,
        "status": {"state": "completed" if answer else "failed"},
        "artifacts": [{"artifactId": "a", "parts": [{"kind": "text", "text": answer or ""}]}],
    }
    return web.json_response({"jsonrpc": "2.0", "id": body["id"], "result": task})


@routes.post("/jobs/{job}")
async def start_job(request):
    """Streams progress while it works."""
    job, text = request.match_info["job"], (await request.json())["text"]
    jobs[job] = {"status": "running"}
    stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await stream.prepare(request)
    try:
        for _ in range(4):
            await stream.write(b'data: {"status": "running"}\n\n')
            await asyncio.sleep(0.05)
    except (OSError, asyncio.CancelledError):
        if DEFECT == "stuck":
            raise
    jobs[job] = {"status": "done", "answer": await double(request, job, text)}
    return stream


@routes.get("/jobs/{job}")
async def read_job(request):
    return web.json_response(jobs[request.match_info["job"]])


app = web.Application()
app.add_routes(routes)
web.run_app(app, host="127.0.0.1", port=int(os.environ["PORT"]), access_log=None, shutdown_timeout=1)
