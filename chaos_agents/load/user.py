"""The Locust user. Locust's own model is closed, so this one user starts a greenlet for each arrival."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import gevent
from gevent.event import Event
from gevent.pool import Group
from gevent.queue import Queue
from locust import User, task

from chaos_agents.base.identity import TaskNames
from chaos_agents.base.stalls import TICK_SECONDS, StallDetector
from chaos_agents.control.learned import Learned
from chaos_agents.control.messages import Batch, ReadOrder
from chaos_agents.grading.grades import grade_reply, next_matter, turns_of
from chaos_agents.grading.long_replies import LONGEST_REPLY, has_long_reply, shorten_replies
from chaos_agents.history.events import Disturbance, FromLoad, Obstacle, TaskEnded, TaskSent
from chaos_agents.load.addresses import address_wait
from chaos_agents.load.http import Connection
from chaos_agents.load.judging import rule_on
from chaos_agents.load.messages import Fetched, Outgoing
from chaos_agents.load.secrecy import LoadSecrets, headers_from
from chaos_agents.load.state import read_state
from chaos_agents.load.tasks import Prepared, TaskMaker
from chaos_agents.protocols.messages import BODY_LIMIT

Emit = Callable[[FromLoad | Learned], None]
_Result = TypeVar("_Result")

_LONGEST_GRADED_AT_ONCE = 32 * 1024
# A hung task keeps its connection this much longer, so that the snapshot still finds it stuck.
_LINGER_SECONDS = 0.5
_BURST = 16
_NOT_CONNECTED = "its request never reached the agent: no connection was made by the deadline"
_TOO_MANY_IN_FLIGHT = "The run was stopped at its limit of tasks in flight; see limits.inFlight."


def _read(
    read: Callable[[TaskSent, TaskEnded, TaskNames], _Result],
    sent: TaskSent,
    ended: TaskEnded,
    names: TaskNames,
) -> _Result:
    """Uses a thread for a regex or a long reply, which could hold up other tasks and make hangs of them."""
    conditions = (each for asked, _ in turns_of(sent, ended) for each in (*asked.expect, *asked.error_when))
    if any(each.kind == "regex" for each in conditions) or has_long_reply(ended, _LONGEST_GRADED_AT_ONCE):
        return gevent.get_hub().threadpool.apply(read, (sent, ended, names))
    return read(sent, ended, names)


class TaskSender(User):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.jobs: Queue[gevent.Greenlet[..., None]] = Queue()
        self.hold = Event()
        """Ends the batch early. Tasks in flight keep their deadline."""
        self._makers: dict[str, TaskMaker] = {}
        self._secrets = LoadSecrets()
        self._epoch = 0.0
        self._stalls = StallDetector()

    @task
    def start_next_job(self) -> None:
        self.jobs.get().start()

    def send_batch(self, batch: Batch, emit: Emit) -> None:
        maker = self._makers.setdefault(batch.run, TaskMaker(batch.run))
        running, began = Group(), time.monotonic() - batch.start_of(batch.origin)
        roomy = (batch.most_in_flight or batch.count) // 4
        self.hold.clear()
        self._secrets.learn_sources(batch.load.header_sources)
        self._secrets.tell(emit)
        # Tasks are timed on one clock that never steps back, and steps on only between batches.
        self._epoch, self._stalls = max(self._epoch, time.time() - time.monotonic()), StallDetector()
        watching = gevent.spawn(self._watch_for_stalls, batch, emit)
        try:
            for place, index in enumerate(range(batch.start, batch.count, batch.stride)):
                planned = began + batch.start_of(index)
                wait = planned - time.monotonic()
                # Tasks that are overdue start several to one turn of the event loop, which is cheaper.
                may_follow = wait < 0 and place % _BURST and len(running) < roomy
                if not may_follow and self.hold.wait(max(0.0, wait)):
                    break
                if len(running) == batch.most_in_flight:
                    emit(Obstacle(time.time(), batch.step, _TOO_MANY_IN_FLIGHT))
                    break
                if maker.can_send(batch, index):
                    running.spawn(self._send, batch, maker, batch.first + index, planned, emit)
            running.join()
        finally:
            watching.kill(block=False)
            running.kill(block=False)

    def _watch_for_stalls(self, batch: Batch, emit: Emit) -> None:
        while True:
            gevent.sleep(TICK_SECONDS)
            self._report_stall(batch, emit)

    def _report_stall(self, batch: Batch, emit: Emit) -> None:
        if seconds := self._stalls.tick():
            emit(
                Disturbance(self._epoch + time.monotonic() - seconds, batch.step, "the load stalled", seconds)
            )

    def _send(self, batch: Batch, maker: TaskMaker, number: int, planned: float, emit: Emit) -> None:
        prepared, load, secrets = (
            maker.prepare(batch, number, self._epoch + planned),
            batch.load,
            self._secrets,
        )
        sent, conversation = prepared.event, prepared.conversation
        sent.lag = round(time.monotonic() - planned, 6)
        emit(sent)
        connection = Connection(self, prepared.url, LONGEST_REPLY, cookies=prepared.cookies)
        talk = gevent.spawn(self._converse, batch, prepared, connection)
        try:
            talk.join(max(0.0, planned + load.deadline - time.monotonic()))
        finally:
            if talk.ready():
                talk.get()
            else:
                conversation.abandon()
                gevent.spawn_later(_LINGER_SECONDS, talk.kill)
        ended = conversation.ending(number, round(time.monotonic() - planned, 6))
        ended.address_wait = address_wait(talk)
        if ended.failure == "deadline" and connection.is_connecting and not ended.address_wait:
            ended.failure, ended.detail = "connection", _NOT_CONNECTED
        self._report_stall(batch, emit)
        # The engine knows from the campaign what a request holds, unless a reply has filled it.
        if conversation.saved or load.judge:
            secrets.learn_requests(conversation)
        maker.learn(sent, ended)
        # The judge's time is not the task's.
        while (
            load.judge
            and sent.purpose != "warmUp"
            and (matter := _read(next_matter, sent, ended, maker.names))
        ):
            ended.rulings += (rule_on(load.judge, secrets.for_the_judge(matter)),)
        grade = _read(grade_reply, sent, ended, maker.names)
        ended.grade, ended.grade_rule = (grade.outcome, grade.reason, grade.is_cut_short), grade.rule
        if grade.outcome == "error":
            prepared.cookies = connection.cookies
            ended.is_resumable = maker.keep_session(prepared, ended)
        if has_long_reply(ended):
            _read(shorten_replies, sent, ended, maker.names)
        secrets.tell(emit)
        emit(ended)

    def _converse(self, batch: Batch, prepared: Prepared, connection: Connection) -> None:
        always = headers_from(batch.load.headers_from) | prepared.headers
        with contextlib.closing(connection):

            def send(request: Outgoing) -> Fetched:
                fetched = connection.fetch(replace(request, headers=always | request.headers))
                if "set-cookie" in fetched.headers:
                    self._secrets.learn_cookies(str(connection.cookies))
                return fetched

            prepared.conversation.run(send, gevent.sleep)

    def read_state(self, order: ReadOrder, emit: Emit) -> None:
        headers = {"Accept-Encoding": "identity"} | headers_from(order.headers_from)

        def get(url: str) -> Fetched:
            with contextlib.closing(Connection(self, url, BODY_LIMIT)) as connection:
                return connection.fetch(Outgoing("GET", "", headers, ""))

        read = read_state(order, get)
        self._secrets.learn_sources(order.headers_from)
        if store := order.postgres or order.redis:
            self._secrets.learn_login(store)
        self._secrets.tell(emit)
        emit(read)
