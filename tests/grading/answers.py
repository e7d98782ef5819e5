"""Grades one answer to one question, as a task with no `errorWhen` would."""

import json

from chaos_agents.base.identity import TaskNames
from chaos_agents.grading.conditions import Expectation
from chaos_agents.grading.grades import grade_reply
from chaos_agents.history.events import TaskEnded, TaskSent

NAMES = TaskNames("abcdefgh")
SALES = "What did Alpha sell in 2023?"


def events_of(answer, *expect, question=SALES, **asked):
    body = json.dumps({"question": question}, ensure_ascii=False)
    conditions = tuple(Expectation.model_validate(item).render({}) for item in expect)
    sent = TaskSent(
        1, "step", 0, "load", "task", 0, 0.0, 0.0, "POST", "/ask", body, expect=conditions, **asked
    )
    return sent, TaskEnded(1, 0.1, 200, answer if isinstance(answer, str) else json.dumps(answer))


def grade(answer, *expect, **asked):
    return grade_reply(*events_of(answer, *expect, **asked), NAMES)


def lines(text):
    """One answer a line, with ⏎ for a line break."""
    return [line.strip().replace("⏎", "\n") for line in text.strip().splitlines()]
