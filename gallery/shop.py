"""What every agent of the gallery talks to: a till that honours idempotency keys, and a scripted model."""

import json
import os
import re
import uuid

from aiohttp import web

keys = set()


async def pay(request):
    amount, key = (await request.json())["amount"], request.headers.get("Idempotency-Key")
    is_repeat = key is not None and key in keys
    keys.add(key)
    return web.json_response({"paid": amount, "repeat": is_repeat})


def next_message(asked):
    """It pays the amount in the question, and then says what the tool said."""
    said = json.dumps(asked["messages"])
    arguments = json.dumps({"amount": int(re.findall(r"Pay (\d+)", said)[-1])})
    if "Final Answer" in said:
        paid = re.findall(r"Observation: (Paid \d+|\W*I encountered an error)", said)
        action = f"Final Answer: {paid[-1]}" if paid else f"Action: pay\nAction Input: {arguments}"
        return {"content": f"Thought: I know what to do.\n{action}"}
    results = [message["content"] for message in asked["messages"] if message["role"] == "tool"]
    if results:
        return {"content": results[-1] if "Paid" in str(results[-1]) else "There was an error."}
    if not asked.get("tools"):
        return {"content": arguments}
    function = {"name": "pay", "arguments": arguments}
    return {
        "content": None,
        "tool_calls": [{"id": uuid.uuid4().hex, "type": "function", "function": function}],
    }


def deltas(message):
    """In pieces like a tokenizer's, which splits long numbers."""

    def pieces(text):
        return re.findall(r"\d\d?|[^\W\d]+|\W+", text)

    if message["content"]:
        return [{"role": "assistant"}, *({"content": piece} for piece in pieces(message["content"]))]
    (call,) = message["tool_calls"]
    opening = call | {"index": 0, "function": {"name": "pay", "arguments": ""}}
    rest = [{"index": 0, "function": {"arguments": piece}} for piece in pieces(call["function"]["arguments"])]
    return [{"role": "assistant", "tool_calls": [opening]}, *({"tool_calls": [each]} for each in rest)]


async def complete(request):
    asked = await request.json()
    message = {"role": "assistant", **next_message(asked)}
    envelope = {"id": uuid.uuid4().hex, "created": 1, "model": asked["model"]}
    end = {"index": 0, "finish_reason": "stop" if message["content"] else "tool_calls"}
    if not asked.get("stream"):
        usage = {"prompt_tokens": 20, "completion_tokens": 5, "total_tokens": 25}
        whole = {"object": "chat.completion", "choices": [end | {"message": message}], "usage": usage}
        return web.json_response(envelope | whole)
    choices = [{"index": 0, "delta": each, "finish_reason": None} for each in deltas(message)]
    chunks = [
        envelope | {"object": "chat.completion.chunk", "choices": [each]}
        for each in [*choices, end | {"delta": {}}]
    ]
    events = "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])
    return web.Response(text=events, content_type="text/event-stream")


if __name__ == "__main__":
    app = web.Application()
    app.add_routes([web.post("/pay", pay), web.post("/v1/chat/completions", complete)])
    web.run_app(app, host="127.0.0.1", port=int(os.environ["PORT"]), print=None)
