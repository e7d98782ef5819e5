"""Grades one task's replies. The engine uses it live, and the checks afterwards."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote_plus

from msgspec.structs import replace

from chaos_agents.base.identity import TaskNames
from chaos_agents.base.lookup import parse_json, select
from chaos_agents.base.substitution import as_text
from chaos_agents.grading.conditions import describe, holds, value_at
from chaos_agents.grading.endpoints import Said, a2a_said, openai_said
from chaos_agents.grading.numbers import why_not_stated
from chaos_agents.grading.streams import is_event_stream, read_stream
from chaos_agents.history.events import Condition, StreamReading, TaskEnded, TaskSent, Turn
from chaos_agents.protocols.plain import leaves

Outcome = Literal["correct", "wrong", "error", "hang", "ungraded"]
OUTCOMES: tuple[Outcome, ...] = ("correct", "wrong", "error", "hang")

Asked = TaskSent | Turn


class Grade(NamedTuple):
    outcome: Outcome
    reason: str = ""
    is_cut_short: bool = False
    """An early turn was wrong, and a later one failed: the task as a whole was no success."""
    rule: str = ""
    """A stable name for the rule that decided."""


class Matter(NamedTuple):
    """What the judge model is to rule on."""

    turn: int
    expectation: int
    criterion: str
    question: str
    answer: str


CORRECT = Grade("correct")
UNCLEAR = "unclear"
"""The rule of an answer that is ungraded because it cannot be read with confidence."""
# Stores commonly answer so for a key with no value, and for a swap that did not match.
_OPERATION_STATUSES = {"get": (404,), "cas": (409, 412)}


class Answer:
    """A reply as the task says to read it."""

    __slots__ = ("_mode", "document", "failure", "said", "value")

    def __init__(self, asked: Asked, body: str) -> None:
        reading = asked.stream or (StreamReading() if is_event_stream(body) else None)
        self._mode = reading.read if reading else None
        self.said: Said | None = None
        self.document: Any
        if reading:
            self.document, self.failure, is_done = read_stream(body, reading)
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


def turns_of(sent: TaskSent, ended: TaskEnded) -> list[tuple[Asked, str]]:
    """Each request that was made, with its reply."""
    if not ended.turns:
        return [(sent, ended.body)]
    return [*((turn, turn.reply) for turn in ended.turns[:-1]), (ended.turns[-1], ended.body)]


def all_replies(sent: TaskSent, ended: TaskEnded) -> str:
    """Every reply, and each streamed answer in one piece, since a stream may split a word."""
    turns = turns_of(sent, ended)
    joined = (as_text(Answer(asked, reply).value) for asked, reply in turns if asked.stream)
    return "\n".join([*(reply for _, reply in turns), *joined])


def grade_reply(sent: TaskSent, ended: TaskEnded, names: TaskNames) -> Grade:
    """All but `tool` expectations, which rest on calls."""
    if ended.grade_before_masking:
        grade = Grade._make(ended.grade_before_masking)
        return CORRECT if grade == CORRECT else grade
    grade, _ = _grade_turns(sent, ended, names)
    if grade is not CORRECT or not 200 <= ended.status < 300:
        return grade
    rulings = {(ruling.turn, ruling.expectation): ruling for ruling in ended.rulings}
    for turn, index, expected in _for_the_judge(sent, ended):
        ruling = rulings.get((turn, index))
        if ruling is None or ruling.holds is None:
            return Grade("ungraded", f"the judge failed: {ruling.reason if ruling else 'it was not asked'}")
        if not ruling.holds:
            cause = f"expected {describe(expected)}, but the judge ruled against it"
            return _labelled(Grade("wrong", cause), turns_of(sent, ended)[turn][0])
    return grade


def decisive_turn(sent: TaskSent, ended: TaskEnded, names: TaskNames) -> tuple[Asked, str]:
    """The request and reply that the task's grade rests on."""
    against = [ruling.turn for ruling in ended.rulings if not ruling.holds]
    return turns_of(sent, ended)[against[0] if against else _grade_turns(sent, ended, names)[1]]


def expectations_met(sent: TaskSent, ended: TaskEnded, names: TaskNames) -> Iterator[tuple[Condition, bool]]:
    """Each expectation of each turn that was made, but for `tool`. One that was not ruled on is not met."""
    turns = turns_of(sent, ended)
    prepared = [asked for asked, _ in turns if isinstance(asked, Turn) and asked.label.startswith("before")]
    was_correct = ended.grade_before_masking is not None and ended.grade_before_masking[0] == "correct"
    upheld = {(ruling.turn, ruling.expectation) for ruling in ended.rulings if ruling.holds}
    for turn, (asked, reply) in enumerate(turns):
        has_reply = turn < len(turns) - 1 or _grade_ending(sent, ended) is None
        for index, expected in enumerate(asked.expect):
            if expected.kind == "judge":
                yield expected, (turn, index) in upheld
            elif expected.kind != "tool" and was_correct:
                yield expected, True
            elif expected.kind != "tool":
                alone = replace(asked, expect=(expected,))
                yield expected, has_reply and _grade_answer(alone, reply, prepared, names) is CORRECT


