"""Grades one reply against the expectations of its request."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import unquote_plus

from chaos_agents.base.identity import TaskNames
from chaos_agents.base.lookup import parse_json
from chaos_agents.base.substitution import as_text
from chaos_agents.grading import admissions
from chaos_agents.grading.answer import Answer, Asked
from chaos_agents.grading.conditions import describe, holds
from chaos_agents.grading.markup import plain
from chaos_agents.grading.names import grade_name
from chaos_agents.grading.quantities import Quantities
from chaos_agents.grading.question import Question, question_from
from chaos_agents.grading.short_cut import is_plainly_correct
from chaos_agents.grading.streams import ERROR_EVENT
from chaos_agents.grading.verdicts import CORRECT, Grade, error, ungraded, wrong
from chaos_agents.history.events import Condition, TaskSent
from chaos_agents.protocols.plain import leaves

_SLOW_REGEX = ungraded("slow-regex", "a regex took over a second on the reply; simplify it")
_ERROR_FIELD = error("error-field", "the reply's JSON reports an error")
_ADMITTED = error("admitted", "the reply says that it failed, and gives no answer")
_NOT_MET = wrong("not-met", "the answer does not meet it")
# A reply that says only "Sorry, I failed" meets these too.
_MET_BY_SILENCE = ("notContains", "tool")


def question_of(asked: Asked) -> str:
    return asked.question or _request_text(asked.path, asked.body)


@lru_cache(maxsize=4)
def _request_text(path: str, body: str) -> str:
    document: Any = parse_json(body)
    if isinstance(document, dict | list):
        # In JSON text an escape would hide a number, as in "\n12".
        body = " ; ".join(as_text(leaf.value) for leaf in leaves(document))
    return f"{unquote_plus(path)} {document if isinstance(document, str) else body}"


class GradedTurn:
    """`prepared` are the earlier requests that handed in what this one asks about."""

    __slots__ = ("_asked", "_names", "_prepared", "_quantities", "answer")

    def __init__(self, asked: Asked, body: str, prepared: Sequence[Asked], names: TaskNames) -> None:
        self._asked, self._prepared, self._names = asked, prepared, names
        self.answer = Answer(asked, body)
        self._quantities: dict[str | None, Quantities] = {}

    def grade(self) -> tuple[Grade, list[int]]:
        """The grade by the rules alone, and the expectations that are left for the judge model.

        Those are the `judge` ones and the unclear ones, of a reply that has not failed already.
        """
        try:
            if failure := self.open_failure():
                return failure, []
            is_alone = not (self._asked.stream or self._prepared)
            if is_alone and is_plainly_correct(self.answer.value, self._asked, self._names):
                return CORRECT, []
            return self._by_expectations()
        except TimeoutError:
            return _SLOW_REGEX, []

    def open_failure(self) -> Grade | None:
        answer = self.answer
        if not (failure := answer.open_failure(self._asked.error_when)):
            return None
        if not answer.failure:
            return error("error-when", failure)
        if answer.said and failure == answer.said.failure:
            return error("protocol-error", failure)
        return error("error-event" if failure == ERROR_EVENT else "stream-cut", failure)

    def meets(self, expected: Condition) -> Grade:
        """For `tool` and `judge`, it tells only whether there is an answer to look at."""
        answer, names, kind = self.answer, self._names, expected.kind
        subject = answer.subject(expected)
        if subject is None and kind != "tool":
            path = expected.at or self._asked.answer_at
            return wrong(
                "no-answer", f"the reply has nothing at {path}" if path else "the reply holds no answer"
            )
        if kind in ("tool", "judge"):
            return CORRECT
        if kind == "number":
            return self._numbers(expected).grade(expected, self._others(expected))
        if kind == "states":
            is_own_name = any(names.strip(name) != name for name in expected.value)
            text = answer.text(expected) if is_own_name else names.strip(answer.text(expected))
            if any("." in name or "/" in name for name in expected.value):  # It may be part of a URL.
                text = text.replace("://", " ")
            return grade_name(plain(text), expected.value, self._question())
        if kind in ("contains", "regex") and names.strip(expected.value) == expected.value:
            subject = names.strip(as_text(subject))
        return CORRECT if holds(expected, subject) else _NOT_MET

    def unless_admitted(self, expected: Condition, grade: Grade) -> Grade:
        """The turn's grade, where this expectation got that one: an open error if the reply owns up."""
        answer = self.answer
        if answer.said and answer.said.is_paused:
            return error("input-required", f"the A2A task waits for input, and lacks {describe(expected)}")
        if self._reads_admissions():
            if admissions.has_error_field(answer.document) or admissions.has_error_field(answer.value):
                return _ERROR_FIELD
            prose = self._prose()
            if admissions.admits_failure(prose, self._question()) and not self._offers_answer(
                prose, expected
            ):
                return _ADMITTED
        return grade._replace(reason=f"expected {describe(expected)}, but {grade.reason}")

    def _by_expectations(self) -> tuple[Grade, list[int]]:
        expect, doubt, for_the_judge = self._asked.expect, CORRECT, []
        for index, expected in enumerate(expect):
            grade = self.meets(expected)
            if grade is not CORRECT:
                grade = self.unless_admitted(expected, grade)
                if grade.outcome != "ungraded":
                    return grade, []
                doubt = grade if doubt is CORRECT else doubt
            if grade is not CORRECT or expected.kind == "judge":
                for_the_judge.append(index)
        if all(each.kind in _MET_BY_SILENCE for each in expect) and self._reads_admissions():
            if admissions.has_error_field(self.answer.document):
                return _ERROR_FIELD, []
            if admissions.reports_breakdown(self._prose()):
                return _ADMITTED, []
        return doubt, for_the_judge

    def _reads_admissions(self) -> bool:
        """`errorWhen` replaces these rules. Operations and earlier requests ask for no answer."""
        asked = self._asked
        if isinstance(asked, TaskSent):
            return not (asked.error_when or asked.operation)
        return not (asked.error_when or asked.label.startswith("before"))

    def _prose(self) -> str:
        answer = self.answer
        if answer.value is None and isinstance(answer.document, dict):
            return plain("\n".join(as_text(leaf.value) for leaf in leaves(answer.document)))
        return plain(self._names.strip(answer.text()))

    def _offers_answer(self, prose: str, expected: Condition) -> bool:
        question = self._question()
        if expected.kind == "number":
            numbers = self._numbers(expected)
            return admissions.offers_number(prose, numbers.offered(self._others(expected)), question)
        return expected.kind == "notContains" or admissions.offers_text(prose, question)

    def _others(self, expected: Condition) -> list[Condition]:
        """The further facts that the same text should state."""
        alike = (each for each in self._asked.expect if (each.kind, each.at) == (expected.kind, expected.at))
        return [each for each in alike if each != expected]

    def _numbers(self, expected: Condition) -> Quantities:
        if expected.at not in self._quantities:
            text = self._names.strip(self.answer.text(expected))
            self._quantities[expected.at] = Quantities(text, self._question())
        return self._quantities[expected.at]

    def _question(self) -> Question:
        return question_from(self._names.strip(" ".join(map(question_of, (*self._prepared, self._asked)))))
