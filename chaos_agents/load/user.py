"""The Locust user. Locust's own model is closed, so this one user starts a greenlet for each arrival."""

import contextlib
import time
from collections.abc import Callable
from typing import Any

import gevent
from gevent.pool import Group
from gevent.queue import Queue
from locust import FastHttpUser, task

from chaos_agents.base.credentials import Scrubber
from chaos_agents.control.messages import Batch, ReadOrder
from chaos_agents.history.events import FromLoad, StateRead, TaskEnded
from chaos_agents.load.http import Fetched, fetch
from chaos_agents.load.tasks import TaskMaker
from chaos_agents.protocols.messages import BODY_LIMIT

Emit = Callable[[FromLoad], None]

_LONGEST_REPLY = 1024 * 1024
# A hung task keeps its connection this much longer, so that the snapshot still finds it stuck.
_LINGER_SECONDS = 0.5
# All tasks are timed on one clock that never steps.
_EPOCH = time.time() - time.monotonic()


class TaskSender(FastHttpUser):
    host = "http://localhost"  # Locust insists on one; every order names its own.

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.jobs: Queue[gevent.Greenlet[..., None]] = Queue()
        self._makers: dict[str, TaskMaker] = {}
        self._scrubber = Scrubber()

    @task
    def start_next_job(self) -> None:
        self.jobs.get().start()

    def send_batch(self, batch: Batch, emit: Emit) -> None:
        maker = self._makers.setdefault(batch.run, TaskMaker(batch.run))
        running, began = Group(), time.monotonic()
        try:
            for index in range(batch.count):
                planned = began + index / batch.load.rate
                gevent.sleep(max(0.0, planned - time.monotonic()))
                running.spawn(self._send, batch, maker, batch.first + index, planned, emit)
            running.join()
        finally:
            running.kill(block=False)

    def _send(self, batch: Batch, maker: TaskMaker, number: int, planned: float, emit: Emit) -> None:
        prepared = maker.prepare(batch, number, _EPOCH + planned)
        sent, scrubber = prepared.event, self._scrubber
        scrubber.learn(prepared.headers.items())
        scrubber.learn_query(prepared.path)
        sent.path, sent.body = scrubber.scrub(sent.path), scrubber.scrub(sent.body)
        sent.lag = round(time.monotonic() - planned, 6)
        emit(sent)
        url = batch.url + prepared.path
        request = gevent.spawn(fetch, self, sent.method, url, prepared.headers, prepared.body, _LONGEST_REPLY)
        try:
            request.join(max(0.0, planned + batch.load.deadline - time.monotonic()))
            ended = TaskEnded(number, round(time.monotonic() - planned, 6))
            if request.ready():
                self._fill(ended, request.get())
            else:
                ended.failure = "deadline"
            maker.learn(sent, ended)
            emit(ended)
        finally:
            if not request.ready():
                gevent.spawn_later(_LINGER_SECONDS, request.kill)

    def _fill(self, ended: TaskEnded, fetched: Fetched) -> None:
        ended.status, ended.body = fetched.status, self._scrubber.scrub(fetched.body)
        if fetched.broke:
            ended.failure, ended.detail = "connection", fetched.broke
        elif fetched.too_large:
            ended.failure, ended.detail = "tooLarge", "its reply is larger than 1 MiB"

    def read_state(self, order: ReadOrder, emit: Emit) -> None:
        fetched = Fetched(broke="no reply in time")
        with contextlib.suppress(gevent.Timeout), gevent.Timeout(order.seconds):
            fetched = fetch(self, "GET", order.url, {"Accept-Encoding": "identity"}, "", BODY_LIMIT)
        if fetched.too_large:
            fetched = Fetched(broke="a reply larger than 8 MiB")
        emit(
            StateRead(
                order.rule, order.when, fetched.status, self._scrubber.scrub(fetched.body), fetched.broke
            )
        )
