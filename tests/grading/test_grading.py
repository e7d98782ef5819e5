import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chaos_agents.base.identity import TaskNames
from chaos_agents.grading.conditions import Expectation, Rule
from chaos_agents.grading.grades import grade_reply
from chaos_agents.history.events import TaskEnded, TaskSent

NAMES = TaskNames("abcdefgh")
QUESTION = json.dumps({"question": "What did Alpha sell in 2023 Q4?", "id": NAMES.id(1250)})


def outcome(body, *expect, error_when=(), at=None, **ending):
    sent = TaskSent(
        *(1250, "step", 0, "load", "task", 0, 0.0, 0.0, "POST", "/ask", QUESTION),
        answer_at=at,
        error_when=tuple(Rule.model_validate(rule).render({}) for rule in error_when),
        expect=tuple(Expectation.model_validate(item).render({}) for item in expect),
    )
    body = body if isinstance(body, str) else json.dumps(body)
    return grade_reply(sent, TaskEnded(1250, 0.1, **{"status": 200, "body": body, **ending}), NAMES).outcome


@pytest.mark.parametrize(
    ("answer", "number"),
    [
        ("Alpha sold 1,250 units in 2023 Q4.", 1250),
        ("$1250.00", 1250),
        ("**1250**", 1250),
        ("It sold 1250, up from 1100.", 1250),
        ("1250 units, and growth of 13.6%", 13.6),
        ("Growth was \u22124.4%.", -4.4),
        ("A loss: -$40", -40),
        ("About .5 of them", 0.5),
        ("1250units", 1250),
        ("2023", 2023),
        ({"text": "Total:\n1250"}, 1250),
        ({"sales": 1250, "growth": 13.6}, 1250),
    ],
)
def test_a_stated_number_is_correct(answer, number):
    assert outcome(answer, {"number": number}) == "correct"


@pytest.mark.parametrize(
    ("answer", "number"),
    [
        ("1250 or 860", 1250),
        ("1250 or 860", 860),
        ("Either 1,250 units or maybe 860.", 1250),
        ("1250 (or perhaps 860)", 1250),
        ("1250/860", 1250),
        ("between 1250 and 1900", 1250),
        ("1000-1250 units", 1250),
        ("It was not 1250.", 1250),
        ("11250", 1250),
        ("1250.5", 1250),
        ("1,250,000", 1250),
        ("-1250", 1250),
        ("Growth was 4.4%", -4.4),
        ("In Q4 it sold nothing", 4),
        ("version 1.2.3", 1.2),
        ("It did well in 2023.", 2023),
        (f"Done with {NAMES.id(1250)}", 1250),
        ("", 0),
    ],
)
def test_the_grader_does_not_flatter(answer, number):
    assert outcome(answer, {"number": number}) == "wrong"


def test_the_letters_of_a_marker_are_no_answer_unless_the_marker_is_expected():
    marker = NAMES.marker(1250)
    assert outcome(f"Reference {marker}", {"contains": "abc"}) == "wrong"
    assert outcome(f"Reference {marker}", {"contains": marker}) == "correct"


@given(st.integers(-(10**12), 10**12), st.integers(0, 99), st.sampled_from(["{:.2f}", "{:,.2f}"]))
@settings(derandomize=True, deadline=None)
def test_any_number_is_told_from_its_neighbour(whole, cents, form):
    number = round(whole + cents / 100, 2)
    assert outcome(f"It came to {form.format(number)}.", {"number": number}) == "correct"
    assert outcome(f"It came to {form.format(number + 0.01)}.", {"number": number}) == "wrong"


@pytest.mark.parametrize(
    ("expectation", "expected"),
    [
        ({"number": 13.5, "tolerance": 0.1}, "correct"),
        ({"number": 13.4, "tolerance": 0.1}, "wrong"),
        ({"equals": "Up 13.6%"}, "correct"),
        ({"equals": "Up"}, "wrong"),
        ({"equals": True, "at": "$.count"}, "wrong"),
        ({"equals": 1, "at": "$.count"}, "correct"),
        ({"contains": "up"}, "wrong"),
        ({"regex": "(?i)^up"}, "correct"),
        ({"notContains": "Up"}, "wrong"),
        ({"notContains": "Down"}, "correct"),
        ({"notContains": "Down", "at": "$.absent"}, "wrong"),
    ],
)
def test_expectations(expectation, expected):
    assert outcome({"answer": "Up 13.6% ", "count": 1}, expectation, at="$.answer") == expected


@pytest.mark.parametrize(
    ("body", "ending", "expected"),
    [
        ({"answer": "7"}, {}, "correct"),
        ({"answer": "7", "status": "failed"}, {}, "error"),
        ({}, {}, "error"),
        ({"answer": "7"}, {"status": 503}, "error"),
        ({"answer": "7"}, {"status": 302}, "error"),
        ("", {"status": 0, "failure": "connection"}, "error"),
        ("", {"status": 0, "failure": "deadline"}, "hang"),
    ],
)
def test_open_failures_and_hangs(body, ending, expected):
    rules = [{"at": "$.status", "in": ["failed"]}, {"missing": True}]
    assert outcome(body, {"number": 7}, error_when=rules, at="$.answer", **ending) == expected


def test_a_success_with_no_answer_is_wrong():
    assert outcome("<html>7</html>", {"number": 7}, at="$.answer") == "wrong"


def test_a_regex_that_backtracks_without_end_grades_nothing(monkeypatch):
    monkeypatch.setattr("chaos_agents.base.lookup.REGEX_SECONDS", 0.01)
    assert outcome("a" * 60 + "!", {"regex": "^(a|aa)+$"}) == "ungraded"
