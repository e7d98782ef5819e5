"""Grades one task's reply. The engine uses it live, and the checks afterwards."""

from typing import Any, Literal, NamedTuple
from urllib.parse import unquote_plus

from chaos_agents.base.identity import TaskNames
from chaos_agents.base.lookup import parse_json
from chaos_agents.base.substitution import as_text
from chaos_agents.checks.conditions import describe, holds, value_at
from chaos_agents.checks.numbers import why_not_stated
from chaos_agents.history.events import Condition, TaskEnded, TaskSent
from chaos_agents.protocols.plain import leaves

Outcome = Literal["correct", "wrong", "error", "hang", "ungraded"]
OUTCOMES: tuple[Outcome, ...] = ("correct", "wrong", "error", "hang")


class Grade(NamedTuple):
    outcome: Outcome
    reason: str = ""


CORRECT = Grade("correct")
# Stores commonly answer so for a key with no value, and for a swap that did not match.
_OPERATION_STATUSES = {"get": (404,), "cas": (409, 412)}


class Answer:
    """A reply as the task says to read it."""

    __slots__ = ("document", "value")

    def __init__(self, sent: TaskSent, body: str) -> None:
        self.document = parse_json(body)
        whole = body if self.document is None else self.document
        self.value = value_at(sent.answer_at, self.document) if sent.answer_at else whole

    def subject(self, condition: Condition) -> Any:
        return value_at(condition.at, self.document) if condition.at else self.value

    def shows(self, condition: Condition) -> bool:
        return holds(condition, self.subject(condition))


def grade_reply(sent: TaskSent, ended: TaskEnded, names: TaskNames) -> Grade:
    """All but `tool` expectations, which rest on calls."""
    if ended.failure == "deadline":
        return Grade("hang", "no outcome by the deadline")
    if ended.failure == "tooLarge":
        return Grade("ungraded", ended.detail)
    if ended.failure:
        return Grade("error", ended.detail or "the connection broke")
    if not 200 <= ended.status < 300:
        if sent.operation and ended.status in _OPERATION_STATUSES.get(sent.operation.kind, ()):
            return CORRECT
        return Grade("error", f"status {ended.status}")
    try:
        return _grade_answer(sent, Answer(sent, ended.body), names)
    except TimeoutError:
        return Grade("ungraded", "a regex took over a second on the reply; simplify it")


def _grade_answer(sent: TaskSent, answer: Answer, names: TaskNames) -> Grade:
    for rule in sent.error_when:
        if answer.shows(rule):
            return Grade("error", f"errorWhen: {describe(rule)}")
    question = ""
    for expected in sent.expect:
        if expected.kind == "tool":
            continue
        subject = answer.subject(expected)
        if subject is None:
            cause = f"the reply has nothing at {expected.at or sent.answer_at}"
        elif expected.kind == "number":
            question = question or _question(sent, names)
            text = names.strip(_plain_text(subject))
            cause = why_not_stated(expected.value, expected.tolerance, text, question)
        else:
            if expected.kind in ("contains", "regex") and names.strip(expected.value) == expected.value:
                subject = names.strip(as_text(subject))
            cause = "" if holds(expected, subject) else "the answer does not meet it"
        if cause:
            return Grade("wrong", f"expected {describe(expected)}, but {cause}")
    return CORRECT


def _plain_text(value: Any) -> str:
    """In JSON text an escape would hide a number, as in "\\n12"."""
    if isinstance(value, dict | list):
        return " ; ".join(as_text(leaf.value) for leaf in leaves(value))
    return as_text(value)


def _question(sent: TaskSent, names: TaskNames) -> str:
    document = parse_json(sent.body)
    return names.strip(
        f"{unquote_plus(sent.path)} {_plain_text(sent.body if document is None else document)}"
    )
