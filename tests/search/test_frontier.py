"""The order in which a search tries its plans on a front with a worker, and when one has held."""

from types import SimpleNamespace

import pytest

from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Disturbance
from chaos_agents.search.explorer import Explorer
from chaos_agents.search.frontier import Frontier
from chaos_agents.search.survey import Survey
from chaos_agents.search.templates import Traits, options
from chaos_agents.spec.campaign import CampaignSpec
from chaos_agents.spec.explore import SEARCHED_FAULTS
from tests.support.histories import History, on_instance

SPEC = {
    "target": {"selector": {"matchLabels": {"app": "agent"}}, "service": {"name": "agent"}},
    "load": {"tasks": [{"name": "ask", "request": {"path": "/ask"}, "expect": [{"number": 42}]}]},
    "explore": {},
}


def with_a_worker():
    history = History(baseline=())
    history.join("jobs-1", abilities=("worker", "processControl"))
    task, queue = history.task(), {"route": "queue", "protocol": "redis", "path": "orders"}
    history.call(task, method="LPUSH", role="send", at=0.01, **queue)
    history.call(task, on="jobs-1", method="BRPOP", role="receive", at=0.02, **queue)
    history.call(task, on="jobs-1", at=0.03)
    return history


@pytest.fixture
def record():
    return Record.of(with_a_worker().events())


def frontier_of(record):
    spec = CampaignSpec.model_validate(SPEC)
    survey = Survey(spec, spec.explore, record)
    survey.learn(record.baseline.calls)
    return Frontier(survey, record, depth=2)


def test_a_worker_is_killed_at_a_job_before_any_batch(record):
    (plan,) = frontier_of(record).upcoming(100)
    assert [*map(str, plan.injections)] == ["jobs → tool: killed, at a job"]
    assert [each.victim for each in plan.injections] == ["jobs"]


def test_a_silent_queue_gets_a_step_of_its_own_where_it_would_stall_a_worker(record):
    frontier = frontier_of(record)
    for plan in [plan for plan in frontier.waiting if plan.kind]:
        frontier.extend(plan, record.tasks[0])
    silences = {
        (each.site.agent, "batch" if plan.kind else "alone")
        for plan in frontier.waiting
        for each in plan.injections
        if each.site.store and each.template.kind == "hang"
    }
    assert silences == {("agent", "batch"), ("jobs", "alone")}


@pytest.mark.parametrize(("has_stalled", "states"), [(False, ["held"]), (True, ["left", "idle"])])
def test_a_kill_has_not_held_where_a_stall_excused_the_job_that_it_hit(has_stalled, states):
    history = with_a_worker().step("trial", on_instance("kill-1"), armed=("jobs-1",))
    history.act("kill-1", on="jobs-1", at=1.0)
    history.task("hang" if has_stalled else "correct")
    history.task(at=30.0)
    if has_stalled:
        history.add(Disturbance(at=1.0, step="trial", cause="the engine stalled", stall=2.0))
    record = Record.of(history.events())
    runner = SimpleNamespace(
        spec=CampaignSpec.model_validate(SPEC), record=record, calls=record.baseline.calls
    )
    explorer = Explorer(runner, findings=None)
    explorer._prover = SimpleNamespace(alone=lambda _: (record.steps["trial"], {}))
    (kill,) = explorer._frontier.upcoming(100)
    seen = []
    while explorer._frontier.upcoming(100) == [kill]:
        explorer._try_alone(kill)
        seen.append(explorer._frontier.states[kill])
    assert seen == states


def test_each_kind_of_fault_that_the_search_tries_can_be_asked_for():
    rich = {"events": 9, "has_json": True, "has_number": True, "names_its_request": True}
    every = [
        *(Traits("redis", role=role) for role in (None, "send", "receive", "ack")),
        *(Traits("openai", True, calls_tools=calls, follows_tool=True) for calls in (True, False)),
        *(Traits("mcp", is_inbound=is_inbound, **rich) for is_inbound in (True, False)),
    ]
    on_calls = {option.template.kind for traits in every for option in options(traits, 1)}
    assert set(SEARCHED_FAULTS) - {"kill", "retire", "killMidRetirement", "freeze"} == on_calls
