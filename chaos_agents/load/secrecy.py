"""Headers whose values the campaign does not hold, and keeping credentials out of a task's events."""

import os
from collections.abc import Iterable
from typing import Any

import msgspec

from chaos_agents.base.scrubber import Scrubber
from chaos_agents.base.substitution import as_text
from chaos_agents.history.events import TaskEnded, TaskSent, Turn
from chaos_agents.load.conversation import Conversation
from chaos_agents.load.messages import one_line
from chaos_agents.spec.sources import HeaderSource

_FREE_TEXT = ("path", "body", "question", "reply")


def headers_from(sources: Iterable[HeaderSource]) -> dict[str, str]:
    return {source.name.title(): source.prefix + _value(source) for source in sources}


def _value(source: HeaderSource) -> str:
    # A Secret that was made from a file ends in a line break.
    return one_line(os.environ[source.variable])


class Masker:
    def __init__(self) -> None:
        self._scrubber = Scrubber()

    def learn(self, sources: Iterable[HeaderSource], conversation: Conversation | None = None) -> None:
        """Call it just before masking: the scrubber remembers only the latest credentials."""
        scrubber = self._scrubber
        for request in conversation.requests if conversation else ():
            scrubber.learn(request.headers.items())
            scrubber.learn_query(request.path)
        if conversation:
            scrubber.learn((name, as_text(value)) for name, value in conversation.saved.items())
        scrubber.learn((source.variable, _value(source)) for source in sources)

    def text(self, text: str) -> str:
        return self._scrubber.scrub(text).encode(errors="replace").decode()

    def mask(self, event: TaskSent | TaskEnded | Turn) -> None:
        for name in _FREE_TEXT:
            if text := getattr(event, name, ""):
                setattr(event, name, self.text(text))
        if isinstance(event, TaskEnded):
            event.detail = self.text(event.detail)
            for turn in event.turns:
                self.mask(turn)
                turn.expect, turn.error_when = (
                    self._conditions(turn.expect),
                    self._conditions(turn.error_when),
                )

    def _conditions(self, conditions: tuple[Any, ...]) -> tuple[Any, ...]:
        """They may hold saved values."""
        return tuple(
            msgspec.structs.replace(each, value=self.text(each.value))
            if isinstance(each.value, str)
            else each
            for each in conditions
        )
