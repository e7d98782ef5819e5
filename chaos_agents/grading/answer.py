"""Finds the answer in a reply, as the task says to read it."""

from collections.abc import Iterable
from typing import Any

from chaos_agents.base.lookup import parse_json, select
from chaos_agents.base.substitution import as_text
from chaos_agents.grading.conditions import describe, holds, value_at
from chaos_agents.grading.shapes import as_prose, joined_text
from chaos_agents.grading.streams import is_event_stream, read_stream
from chaos_agents.history.events import Condition, StreamReading, TaskSent, Turn
from chaos_agents.protocols.replies import Said, a2a_said, openai_said, text_in

Asked = TaskSent | Turn


class Answer:
    """A reply as the task says to read it."""

    __slots__ = ("_is_whole", "_mode", "_shown", "document", "failure", "said", "value")

    def __init__(self, asked: Asked, body: str) -> None:
        reading = asked.stream or (StreamReading() if is_event_stream(body) else None)
        self._mode = reading.read if reading else None
        self._is_whole = not (asked.form or asked.answer_at)
        self.said: Said | None = None
        self.document: Any
        if reading:
            self.document, self._shown, self.failure, is_done = read_stream(body, reading)
            self.value = self._combined(self.document)
        else:
            self.document, self.failure, is_done = parse_json(body), "", False
            self.value = body if self.document is None else self.document
        if asked.form:
            documents, is_stream = (self.document, True) if reading else ([self.document], False)
            is_chat = asked.form == "openai"
            self.said = (
                openai_said(documents, is_stream, is_done) if is_chat else a2a_said(documents, is_stream)
            )
            self.value, self.failure = self.said.text, self.failure or self.said.failure
        if asked.answer_at:
            self.value = self.at(asked.answer_at)

    def at(self, path: str) -> Any:
        return self._combined(self._matches(path)) if self._mode else value_at(path, self.document)

    def subject(self, condition: Condition) -> Any:
        return self.at(condition.at) if condition.at else self.value

    def text(self, condition: Condition | None = None) -> str:
        """The condition's subject, or the answer, as a person would be shown it."""
        subject = self.subject(condition) if condition else self.value
        if isinstance(subject, str) and not (self._mode and self._is_whole):
            return subject
        if self._is_whole and not (condition and condition.at):
            known = text_in(self.document if self._mode else [self.document], bool(self._mode))
            if known is not None:
                return known
            if self._mode == "list":
                if len(self.document) > 1 and (joined := joined_text(self._shown)) is not None:
                    return joined
                subject = self._shown[0] if len(self._shown) == 1 else self._shown
        # The pieces of a stream may split a word or a number.
        if self._mode and isinstance(subject, list) and all(isinstance(piece, str) for piece in subject):
            return "".join(subject)
        return "" if subject is None else as_prose(subject)

    def shows(self, condition: Condition) -> bool:
        return holds(condition, self.subject(condition))

    def open_failure(self, rules: Iterable[Condition]) -> str:
        """Why it is a failure that a caller would notice, though its status is a success."""
        if self.failure:
            return self.failure
        for rule in rules:
            in_events = self._matches(rule.at) if self._mode and rule.at and rule.kind != "missing" else ()
            if self.shows(rule) or any(holds(rule, match) for match in in_events):
                return f"errorWhen: {describe(rule)}"
        return ""

    def _matches(self, path: str) -> list[Any]:
        # A list of events has no members, so $.text can only mean the text of each.
        names_a_member = path.startswith(("$.", "$['", '$["')) and not path.startswith(("$..", "$.*"))
        found = select(
            f"$[*]{path[1:]}" if names_a_member else "$[*]" if path == "$" else path, self.document
        )
        return [match for match in found if match is not None]

    def _combined(self, matches: list[Any]) -> Any:
        if not matches:
            return None
        if self._mode == "joined":
            return "".join(map(as_text, matches))
        return matches[-1] if self._mode == "last" or len(matches) == 1 else matches
