"""Answers a question about sales, and writes one audit entry for it."""

import asyncio
import contextlib
import json
import os
import tomllib
from pathlib import Path
from typing import Annotated

import httpx
from fastapi import FastAPI, Header, HTTPException
from openai import AsyncOpenAI
from pydantic import BaseModel

from chaos_agents import kit


class Settings(BaseModel):
    model: str
    prompt: str


class Question(BaseModel):
    id: str
    text: str


QUERY = {name: {"type": "string"} for name in ("product", "region", "quarter")}
SALES = {"name": "sales", "parameters": {"type": "object", "properties": QUERY}}

settings = kit.LiveConfig(
    Path(os.environ["CONFIG_DIR"], "settings.toml"), lambda text: Settings(**tomllib.loads(text))
)
llm, http = AsyncOpenAI(max_retries=0), httpx.AsyncClient()
breaker = kit.Breaker(failures=20, seconds=1)


@kit.model(seconds=2)
async def chat(model: str, messages: list, tools: list):
    return await llm.chat.completions.create(
        model=model, messages=messages, tools=tools, extra_headers=kit.trace_headers()
    )


@kit.tool(effect="read", seconds=1, check=lambda found, asked: found["region"] == asked["region"])
async def sales(product: str, region: str, quarter: str) -> dict:
    query = {"product": product, "region": region, "quarter": quarter}
    with breaker.call():
        reply = await http.post(os.environ["SALES_URL"] + "/query", json=query, headers=kit.trace_headers())
        return reply.raise_for_status().json()


@kit.tool(effect="keyed", seconds=1)
async def audit(id: str) -> None:
    headers = {"Idempotency-Key": kit.idempotency_key(), **kit.trace_headers()}
    reply = await http.post(os.environ["AUDIT_URL"] + "/entries", json={"requestId": id}, headers=headers)
    reply.raise_for_status()


async def answer(question: Question) -> str:
    current = settings.current
    messages = [{"role": "system", "content": current.prompt}, {"role": "user", "content": question.text}]
    while True:
        reply = await chat(current.model, messages, [{"type": "function", "function": SALES}])
        if not (message := reply.choices[0].message).tool_calls:
            await audit(question.id)
            return message.content
        messages.append(message.model_dump(exclude_none=True))
        for call in message.tool_calls:
            found = await sales(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(found)})


table = kit.TaskTable(os.environ.get("TASK_TABLE", "tasks.db"))
agent = kit.Hardened(answer, kit.Policy(seconds=3), goal=lambda question: question.text, table=table)
lifecycle = kit.Lifecycle("sales")


@contextlib.asynccontextmanager
async def lifespan(_: FastAPI):
    async with llm, http:
        watchers = [asyncio.create_task(each) for each in (settings.watch(), agent.watch(every=1))]
        yield
        for watcher in watchers:
            watcher.cancel()


app = FastAPI(lifespan=lifespan)
app.add_middleware(kit.LifecycleMiddleware, lifecycle=lifecycle, health=kit.Health(lifecycle))


@app.post("/ask")
async def ask(question: Question, traceparent: Annotated[str | None, Header()] = None):
    outcome = await agent(question, id=question.id, trace=traceparent)
    if outcome.status != "success":
        raise HTTPException(502, {"status": outcome.status, "error": outcome.error})
    return {"answer": outcome.output}
