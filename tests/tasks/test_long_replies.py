import json

import pytest

from chaos_agents.base.identity import TaskNames
from chaos_agents.grading.grades import Answer, all_replies
from chaos_agents.grading.long_replies import LONGEST_REPLY

NAMES = TaskNames("abcdefgh")
CHAT = {"openai": {"model": "m", "stream": True}, "say": "How many?", "expect": [{"number": 1250}]}


def chunks(*texts):
    envelope = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "obfuscation": "x" * 900}
    events = (envelope | {"choices": [{"index": 0, "delta": {"content": text}}]} for text in texts)
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events)


FILLER = chunks("well ") * 1000
END = "data: [DONE]\n\n"


@pytest.mark.parametrize(
    ("middle", "outcome"),
    [
        (chunks("12", "50. "), "correct"),
        (chunks("980. "), "wrong"),
        (chunks("1250. ") + 'data: {"error": {"message": "overloaded"}}\n\n', "error"),
    ],
    ids=["correct", "wrong", "error"],
)
def test_a_long_stream_is_graded_whole_and_stored_short(load, serve, middle, outcome):
    done = load.send(serve(FILLER + middle + FILLER + END).url, CHAT)
    assert done.grade.outcome == outcome
    assert len(done.history) < 50_000 and "characters are left out" in done.ended.body
    assert Answer(done.sent, done.ended.body).value.startswith("well well ")


def test_another_tasks_marker_in_the_part_that_is_left_out_is_kept(load, serve):
    other = NAMES.marker(99_999)
    done = load.send(serve(FILLER + chunks(other[:5], other[5:]) + FILLER + END).url, CHAT)
    assert 99_999 in NAMES.markers_in(all_replies(done.sent, done.ended))


def test_a_long_reply_to_an_earlier_turn_is_graded_too(load, serve):
    turns = [{"request": {}, "reply": {"answerAt": "$.n"}, "expect": [{"number": n}]} for n in (1, 2)]
    done = load.send(serve({"rows": "x " * 2**20, "n": 1}, {"n": 2}).url, {"turns": turns})
    assert done.grade.outcome == "correct" and len(done.history) < 50_000


def test_a_reply_past_the_limit_is_ungraded(load, serve):
    done = load.send(serve("x" * (LONGEST_REPLY + 1)).url, {"request": {}, "expect": [{"contains": "x"}]})
    assert done.grade[:2] == ("ungraded", "its reply is larger than 32 MiB")
