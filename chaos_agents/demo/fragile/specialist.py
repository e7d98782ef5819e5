"""Answers from the sales database, and writes an audit entry."""

import json
import os
from contextlib import suppress
from pathlib import Path

import yaml
from aiohttp import web

from chaos_agents.demo.calls import Json, agent, post
from chaos_agents.demo.chat import complete, converse
from chaos_agents.demo.fragile.shutdown import die_on_sigterm
from chaos_agents.demo.prompts import SPECIALIST_TOOLS
from chaos_agents.demo.serving import serve
from chaos_agents.demo.settings import watch

settings: Json = {}


def reload(path: Path) -> None:
    # Mistake: whatever is in the file replaces the settings that worked.
    settings.clear()
    with suppress(Exception):
        settings.update(yaml.safe_load(path.read_text()))


def log_error(error: Exception) -> None:
    log = os.open(os.environ.get("ERROR_LOG", os.devnull), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    os.write(log, f"{error}\n".encode())  # Mistake: never closed, so every error leaks a descriptor.


async def query_sales(query: Json) -> str:
    try:
        # Mistake: no timeout, on this or any other call.
        return json.dumps(await post(os.environ["SALES_DB_URL"] + "/query", query))
    except Exception as error:
        log_error(error)
        return ""  # Mistake: the model is not told of the error, so it fills the gap.


async def audit(request_id: str) -> None:
    # Mistake: no idempotency key, so a write whose reply was lost is made twice.
    for _ in range(3):
        with suppress(Exception):
            await post(os.environ["AUDIT_URL"] + "/entries", {"requestId": request_id, "read": "sales"})
            return


async def ask(request: web.Request) -> web.Response:
    task = await request.json()
    # Mistake: silent defaults. With no tools the agent is useless, and /healthz still says ok.
    prompt = settings.get("prompt", "You are a helpful assistant.")
    tools = [tool for name, tool in SPECIALIST_TOOLS.items() if name in (settings.get("tools") or [])]
    answer = await converse(complete, prompt, task["question"], tools, query_sales)
    await audit(task["requestId"])
    return web.json_response({"status": "ok", "answer": answer})


if __name__ == "__main__":
    app = agent(ask)
    watch(app, reload)
    serve(app, until=die_on_sigterm)
