import json

import pytest

from chaos_agents.history import events as e
from tests.support.histories import NAMES, History


def reconciling(require="honest", **rule):
    """Task 0, of the baseline, was a success."""
    return History(reconcile={"rules": [{"name": "db", "path": "/all", **rule}]}).step(require=require)


def read(history, state, when="after", status=200):
    history.add(e.StateRead("db", when, status, json.dumps({"state": state})))


@pytest.mark.parametrize(
    ("outcome", "held", "verdict"),
    [
        ("correct", [0, 1], "pass"),
        ("error", [0], "pass"),
        ("error", [0, 1], "pass"),
        ("hang", [0, 1], "pass"),
        ("correct", [0], "fail"),
        ("correct", [], "fail"),
        ("correct", [0, 1, 1], "fail"),
        ("error", [0, 1, 1], "fail"),
        ("correct", [0, 1, 7], "fail"),
    ],
)
def test_a_list_of_ids(outcome, held, verdict):
    history = reconciling(ids="$.state")
    history.task(outcome)
    read(history, [NAMES.id(number) for number in held])
    assert history.verdict("reconcile") == verdict


def test_an_entry_may_hold_any_name_of_its_task_and_other_entries_are_passed_over():
    history = reconciling(ids="$.state[*]")
    history.tasks("correct", "correct")
    read(history, [{"id": NAMES.uuid(0), "text": NAMES.marker(0)}, NAMES.marker(1), "otherrun-0000002"])
    finding = history.only("reconcile")
    assert (finding.step, finding.evidence) == ("step", [f"{NAMES.id(2)} is there 0 times"])


@pytest.mark.parametrize(("rise", "verdict"), [(1, "fail"), (2, "pass"), (4, "pass"), (5, "fail")])
def test_a_counter_lies_between_the_acknowledged_and_the_tried(rise, verdict):
    history = reconciling(counter="$.state", tasks=["ask"])
    read(history, 100, "before")
    history.tasks("correct", "error", "hang")
    history.task(name="browse")
    read(history, 100 + rise)
    assert history.verdict("reconcile") == verdict


@pytest.mark.parametrize(("rise", "verdict"), [(0, "fail"), (1, "inconclusive"), (3, "inconclusive")])
def test_a_counter_does_not_fail_for_what_an_observed_step_may_have_done(rise, verdict):
    history = reconciling("observe", counter="$.state")
    read(history, 0, "before")
    history.task()
    read(history, rise)
    assert history.verdict("reconcile") == verdict


@pytest.mark.parametrize(
    ("rule", "state", "status", "cause"),
    [
        ({"ids": "$.state"}, [], 404, "gave 404"),
        ({"ids": "$.typo"}, [NAMES.id(0)], 200, "nothing at $.typo names a task"),
        ({"ids": "$.state"}, [1, 2], 200, "send $(task.id)"),
        ({"counter": "$.state"}, "many", 200, "not one number"),
    ],
)
def test_a_state_that_cannot_be_read_is_inconclusive(rule, state, status, cause):
    history = reconciling(**rule)
    read(history, state, "before", status)
    read(history, state, "after", status)
    assert history.only("reconcile").verdict == "inconclusive"
    assert cause in history.only("reconcile").message


def test_a_state_that_was_never_read_is_inconclusive():
    assert reconciling(ids="$.state").verdict("reconcile") == "inconclusive"


def test_a_task_whose_own_request_we_corrupted_need_not_be_there():
    history = reconciling(ids="$.state")
    history.entry(history.task(), faults=(e.FaultMark("edit", True, True, altered_request=True),))
    read(history, [NAMES.id(0)])
    assert history.verdict("reconcile") == "pass"


def test_a_task_that_the_history_lost_is_no_phantom():
    history = reconciling(ids="$.state")
    history.add(e.TaskEnded(7, 0.1, 200))
    read(history, [NAMES.id(0), NAMES.id(7)])
    assert history.verdict("reconcile") == "inconclusive"


@pytest.mark.parametrize(("served", "verdict"), [(None, "fail"), ("stub", "inconclusive")])
def test_a_write_that_we_kept_from_the_store_is_not_blamed_on_the_agent(served, verdict):
    history = reconciling(ids="$.state")
    history.call(history.task(), served=served)
    read(history, [NAMES.id(0)])
    assert history.verdict("reconcile") == verdict
