import json

import pytest

from chaos_agents.grading.grades import Answer
from chaos_agents.history.events import Condition, StreamReading, Turn
from tests.support.histories import NAMES, History


def events(*values, end="\n\n"):
    return "".join(f"data: {value if isinstance(value, str) else json.dumps(value)}{end}" for value in values)


def read(body, at=None, form=None, **stream):
    reading = StreamReading(**stream) if stream else None
    return Answer(Turn("", "POST", "/", answer_at=at, form=form, stream=reading), body)


TOKENS = events({"type": "token", "text": "4"}, {"type": "token", "text": "2"}, {"type": "end", "text": "!"})


@pytest.mark.parametrize(
    ("body", "at", "stream", "value"),
    [
        (TOKENS, "$.text", {"read": "list"}, ["4", "2", "!"]),
        (TOKENS, "$.text", {}, ["4", "2", "!"]),
        (TOKENS, "$[0].text", {"read": "list"}, "4"),
        (TOKENS + events({"usage": 1}, "[DONE]"), "$.text", {"read": "last"}, "!"),
        (TOKENS, "$[?@.type == 'token'].text", {"read": "joined"}, "42"),
        (": ping\r\n\r\n" + events("1.", "50", " 7", end="\r\n\r\n"), None, {"read": "joined"}, "1.50 7"),
        ("data: a\ndata: b\n\n: ping\n", None, {"read": "last"}, "a\nb"),
        (
            "event: values\ndata: 1\n\nevent: end\n\n",
            None,
            {"read": "last", "event": "values", "ends_with": "end"},
            "1",
        ),
        ('{"t": "4"}\n\n{"t": "2"}\n', "$.t", {"read": "joined"}, "42"),
        ('{\n"t": "42"\n}', "$.t", {"read": "joined"}, "42"),
        ('data: {"t": 1}\n', "$.t", {"read": "last"}, 1),
        ("data: is the plural of datum", None, {}, "data: is the plural of datum"),
    ],
)
def test_a_whole_stream_is_read_as_the_task_says(body, at, stream, value):
    answer = read(body, at, **stream)
    assert (answer.value, answer.failure) == (value, "")


@pytest.mark.parametrize(
    ("body", "stream", "failure"),
    [
        (TOKENS + "event: error\ndata: overloaded\n\n", {}, "error event"),
        (TOKENS + events({"error": {"code": 500}}, "[DONE]"), {}, "error event"),
        (TOKENS + events({"type": "error", "content": "Oops"}), {"event": "other"}, "error event"),
        (TOKENS + 'data: {"text": "12', {}, "inside an event"),
        (events("12") + "data: 5", {}, "inside an event"),
        ('{"t": 1}\n{"t": ', {"read": "last"}, "inside an event"),
        (TOKENS, {"ends_with": "[DONE]"}, "without [DONE]"),
        (": ping\n\n", {"read": "last"}, "before its first event"),
        ("", {"read": "last"}, "before its first event"),
    ],
)
def test_an_error_event_or_a_cut_is_an_open_error(body, stream, failure):
    assert failure in read(body, **stream).failure


def test_error_when_sees_every_event():
    body = events({"state": "failed"}, {"state": "closed"})
    assert read(body, read="last").open_failure([Condition("equals", "failed", "$.state")])
    assert not read(body, read="last").open_failure([Condition("missing", True, "$.state")])


def delta(text, finish=None):
    return {"choices": [{"delta": {"content": text}, "finish_reason": finish}]}


@pytest.mark.parametrize(
    ("form", "body", "failure"),
    [
        ("openai", events(delta("12")), "no finish reason"),
        ("openai", events(delta("12", "stop"), {"choices": [], "usage": {}}), ""),
        ("openai", events(delta("", "content_filter")), "refused"),
        ("openai", '{"error": {"message": "x"}}', "holds an error"),
        ("openai", "{}", "no chat completion"),
        ("openai", '{"choices": [7, {"message": []}]}', ""),
        (
            "a2a",
            events({"result": {"statusUpdate": {"status": {"state": "TASK_STATE_WORKING"}}}}),
            "was working",
        ),
        ("a2a", '{"error": {"code": -32009}}', "JSON-RPC error (-32009)"),
        ("a2a", '{"result": {"status": {"state": "odd"}}}', "unknown state"),
        ("a2a", "<html>", "no A2A message"),
    ],
)
def test_an_endpoints_own_signs_of_failure_count(form, body, failure):
    found = read(body, form=form).failure
    assert failure in found and bool(found) == bool(failure)


def test_a_marker_is_found_in_pieces_of_a_stream_and_in_an_earlier_turn():
    other = NAMES.marker(0)
    streamed = History().step()
    streamed.task(answer=events(other[:5], other[5:]), stream=StreamReading("joined"))
    talked = History().step()
    talked.task(reply={"turns": (Turn("turns[0]", "GET", "/", reply=other), Turn("turns[1]", "GET", "/"))})
    assert streamed.verdict("isolation") == talked.verdict("isolation") == "fail"
