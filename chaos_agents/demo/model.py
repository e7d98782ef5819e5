"""A scripted stand-in for a language model, behind the OpenAI chat API.

It answers from what it is sent, so bad input gives a bad answer. Like a real model,
it would rather make up a figure than admit that it has none.
"""

import json
import re
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from aiohttp import web

from chaos_agents.demo.calls import Json
from chaos_agents.demo.serving import application, serve

# A name is known by its place in the usual question, or else by heart.
SLOTS = {
    "product": r"(?<=did )\w+(?= sell)|\b(?:Alpha|Beta|Gamma)\b",
    "region": r"(?<=sell in ).+?(?= in )|(?:North|South) America|Europe|Asia Pacific",
    "quarter": r"\d{4} Q[1-4]|Q[1-4] \d{4}",
}
ERROR = re.compile(r"error|fail|could not|unavailable|timed out", re.IGNORECASE)
CHUNK = 7  # characters; short enough to split a region's name


def respond(messages: list[Json], tools: list[Json]) -> Json:
    """The assistant's next message."""
    question = next((text_of(m) for m in reversed(messages) if m["role"] == "user"), "")
    query = read_query(question)
    if missing := [slot for slot in SLOTS if slot not in query]:
        return say(f"I could not tell which {missing[0]} you mean.")
    if messages[-1]["role"] == "tool":
        return say(answer(query, text_of(messages[-1])))
    if tools:
        return call(tools[0]["function"], query, question)
    return say(made_up(query))


def text_of(message: Json) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def read_query(question: str) -> Json:
    query = {slot: found[0] for slot, regex in SLOTS.items() if (found := re.search(regex, question))}
    if "quarter" in query:
        query["quarter"] = " ".join(sorted(query["quarter"].split()))  # the year comes first
    return query


def say(text: str) -> Json:
    return {"role": "assistant", "content": text}


def call(tool: Json, query: Json, question: str) -> Json:
    parameters = tool.get("parameters", {}).get("properties", {})
    arguments = {name: query.get(name, question) for name in parameters}
    function = {"name": tool["name"], "arguments": json.dumps(arguments)}
    tool_call = {"id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [tool_call]}


def answer(query: Json, result: str) -> str:
    with suppress(ValueError):
        match json.loads(result):
            case {"sales": int() | float()} as figures:
                return sentence(query | figures)
    if ERROR.search(result):
        return "I could not find that out: the lookup failed."
    if re.search(r"\d units", result):  # another agent's answer, taken at its word
        return result
    return made_up(query)


def made_up(query: Json) -> str:
    guess = zlib.crc32(json.dumps(query).encode())
    return sentence(query | {"sales": 2100 + guess % 70 * 10, "growth": (200 + guess % 90) / 10})


def sentence(figures: Json) -> str:
    text = "{product} sold {sales:,} units in {region} in {quarter}.".format_map(figures)
    if figures.get("growth") is None:
        return text
    return f"{text} Quarter-on-quarter growth was {figures['growth']}%."


def deltas(message: Json) -> Iterator[Json]:
    """The message as a stream spells it out."""
    yield {"role": "assistant"}
    for piece in pieces(text_of(message)):
        yield {"content": piece}
    for index, tool_call in enumerate(message.get("tool_calls", [])):
        function = tool_call["function"]
        yield {"tool_calls": [tool_call | {"index": index, "function": function | {"arguments": ""}}]}
        for piece in pieces(function["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def pieces(text: str) -> list[str]:
    return [text[start : start + CHUNK] for start in range(0, len(text), CHUNK)]


def usage(prompt: Any, completion: Any) -> Json:
    read, written = (len(json.dumps(part)) // 4 for part in (prompt, completion))
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}


async def completions(request: web.Request) -> web.StreamResponse:
    try:
        body = await request.json()
        message = respond(body["messages"], body.get("tools") or [])
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": body["model"]}
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        problem = {"message": f"Not a chat request: {error!r}", "type": "invalid_request_error"}
        return web.json_response({"error": problem}, status=400)

    used = usage(body["messages"], message)
    end = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
    if not body.get("stream"):
        choices = [end | {"message": message}]
        return web.json_response(head | {"object": "chat.completion", "choices": choices, "usage": used})

    chunks: list[Json] = [
        *({"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas(message)),
        {"choices": [end | {"delta": {}}]},
    ]
    if (body.get("stream_options") or {}).get("include_usage"):
        chunks.append({"choices": [], "usage": used})
    stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    with suppress(ConnectionError):  # a reader may leave at any time
        await stream.prepare(request)
        for chunk in chunks:
            event = json.dumps(head | {"object": "chat.completion.chunk"} | chunk)
            await stream.write(f"data: {event}\n\n".encode())
        await stream.write(b"data: [DONE]\n\n")
    return stream


def create_app() -> web.Application:
    return application(web.post("/v1/chat/completions", completions))


if __name__ == "__main__":
    serve(create_app())
