"""An agent that has a tool double a number, and that tool.

With PASS it wants that in X-Pass, and is careless with it. With NOISY it gets 5% of its answers wrong.
With ONCE_IN and TWICE_IN it books each task once in that Postgres, and twice in that Redis.
"""

import json
import os
import urllib.request
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

if "ONCE_IN" in os.environ:
    import psycopg
    import redis

    database = psycopg.connect(os.environ["ONCE_IN"], autocommit=True)
    queue = redis.Redis.from_url(os.environ["TWICE_IN"], single_connection_client=True)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200, {})

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/double":
            return self.reply(200, asked | {"answer": 2 * asked["number"]})
        shown = self.headers["X-Pass"]
        if shown != os.environ.get("PASS"):
            return self.reply(401, {})
        print("let in with", shown, flush=True)
        body = json.dumps(asked | {"caller": shown}).encode()
        trace = {"traceparent": self.headers["traceparent"]}
        with urllib.request.urlopen(urllib.request.Request(os.environ["TOOL_URL"], body, trace)) as reply:
            found = json.load(reply)
        # By the task's number, so that every run has the same mistakes.
        if "NOISY" in os.environ and zlib.crc32(str(asked["serial"]).encode()) % 20 == 0:
            found["answer"] += 1
        if "ONCE_IN" in os.environ:
            database.execute("INSERT INTO booked VALUES (%s)", [asked["id"]])
            queue.rpush("booked", asked["id"], asked["id"])
        return self.reply(200, found)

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


Server(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
