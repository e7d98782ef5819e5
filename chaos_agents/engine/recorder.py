"""Writes each event to the history, and keeps the record that the engine steers by."""

import time
from collections.abc import Callable
from typing import BinaryIO, cast

import msgspec

from chaos_agents.base.errors import CannotRun
from chaos_agents.engine.steering import Stopped
from chaos_agents.evidence.record import Record
from chaos_agents.grading.grades import Asked, Grade, Outcome
from chaos_agents.history.events import Event, Notice, RunStarted, TaskEnded, TaskSent
from chaos_agents.history.file import decode, encode


def unwritable(error: OSError) -> str:
    return f"The run was stopped, since its history cannot be written: {error.strerror}."


class _LiveRecord(Record):
    """It takes the load's word for each grade, and forgets the campaign's regexes and paths: one that never
    ends must not run in the operator, which all campaigns share."""

    def _grade_reply(self, sent: TaskSent, ended: TaskEnded) -> Grade:
        requests: list[Asked] = [sent, *ended.turns]
        for asked in requests:
            asked.answer_at, asked.error_when = None, ()
            asked.expect = tuple(each for each in asked.expect if each.kind != "regex" and not each.at)
        outcome, reason, is_cut_short = ended.grade or ("ungraded", "the load gave no grade", False)
        return Grade(cast(Outcome, outcome), reason, is_cut_short, ended.grade_rule)


class Recorder:
    def __init__(self, history: BinaryIO, start: RunStarted) -> None:
        self._history = history
        self.record: Record = _LiveRecord(start)
        self.listeners: list[Callable[[Event], None]] = []
        self._write(encode(start))

    def add(self, event: Event) -> None:
        self._write(encode(event))
        self._take(event)

    def note(self, step: str, kind: str, message: str) -> None:
        self.add(Notice(time.time(), step, kind, message))

    def add_lines(self, lines: list[bytes]) -> list[Event]:
        """Events as a shim or the load sent them."""
        try:
            events = [decode(line) for line in lines]
        except msgspec.DecodeError as error:
            raise CannotRun(
                f"An event cannot be read ({error}); use one version of chaos-agents throughout."
            ) from None
        self._write(b"".join(line + b"\n" for line in lines))
        for event in events:
            self._take(event)
        return events

    def _write(self, content: bytes) -> None:
        try:
            self._history.write(content)
            self._history.flush()
        except OSError as error:
            raise Stopped(unwritable(error)) from None

    def _take(self, event: Event) -> None:
        self.record.add(event)
        for listener in self.listeners:
            listener(event)
