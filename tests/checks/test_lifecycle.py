import pytest

from chaos_agents.history import events as e
from tests.support.histories import History


def watching(**settings):
    return History(lifecycle={"path": "/state", **settings}).step()


def seen(history, state, since=0.0, until=10.0, id="a", **fields):
    history.from_shim(e.StateSeen, id=id, state=state, since=since, at=until, **fields)


@pytest.mark.parametrize(
    ("states", "verdict"),
    [
        ("init ready working paused working retiring retired", "pass"),
        ("init working retired", "pass"),
        ("retiring ready", "fail"),
        ("retired working", "fail"),
        ("ready init", "fail"),
        ("ready confused", "fail"),
    ],
)
def test_polled_states_fail_only_where_no_legal_moves_lead(states, verdict):
    history = watching()
    for state in states.split():
        seen(history, state)
    assert history.verdict("lifecycle") == verdict


def test_the_agents_own_list_shows_a_skipped_state():
    history = watching()
    seen(history, "retired", moves=(("init", "ready"), ("ready", "retired")))
    assert history.only("lifecycle").evidence == ["agent-1#0: from ready to retired"]


def test_a_restart_is_no_move():
    history = watching()
    seen(history, "working", process="1")
    seen(history, "init", process="2")
    assert history.verdict("lifecycle") == "pass"


def test_the_table_can_be_replaced():
    history = watching(moves={"up": ["down"]})
    seen(history, "up")
    seen(history, "down")
    assert history.verdict("lifecycle") == "pass"
    seen(history, "up")
    assert history.verdict("lifecycle") == "fail"


@pytest.mark.parametrize(
    ("at", "status", "outcome", "verdict"),
    [
        (6, 200, "correct", "fail"),
        (4, 200, "correct", "pass"),
        (6, 503, "error", "pass"),
        (6, 200, "error", "pass"),
    ],
)
def test_no_new_work_once_retiring(at, status, outcome, verdict):
    history = watching()
    history.entry(history.task(outcome), status, at=at)
    seen(history, "retiring", since=5)
    assert history.verdict("lifecycle") == verdict


def test_a_refusal_with_status_200_that_the_caller_understood_is_no_new_work():
    history = watching()
    history.join("agent-2")
    history.call(task := history.task(), route="inbound", at=6)
    seen(history, "retiring", since=5)
    assert history.only("lifecycle").events == ["agent-1#0"]
    history.call(task, route="inbound", at=6.1, on="agent-2")
    assert history.verdict("lifecycle") == "pass"


@pytest.mark.parametrize(("from_load", "verdict"), [(False, "fail"), (True, "pass")])
def test_no_peer_calls_a_retired_instance(from_load, verdict):
    history = watching()
    history.entry(history.task("error"), 503, at=6, entry=from_load)
    seen(history, "retired", since=5)
    assert history.verdict("lifecycle") == verdict


@pytest.mark.parametrize(
    ("second", "clock", "verdict"),
    [
        ({"since": 8}, {}, "fail"),
        ({"since": 8, "id": "b"}, {}, "pass"),
        ({"since": 11}, {}, "pass"),
        ({"since": 8, "state": "retired"}, {}, "pass"),
        ({"since": 8}, {"clock_error": 3.0}, "pass"),
        ({"since": 8}, {"clock_offset": -5.0}, "pass"),
        ({"since": 11}, {"clock_offset": 5.0}, "fail"),
    ],
)
def test_no_two_live_instances_share_an_id_whatever_their_clocks(second, clock, verdict):
    history = watching()
    history.join("agent-2", **clock)
    seen(history, "ready")
    seen(history, **{"state": "ready", "until": 20, "on": "agent-2"} | second)
    assert history.verdict("lifecycle") == verdict


def test_an_agent_that_shows_no_state_is_inconclusive():
    assert "at /state of any agent" in watching().only("lifecycle").message
    history = watching(agents=["agent", "mute"])
    seen(history, "ready")
    assert history.verdict("lifecycle") == "inconclusive"


def test_lost_events_are_inconclusive():
    history = watching()
    seen(history, "ready")
    history.lose_event()
    assert history.verdict("lifecycle") == "inconclusive"
