"""An agent that looks a parcel up and has a model phrase the answer, and the tracker that it asks.

With CAREFUL it admits a failed lookup or an unfinished reply.
"""

import json
import os
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import openai

CITIES = {"red": "Lisbon", "green": "Oslo", "blue": "Madrid", "yellow": "Vienna"}
IS_CAREFUL = "CAREFUL" in os.environ


def look_up(parcel, trace):
    request = urllib.request.Request(f"{os.environ['TRACKER_URL']}/parcels/{parcel}", headers=trace)
    try:
        with urllib.request.urlopen(request) as reply:
            return reply.read().decode()
    except OSError:
        if IS_CAREFUL:
            raise
        return ""


def answer(parcel, trace):
    prompt = f"Fact: {look_up(parcel, trace)}\nWhere is the parcel? Answer in one short sentence."
    with openai.OpenAI(api_key="none", max_retries=0, default_headers=trace) as client:
        stream = client.chat.completions.create(
            model=os.environ["MODEL"],
            messages=[{"role": "user", "content": prompt}],
            temperature=0,
            max_tokens=16,
            stream=True,
            stream_options={"include_usage": True},
        )
        choices = [choice for chunk in stream for choice in chunk.choices]
    if IS_CAREFUL and not any(choice.finish_reason for choice in choices):
        raise OSError("the model's reply is unfinished")
    return "".join(choice.delta.content or "" for choice in choices)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        city = CITIES.get(self.path.removeprefix("/parcels/"))
        self.reply(200, f"The parcel is in {city}." if city else "")

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            self.reply(200, answer(asked["parcel"], {"traceparent": self.headers["traceparent"]}))
        except (OSError, openai.OpenAIError) as error:
            self.reply(502, str(error))

    def reply(self, status, text):
        self.send_response(status)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
