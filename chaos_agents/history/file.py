"""Reads and writes `history.jsonl`: one event a line."""

import contextlib
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from chaos_agents.base.errors import BadInput
from chaos_agents.history.events import FORMAT, Event, Obstacle, RunStarted, Tagged

Kind = TypeVar("Kind", bound=Tagged)

HISTORY = "history.jsonl"
DAMAGE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
"""What decoding a damaged line may raise."""

_encoder = msgspec.json.Encoder()
_decoder: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)
decode = _decoder.decode


def encode(event: Tagged) -> bytes:
    try:
        return _encoder.encode(event) + b"\n"
    except UnicodeEncodeError:
        # JSON from an agent may hold half of a surrogate pair, which UTF-8 cannot carry.
        return _encoder.encode(_without_surrogates(msgspec.to_builtins(event))) + b"\n"


def _without_surrogates(value: object) -> object:
    if isinstance(value, dict):
        return {key: _without_surrogates(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_surrogates(item) for item in value]
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


class _Header(msgspec.Struct):
    format: int


class HistoryFile:
    """A history that is read once from its start, and later at single lines.

    It stays open, so those lines are still found after another file has taken its name.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self.offset = 0
        """Where the line of the latest event begins."""
        with self._reading():
            self._file = path.open("rb")
        weakref.finalize(self, self._file.close)

    def __iter__(self) -> Iterator[Event]:
        """Yields `RunStarted` first. A damaged line becomes an obstacle, so that it can hide no failure."""
        with self._reading():
            yield _read_start(self._path, first := self._file.readline())
            self.offset = len(first)
            for number, line in enumerate(self._file, start=2):
                try:
                    yield decode(line)
                except DAMAGE:
                    if line.strip():
                        yield Obstacle(0.0, "", f"Line {number} of {self._path.name} is damaged or cut off.")
                self.offset += len(line)

    def event_at(self, offset: int, kind: type[Kind]) -> Kind:
        with self._reading():
            back = self._file.tell()
            self._file.seek(offset)
            line = self._file.readline()
            self._file.seek(back)
        return msgspec.json.decode(line, type=kind)

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise BadInput(f"{self._path}: {error.strerror}; name the folder of a run") from None


def read_history(path: Path) -> Iterator[Event]:
    yield from HistoryFile(path)


def _read_start(path: Path, line: bytes) -> RunStarted:
    try:
        version = msgspec.json.decode(line, type=_Header).format
        if version > FORMAT:
            raise BadInput(f"{path}: format {version} is newer than {FORMAT}; upgrade chaos-agents")
        if (start := msgspec.json.decode(line, type=RunStarted)).steps and start.run.isalpha():
            return start
    except DAMAGE:
        pass
    raise BadInput(f"{path}:1: this is not the start of a history; name the folder of a run")