def next_matter(sent: TaskSent, ended: TaskEnded, names: TaskNames) -> Matter | None:
    """None once the grade no longer depends on the judge."""
    waiting = list(_for_the_judge(sent, ended))[len(ended.rulings) :]
    if not waiting or not all(ruling.holds for ruling in ended.rulings):
        return None
    if not 200 <= ended.status < 300 or _grade_turns(sent, ended, names)[0] is not CORRECT:
        return None
    turn, index, expected = waiting[0]
    turns = turns_of(sent, ended)
    question = "\n".join(question_of(asked) for asked, _ in turns[: turn + 1])
    return Matter(turn, index, expected.value, question, as_text(Answer(*turns[turn]).subject(expected)))


def question_of(asked: Asked) -> str:
    return asked.question or _request_text(asked.path, asked.body)


@lru_cache(maxsize=4)
def _request_text(path: str, body: str) -> str:
    document = parse_json(body)
    return f"{unquote_plus(path)} {_plain_text(body if document is None else document)}"


def _for_the_judge(sent: TaskSent, ended: TaskEnded) -> Iterator[tuple[int, int, Condition]]:
    asked: tuple[Asked, ...] = ended.turns or (sent,)
    for turn, each in enumerate(asked):
        for index, expected in enumerate(each.expect):
            if expected.kind == "judge":
                yield turn, index, expected


def _grade_turns(sent: TaskSent, ended: TaskEnded, names: TaskNames) -> tuple[Grade, int]:
    """The first turn that went wrong decides. Gives its place too."""
    *earlier, (last, body) = turns = turns_of(sent, ended)
    # What an earlier request handed in is part of the question, where a turn's is to be remembered.
    prepared = [asked for asked, _ in turns if isinstance(asked, Turn) and asked.label.startswith("before")]
    final = _grade_ending(sent, ended) or _grade_answer(last, body, prepared, names)
    for index, (asked, reply) in enumerate(earlier):
        if (grade := _grade_answer(asked, reply, prepared, names)) is not CORRECT:
            is_cut_short = final.outcome not in ("correct", "wrong")
            return _labelled(grade._replace(is_cut_short=is_cut_short), asked), index
    return final if final is CORRECT else _labelled(final, last), len(earlier)


def _labelled(grade: Grade, asked: Asked) -> Grade:
    label = asked.label if isinstance(asked, Turn) else ""
    return grade._replace(reason=f"{label}: {grade.reason}") if label else grade


def _grade_ending(sent: TaskSent, ended: TaskEnded) -> Grade | None:
    if ended.failure == "deadline":
        polled = f", after {ended.polls} polls" if ended.polls > 1 else ""
        return Grade("hang", f"no outcome by the deadline{polled}")
    if ended.failure in ("tooLarge", "nameServer"):
        return Grade("ungraded", ended.detail)
    if ended.failure:
        return Grade("error", ended.detail or "the connection broke")
    if not 200 <= ended.status < 300:
        if sent.operation and ended.status in _OPERATION_STATUSES.get(sent.operation.kind, ()):
            return CORRECT
        return Grade("error", f"status {ended.status}")
    return None


def _grade_answer(asked: Asked, body: str, prepared: list[Turn], names: TaskNames) -> Grade:
    answer = Answer(asked, body)
    try:
        if failure := answer.open_failure(asked.error_when):
            return Grade("error", failure)
        for expected in asked.expect:
            if cause := _why_unmet(expected, answer, (*prepared, asked), names):
                if answer.said and answer.said.is_paused:
                    return Grade("error", f"the A2A task waits for input, and lacks {describe(expected)}")
                return Grade("wrong", f"expected {describe(expected)}, but {cause}")
    except TimeoutError:
        return Grade("ungraded", "a regex took over a second on the reply; simplify it")
    return CORRECT


def _why_unmet(expected: Condition, answer: Answer, asked: tuple[Asked, ...], names: TaskNames) -> str:
    if expected.kind == "tool":
        return ""
    subject = answer.subject(expected)
    if subject is None:
        path = expected.at or asked[-1].answer_at
        return f"the reply has nothing at {path}" if path else "the reply holds no answer"
    if expected.kind == "judge":
        return ""
    if expected.kind == "number":
        question = names.strip(" ".join(map(question_of, asked)))
        return why_not_stated(expected.value, expected.tolerance, names.strip(_plain_text(subject)), question)
    if expected.kind in ("contains", "regex") and names.strip(expected.value) == expected.value:
        subject = names.strip(as_text(subject))
    return "" if holds(expected, subject) else "the answer does not meet it"


def _plain_text(value: Any) -> str:
    """In JSON text an escape would hide a number, as in "\\n12"."""
    if isinstance(value, dict | list):
        return " ; ".join(as_text(leaf.value) for leaf in leaves(value))
    return as_text(value)
