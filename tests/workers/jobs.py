"""A web front that hands each task to a worker through Redis, and the job, which has a tool double a number.

QUEUE says whose worker takes it: `celery -A jobs worker`, `rq worker`, or `jobs.py work` with its DEFECT.
"""

import contextlib
import itertools
import json
import os
import signal
import sys
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import redis

URL, QUEUE, DEFECT = os.environ["REDIS_URL"], os.environ.get("QUEUE"), os.environ.get("DEFECT")
WAIT = float(os.environ.get("WAIT", "1.5"))
store, numbers, kept = redis.Redis.from_url(URL, socket_timeout=None), itertools.count(), []


def double(key, task):
    try:
        with urllib.request.urlopen(
            f"{os.environ['TOOL_URL']}/double", json.dumps(task).encode(), 5
        ) as reply:
            store.rpush(key, reply.read())
    except OSError:
        store.rpush(key, "")
        if DEFECT == "leaks":
            kept.append(os.open(os.devnull, os.O_RDONLY))


if QUEUE == "celery":
    from celery import Celery

    app = Celery(broker=URL)
    job = app.task(double, name="double")
elif QUEUE == "rq":
    import rq


def hand_over(key, task):
    if QUEUE == "celery":
        job.delay(key, task)
    elif QUEUE == "rq":
        rq.Queue(connection=store).enqueue("jobs.double", key, task)
    elif QUEUE == "stream":
        store.xadd("jobs", {"job": json.dumps([key, task])})
    else:
        store.rpush("jobs", json.dumps([key, task]))


class Front(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200, b"{}")

    def do_POST(self):
        task = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        hand_over(key := f"answer:{os.getpid()}:{next(numbers)}", task)
        _, answer = store.blpop(key, WAIT) or (key, b"")
        self.reply(200 if answer else 504, answer or b"{}")

    def reply(self, status, content):
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


def take_from_the_stream():
    entries = [] if DEFECT == "never reclaims" else store.xautoclaim("jobs", "all", "me", 300)[1]
    for _, news in store.xreadgroup("all", "me", {"jobs": ">"}, 1, 100):
        entries += news
    for name, fields in entries:
        double(*json.loads(fields[b"job"]))
        store.xack("jobs", "all", name)


def work():
    is_retired, settings = threading.Event(), {"queue": "jobs"}

    def reload(*_):
        read = json.loads(Path(os.environ["SETTINGS"]).read_text())
        if read["queue"] == "jobs" or DEFECT == "takes any config":
            settings.update(read)

    if QUEUE == "stream":
        with contextlib.suppress(redis.ResponseError):
            store.xgroup_create("jobs", "all", 0, mkstream=True)
    signal.signal(signal.SIGHUP, reload)
    signal.signal(
        signal.SIGTERM, signal.SIG_IGN if DEFECT == "never retires" else lambda *_: is_retired.set()
    )
    while not is_retired.is_set():
        if QUEUE == "stream":
            take_from_the_stream()
        elif taken := store.blpop(settings["queue"], 0.2):
            double(*json.loads(taken[1]))


if __name__ == "__main__":
    work() if "work" in sys.argv else Server(("127.0.0.1", int(os.environ["PORT"])), Front).serve_forever()
