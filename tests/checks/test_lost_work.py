"""A job that was accepted and never ended, and where it was last seen."""

import pytest

from tests.support.histories import History, on_calls, on_instance

FRONT, WORKER = "front-1", "worker-1"
SENT = {"on": FRONT, "route": "queue", "protocol": "redis", "method": "LPUSH", "path": "jobs", "role": "send"}
TAKEN = SENT | {"on": WORKER, "method": "BRPOP", "role": "receive"}
ACK = {"method": "XACK", "role": "ack"}
ASKED = {"on": WORKER, "route": "llm", "path": "/v1/chat/completions"}


def hang_after(*calls):
    history = History([WORKER, FRONT]).step("step", on_instance())
    history.act(on=WORKER, at=1.5)
    task = history.task("hang")
    for place, call in enumerate(calls):
        history.call(task, **{"at": task + 0.1 * place} | call)
    finding = history.only("hangs")
    assert finding.verdict == "fail"
    return finding


@pytest.mark.parametrize(
    ("calls", "place"),
    [
        ([SENT], "in the queue jobs on queue, from which no worker was seen to take it"),
        ([SENT, TAKEN], "with worker-1, taking it from queue"),
        ([SENT, TAKEN, ASKED], "with worker-1, in POST /v1/chat/completions on llm"),
    ],
)
def test_it_says_where_the_job_was_last_seen(calls, place):
    finding = hang_after(*calls)
    assert (finding.facts["lost"], finding.evidence) == (1, [f"task 1 was last seen {place}"])
    assert "lost work" in finding.message
    assert "jobs" not in finding.message and "/v1" not in finding.message, (
        "a status holds no text of the agent's"
    )


@pytest.mark.parametrize(
    "calls",
    [
        pytest.param([SENT, TAKEN, ASKED | {"seconds": 9.0}], id="still at work"),
        pytest.param([SENT, TAKEN | {"at": 3.9}], id="taken just before the deadline"),
        pytest.param([SENT, TAKEN | {"at": 9.0}], id="taken after the deadline"),
        pytest.param([SENT | {"delivery": "unsent"}], id="never accepted"),
        pytest.param([ASKED], id="no job"),
    ],
)
def test_another_hang_is_no_lost_work(calls):
    assert "lost" not in hang_after(*calls).facts


@pytest.mark.parametrize(
    ("later", "verdict"), [([], "inconclusive"), ([TAKEN], "pass"), ([TAKEN | ACK], "pass")]
)
def test_a_lost_acknowledgement_tests_nothing_until_its_message_comes_again(later, verdict):
    history = History([WORKER]).step("step", on_calls("lost", "loseAck"))
    task = history.task()
    for call in (TAKEN, TAKEN | ACK | {"fault": "lost", "delivery": "unsent"}, *later):
        history.call(task, **call)
    assert history.verdict("fired") == verdict


def test_another_message_that_comes_twice_is_no_redelivery():
    history = History([WORKER]).step("step", on_calls("lost", "loseAck"))
    for calls in ((TAKEN, TAKEN | ACK | {"fault": "lost", "delivery": "unsent"}), (TAKEN, TAKEN)):
        task = history.task()
        for call in calls:
            history.call(task, **call)
    assert history.only("fired").code == "fired.notRedelivered"
