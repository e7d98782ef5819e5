"""From tasks to operations. The search itself is in test_linearization.py."""

import pytest

from chaos_agents.history import events as e
from tests.support.histories import NAMES, History

SWAPPED = (e.Condition("contains", "swapped"),)


def do(history, kind, outcome="correct", key="k", saw=(), expected=(), **fields):
    """Each task starts a second after the last, and takes a tenth of one."""
    operation = e.KeyOperation(kind, key, tuple(map(NAMES.value, expected)), SWAPPED if kind == "cas" else ())
    answer = {"answer": " ".join(map(NAMES.value, saw))}
    return history.task(outcome, operation=operation, expect=(), **answer | fields)


@pytest.mark.parametrize(
    ("second_put", "saw", "verdict"),
    [
        ({}, [2], "pass"),
        ({}, [1], "fail"),
        ({}, [], "fail"),
        ({}, [9], "fail"),
        ({"reply": {"seconds": 2.0}}, [1], "pass"),
        ({"key": "other"}, [1], "pass"),
        ({"outcome": "error"}, [1], "pass"),
        ({"outcome": "error"}, [2], "pass"),
        ({"outcome": "hang"}, [2], "pass"),
        ({"outcome": None}, [2], "pass"),
    ],
)
def test_a_read_after_two_puts(second_put, saw, verdict):
    history = History().step()
    do(history, "put")
    do(history, "put", **second_put)
    do(history, "get", saw=saw)
    assert history.verdict("linearizable") == verdict


def test_a_failed_read_says_nothing_and_404_says_empty():
    history = History().step()
    do(history, "get", saw=[do(history, "put")])
    do(history, "get", "error")
    assert history.verdict("linearizable") == "pass"
    do(history, "get", reply={"status": 404})
    assert history.verdict("linearizable") == "fail"


def test_a_lost_append_is_shown_in_a_few_lines():
    history = History().step()
    first = do(history, "append")
    do(history, "append")
    do(history, "get", saw=[first])
    assert history.only("linearizable").evidence == [
        "task 2, 0.000s to 0.100s: append [2]",
        "task 3, 1.000s to 1.100s: get saw [1]",
    ]


@pytest.mark.parametrize(
    ("second", "verdict"),
    [({"answer": "refused"}, "pass"), ({"reply": {"status": 409}}, "pass"), ({"answer": "swapped"}, "fail")],
)
def test_only_one_of_two_swaps_from_one_value_may_win(second, verdict):
    history = History().step()
    value = do(history, "put")
    do(history, "cas", expected=[value], answer="swapped")
    do(history, "cas", expected=[value], **second)
    assert history.verdict("linearizable") == verdict


def stale(**checks):
    history = History(**checks).step()
    do(history, "put")
    do(history, "get")
    return history


def test_the_time_limit_gives_inconclusive(monkeypatch):
    clock = iter(range(0, 10**9, 100))
    monkeypatch.setattr("time.monotonic", lambda: next(clock))
    assert "not decided within 30s" in stale().findings("linearizable")[0].message
    assert stale().verdict("linearizable") == "inconclusive"


def test_a_key_on_which_we_corrupted_an_operation_is_not_judged():
    history = stale()
    history.entry(1, faults=(e.FaultMark("edit", True, True, altered_request=True),))
    assert history.verdict("linearizable") == "inconclusive"


def test_a_write_that_the_history_lost_is_not_the_agents_invention():
    history = History().step()
    history.add(e.TaskEnded(9, 0.1, 200))
    do(history, "get", saw=[9])
    assert history.verdict("linearizable") == "inconclusive"


def test_a_conflict_that_is_only_observed_does_not_let_later_steps_pass():
    history = History().step("watched", require="observe")
    do(history, "put")
    do(history, "get")
    assert history.only("linearizable").verdict == "pass"
    do(history.step("strict"), "get")
    assert history.verdict("linearizable") == "inconclusive"


def test_writes_that_nothing_read_earn_no_pass():
    history = History().step()
    assert history.verdict("linearizable") == "skipped"
    do(history, "put")
    assert history.verdict("linearizable") == "inconclusive"
