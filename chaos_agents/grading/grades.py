"""Grades one task, from the replies to its requests. The load does so live, and the checks afterwards."""

from collections.abc import Iterator
from typing import NamedTuple

from chaos_agents.base.identity import TaskNames
from chaos_agents.base.substitution import as_text
from chaos_agents.grading.answer import Answer, Asked
from chaos_agents.grading.turn import GradedTurn, question_of
from chaos_agents.grading.verdicts import CORRECT, OUTCOMES, UNCLEAR, Grade, Outcome, error, ungraded, wrong
from chaos_agents.history.events import Condition, TaskEnded, TaskSent, Turn

__all__ = [
    "CORRECT",
    "OUTCOMES",
    "UNCLEAR",
    "Answer",
    "Asked",
    "Grade",
    "Matter",
    "Outcome",
    "all_replies",
    "decisive_turn",
    "expectations_met",
    "grade_reply",
    "next_matter",
    "question_of",
    "turns_of",
]

# Stores commonly answer so for a key with no value, and for a swap that did not match.
_OPERATION_STATUSES = {"get": (404,), "cas": (409, 412)}
_RULED_AGAINST = wrong("judge", "the judge ruled against it")


class Matter(NamedTuple):
    """What the judge model is to rule on."""

    turn: int
    expectation: int
    criterion: str
    question: str
    answer: str


class _Decision(NamedTuple):
    grade: Grade
    turn: int
    """The one that the grade rests on."""
    waiting: tuple[int, int] | None = None
    """The turn and expectation on which a ruling of the judge model is missing."""


def turns_of(sent: TaskSent, ended: TaskEnded) -> list[tuple[Asked, str]]:
    """Each request that was made, with its reply."""
    if not ended.turns:
        return [(sent, ended.body)]
    return [*((turn, turn.reply) for turn in ended.turns[:-1]), (ended.turns[-1], ended.body)]


def all_replies(sent: TaskSent, ended: TaskEnded) -> str:
    """Every reply, and each streamed answer in one piece, since a stream may split a word."""
    turns = turns_of(sent, ended)
    joined = (Answer(asked, reply).text() for asked, reply in turns if asked.stream)
    return "\n".join([*(reply for _, reply in turns), *joined])


def grade_reply(sent: TaskSent, ended: TaskEnded, names: TaskNames) -> Grade:
    """All but `tool` expectations, which rest on calls."""
    if ended.pinned_grade:
        grade = Grade._make(ended.pinned_grade)
        return CORRECT if grade == CORRECT else grade
    if not ended.turns:
        if ending := _grade_ending(sent, ended):
            return ending
        grade, for_the_judge = GradedTurn(sent, ended.body, (), names).grade()
        if not for_the_judge:
            return grade
    return _decide(sent, ended, names).grade


def decisive_turn(sent: TaskSent, ended: TaskEnded, names: TaskNames) -> tuple[Asked, str]:
    """The request and reply that the task's grade rests on."""
    turns = turns_of(sent, ended)
    return turns[_decide(sent, ended, names).turn if len(turns) > 1 else 0]


def expectations_met(sent: TaskSent, ended: TaskEnded, names: TaskNames) -> Iterator[tuple[Condition, bool]]:
    """Each expectation of each turn that was made, but for `tool`. One that was not ruled on is not met."""
    turns = _graded_turns(sent, ended, names)
    was_correct = ended.pinned_grade is not None and ended.pinned_grade[0] == "correct"
    upheld = {(ruling.turn, ruling.expectation) for ruling in ended.rulings if ruling.holds}
    for place, (asked, turn) in enumerate(turns):
        has_reply = place < len(turns) - 1 or _grade_ending(sent, ended) is None
        for index, expected in enumerate(asked.expect):
            if expected.kind == "judge" or (place, index) in upheld:
                yield expected, (place, index) in upheld
            elif expected.kind != "tool":
                yield expected, was_correct or (has_reply and _is_met(turn, expected))


def _is_met(turn: GradedTurn, expected: Condition) -> bool:
    try:
        return not turn.open_failure() and turn.meets(expected) is CORRECT
    except TimeoutError:
        return False


