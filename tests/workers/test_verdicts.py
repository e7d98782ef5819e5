"""What histories with workers prove. A task lasts from its number, in seconds, and the deadline is 3 s."""

import pytest

from chaos_agents.base.errors import BadInput
from chaos_agents.checks.ghosts import Ghosts, undecided
from chaos_agents.evidence.exposure import exposure_of
from chaos_agents.evidence.record import Record
from chaos_agents.spec.files import load_one
from chaos_agents.spec.local_agents import LocalAgents
from tests.support.campaigns import write
from tests.support.histories import History, on_instance


def send(history, outcome, taker=None, *, is_queued=True, late_by=0.0, **fields):
    task = history.task(outcome, **fields)
    history.entry(task, 200 if outcome == "correct" else 504, at=float(task))
    if is_queued:
        history.call(task, route="queue", at=task + 0.01)
    if taker:
        history.call(task, on=taker, at=task + 0.03 + late_by)
    return task


def after_a_kill(workers=("jobs-1",), busy=None):
    history = History(baseline=())
    for name in workers:
        history.join(name, abilities=("worker",))
        history.sample(on=name)
    for name in 2 * (busy or workers):
        send(history, "correct", name)
    return history.step("s", on_instance(), armed=("jobs-1",))


def ghosts(history, is_ready=True):
    history.sample()
    history.sample(on="jobs-1", healthy=is_ready)
    return [(finding.code, *finding.instances) for finding in history.findings("ghosts")]


@pytest.mark.parametrize(
    ("tasks", "options", "found"),
    [
        pytest.param(4, {}, [("ghosts.idleWorker", "jobs-1")], id="it takes none"),
        pytest.param(
            4, {"taker": "jobs-1", "late_by": 60}, [("ghosts.idleWorker", "jobs-1")], id="far too late"
        ),
        pytest.param(3, {}, [], id="not for as long as a deadline"),
        pytest.param(4, {"taker": "jobs-1", "late_by": 0.9}, [], id="it works off a backlog"),
        pytest.param(4, {"taker": "jobs-1"}, [("ghosts.failing", "jobs-1")], id="it takes and fails them"),
        pytest.param(4, {"is_queued": False}, [("ghosts.failing", "agent-1")], id="the front queues none"),
    ],
)
def test_who_is_the_ghost_when_tasks_fail(tasks, options, found):
    history = after_a_kill()
    for _ in range(tasks):
        send(history, "error", purpose="settle", **options)
    assert ghosts(history) == found


def test_a_worker_that_gets_to_each_task_just_too_late_is_no_ghost():
    history = after_a_kill()
    for _ in range(4):
        send(history, "error", "jobs-1", late_by=0.8, purpose="settle", reply={"seconds": 0.9})
    assert ghosts(history) == []


@pytest.mark.parametrize(("purpose", "more"), [("load", {"jobs-1": 0}), ("probe", {})])
def test_a_struck_worker_is_probed_though_it_took_some_of_the_load(purpose, more):
    history = after_a_kill()
    send(history, "correct", "jobs-1", purpose=purpose)
    record = Record.of(history.events())
    assert undecided(record, record.cycles[-1], "faulted", Ghosts(), {"jobs-1"}) == more


def test_a_worker_that_says_it_is_not_ready_is_no_ghost_and_nor_is_its_front():
    history = after_a_kill()
    for _ in range(4):
        send(history, "error", purpose="settle")
    assert ghosts(history, is_ready=False) == []


@pytest.mark.parametrize(
    ("tasks", "busy", "is_ghost"),
    [(14, None, True), (13, None, False), (14, ("jobs-2",), False)],
    ids=["beyond chance", "within chance", "it always stood by"],
)
def test_a_worker_that_leaves_every_task_to_its_replica(tasks, busy, is_ghost):
    history = after_a_kill(("jobs-1", "jobs-2"), busy)
    for _ in range(tasks):
        send(history, "correct", "jobs-2", purpose="settle")
    assert ghosts(history) == [("ghosts.idleWorker", "jobs-1")] * is_ghost


@pytest.mark.parametrize(("retired_at", "is_ghost"), [(-4.0, True), (0.0, False)])
def test_a_retired_worker_may_take_jobs_only_for_a_short_while(retired_at, is_ghost):
    history = after_a_kill()
    history.sample(on="jobs-1", healthy=False, retiring=True, at=retired_at)
    send(history, "correct", "jobs-1", purpose="settle")
    assert ghosts(history, is_ready=False) == [("ghosts.retiredWorker", "jobs-1")] * is_ghost


@pytest.mark.parametrize(("front", "verdict"), [(("health",), "pass"), ((), "skipped")])
def test_a_worker_that_no_task_leads_to_is_said_to_be_unjudged(front, verdict):
    history = History(abilities=front)
    history.join("jobs-1", abilities=("worker",))
    history.step("s", on_instance()).task()
    assert history.verdict("ghosts") == verdict
    assert [each.code for each in history.findings("ghosts")] == ["ghosts.unseenWorker"] * bool(front)


def test_a_kill_touches_the_tasks_that_no_other_replica_took():
    history = after_a_kill(("jobs-1", "jobs-2"))
    lost, _ = send(history, "hang"), send(history, "correct", "jobs-2")
    history.act(on="jobs-1", at=lost + 1.05)
    record = Record.of(history.events())
    assert [task.number for task in exposure_of(record, record.cycles[-1]).struck] == [lost]


@pytest.mark.parametrize(
    ("fields", "fix"),
    [
        ({"port": 8000}, "remove one of port and worker"),
        ({"shim": {"health": "/healthz"}}, "use a `ready` command"),
        ({"worker": False, "ready": ["true"]}, "add `worker: true`"),
        ({"ready": ["test", "$(PORT)"]}, "a worker listens on no port"),
        ({"env": {"URL": "$(services.jobs)"}}, "a worker listens on no port"),
    ],
)
def test_a_worker_with_what_needs_a_port_is_refused(tmp_path, fields, fix):
    process = {"name": "jobs", "worker": True, "command": ["rq", "worker"]} | fields
    agents = {"apiVersion": "chaosagents.dev/v1alpha1", "kind": "LocalAgents", "processes": [process]}
    with pytest.raises(BadInput, match=fix):
        load_one(write(tmp_path / "local.yaml", agents), LocalAgents)
