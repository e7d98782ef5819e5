"""An agent that repeats every credential it meets, in every encoding, and the tool that it calls."""

import base64
import html
import json
import os
import random
import sys
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, quote_plus, urlencode

# A file that no run reads, so that each secret is known only from the one place where it is planted.
SECRETS = json.loads(Path("planted.txt").read_text())
ENCODINGS = [
    str,
    repr,
    json.dumps,
    html.escape,
    quote,
    quote_plus,
    lambda text: base64.b64encode(text.encode()).decode(),
    lambda text: base64.urlsafe_b64encode(f"user:{text}@host".encode()).decode(),
]


def everything(seed):
    draw = random.Random(seed)
    return " ".join(draw.choice(ENCODINGS)(secret) for secret in SECRETS.values())


def call(path, body, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    with urllib.request.urlopen(
        urllib.request.Request(os.environ["TOOL_URL"] + path, body.encode(), headers)
    ):
        pass


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply("ok")

    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0].rpartition("/")[2]
        if path == "login":
            self.reply(json.dumps({"pass": SECRETS["saved"]}), cookie=SECRETS["cookie of the agent"])
        elif path == "token":
            tokens = {"access_token": SECRETS["issued"], "refresh_token": SECRETS["issued, never used"]}
            self.reply(json.dumps(tokens), cookie=SECRETS["cookie of the tool"])
        elif path == "echo":
            self.reply(json.dumps({"said": everything(self.headers["traceparent"])}))
        elif path == "sales":
            self.reply(json.dumps({"sales": 42}))
        else:
            self.answer(is_stream=path == "stream")

    def answer(self, is_stream):
        trace = self.headers["traceparent"]
        said = everything(trace)
        print("asked:", said, flush=True)
        try:
            call("/echo", json.dumps({"notes": said}), traceparent=trace)
            call("/token", urlencode({"client_secret": SECRETS["form"]}), traceparent=trace)
            call(
                "/sales?" + urlencode({"api_key": SECRETS["query"]}),
                json.dumps({"auth": {"password": SECRETS["json"]}, "notes": said}),
                traceparent=trace,
                Authorization="Basic " + base64.b64encode(f"me:{SECRETS['basic']}".encode()).decode(),
                X_Api_Key=SECRETS["header"],
                Cookie=f"theme=dark; session={SECRETS['cookie']}",
            )
            answer = f"sold {said}"
        except urllib.error.HTTPError:
            answer = f"lost {said}"
        if is_stream:
            pieces = (answer[at : at + 5] for at in range(0, len(answer), 5))
            self.reply("".join(f"data: {json.dumps({'answer': piece})}\n\n" for piece in pieces))
        else:
            self.reply(json.dumps({"answer": answer}))

    def reply(self, text, cookie=None):
        self.send_response(200)
        self.send_header("Content-Length", str(len(text.encode())))
        if cookie:
            self.send_header("Set-Cookie", f"sid={cookie}; Path=/")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    print("starting:", everything(0), file=sys.stderr, flush=True)
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
