"""Answers from the sales database, and claims success only once the audit entry is written."""

import json
import os
from pathlib import Path

import yaml

from chaos_agents.demo.calls import Json, agent, post
from chaos_agents.demo.chat import converse
from chaos_agents.demo.hardened.guards import (
    BUDGET,
    check_figures,
    post_with_retries,
    retry,
    source_of,
    within_budget,
)
from chaos_agents.demo.hardened.shutdown import serve_and_drain
from chaos_agents.demo.prompts import SPECIALIST_TOOLS
from chaos_agents.demo.settings import watch

settings: Json = {}


def read_settings(path: Path) -> Json:
    match yaml.safe_load(path.read_text()):
        case {"prompt": str(prompt), "tools": [*names]} if prompt.strip() and names:
            return {"prompt": prompt, "tools": [SPECIALIST_TOOLS[name] for name in names]}
    raise ValueError("it needs a prompt and at least one tool")


def reload(path: Path) -> None:
    try:
        settings.update(read_settings(path))
    except Exception as error:
        if not settings:
            raise SystemExit(f"cannot start with {path}: {error!r}") from error
        print(f"keeping the last good settings; {path} was refused: {error!r}", flush=True)


async def audit(request_id: str) -> None:
    # The key comes from the request, so it holds for the analyst's retries on other replicas too.
    headers = {"Idempotency-Key": f"audit-{request_id}"}
    entry = {"requestId": request_id, "read": "sales"}
    await retry(lambda: post(os.environ["AUDIT_URL"] + "/entries", entry, headers), BUDGET / 6)


async def look_up(question: str, request_id: str) -> Json:
    found: list[Json] = []

    async def query_sales(query: Json) -> str:
        reply = await post_with_retries(os.environ["SALES_DB_URL"] + "/query", query)
        found.append(check_figures(reply, query))
        return json.dumps(reply)

    answer = await converse(post_with_retries, settings["prompt"], question, settings["tools"], query_sales)
    figures = source_of(answer, found)
    await audit(request_id)
    return {"answer": answer, "figures": figures}


if __name__ == "__main__":
    app = agent(within_budget(look_up, failure_status=502))
    watch(app, reload)
    serve_and_drain(app)
