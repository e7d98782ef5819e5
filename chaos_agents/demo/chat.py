"""The tool-calling loop, on the OpenAI chat API."""

import json
import os
from collections.abc import Awaitable, Callable

from chaos_agents.demo.calls import Json, post

MAX_TURNS = 4


async def complete(messages: list[Json], tools: list[Json]) -> Json:
    url = os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1").rstrip("/") + "/chat/completions"
    key = os.environ.get("OPENAI_API_KEY")
    body: Json = {"model": os.environ.get("OPENAI_MODEL", "gpt-4o-mini"), "messages": messages}
    if tools:  # the API refuses an empty list
        body["tools"] = tools
    return await post(url, body, {"Authorization": f"Bearer {key}"} if key else {})


async def converse(
    ask_model: Callable[[list[Json], list[Json]], Awaitable[Json]],
    prompt: str,
    question: str,
    tools: list[Json],
    run_tool: Callable[[Json], Awaitable[str]],
) -> str:
    """Put the question to the model and run the tool calls that it makes, until it answers."""
    messages: list[Json] = [{"role": "system", "content": prompt}, {"role": "user", "content": question}]
    for _ in range(MAX_TURNS):
        message = (await ask_model(messages, tools))["choices"][0]["message"]
        if not message.get("tool_calls"):
            return str(message["content"] or "")
        messages.append(message)
        for call in message["tool_calls"]:
            result = await run_tool(json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    raise RuntimeError(f"the model gave no answer in {MAX_TURNS} turns")
