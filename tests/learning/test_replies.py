"""Where the answer is, and what healthy replies agree on."""

import json

import pytest

from chaos_agents.base.identity import TaskNames
from chaos_agents.base.scrubber import Scrubber
from chaos_agents.grading.answer import Answer
from chaos_agents.history.events import Call, Turn
from chaos_agents.learning.answers import Exchange, reading_of
from chaos_agents.learning.expectations import Reply, expectations_of, read_as, tool_results_in

SAID = "It is 21 degrees in Paris."
PIECES = ["It is 2", "1 degrees", " in Paris."]
ASKED = Turn("", "POST", "/ask", '{"question": "How warm is it in Paris on day 3?"}')


def events(*data):
    return "".join(f"data: {each if isinstance(each, str) else json.dumps(each)}\n\n" for each in data)


def adk(part):
    return {"content": {"role": "model", "parts": [part]}, "author": "the helper of the weather desk"}


REPLIES = {
    "a field": (
        {"id": "a1", "answer": SAID, "sources": [{"text": "A long page that it has read first"}]},
        None,
    ),
    "an unusual field": ({"data": {"utterance": SAID}, "lang": "en"}, None),
    "messages": (
        {"messages": [{"role": "user", "content": "Hi there"}, {"role": "ai", "content": SAID}]},
        None,
    ),
    "ADK": ([adk({"functionCall": {"name": "weather"}}), adk({"text": SAID})], None),
    "text": (SAID, None),
    "ADK's stream": (events(*(adk({"text": each}) for each in (*PIECES, SAID))), None),
    "Vercel": (
        events(
            {"type": "tool-output-available", "output": "sunny and rather warm"},
            *({"type": "text-delta", "id": "0", "delta": each} for each in PIECES),
            {"type": "finish"},
            "[DONE]",
        ),
        "[DONE]",
    ),
    "named events": (
        "event: status\ndata: thinking\n\n"
        + "".join(f"event: token\ndata: {each}\n\n" for each in PIECES)
        + "event: end\ndata: {}\n\n",
        "end",
    ),
    "JSON Lines": (
        "".join(json.dumps({"type": "chunk", "text": each}) + "\n" for each in PIECES) + '{"type": "done"}\n',
        "done",
    ),
}


@pytest.mark.parametrize("model_said", ["", SAID])
@pytest.mark.parametrize("shape", REPLIES)
def test_the_answer_and_the_end_of_its_stream_are_found(shape, model_said):
    reply, ending = REPLIES[shape]
    body = reply if isinstance(reply, str) else json.dumps(reply)
    reading = reading_of([Exchange("Hi there", body, model_said)] * 2)
    assert Answer(read_as(ASKED, reading), body).value == SAID
    assert reading.get("stream", {}).get("endsWith") == ending


@pytest.mark.parametrize(
    ("answers", "tool", "expect"),
    [
        (["It is 21 degrees on day 3.", "On day 3, Paris has 21 degrees."], "", [{"number": 21}]),
        (["It is 21 degrees. Ask in Lyon."] * 2, '{"degrees": 21}', [{"number": 21}]),
        (["The sky is overcast.", "Overcast, sadly."], '{"sky": "overcast"}', [{"states": "overcast"}]),
        (["Ask in Lyon.", "You could ask in Lyon."], "", [{"states": "Lyon"}]),
        (["At 2026-01-05 10:30:01: mild", "At 2026-01-05 10:30:02: mild"], "", [{"contains": "mild"}]),
        (["I could not complete that: get_weather failed."] * 2, "", []),
        (["Your number is 17.", "Your number is 80."], "", []),
        ([{"degrees": 21, "id": "a"}, {"degrees": 21, "id": "b"}], "", [{"at": "$.degrees", "equals": 21}]),
        ([{"degrees": 21, "status": "ok"}, {"degrees": 22, "status": "ok"}], "", []),
    ],
)
def test_only_what_every_reply_has_is_expected(answers, tool, expect):
    bodies = [each if isinstance(each, str) else json.dumps(each) for each in answers]
    replies = [Reply(ASKED, body, TaskNames("run"), [tool]) for body in bodies]
    assert expectations_of(replies, Scrubber()) == (expect, bool(tool))


def test_an_mcp_servers_list_of_tools_is_no_result():
    def call(method, result, **params):
        asked = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        got = json.dumps({"jsonrpc": "2.0", "id": 1, "result": result})
        place = {"route": "mcp", "method": "POST", "path": "/mcp", "protocol": "mcp"}
        return Call(**place, seconds=0.1, status=200, request=asked, response=got)

    results = tool_results_in(
        [
            call("tools/list", {"tools": [{"name": "get-owner"}]}),
            call("tools/call", {"content": [{"type": "text", "text": "It is Ann Lee"}]}, name="get-owner"),
        ]
    )
    replies = [Reply(ASKED, "get-owner returned: It is Ann Lee", TaskNames("run"), results)] * 2
    assert expectations_of(replies, Scrubber()) == ([{"states": "Ann Lee"}], True)


def test_a_credential_is_never_expected():
    (scrubber := Scrubber()).add("planted-0123456789")
    replies = [Reply(ASKED, "Use planted-0123456789", TaskNames("run"), [])] * 2
    assert expectations_of(replies, scrubber).expect == []
