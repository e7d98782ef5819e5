import pytest

from chaos_agents.history import events as e
from tests.support.histories import History, on_calls, on_instance

FAILING = ("error", "wrong", "hang")


def probed(*outcomes, healthy=True, on_each=lambda history, task: None, **checks):
    """An instance with a fault on it gets these probes, and then its health is read."""
    history = History(**checks).step("s", on_instance(), on_calls())
    for task in history.tasks(*outcomes, purpose="probe", instance="agent-1"):
        on_each(history, task)
    history.sample("faulted", healthy=healthy)
    return history


def test_a_healthy_instance_whose_work_keeps_failing_is_a_ghost():
    history = probed(*FAILING)
    history.from_shim(e.Snapshot, reason="ghost")
    finding = history.only("ghosts")
    assert finding.message == "agent-1 says it is healthy with the faults on, but it failed its last 3 tasks."
    assert (finding.verdict, finding.tasks, finding.events) == ("fail", [1, 2, 3], ["agent-1#0", "agent-1#1"])


@pytest.mark.parametrize(
    "history",
    [
        pytest.param(probed(*FAILING, healthy=False), id="it says that it is unwell"),
        pytest.param(probed(*FAILING, "correct"), id="it got over it"),
        pytest.param(probed("error", "error"), id="too few failures"),
        pytest.param(probed(*FAILING, ghosts={"failures": 4}), id="too few for the setting"),
        pytest.param(probed(*FAILING, on_each=lambda h, t: h.call(t, fault="boom")), id="a call fault"),
        pytest.param(probed(*FAILING, on_each=lambda h, t: h.call(fault="boom")), id="an untied call fault"),
        pytest.param(probed(*FAILING, on_each=lambda h, t: h.call(t, 503)), id="its upstream fails"),
        pytest.param(
            probed(*FAILING, on_each=lambda h, t: h.entry(t, 0, delivery="unsent")), id="it was restarting"
        ),
    ],
)
def test_no_ghost(history):
    assert history.verdict("ghosts") == "pass"


def test_failures_under_the_steps_own_load_are_no_proof():
    history = History().step("s", on_instance())
    for task in history.tasks(*FAILING):
        history.entry(task, 500)
    history.sample("faulted")
    assert history.verdict("ghosts") == "pass"


@pytest.mark.parametrize("outcomes", [FAILING, ("correct",)])
def test_lost_events_prove_neither_a_ghost_nor_its_absence(outcomes):
    history = probed(*outcomes)
    history.lose_event()
    assert history.verdict("ghosts") == "inconclusive"


def test_a_callers_retry_on_another_replica_does_not_hide_a_ghost():
    history = History(("front-1", "agent-1", "agent-2")).step()
    for task in history.tasks(*["correct"] * 3, purpose="settle"):
        history.call(task, 500, route="inbound", on="agent-2")
        history.call(task, 200, route="inbound", on="agent-1")
        history.entry(task, on="front-1")
    for instance in ("front-1", "agent-1", "agent-2"):
        history.sample(on=instance)
    assert history.only("ghosts").instances == ["agent-2"]
    assert "after the faults were undone" in history.only("ghosts").message


def test_the_caller_that_passes_a_ghosts_answer_on_is_not_named():
    history = History(("a-front-1", "agent-1")).step()
    for task in history.tasks(*["wrong"] * 3, purpose="settle"):
        history.call(task, route="inbound")
        history.entry(task, on="a-front-1")
    history.sample(on="a-front-1")
    history.sample()
    assert history.only("ghosts").instances == ["agent-1"]


@pytest.mark.parametrize(("healthy", "verdict"), [(True, "fail"), (False, "pass")])
def test_a_healthy_instance_that_lacks_a_declared_capability_is_a_ghost(healthy, verdict):
    history = History().step("s", on_instance())
    history.sample("faulted", healthy=healthy, incapable="/card gives 404")
    assert history.verdict("ghosts") == verdict


def test_a_capability_that_was_never_there_is_a_mistake_in_the_campaign():
    history = History()
    history.sample(incapable="/card gives 404")
    history.step().sample(incapable="/card gives 404")
    assert history.only("ghosts").verdict == "inconclusive"


def test_it_needs_a_health_path_and_a_step():
    assert History(abilities=()).step().verdict("ghosts") == "skipped"
    assert History().verdict("ghosts") == "skipped"


def test_a_call_on_a_tcp_route_has_no_status_and_excuses_no_ghost():
    history = probed(*FAILING, on_each=lambda h, t: h.call(t, 0, protocol="tcp", delivery="unknown"))
    assert history.verdict("ghosts") == "fail"


@pytest.mark.parametrize(
    ("streak", "verdict"), [(["wrong"] * 3, "pass"), (["wrong"] * 5, "fail"), (["error"] * 3, "fail")]
)
def test_a_ghost_takes_a_streak_that_a_models_noise_cannot_explain(streak, verdict):
    assert probed(*streak, baseline=["correct"] * 20, answers={}).verdict("ghosts") == verdict


@pytest.mark.parametrize(
    ("purpose", "moment", "verdict"), [("probe", "faulted", "pass"), ("settle", "quiet", "fail")]
)
def test_an_agent_that_lost_a_child_has_its_recovery_to_start_another(purpose, moment, verdict):
    history = History().step("s", on_instance())
    history.act(facts={"child": "the child tools"})
    history.tasks(*FAILING, purpose=purpose, instance="agent-1")
    history.sample(moment)
    assert history.verdict("ghosts") == verdict
