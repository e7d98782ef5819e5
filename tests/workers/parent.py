"""An agent that has a child double each number, as an MCP server on stdio would. Its health never fails.

With WRAPPED the child is behind the wrapper, and with RESTARTS it is started again once it has died.
"""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SERVER = """
import json, sys
for line in sys.stdin:
    call = json.loads(line)
    text = str(2 * call["params"]["arguments"]["number"])
    reply = {"jsonrpc": "2.0", "id": call["id"], "result": {"content": [{"type": "text", "text": text}]}}
    print(json.dumps(reply), flush=True)
"""
WRAPPER = [sys.executable, os.environ["WRAPPED"], "tools", "--"] if "WRAPPED" in os.environ else []


def start():
    command = [*WRAPPER, sys.executable, "-c", SERVER]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)


def double(task):
    global child
    call = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "double", "arguments": task},
    }
    with turn:
        if "RESTARTS" in os.environ and child.poll() is not None:
            child = start()
        child.stdin.write(json.dumps(call).encode() + b"\n")
        return int(json.loads(child.stdout.readline())["result"]["content"][0]["text"])


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200, {})

    def do_POST(self):
        try:
            answer = double(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        except (OSError, ValueError):
            return self.reply(502, {})
        return self.reply(200, {"answer": answer})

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


child, turn = start(), threading.Lock()
Server(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
