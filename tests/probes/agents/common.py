"""What the agents of every framework share. Run alone, it is their scripted model."""

import json
import os
import re
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from chaos_agents import probes


def sales(region: str) -> str:
    """Look up the units sold in a region."""
    with Path(os.environ["LOOKUPS"]).open("a") as lookups:
        lookups.write(f"{probes.trace_headers().get('traceparent')}\n")
    return {"North": "1250 units", "South": "430 units"}[region]


def serve(answer):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply({})

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            try:
                with probes.traced(self.headers["traceparent"]):
                    self.reply(answer(body))
            except (probes.InjectedError, ConnectionResetError) as error:
                self.reply({"answer": f"Error: {error}"})

        def reply(self, body):
            data = json.dumps(body).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()


def complete(body):
    """It calls its first tool, and repeats the result. With no tool it repeats the question."""
    messages = body["messages"]
    results = [each["content"] for each in messages if each["role"] == "tool"]
    question, region = re.findall(r"(What sold in the (North|South)\?)", json.dumps(messages))[-1]
    said = {"role": "assistant", "content": results[-1] if results else question}
    if body.get("tools") and not results:
        tool = body["tools"][0]["function"]
        known = {"region": region, "task": question, "context": "", "coworker": "specialist"}
        arguments = json.dumps({name: known[name] for name in tool["parameters"]["properties"]})
        call = {
            "id": uuid.uuid4().hex,
            "type": "function",
            "function": {"name": tool["name"], "arguments": arguments},
        }
        said |= {"content": None, "tool_calls": [call]}
    choice = {"index": 0, "message": said, "finish_reason": "tool_calls" if "tool_calls" in said else "stop"}
    usage = {"prompt_tokens": 5, "completion_tokens": 2, "total_tokens": 7}
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 1,
        "model": "gpt-4o-mini-2024-07-18",
        "choices": [choice],
        "usage": usage,
    }


if __name__ == "__main__":
    serve(complete)
