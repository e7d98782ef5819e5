"""The same service without the kit, as it is often first written."""

import contextlib
import json
import os
import tomllib
from pathlib import Path
from typing import Annotated

import httpx
from fastapi import BackgroundTasks, FastAPI, Header
from openai import AsyncOpenAI
from pydantic import BaseModel


class Question(BaseModel):
    id: str
    text: str


QUERY = {name: {"type": "string"} for name in ("product", "region", "quarter")}
SALES = {"name": "sales", "parameters": {"type": "object", "properties": QUERY}}

llm, http, app = AsyncOpenAI(), httpx.AsyncClient(), FastAPI()


async def audit(id: str, trace: dict) -> None:
    for _ in range(3):
        with contextlib.suppress(httpx.TransportError):
            await http.post(os.environ["AUDIT_URL"] + "/entries", json={"requestId": id}, headers=trace)
            return


@app.get("/healthz")
async def healthz():
    return {"status": "ok"}


@app.post("/ask")
async def ask(
    question: Question, later: BackgroundTasks, traceparent: Annotated[str | None, Header()] = None
):
    settings = tomllib.loads(Path(os.environ["CONFIG_DIR"], "settings.toml").read_text())
    messages = [{"role": "system", "content": settings["prompt"]}, {"role": "user", "content": question.text}]
    tools, trace = [{"type": "function", "function": SALES}], {"traceparent": traceparent or ""}
    while True:
        reply = await llm.chat.completions.create(
            model=settings["model"], messages=messages, tools=tools, extra_headers=trace
        )
        if not (message := reply.choices[0].message).tool_calls:
            later.add_task(audit, question.id, trace)
            return {"answer": message.content}
        messages.append(message.model_dump(exclude_none=True))
        for call in message.tool_calls:
            query = json.loads(call.function.arguments)
            found = await http.post(os.environ["SALES_URL"] + "/query", json=query, headers=trace)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": found.text})
