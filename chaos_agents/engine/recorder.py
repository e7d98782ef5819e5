"""Writes each event to the history, and keeps the record that the engine steers by."""

from collections.abc import Callable
from typing import BinaryIO

import msgspec

from chaos_agents.base.errors import CannotRun
from chaos_agents.checks.record import Record
from chaos_agents.history.events import Event, RunStarted
from chaos_agents.history.file import decode, encode


class Recorder:
    def __init__(self, history: BinaryIO, start: RunStarted) -> None:
        self._history = history
        self.record = Record(start)
        self.listeners: list[Callable[[Event], None]] = []
        self._write(encode(start))

    def add(self, event: Event) -> None:
        self._write(encode(event))
        self._take(event)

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
            raise CannotRun(f"The history cannot be written: {error.strerror}.") from None

    def _take(self, event: Event) -> None:
        self.record.add(event)
        for listener in self.listeners:
            listener(event)
