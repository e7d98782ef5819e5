"""Writes each event to the history, and keeps the record that the engine steers by."""

import time
from collections.abc import Callable
from typing import BinaryIO

import msgspec

from chaos_agents.base.errors import CannotRun
from chaos_agents.engine.live_record import LiveRecord
from chaos_agents.engine.masking import EventMasker
from chaos_agents.engine.steering import Stopped
from chaos_agents.history.events import Event, Notice, RunStarted
from chaos_agents.history.file import encode


def unwritable(error: OSError) -> str:
    return f"The run was stopped, since its history cannot be written: {error.strerror}."


class Recorder:
    """Every event is masked before it is written, and before the engine or a listener sees it."""

    def __init__(self, history: BinaryIO, start: RunStarted, masker: EventMasker) -> None:
        self._history = history
        self._masker = masker
        self._secrets_known = masker.scrubber.count
        self._length = self._length_in_doubt = self.lines = 0
        self.record = LiveRecord(start)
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
