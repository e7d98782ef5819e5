"""An agent that has a tool double a number, and that tool. Variables change how they behave."""

import json
import os
import subprocess
import sys
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def claims(name):
    """True for exactly one of the replicas."""
    try:
        Path(name).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/eight":
            return self.ask(b'{"number": 4}')
        return self.reply(503 if is_moody and has_worked.is_set() else 200, {})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/double":
            return self.reply(200, {"answer": 2 * json.loads(body)["number"]})
        if self.path == "/away":
            self.send_response(307)
            self.send_header("Location", f"{os.environ['TOOL_URL']}/double")
            self.send_header("Content-Length", "0")
            return self.end_headers()
        if self.path == "/cut":
            return self.reply(200, {"answer": "42 70"}, missing=10)
        if self.path == "/echo":
            print("called with", os.environ["MODEL_API_KEY"])
            return self.reply(200, {"answer": f"[red]\x1b[2J<b>\x00 {self.headers['Authorization']}"})
        return self.ask(body)

    def ask(self, body):
        has_worked.set()
        url = os.environ.get("FIXED_URL") or os.environ["TOOL_URL"]
        if is_broken.is_set():
            return self.reply(500, {})
        try:
            with urllib.request.urlopen(f"{url}/double", body) as answer:
                return self.reply(200, json.load(answer))
        except OSError:
            if "STAYS_BROKEN" in os.environ:
                is_broken.set()
            return self.reply(502, {})

    def reply(self, status, document, missing=0):
        content = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content) + missing))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


has_worked, is_broken = threading.Event(), threading.Event()
is_moody = "ONE_TURNS_UNHEALTHY" in os.environ and claims("moody")
if "HAS_DAEMON" in os.environ:
    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=True)
Server((os.environ.get("DOUBLER_HOST", "127.0.0.1"), int(os.environ["PORT"])), Handler).serve_forever()
