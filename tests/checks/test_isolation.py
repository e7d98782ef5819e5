import pytest

from chaos_agents.history import events as e
from tests.support.histories import NAMES, History


@pytest.mark.parametrize(
    ("marker", "verdict"),
    [
        (NAMES.marker(1), "pass"),
        (NAMES.marker(0), "fail"),
        (NAMES.marker(0).upper(), "fail"),
        ("zqotherrunaaaaa", "pass"),
    ],
)
def test_an_answer_may_hold_no_marker_of_this_run_but_its_own(marker, verdict):
    history = History().step()
    history.task(answer=f"42, for {marker}")
    assert history.verdict("isolation") == verdict


@pytest.mark.parametrize("task", [1, None])
def test_a_prompt_with_two_tasks_markers_fails(task):
    history = History().step()
    history.task()
    history.call(task, route="llm", markers=(0, 1))
    finding = history.only("isolation")
    assert (finding.verdict, finding.tasks, finding.events) == ("fail", [0, 1], ["agent-1#0"])
    assert f"{NAMES.marker(0)} of task 0" in finding.evidence[0]


def test_what_an_operation_on_a_key_reads_is_meant_to_be_shared():
    history = History().step()
    task = history.task(answer=NAMES.marker(0), operation=e.KeyOperation("get", "k"), expect=())
    history.call(task, route="llm", markers=(0, 1))
    assert history.verdict("isolation") == "pass"


@pytest.mark.parametrize(("answer", "verdict"), [("42", "inconclusive"), (f"42 {NAMES.marker(0)}", "fail")])
def test_lost_events_forbid_a_pass_but_not_a_fail(answer, verdict):
    history = History().step()
    history.task(answer=answer)
    history.lose_event()
    assert history.verdict("isolation") == verdict


def test_it_needs_markers():
    history = History(baseline=())
    history.task(body="Twice 21?")
    assert history.verdict("isolation") == "skipped"
