"""With no `answerAt`, a known wire format gives its text, and its ids and token counts are no answer."""

import json

import pytest

from chaos_agents.history.events import StreamReading
from chaos_agents.protocols.anthropic import Anthropic
from chaos_agents.protocols.gemini import Gemini
from chaos_agents.protocols.messages import Request
from chaos_agents.protocols.model import Reply
from chaos_agents.protocols.openai_chat import OpenAiChat
from chaos_agents.protocols.openai_responses import OpenAiResponses
from tests.grading.answers import grade


@pytest.mark.parametrize("kind", [OpenAiChat, OpenAiResponses, Anthropic, Gemini])
@pytest.mark.parametrize(
    ("text", "outcome"), [("It sold 1250.", "correct"), ("It sold 980.", "wrong"), ("I could not.", "error")]
)
def test_a_models_reply_is_read_plain_and_streamed(kind, text, outcome):
    protocol = kind(Request(headers=[], method="POST", target="/"))
    document = protocol.blank_reply("1250", 1250)
    protocol.write_reply(document, Reply(text))
    for body in (json.dumps(document), b"".join(protocol.events_of(document)).decode()):
        assert grade(body, {"number": 1250}).outcome == outcome


def test_the_pieces_of_a_stream_are_joined():
    body = "".join(f'data: {{"token": "{piece}"}}\n\n' for piece in ("In Pa", "ris, 12", "50."))
    given = grade(body, {"number": 1250}, {"states": "Paris"}, answer_at="$.token", stream=StreamReading())
    assert given.outcome == "correct"


def test_a_chat_stream_may_bring_its_text_in_blocks():
    deltas = ({"content": [{"type": "text", "text": piece}]} for piece in ("12", "50"))
    body = "".join(f"data: {json.dumps({'choices': [{'delta': delta}]})}\n\n" for delta in deltas)
    assert grade(body + "data: [DONE]\n\n", {"number": 1250}, form="openai").outcome == "correct"


def sse_of(events):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events)


def lines_of(events):
    return "".join(f"{json.dumps(event)}\n" for event in events)


@pytest.mark.parametrize("encode", [sse_of, lines_of])
@pytest.mark.parametrize(
    "event",
    [
        *(lambda piece, name=name: {name: piece} for name in ("token", "content", "delta", "text", "chunk")),
        lambda piece: {"model": "qwen3", "message": {"role": "assistant", "content": piece}, "done": False},
        lambda piece: {"model": "qwen3", "response": piece, "done": False},
    ],
)
def test_an_undeclared_stream_is_joined_without_its_tool_results(encode, event):
    tool = {"type": "tool_result", "content": "Alpha: 1250. "}
    for text, outcome in (("It was| 1|25|0.", "correct"), ("1250|0", "wrong"), ("I could|n't.", "error")):
        assert grade(encode([tool, *map(event, text.split("|"))]), {"number": 1250}).outcome == outcome


@pytest.mark.parametrize("pieces", [("12", "50", "1250"), ("It", "It is 12", "It is 1250")])
def test_text_that_a_stream_repeats_counts_once(pieces):
    assert grade(sse_of({"text": piece} for piece in pieces), {"number": 1250}).outcome == "correct"


def test_an_event_may_be_a_tools_by_its_name():
    body = "event: tool_end\n" + sse_of([{"text": "1250. "}, {"text": "I have no idea."}])
    assert grade(body, {"number": 1250}).outcome == "error"


@pytest.mark.parametrize(
    "reply",
    [
        lambda said, found: {"reply": said, "citations": [{"quote": found}]},
        lambda said, found: {"data": {"output": said, "tool_output": found}},
        lambda said, found: [{"role": "tool", "content": found}, {"role": "assistant", "content": said}],
        lambda said, found: {
            "messages": [{"type": "tool", "content": found}, {"type": "ai", "content": said}]
        },
    ],
)
def test_sources_and_tool_output_are_no_answer(reply):
    right, other = "Alpha sold 1250.", "Alpha sold 700."
    assert grade(reply(right, other), {"number": 1250}).outcome == "correct"
    assert grade(reply(other, right), {"number": 1250}).outcome == "wrong"


def test_fields_beside_a_message_count_and_a_failing_status_is_an_error():
    assert grade({"message": "ok", "units": 1250}, {"number": 1250}).outcome == "correct"
    assert grade({"statusCode": 502, "body": ""}, {"number": 1250}).rule == "error-field"


@pytest.mark.parametrize(
    "events", [[{"message": "Looking"}, {"units": 1250}], [{"text": "Here:"}, {"result": {"units": 1250}}]]
)
def test_a_stream_may_bring_its_answer_as_data(events):
    assert grade(sse_of(events), {"number": 1250}).outcome == "correct"
