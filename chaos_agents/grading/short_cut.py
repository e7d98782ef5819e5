"""Recognises the usual short, right answer in microseconds, since a long history holds millions.

It gives True only where the full reading would grade the answer correct. False decides nothing.
"""

import re
from collections.abc import Sequence
from typing import Any

from chaos_agents.base.identity import TaskNames
from chaos_agents.grading.answer import Asked
from chaos_agents.grading.mentions import FIRST_YEAR, LAST_YEAR, lay_out
from chaos_agents.grading.siblings import may_name_a_sibling
from chaos_agents.history.events import Condition


def is_plainly_correct(answer: Any, asked: Asked, names: TaskNames) -> bool:
    numbers, has_name = [], False
    for each in asked.expect:
        if each.kind == "number" and not each.at:
            numbers.append(each)
        elif (
            each.kind == "states"
            and not each.at
            and type(answer) is str
            and answer.strip(" .\n") in each.value
        ):
            has_name = True
        elif each.kind != "tool":
            return False
    if not numbers:
        return has_name
    if type(answer) is str:
        return plainly_states(names.strip(answer), numbers, asked.question or asked.path + asked.body)
    return type(answer) in (int, float) and all(answer == each.value for each in numbers)


def plainly_states(text: str, expected: Sequence[Condition], request: str) -> bool:
    """One sentence about the request's subject, with just these numbers."""
    prose, layout = lay_out(text)
    if not layout.simple or layout.subject not in request or may_name_a_sibling(request, prose):
        return False
    for place in layout.qualifiers:
        if prose[place] not in request and prose[place].lower() not in request:
            return False
    waiting, request = list(expected), request.replace(",", "")
    for place, factor, may_be_year in layout.simple:
        digits = prose[place]
        value = float(bare := digits.replace(",", "")) * factor
        if may_be_year and FIRST_YEAR <= value <= LAST_YEAR:
            if digits not in request:
                return False
            continue
        for index, each in enumerate(waiting):
            if abs(value - each.value) <= each.tolerance:
                del waiting[index]
                break
        else:
            return False
        # It may only repeat the question, or have a decimal comma.
        if (digits[0] == "0" and "," in digits) or (bare in request and _is_in(bare, request)):
            return False
    return not waiting


def _is_in(digits: str, request: str) -> bool:
    return bool(re.search(rf"(?<!\d){re.escape(digits)}(?!\d)", request))
