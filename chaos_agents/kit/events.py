"""One event for each step of a task, and where events go."""

import atexit
import contextlib
import functools
import http.client
import json
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

SHIM_VARIABLE = "CHAOS_AGENTS_SHIM_URL"
_MOST_WAITING = 5000
# Its texts then fit into a request of 1 MiB, however they are escaped.
_BATCH = 40


@dataclass(frozen=True)
class Event:
    """One step of a task, or its end, with credentials masked."""

    time: float
    task: str
    agent: str
    step: int
    """Its place among the task's events."""
    type: Literal["model", "tool", "alert", "repair", "task"]
    action: str
    """The name of the model, tool, rule or repairer."""
    input: str = ""
    status: str = ""
    """ok or error; at the end of a task, the task's status."""
    error: str = ""
    duration: float = 0.0
    tokens: int = 0
    repairs: int = 0
    repair_tokens: int = 0
    trace: str = ""

    def to_json(self) -> str:
        """As one line."""
        return json.dumps(vars(self))


Sink = Callable[[Event], object]


def to_shim(event: Event) -> None:
    """Does nothing where there is no shim."""
    if url := os.environ.get(SHIM_VARIABLE):
        _courier(url, os.getpid()).add(event)


class _Courier:
    """Posts from a thread, so that no task waits for the shim. What cannot be delivered is counted."""

    def __init__(self, url: str) -> None:
        self._address = urlsplit(url).netloc
        self._waiting: list[Event] = []
        self._lost = 0
        self._news = threading.Condition()
        self._sending = threading.Lock()
        threading.Thread(target=self._run, name="chaos-agents-kit", daemon=True).start()
        atexit.register(self._deliver)

    def add(self, event: Event) -> None:
        with self._news:
            if len(self._waiting) < _MOST_WAITING:
                self._waiting.append(event)
            else:
                self._lost += 1
            self._news.notify()

    def _run(self) -> None:
        while True:
            with self._news:
                self._news.wait_for(lambda: self._waiting)
            time.sleep(0.1)
            self._deliver()

    def _deliver(self) -> None:
        with self._sending:
            with self._news:
                events, self._waiting, lost, self._lost = self._waiting, [], self._lost, 0
            while events and self._post(events[:_BATCH], lost):
                events, lost = events[_BATCH:], 0
            with self._news:
                self._lost += lost + len(events)

    def _post(self, events: list[Event], lost: int) -> bool:
        body = json.dumps([vars(events[0]) | {"lost": lost}, *map(vars, events[1:])]).encode()
        try:
            with contextlib.closing(http.client.HTTPConnection(self._address, timeout=1)) as connection:
                connection.request("POST", "/events", body, {"Content-Type": "application/json"})
                return connection.getresponse().status < 300
        except (OSError, http.client.HTTPException):
            return False


@functools.cache
def _courier(url: str, _process: int) -> _Courier:
    """One for each process, since a thread does not survive a fork."""
    return _Courier(url)
