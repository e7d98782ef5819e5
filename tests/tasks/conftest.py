"""One real load process for all these tests, commanded as the engine would, and servers for it to call."""

import itertools
import json
import os
import subprocess
import sys
import threading
import time
import urllib.request
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from chaos_agents.base.identity import TaskNames
from chaos_agents.base.model import SETUP_VARIABLE
from chaos_agents.base.scrubber import Scrubber
from chaos_agents.control.messages import Batch
from chaos_agents.control.setup import ControlSetup
from chaos_agents.engine.masking import EventMasker
from chaos_agents.grading.grades import Grade, grade_reply
from chaos_agents.history.events import TaskEnded, TaskSent
from chaos_agents.spec.files import parse_campaign
from chaos_agents.spec.sources import HeaderSource
from chaos_agents.stages.local.ports import free_port
from tests.support.campaigns import campaign
from tests.support.histories import NAMES

_RUN = "abcdefgh"
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Done:
    sent: TaskSent
    ended: TaskEnded
    grade: Grade
    history: str


class LoadProcess:
    token = "planted-token-1234"
    """What `env: TOKEN` gives."""

    def __init__(self, more_variables=()):
        self._setup = ControlSetup(host="127.0.0.1", port=free_port(), secret="s")
        self._masker = EventMasker(Scrubber(), _RUN)
        self._numbers = itertools.count()
        variables = {
            SETUP_VARIABLE: self._setup.to_json(),
            HeaderSource(name="Any", env="TOKEN").variable: f"{self.token}\n",
            "no_proxy": "127.0.0.1",
            **dict(more_variables),
        }
        self._process = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("bad_names.py")], env=os.environ | variables
        )
        self._over = threading.Event()
        while not self._ping():
            assert self._process.poll() is None
            time.sleep(0.05)
        threading.Thread(target=self._renew, daemon=True).start()

    def _ask(self, path, body=None):
        url = f"http://127.0.0.1:{self._setup.port}{path}"
        with _DIRECT.open(urllib.request.Request(url, body, {"Authorization": "Bearer s"})) as reply:
            return reply.read()

    def _ping(self):
        try:
            return self._ask("/ping")
        except OSError:
            return None

    def _renew(self):
        while not self._over.wait(1):
            self._ping()

    def stop(self):
        self._over.set()
        self._process.kill()
        self._process.wait()

    def send(self, url, task, **load):
        """Sends one task, and grades it from its events alone."""
        written = campaign(load={"deadline": "60s", "tasks": [{"name": "t", **task}], **load})
        number, load = next(self._numbers), parse_campaign("test", written).spec.load
        batch = Batch(
            run=_RUN, seed=0, load=load, step="s", cycle=0, purpose="load", first=number, count=1, url=url
        )
        history = self._ask("/batches", json.dumps(batch.written()).encode())
        masked = self._masker.mask_lines([line for line in history.splitlines() if line])
        # On a busy machine, the load also reports its own stalls.
        sent, ended = (event for event, _ in masked if isinstance(event, TaskSent | TaskEnded))
        history = b"".join(line for _, line in masked)
        return Done(sent, ended, grade_reply(sent, ended, TaskNames(_RUN)), history.decode())

    def read(self, **order):
        """Reads a state, and gives the event as a history would hold it."""
        written = {"rule": "db", "when": "after", "url": "", "seconds": 30, "run": NAMES.run, **order}
        lines = self._ask("/reads", json.dumps(written).encode()).splitlines()
        ((event, _),) = self._masker.mask_lines(list(filter(None, lines)))
        return event


@pytest.fixture(scope="session")
def load():
    process = LoadProcess()
    yield process
    process.stop()


class Visit(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def serve(self):
        self.text = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.json = json.loads(self.text) if self.text.startswith("{") else None
        visits, script = self.server.visits, self.server.script
        visits.append(Seen(self.command, self.path, self.headers, self.json, self.client_address[1]))
        step = script[min(len(visits), len(script)) - 1]
        step(self) if callable(step) else self.reply(step)

    do_GET = do_POST = do_PUT = serve

    def reply(self, body, status=200, missing=0, **headers):
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content) + missing, **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(content)
        self.close_connection = bool(missing)

    def log_message(self, *_):
        pass


@dataclass
class Seen:
    method: str
    path: str
    headers: object
    json: object
    port: int


@pytest.fixture
def serve():
    """Starts a server that gives these replies in turn, and the last one ever after. Each is a body, or a
    function of the visit."""
    servers = []

    def serve(*script):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Visit)
        server.script, server.visits = script, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()
