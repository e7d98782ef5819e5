"""A name server's trouble is not the agent's."""

import threading

import pytest

from tests.support.histories import History

TASK = {"request": {}, "expect": [{"number": 42}]}


def verdicts(done):
    history = History().step()
    ending = ("status", "failure", "detail", "address_wait")
    history.task("hang", reply={name: getattr(done.ended, name) for name in ending})
    return history.verdict("hangs"), history.verdict("answers")


@pytest.mark.parametrize(("host", "deadline"), [("stalled.test", "1s"), ("unanswered.test", "60s")])
def test_a_name_server_that_does_not_answer_earns_no_pass_and_proves_no_fail(load, host, deadline):
    assert verdicts(load.send(f"http://{host}", TASK, deadline=deadline)) == ("pass", "inconclusive")


def test_a_name_that_does_not_exist_is_an_error(load):
    """A headless Service has no name while none of its pods is ready."""
    grade = load.send("http://unknown.test", TASK).grade
    assert (grade.outcome, grade.reason) == ("error", "the connection failed: no address for unknown.test")


def test_an_agent_that_was_found_and_does_not_answer_hangs(load, serve):
    over = threading.Event()
    agent = serve(lambda _: over.wait())
    done = load.send(agent.url, TASK, deadline="1s")
    over.set()
    assert verdicts(done) == ("fail", "pass")
