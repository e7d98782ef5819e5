"""One task's requests, in turn. It is handed the way to send and to wait, and does no I/O itself."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from chaos_agents.base.substitution import as_text, fill_text
from chaos_agents.grading.admissions import has_failed_state
from chaos_agents.grading.grades import Answer
from chaos_agents.grading.long_replies import LONGEST_REPLY
from chaos_agents.history.events import Condition, StreamReading, TaskEnded, Turn
from chaos_agents.load.endpoints import endpoint_of
from chaos_agents.load.messages import Fetched, Outgoing, render
from chaos_agents.spec import requests
from chaos_agents.spec.load import Task

Send = Callable[[Outgoing], Fetched]
Pause = Callable[[float], object]

_A2A_POLL_SECONDS = 0.5
# In a path, these would lead to another resource however they were encoded.
_DOT_SEGMENTS = (".", "..")


class _Stop(Exception):
    """The task cannot go on. With no argument, its last reply shows why."""


class Conversation:
    def __init__(self, task: Task, values: dict[str, Any]) -> None:
        self._task = task
        self._script = task.script()
        self._is_one_request = len(self._script) == 1 and not self._script[0][1].save
        self._endpoint = endpoint_of(task)
        self._values = dict(values)
        self._turns: list[Turn] = []
        self._latest = Fetched()
        self._polls = 0
        self._stopped = ""
        self._is_abandoned = False
        self._outlined: list[tuple[Turn, Outgoing]] = []
        self.requests: list[Outgoing] = []
        """Those that were outlined or sent, for the credentials in them."""
        self.saved: dict[str, Any] = {}

    def outline(self) -> list[Turn]:
        """Every turn as far as it is known beforehand: a value that is yet to be saved keeps its name."""
        unknown = {name: f"$({name})" for _, exchange in self._script for name in exchange.save}
        rendered = [self._render(label, exchange, self._values | unknown) for label, exchange in self._script]
        self.requests += [outgoing for _, outgoing in rendered]
        # The first turn waits for no reply, so it can be sent as it was outlined.
        self._outlined = [] if unknown else rendered[:1]
        return [turn for turn, _ in rendered]

    def run(self, send: Send, pause: Pause) -> None:
        for index, (label, exchange) in enumerate(self._script):
            is_last = index == len(self._script) - 1
            try:
                self._take_turn(label, exchange, is_last, send, pause)
            except _Stop as stop:
                self._stopped = str(stop) or ("" if is_last else f"status {self._latest.status}")
                return

    def can_resume(self, failed_turn: int) -> bool:
        """Whether the failed request was a turn of a session. A task of one plain request has no session."""
        has_session = len(self._script) > 1 or self._endpoint is not None
        return has_session and isinstance(self._script[failed_turn][1], requests.Turn)

    def resumed(self, failed_turn: int, fresh_ids: dict[str, str]) -> "Conversation":
        """Asks that turn again in the same session, as a person would, and then those that were left out.

        An id that no other request holds names that request, and a server may store its failure under it.
        """
        uses = [str(exchange.request and exchange.request.written()) for _, exchange in self._script]
        own, others = uses.pop(failed_turn), "".join(uses)
        fresh = {
            name: new for name, new in fresh_ids.items() if f"$({name})" in own and f"$({name})" not in others
        }
        again = Conversation(self._task, self._values | fresh)
        has_gone_on = failed_turn < len(self._turns) - 1
        again._script = self._script[failed_turn : failed_turn + 1 if has_gone_on else None]
        if self._endpoint:
            again._endpoint = self._endpoint
            self._endpoint.hear_failure(
                None if has_gone_on else Answer(self._turns[-1], self._latest.body).said
            )
        return again

    def abandon(self) -> None:
        """The deadline has passed: nothing more is sent."""
        self._is_abandoned = True

    def ending(self, number: int, seconds: float) -> TaskEnded:
        latest = self._latest
        ended = TaskEnded(number, seconds, latest.status, latest.body, polls=self._polls)
        if self._turns and not self._is_one_request:
            ended.turns = (*map(replace, self._turns[:-1]), replace(self._turns[-1], status=0, reply=""))
        if self._is_abandoned:
            ended.status, ended.failure = 0, "deadline"
        elif latest.broke:
            ended.failure, ended.detail = "nameServer" if latest.is_unresolved else "connection", latest.broke
        elif latest.too_large:
            ended.failure, ended.detail = "tooLarge", f"its reply is larger than {LONGEST_REPLY // 2**20} MiB"
        elif self._stopped:
            ended.failure, ended.detail = "stopped", self._stopped
        return ended

    def _render(
        self, label: str, exchange: requests.Exchange, values: dict[str, Any]
    ) -> tuple[Turn, Outgoing]:
        reply, question, stream, form = exchange.reply, "", None, None
        if exchange.request:
            outgoing = render(exchange.request, values)
            if wanted := reply.stream:
                stream = StreamReading(wanted.read, wanted.event, wanted.ends_with)
        else:
            settings = self._task.openai or self._task.a2a
            assert self._endpoint and settings and isinstance(exchange, requests.Turn)
            question = fill_text(exchange.say or "", values)
            outgoing = self._endpoint.say(question, values)
            stream = StreamReading() if settings.stream else None
            form = self._task.form
        turn = Turn(
            label=label,
            method=outgoing.method,
            path=outgoing.path,
            body=outgoing.body,
            question=question,
            form=form,
            stream=stream,
            answer_at=reply.answer_at,
            error_when=tuple(rule.render(values) for rule in reply.error_when),
            expect=tuple(e.render(values) for e in exchange.expect)
            if isinstance(exchange, requests.Turn)
            else (),
        )
        return turn, outgoing

    def _take_turn(
        self, label: str, exchange: requests.Exchange, is_last: bool, send: Send, pause: Pause
    ) -> None:
        # Its own expectations may use what it is about to save.
        unknown = {name: f"$({name})" for name in exchange.save}
        turn, outgoing = (
            self._outlined.pop() if self._outlined else self._render(label, exchange, unknown | self._values)
        )
        self._turns.append(turn)
        self._latest = Fetched()
        # The work goes on where the reply that started it is cut off, so polls can still follow it.
        self._fetch(outgoing, send, may_be_cut=bool(exchange.poll) or turn.form == "a2a")
        if exchange.poll:
            # A stream is what the polls give, not the request that starts the work.
            start = replace(turn, stream=None)
            is_cut = self._latest.broke
            self._save(
                exchange, Answer(start, self._latest.body) if is_cut else self._unless_failed(start, False)
            )
            self._poll(turn, exchange.poll, send, pause)
        elif turn.form == "a2a":
            self._follow(turn, send, pause)
            if self._latest.broke:
                raise _Stop
        if not is_last or exchange.save:
            answer = self._unless_failed(turn, is_final=True)
            if not exchange.poll:
                self._save(exchange, answer)
            if isinstance(exchange, requests.Turn):
                turn.expect = self._usable(tuple(e.render(self._values) for e in exchange.expect))
            if self._endpoint and answer.said:
                self._endpoint.hear(turn.question, answer.said)
        self._usable(turn.expect)
        turn.status, turn.reply = self._latest.status, self._latest.body

    def _fetch(self, outgoing: Outgoing, send: Send, may_be_cut: bool = False) -> None:
        if self._is_abandoned:
            raise _Stop
        if outgoing not in self.requests[-1:]:
            self.requests.append(outgoing)
        self._latest = send(outgoing)
        if (
            not 200 <= self._latest.status < 300
            or self._latest.too_large
            or (self._latest.broke and not may_be_cut)
        ):
            raise _Stop

    def _unless_failed(self, turn: Turn, is_final: bool) -> Answer:
        answer = Answer(turn, self._latest.body)
        # Work that is under way has no result yet, and that is no failure.
        rules = [rule for rule in turn.error_when if is_final or rule.kind != "missing"]
        try:
            failure = answer.open_failure(rules)
        except TimeoutError:
            failure = ""  # The grader meets the same regex, and reports it.
        if failure:
            raise _Stop(failure)
        return answer

    def _poll(self, turn: Turn, poll: requests.Poll, send: Send, pause: Pause) -> None:
        outgoing = render(poll.request, self._values)
        until = [rule.render(self._values) for rule in poll.until]
        while True:
            pause(poll.every)
            self._polls += 1
            self._fetch(outgoing, send)
            try:
                answer = self._unless_failed(turn, is_final=False)
                if all(map(answer.shows, until)):
                    return
                if not turn.error_when and has_failed_state(answer.document):
                    raise _Stop("a poll says that the work has failed")
            except TimeoutError:
                raise _Stop("a regex in poll.until took over a second; simplify it") from None

    def _follow(self, turn: Turn, send: Send, pause: Pause) -> None:
        assert self._endpoint
        while (said := Answer(turn, self._latest.body).said) and (
            outgoing := self._endpoint.ask_again(said, self._values)
        ):
            pause(_A2A_POLL_SECONDS)
            self._polls += 1
            self._fetch(outgoing, send)

    def _save(self, exchange: requests.Exchange, answer: Answer) -> None:
        for name, saved in exchange.save.items():
            header = (saved.header or "").lower()
            value = answer.at(saved.at) if saved.at else self._latest.headers.get(header)
            if value is None or not as_text(value).strip() or value in _DOT_SEGMENTS:
                where = f"at {saved.at}" if saved.at else f"in the header {saved.header}"
                raise _Stop(f"the reply has nothing {where} to save as {name}")
            self._values[name] = self.saved[name] = value

    def _usable(self, expect: tuple[Condition, ...]) -> tuple[Condition, ...]:
        if any(condition.value is None for condition in expect):
            raise _Stop("a saved value that `number` expects is no number")
        return expect
