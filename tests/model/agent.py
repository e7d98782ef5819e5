"""An agent that looks a fact up and has a model phrase the answer, and the tracker that it asks.

With CAREFUL it admits, in words, a failed lookup or an unfinished reply.
"""

import json
import os
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import openai

FACTS = {
    "red": "The red parcel is in Lisbon and the green one is in Oslo.",
    "blue": "The blue parcel left Madrid and is now in Vienna.",
    "lamps": "We have 42 lamps and 7 desks in stock.",
    "chairs": "We have 96 rugs and 1,250 chairs in stock.",
}
IS_CAREFUL = "CAREFUL" in os.environ


def look_up(item, trace):
    request = urllib.request.Request(f"{os.environ['TRACKER_URL']}/items/{item}", headers=trace)
    try:
        with urllib.request.urlopen(request) as reply:
            return reply.read().decode()
    except OSError:
        if IS_CAREFUL:
            raise
        return ""


def answer(client, item, question, trace):
    stream = client.chat.completions.create(
        model="smollm2",
        messages=[
            {"role": "system", "content": "Answer in one short sentence."},
            {"role": "user", "content": f"Lookup result: {look_up(item, trace)}\n{question}"},
        ],
        temperature=0.8,
        max_tokens=20,
        stream=True,
        stream_options={"include_usage": True},
        extra_headers=trace,
    )
    choices = [choice for chunk in stream for choice in chunk.choices]
    if IS_CAREFUL and not any(choice.finish_reason for choice in choices):
        raise OSError("the model's reply is unfinished")
    return "".join(choice.delta.content or "" for choice in choices)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(FACTS.get(self.path.removeprefix("/items/"), ""))

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            self.reply(
                answer(self.server.client, **asked, trace={"traceparent": self.headers["traceparent"]})
            )
        except (OSError, openai.OpenAIError):
            self.reply("Sorry, I could not look that up.")

    def reply(self, text):
        self.send_response(200)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler)
    server.client = openai.OpenAI(api_key="none", max_retries=0)
    server.serve_forever()
