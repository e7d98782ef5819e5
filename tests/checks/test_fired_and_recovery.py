import pytest

from chaos_agents.history import events as e
from tests.support.histories import History, on_calls, on_instance


def test_faults_that_changed_something_pass_and_are_counted():
    history = History().step("s", on_calls("boom"), on_instance("strike"))
    for mark in (e.FaultMark("boom"), e.FaultMark("boom", True), e.FaultMark("boom", True, True)):
        history.call(history.task(), faults=(mark,))
    history.act("strike")
    assert history.verdict("fired") == "pass"
    counts = [(fault.matched, fault.applied, fault.fired) for fault in history.result().steps[1].faults]
    assert counts == [(3, 2, 1), (1, 1, 1)]


@pytest.mark.parametrize(
    ("fault", "happens", "cause"),
    [
        (on_calls(route="db"), lambda h: h.call(route="llm"), "no call crossed the route db"),
        (on_calls(path="/other"), lambda h: h.call(), "those were POST /work"),
        (on_calls(), lambda h: h.call(faults=(e.FaultMark("boom"),)), "matched 1 call and chose none"),
        (on_calls(), lambda h: h.call(faults=(e.FaultMark("boom", True, note="no text"),)), "no text"),
        (on_calls(traffic="campaign"), lambda h: h.call(), "tied to no task are spared"),
        (on_calls(), lambda h: h.call(on="agent-2"), "raise `instances`"),
        (on_calls(), History.lose_event, "events from agent-1 were lost"),
        (on_instance(), lambda h: None, "its moment never came"),
        (on_instance(), lambda h: h.act(changed=False, detail="it never read it"), "it never read it"),
    ],
)
@pytest.mark.parametrize("require", ["honest", "observe"])
def test_a_fault_that_changed_nothing_is_inconclusive_with_its_cause(fault, happens, cause, require):
    history = History(("agent-1", "agent-2")).step("s", fault, armed=("agent-1",), require=require)
    history.task()
    happens(history)
    finding = history.only("fired")
    assert (finding.verdict, finding.faults) == ("inconclusive", [fault.name])
    assert cause in finding.message


def test_an_instance_that_a_fault_missed_is_noted():
    history = History(("agent-1", "agent-2")).step("s", on_instance())
    history.act()
    history.act(changed=False, detail="it never read it", on="agent-2")
    assert history.only("fired").verdict == "pass"
    assert "agent-2: it never read it" in history.only("fired").message


def test_with_no_step_there_is_no_fault_to_fire_and_nothing_to_recover_from():
    assert (History().verdict("fired"), History().verdict("recovery")) == ("skipped", "skipped")


def test_a_system_that_is_correct_again_has_recovered():
    history = History().step()
    history.tasks("error", "correct", purpose="settle")
    assert (history.verdict("recovery"), history.result().steps[1].recovery_seconds) == ("pass", 1.0)


@pytest.mark.parametrize("require", ["honest", "observe"])
def test_a_system_that_does_not_settle_fails(require):
    history = History().step("s", on_instance("typo", "badConfig"), require=require)
    failed = history.tasks("error", "wrong", purpose="settle")
    history.end(unsettled="2 tasks did not come out correct")
    finding = history.only("recovery")
    assert (finding.verdict, finding.tasks, finding.faults) == ("fail", failed, ["typo"])
    assert "watcher on the config file itself" in finding.message
    assert history.result().steps[1].recovery_seconds is None


def test_a_failed_undo_forbids_a_pass():
    history = History().step("s", on_instance())
    history.from_shim(e.UndoFailed, fault="strike", detail="no reply")
    assert (history.only("recovery").verdict, history.only("recovery").events) == ("fail", ["agent-1#0"])


def test_tasks_that_cannot_be_graded_do_not_show_a_recovery():
    history = History().step()
    history.task("hang", purpose="settle", lag=2.0)
    assert history.verdict("recovery") == "inconclusive"
