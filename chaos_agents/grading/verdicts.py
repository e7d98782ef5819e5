"""What grading gives: an outcome, the reason for it, and the rule that decided."""

from typing import Literal, NamedTuple

Outcome = Literal["correct", "wrong", "error", "hang", "ungraded"]
OUTCOMES: tuple[Outcome, ...] = ("correct", "wrong", "error", "hang")


class Grade(NamedTuple):
    outcome: Outcome
    reason: str = ""
    """It holds no text of the agent's."""
    is_cut_short: bool = False
    """An early turn was wrong, and a later one failed: the task as a whole was no success."""
    rule: str = ""
    """A stable name for the rule that decided. docs/grading.md lists them."""


CORRECT = Grade("correct")
UNCLEAR = "unclear"
"""The rule of an answer that is ungraded because it cannot be read with confidence."""


def wrong(rule: str, reason: str) -> Grade:
    return Grade("wrong", reason, rule=rule)


def error(rule: str, reason: str) -> Grade:
    return Grade("error", reason, rule=rule)


def ungraded(rule: str, reason: str) -> Grade:
    return Grade("ungraded", reason, rule=rule)


def unclear(reason: str) -> Grade:
    return ungraded(UNCLEAR, reason)
