"""The load's control port. Work lasts only as long as the connection that ordered it."""

import contextlib
import gc
import json
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import gevent
from gevent.event import Event
from gevent.pywsgi import WSGIServer
from locust.env import Environment

from chaos_agents.control.access import is_authorised, server_tls
from chaos_agents.control.messages import LEASE_SECONDS, Batch, ReadOrder
from chaos_agents.control.setup import ControlSetup
from chaos_agents.history.file import encode
from chaos_agents.load.addresses import BriefMemory
from chaos_agents.load.user import Emit, TaskSender

_FIRST_CONTACT_SECONDS = 120.0
_BATCH_SECONDS = 0.01


class _QuietServer(WSGIServer):
    def wrap_socket_and_handle(self, client_socket: Any, address: Any) -> None:
        # A probe, or anyone without the certificate, fails the handshake. That is no news.
        with contextlib.suppress(OSError):
            super().wrap_socket_and_handle(client_socket, address)


class LoadServer:
    def __init__(self, setup: ControlSetup) -> None:
        self._setup = setup
        # By default gevent keeps the stack that started each greenlet, and each task starts two.
        gevent.config.track_greenlet_tree = False
        # The collector need not walk what was imported, nor the tasks in flight every few tasks.
        gc.freeze()
        gc.set_threshold(20_000)
        gevent.get_hub().resolver = BriefMemory()  # type: ignore[assignment]
        self._expires = time.monotonic() + _FIRST_CONTACT_SECONDS
        self._runner = Environment(user_classes=[TaskSender]).create_local_runner()
        self._runner.spawn_users({TaskSender.__name__: 1})
        self._user: TaskSender = next(iter(self._runner.user_greenlets)).args[0]

    def serve_until_abandoned(self) -> None:
        tls: dict[str, Any] = {"ssl_context": context} if (context := server_tls(self._setup)) else {}
        server = _QuietServer((self._setup.host, self._setup.port), self._application, log=None, **tls)
        server.start()
        while time.monotonic() < self._expires:
            gevent.sleep(0.2)
        server.stop(timeout=0)

    def _application(self, request: dict[str, Any], start: Callable[..., Any]) -> Iterable[bytes]:
        if not is_authorised(self._setup, request.get("HTTP_AUTHORIZATION", "")):
            start("401 Unauthorized", [])
            return [b"only the engine of this run may command the load"]
        self._expires = time.monotonic() + LEASE_SECONDS
        start("200 OK", [])
        if request["PATH_INFO"] == "/batches":
            return self._events_of(
                self._user.send_batch, Batch.model_validate(json.load(request["wsgi.input"]))
            )
        if request["PATH_INFO"] == "/reads":
            return self._events_of(
                self._user.read_state, ReadOrder.model_validate(json.load(request["wsgi.input"]))
            )
        if request["PATH_INFO"] == "/hold":
            self._user.hold.set()
        return [b"\n"]

    def _events_of(self, work: Callable[[Any, Emit], None], order: object) -> Iterator[bytes]:
        lines: list[bytes] = []
        ended = Event()
        job = gevent.Greenlet(work, order, lambda event: lines.append(encode(event)))
        job.link(lambda _: ended.set())
        self._user.jobs.put(job)
        idle = 0
        try:
            while lines or not ended.is_set():
                ended.wait(_BATCH_SECONDS)
                idle = 0 if lines else idle + 1
                if lines or idle % 50 == 0:
                    batch, lines[:] = b"".join(lines), []
                    yield batch or b"\n"
        finally:
            job.kill(block=False)
