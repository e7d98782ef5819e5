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