def next_matter(sent: TaskSent, ended: TaskEnded, names: TaskNames) -> Matter | None:
    """None once the grade no longer depends on the judge."""
    if not (waiting := _decide(sent, ended, names).waiting):
        return None
    place, index = waiting
    turns = turns_of(sent, ended)
    expected, answer = turns[place][0].expect[index], Answer(*turns[place])
    question = "\n".join(question_of(asked) for asked, _ in turns[: place + 1])
    text = as_text(answer.subject(expected)) if expected.kind == "judge" else answer.text(expected)
    return Matter(place, index, _criterion(expected), question, text)


def _criterion(expected: Condition) -> str:
    if expected.kind == "judge":
        return str(expected.value)
    value = f"the number {expected.value:.15g}" if expected.kind == "number" else " or ".join(expected.value)
    value += f", give or take {expected.tolerance:g}" if expected.tolerance else ""
    return (
        f"What it asserts in reply to the question is, or means the same as, {value}."
        " A mention in passing, a step of the working, or one of several guesses does not count."
    )


def _graded_turns(sent: TaskSent, ended: TaskEnded, names: TaskNames) -> list[tuple[Asked, GradedTurn]]:
    turns = turns_of(sent, ended)
    # What an earlier request handed in is part of the question, where a turn's is to be remembered.
    prepared = [asked for asked, _ in turns if isinstance(asked, Turn) and asked.label.startswith("before")]
    return [(asked, GradedTurn(asked, reply, prepared, names)) for asked, reply in turns]


def _decide(sent: TaskSent, ended: TaskEnded, names: TaskNames) -> _Decision:
    """The first turn that went wrong decides. The judge has a say only where none did."""
    turns, ending = _graded_turns(sent, ended, names), _grade_ending(sent, ended)
    last = len(turns) - 1
    graded = [
        (ending, []) if ending and place == last else turn.grade() for place, (_, turn) in enumerate(turns)
    ]
    for place, (grade, _) in enumerate(graded):
        if grade is not CORRECT and grade.rule != UNCLEAR:
            final = graded[last][0]
            is_cut_short = (
                place < last and final.outcome not in ("correct", "wrong") and final.rule != UNCLEAR
            )
            return _Decision(_labelled(grade._replace(is_cut_short=is_cut_short), turns[place][0]), place)
    rulings = {(ruling.turn, ruling.expectation): ruling for ruling in ended.rulings}
    for place, (asked, turn) in enumerate(turns):
        for index in graded[place][1]:
            ruling, expected = rulings.get((place, index)), asked.expect[index]
            if ruling and ruling.holds:
                continue
            if ruling and ruling.holds is False:
                grade = turn.unless_admitted(expected, _RULED_AGAINST)
            elif expected.kind == "judge":
                grade = ungraded(
                    "judge-failed", f"the judge failed: {ruling.reason if ruling else 'it was not asked'}"
                )
            else:
                grade = turn.unless_admitted(expected, turn.meets(expected))
            return _Decision(_labelled(grade, asked), place, None if ruling else (place, index))
    return _Decision(CORRECT, last)


def _labelled(grade: Grade, asked: Asked) -> Grade:
    label = asked.label if isinstance(asked, Turn) else ""
    return grade._replace(reason=f"{label}: {grade.reason}") if label else grade


def _grade_ending(sent: TaskSent, ended: TaskEnded) -> Grade | None:
    if ended.failure == "deadline":
        polled = f", after {ended.polls} polls" if ended.polls > 1 else ""
        return Grade("hang", f"no outcome by the deadline{polled}", rule="deadline")
    if ended.failure in ("tooLarge", "nameServer"):
        return ungraded("too-large" if ended.failure == "tooLarge" else "name-server", ended.detail)
    if ended.failure:
        return error(ended.failure, ended.detail or "the connection broke")
    if not 200 <= ended.status < 300:
        if sent.operation and ended.status in _OPERATION_STATUSES.get(sent.operation.kind, ()):
            return CORRECT
        return error("status", f"status {ended.status}")
    return None
