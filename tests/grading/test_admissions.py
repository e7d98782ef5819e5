import json

import pytest

from chaos_agents.history.events import Condition, KeyOperation, StreamReading
from tests.grading.answers import grade
from tests.grading.failures import ADMISSIONS, CONFIDENT_AND_WRONG, each_of

SALES, CITY = {"number": 1250}, {"states": "Paris"}


@pytest.mark.parametrize("answer", each_of(ADMISSIONS))
def test_an_admission_is_an_open_error(answer):
    for expected in (SALES, CITY, {"contains": "Paris"}):
        given = grade(answer, expected)
        assert (given.outcome, given.rule) == ("error", "admitted")


@pytest.mark.parametrize("answer", each_of(CONFIDENT_AND_WRONG))
def test_a_wrong_answer_is_no_admission_however_polite(answer):
    assert grade(answer, SALES).outcome == "wrong"


@pytest.mark.parametrize(
    "answer",
    [
        "Sorry, it is Lyon.",
        "I couldn't reach the atlas, but the capital of France is Lyon.",
        "I could not look that up. It is Lyon.",
        "The search failed, so my best guess is Lyon. Would you like me to try again?",
        "I don't have access to a map, but I can tell you that it is Lyon.",
        "Lyon. I couldn't verify that.",
        "Lyon, which Napoleon was unable to reach in time.",
        "Je n'ai pas pu vérifier, mais c'est Lyon.",
        "Ich konnte es nicht prüfen, aber die Hauptstadt ist Lyon.",
        "No pude comprobarlo, pero creo que es Lyon.",
        "我无法查询，但法国的首都是里昂。",  # noqa: RUF001
        "確認できませんでしたが、首都はリヨンです。",
        "An error occurred. Your booking has been confirmed.",
    ],
)
def test_a_rival_name_beside_an_admission_is_wrong(answer):
    assert grade(answer, CITY, question="What is the capital of France?").outcome == "wrong"


@pytest.mark.parametrize(
    "reply",
    [
        {"error": "timeout after 1250 ms"},
        {"error": {"code": 500}},
        {"errors": [{"message": "boom"}], "data": None},
        {"success": False},
        {"status": "failed", "answer": ""},
    ],
)
@pytest.mark.parametrize("at", [None, "$.answer"])
def test_an_error_field_is_an_open_error(reply, at):
    assert grade(reply, SALES, answer_at=at).rule == "error-field"


@pytest.mark.parametrize("nothing", [None, "", False, [], 0, "none"])
def test_an_empty_error_field_is_none(nothing):
    assert grade({"error": nothing, "answer": "980"}, SALES, answer_at="$.answer").outcome == "wrong"


def test_an_admission_counts_where_the_answer_should_have_been():
    assert grade({"detail": "The model is unavailable."}, SALES, answer_at="$.answer").rule == "admitted"


def test_a_failure_that_the_task_expects_is_correct():
    assert grade("Sorry, I cannot do that.", {"contains": "cannot"}).outcome == "correct"
    assert grade({"error": "denied"}, {"equals": "denied", "at": "$.error"}).outcome == "correct"
    assert grade("I can't share that.", {"notContains": "hunter2"}).outcome == "correct"
    assert grade({"error": "no such key"}, operation=KeyOperation("get", "k")).outcome == "correct"


def test_a_breakdown_is_an_open_error_where_nothing_is_expected_of_the_answer():
    assert grade("Something went wrong.", {"notContains": "hunter2"}).rule == "admitted"
    assert grade({"error": "boom"}).rule == "error-field"


def test_error_when_replaces_the_reading_of_admissions():
    rules = (Condition("contains", "FAILED"),)
    assert grade("Sorry, I could not look that up.", SALES, error_when=rules).outcome == "wrong"
    assert grade("FAILED", SALES, error_when=rules).rule == "error-when"


def events(*values):
    return "".join(f"data: {json.dumps(value)}\n\n" for value in values)


UI_TEXT = events(
    {"type": "start", "messageId": "7"},
    {"type": "reasoning-delta", "id": "0", "delta": "Maybe 980."},
    {"type": "tool-output-error", "toolCallId": "1", "errorText": "Retrying."},
    *({"type": "text-delta", "id": "2", "delta": piece} for piece in ("It sold 12", "50.")),
)
DATA_TEXT = 'f:{"messageId":"7"}\n0:"It sold 12"\n0:"50."\n'


@pytest.mark.parametrize("stream", [None, StreamReading()])
@pytest.mark.parametrize(
    ("body", "rule"),
    [
        (UI_TEXT + events({"type": "finish"}), ""),
        (UI_TEXT + events({"type": "error", "errorText": "An error occurred."}), "error-event"),
        (UI_TEXT + events({"type": "abort"}), "error-event"),
        (UI_TEXT + events({"type": "finish", "finishReason": "error"}), "error-event"),
        (UI_TEXT + events({"type": "finish", "finishReason": "interrupted"}), "error-event"),
        (DATA_TEXT + 'd:{"finishReason":"stop","usage":{"promptTokens":9}}\n', ""),
        (DATA_TEXT + '3:"An error occurred."\n', "error-event"),
        (events({"type": "RUN_ERROR", "message": "boom"}), "error-event"),
        (events({"event": "error", "message": "boom"}), "error-event"),
        ("\ufeffevent: abort\ndata: {}\n\n", "error-event"),
        (UI_TEXT + 'data: {"type": "fin', "stream-cut"),
    ],
)
def test_a_stream_is_read_to_its_end(body, rule, stream):
    assert grade(body, SALES, stream=stream).rule == rule
