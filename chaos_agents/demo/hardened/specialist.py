"""Answers from the sales database, and claims success only once the audit entry is written."""

import asyncio
import json
import os

import yaml

from chaos_agents import kit
from chaos_agents.demo.calls import Json, post
from chaos_agents.demo.chat import converse
from chaos_agents.demo.hardened.guards import BUDGET, ask_model, check_figures, hardened, lifecycle, sourced
from chaos_agents.demo.prompts import SPECIALIST_TOOLS
from chaos_agents.demo.serving import serve
from chaos_agents.demo.settings import POLL_SECONDS, SETTINGS


def read_settings(text: str) -> tuple[str, list[Json]]:
    match yaml.safe_load(text):
        case {"prompt": str(prompt), "tools": [*names]} if prompt.strip() and names:
            return prompt, [SPECIALIST_TOOLS[name] for name in names]
    raise ValueError("it needs a prompt and at least one tool")


settings = kit.LiveConfig(SETTINGS, read_settings)


@kit.tool(effect="read", seconds=BUDGET / 2, check=check_figures)
async def query_sales(query: Json) -> Json:
    return await post(os.environ["SALES_DB_URL"] + "/query", query)


@kit.tool(effect="keyed", seconds=BUDGET / 6)
async def audit(entry: Json) -> None:
    await post(os.environ["AUDIT_URL"] + "/entries", entry, {"Idempotency-Key": kit.idempotency_key()})


async def specialist(task: Json) -> Json:
    found: list[Json] = []

    async def look_up(query: Json) -> str:
        found.append(await query_sales(query))
        return json.dumps(found[-1])

    prompt, tools = settings.current
    reply = sourced(await converse(ask_model, prompt, task["question"], tools, look_up), found)
    await audit({"requestId": task["requestId"], "read": "sales"})
    return reply


async def until_retired() -> None:
    reloading = asyncio.create_task(settings.watch(POLL_SECONDS))
    await lifecycle.until_retired()
    reloading.cancel()


if __name__ == "__main__":
    serve(hardened(specialist, failure_status=502), until=until_retired)
