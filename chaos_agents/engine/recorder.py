"""Writes each event to the history, and keeps the record that the engine steers by."""

import time
from collections.abc import Callable
from typing import BinaryIO, cast

import msgspec

from chaos_agents.base.errors import CannotRun
from chaos_agents.engine.masking import EventMasker
from chaos_agents.engine.steering import Stopped
from chaos_agents.evidence.record import Record
from chaos_agents.grading.grades import Asked, Grade, Outcome
from chaos_agents.history.events import Event, Notice, RunStarted, TaskEnded, TaskSent
from chaos_agents.history.file import encode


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
    """Every event is masked before it is written, and before the engine or a listener sees it."""

    def __init__(self, history: BinaryIO, start: RunStarted, masker: EventMasker) -> None:
        self._history = history
        self._masker = masker
        self._secrets_known = masker.scrubber.count
        self._length = self._length_in_doubt = self.lines = 0
        self.record: Record = _LiveRecord(start)
        self.listeners: list[Callable[[Event], None]] = []
        self._write(masker.mask(start, encode(start))[1])

    def add(self, event: Event) -> None:
        event, line = self._masker.mask(event, encode(event))
        self._write(line)
        self._take(event)

    def note(self, step: str, kind: str, message: str) -> None:
        self.add(Notice(time.time(), step, kind, message))

    def add_lines(self, lines: list[bytes]) -> list[Event]:
        """Events as a shim or the load sent them, among the credentials that it has learned."""
        try:
            masked = self._masker.mask_lines(lines)
        except msgspec.DecodeError as error:
            raise CannotRun(
                f"An event cannot be read ({error}); use one version of chaos-agents throughout."
            ) from None
        self._write(b"".join(line for _, line in masked))
        for event, _ in masked:
            self._take(event)
        return [event for event, _ in masked]

    def length_in_doubt(self) -> int:
        """How much of the history was masked before the latest credential was known."""
        if self._secrets_known < self._masker.scrubber.count:
            self._secrets_known, self._length_in_doubt = self._masker.scrubber.count, self._length
        return self._length_in_doubt

    def _write(self, content: bytes) -> None:
        self._length += len(content)
        self.lines += content.count(b"\n")
        self.length_in_doubt()
        try:
            self._history.write(content)
            self._history.flush()
        except OSError as error:
            raise Stopped(unwritable(error)) from None

    def _take(self, event: Event) -> None:
        self.record.add(event)
        for listener in self.listeners:
            listener(event)
