"""A front that keeps its own queue, and with QUEUE_URL the worker that polls it. It needs no Redis."""

import contextlib
import itertools
import json
import os
import queue
import signal
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

jobs, answers, numbers = queue.Queue(), {}, itertools.count()


class Front(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200, {})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            if self.path == "/take":
                return self.reply(200, jobs.get(timeout=0.2))
            if self.path == "/done":
                return self.reply(200, answers[body["job"]].put(body["reply"]))
            own = answers[number := next(numbers)] = queue.Queue()
            jobs.put({"job": number, "task": body})
            return self.reply(200, own.get(timeout=2))
        except queue.Empty:
            return self.reply(200 if self.path == "/take" else 504, {})

    def reply(self, status, document):
        content = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


def post(variable, path, document):
    with urllib.request.urlopen(os.environ[variable] + path, json.dumps(document).encode(), 1) as reply:
        return json.load(reply)


def work():
    is_retired = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: is_retired.set())
    while not is_retired.wait(0.01):
        with contextlib.suppress(OSError, ValueError):
            if job := post("QUEUE_URL", "/take", {}):
                post("QUEUE_URL", "/done", job | {"reply": post("TOOL_URL", "/double", job["task"])})


if "QUEUE_URL" in os.environ:
    work()
else:
    Server((os.environ.get("DOUBLER_HOST", "127.0.0.1"), int(os.environ["PORT"])), Front).serve_forever()
