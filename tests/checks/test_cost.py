import pytest

from tests.support.histories import History, on_calls

POLL = {"method": "GET"}


def spending(healthy=2, **usual):
    history = History(baseline=())
    task = history.task()
    for _ in range(healthy):
        history.call(task, **usual)
    return history.step("s", on_calls())


@pytest.mark.parametrize(
    ("healthy", "calls", "fields", "verdict"),
    [
        (1, 19, {}, "pass"),
        (1, 20, {}, "fail"),
        (3, 30, {}, "pass"),
        (3, 31, {}, "fail"),
        (1, 100, POLL, "pass"),
        (1, 100, POLL | {"status": 404}, "pass"),
        (1, 100, POLL | {"status": 503}, "fail"),
        (1, 100, POLL | {"status": 401, "fault": "boom"}, "fail"),
        (1, 100, {"protocol": "tcp"}, "pass"),
    ],
)
def test_a_task_runs_away_at_20_calls_and_over_ten_times_its_healthy_runs(healthy, calls, fields, verdict):
    history = spending(healthy)
    task = history.task("error")
    for _ in range(calls):
        history.call(task, **fields)
    assert history.verdict("cost") == verdict


@pytest.mark.parametrize(("tokens", "verdict"), [(100, "pass"), (300, "fail")])
def test_tokens_count_as_calls_do(tokens, verdict):
    history = spending(4, input_tokens=100)
    task = history.task()
    for _ in range(20):
        history.call(task, input_tokens=tokens)
    assert history.verdict("cost") == verdict


@pytest.mark.parametrize(("calls", "verdict"), [(5, "pass"), (100, "fail")])
def test_retries_that_name_no_task_are_held_against_the_mean(calls, verdict):
    history = spending()
    history.task("error")
    for _ in range(calls):
        history.call(None, 503, fault="boom")
    assert history.verdict("cost") == verdict


def test_a_flood_of_calls_with_no_task_is_noted():
    history = spending()
    history.task("error")
    for _ in range(100):
        history.call(None)
    assert (history.verdict("cost"), history.only("cost").code) == ("pass", "cost.untiedCalls")
