"""Masks the credentials in a run's events, without changing how the run is judged."""

import re
import typing
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
from msgspec.structs import replace

from chaos_agents.base.identity import TaskNames
from chaos_agents.base.scrubber import Scrubber
from chaos_agents.control.learned import secret_in
from chaos_agents.history.events import Event, ShimJoined, TaskEnded, TaskSent
from chaos_agents.history.file import DAMAGE, decode, encode

_Value = TypeVar("_Value")

# Events refer to each other by these fields. Any other text is masked, also that of a field added later.
_NAMES = frozenset(
    {"run", "campaign", "stage", "step", "name", "label", "kind", "fault", "rule", "check", "control"}
    | {"source", "instance", "agent", "route", "routes", "abilities", "armed", "process"}
    | {"method", "protocol", "attempt", "tools", "effects", "gist", "grade_rule"}
)
_TASK_ENDED = b'{"type":"taskEnded"'


class EventMasker:
    def __init__(self, scrubber: Scrubber, run: str) -> None:
        self.scrubber = scrubber
        self._masked_tasks: set[int] = set()
        """Those whose question was masked, until their end."""
        # Checks follow a task by its names, so they stay. So does a campaign's $(name).
        names = TaskNames(run).pattern
        scrubber.allow_pattern(re.compile(rf"{names}|v\d{{7}}{run}|\$\([\w. -]+\)"))

    def mask(self, event: Event, line: bytes) -> tuple[Event, bytes]:
        """Takes an event and its line, and gives the same objects where they hold no credential."""
        if isinstance(event, ShimJoined):
            self.scrubber.allow_words((event.agent, *event.routes))
        known = self.scrubber.count
        masked = self._masked(event) if self.scrubber.may_change(line.decode()) else event
        if self.scrubber.count > known:  # One field has shown what an earlier one holds.
            masked = self._masked(masked)
        if isinstance(masked, TaskSent) and masked is not event:
            self._masked_tasks.add(masked.task)
        elif isinstance(masked, TaskEnded) and (masked is not event or masked.task in self._masked_tasks):
            self._masked_tasks.discard(masked.task)
            if masked.grade:
                masked = replace(masked, pinned_grade=(*masked.grade, masked.grade_rule))
        return (event, line) if masked is event else (masked, encode(masked))

    def mask_lines(self, lines: list[bytes]) -> list[tuple[Event, bytes]]:
        """Lines as a shim or the load sends them, with no line breaks. Raises msgspec.DecodeError."""
        events = []
        for line in lines:
            if (secret := secret_in(line)) is None:
                events.append(line + b"\n")
            else:
                self.scrubber.add(secret)
        return [self.mask(decode(line), line) for line in events]

    def mask_again(self, history: Path, length: int) -> None:
        """The first `length` bytes were written before the last credential was known."""
        draft = history.with_suffix(".tmp")
        try:
            with history.open("rb") as lines, draft.open("wb") as output:
                for line in lines:
                    is_due = length > 0 or (self._masked_tasks and line.startswith(_TASK_ENDED))
                    output.write(self._mask_line(line) if is_due else line)
                    length -= len(line)
            draft.replace(history)
        finally:
            draft.unlink(missing_ok=True)

    def _mask_line(self, line: bytes) -> bytes:
        try:
            return self.mask(decode(line), line)[1]
        except DAMAGE:
            return self.scrubber.scrub(line.decode(errors="replace")).encode()

    def _masked(self, value: _Value) -> _Value:
        masked: Any = value
        if isinstance(value, msgspec.Struct):
            fields = ((name, getattr(value, name)) for name in _text_fields(type(value)))
            changes = {name: new for name, old in fields if old and (new := self._masked(old)) is not old}
            masked = replace(value, **changes) if changes else value
        elif isinstance(value, tuple):
            masked = tuple(map(self._masked, value))
        elif isinstance(value, str | list | dict):
            masked = self.scrubber.scrub_data(value)
        return value if masked == value else typing.cast(_Value, masked)


@cache
def _text_fields(struct: type[msgspec.Struct]) -> list[str]:
    def is_choice(annotation: object) -> bool:
        return Literal in map(typing.get_origin, (annotation, *typing.get_args(annotation)))

    fields = msgspec.structs.fields(struct)
    return [field.name for field in fields if field.name not in _NAMES and not is_choice(field.type)]
