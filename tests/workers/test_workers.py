"""Campaigns on real workers behind a real Redis."""

from pathlib import Path

import pytest

from tests.support.campaigns import ROOT, Run, campaign, write

pytestmark = pytest.mark.system

HERE = Path(__file__).parent
JOBS = ["$(python)", str(HERE / "jobs.py")]
COMMANDS = {
    "plain": [*JOBS, "work"],
    "stream": [*JOBS, "work"],
    "celery": ["$(python)", "-m", "celery", "-A", "jobs", "worker", "-c", "2", "--without-mingle"],
    "rq": ["$(python)", "-m", "rq.cli", "worker"],
}
QUEUE_ROUTE = {"queue": {"env": "REDIS_URL", "protocol": "redis"}}
AT_A_JOB = {"agent": "jobs", "route": "tool"}


def step(name, inject, match=None, tasks=6, **fields):
    return {
        "name": name,
        "tasks": tasks,
        "faults": [{"match": match or AT_A_JOB, "inject": inject}],
        **fields,
    }


@pytest.fixture
def run(redis_url, tmp_path):
    def run(*steps, queue="plain", defect="", worker=None, deadline="2s", command="run", **spec):
        (tmp_path / "config").mkdir()
        (tmp_path / "config/settings.json").write_text('{"queue": "jobs"}')
        env = {
            "REDIS_URL": redis_url,
            "QUEUE": queue,
            "PYTHONPATH": str(HERE),
            "WAIT": str(float(deadline[:-1]) / 2),
        }
        own = {"TOOL_URL": "$(services.tool)", "DEFECT": defect, "SETTINGS": "$(config)/settings.json"}
        routes = QUEUE_ROUTE | {"tool": "TOOL_URL"}
        if queue == "rq":
            own["RQ_REDIS_URL"], routes["jobs"] = redis_url, {"env": "RQ_REDIS_URL", "protocol": "redis"}
        processes = [
            {"name": "agent", "command": JOBS, "env": env, "shim": {"health": "/", "routes": QUEUE_ROUTE}},
            {"name": "jobs", "worker": True, "command": COMMANDS[queue], "env": env | own}
            | {"shim": {"config": "config", "routes": routes}}
            | (worker or {}),
        ]
        processes = [each | {"labels": {"app": "doubler"}} for each in processes]
        processes.append({"name": "tool", "command": ["$(python)", str(ROOT / "tests/local/doubler.py")]})
        agents = {"apiVersion": "chaosagents.dev/v1alpha1", "kind": "LocalAgents", "processes": processes}
        load = {"rate": 1 if queue == "rq" else 8, "deadline": deadline}
        written = campaign(load=load, **({"steps": list(steps)} if steps else {}), **spec)
        files = write(tmp_path / "c.yaml", written), "--local", write(tmp_path / "l.yaml", agents)
        return Run.of(tmp_path / "out", command, *files)

    return run


def codes(done):
    return {(each["code"], *each["instances"]) for each in done.result["findings"]}


STOPS = (
    step("kill", {"kill": {}}),
    step("retire", {"retire": {}}),
    step("kill-draining", {"killMidRetirement": {}}),
    step("freeze", {"freeze": {"duration": "300ms"}}),
)


@pytest.mark.parametrize(
    "queue", ["plain", *(pytest.param(q, marks=pytest.mark.slow) for q in ("celery", "rq"))]
)
def test_a_sound_worker_is_killed_retired_and_frozen_and_passes(run, queue):
    done = run(*STOPS, queue=queue, deadline="10s")
    assert done.code == 0, done.output
    assert {done.result["checks"][name] for name in ("fired", "ghosts", "leaks", "recovery")} == {"pass"}
    workers = {shim["source"] for shim in done.events("shimJoined") if shim["agent"] == "jobs"}
    assert len({s["process"] for s in done.events("sample") if s["source"] in workers and s["healthy"]}) == 5


def test_a_retired_worker_that_goes_on_taking_jobs_is_a_ghost(run):
    done = run(STOPS[1], defect="never retires", checks={"ghosts": {"stopsWithin": "500ms"}})
    assert codes(done) == {("ghosts.retiredWorker", "jobs-1")}, done.output


@pytest.mark.slow
@pytest.mark.parametrize(
    ("defect", "replicas"),
    [("takes any config", 1), ("takes any config", 2), ("", 2)],
)
def test_a_worker_that_is_ready_and_takes_no_job_is_a_ghost_and_its_front_is_none(run, defect, replicas):
    damage = {
        "file": "settings.json",
        "mode": "setKey",
        "key": "queue",
        "value": "x",
        "reload": {"signal": "SIGHUP"},
    }
    done = run(
        step("config", {"badConfig": damage}, {"agent": "jobs"}),
        defect=defect,
        worker={"replicas": replicas},
        baseline={"tasks": 8},
    )
    struck = done.events("cycleStarted")[1]["armed"]["badConfig"]
    assert codes(done) == ({("ghosts.idleWorker", *struck)} if defect else set()), done.output


@pytest.mark.slow
@pytest.mark.parametrize("defect", ["leaks", ""])
def test_a_worker_is_measured_for_leaks(run, defect):
    done = run(step("errors", {"httpError": {"status": 503}}, tasks=12, repeat=3), defect=defect)
    assert codes(done) == ({("leaks.growth", "jobs-1")} if defect else set()), done.output


@pytest.mark.slow
def test_a_worker_is_ready_by_its_command_though_it_makes_no_connection(run):
    done = run(
        worker={"command": ["sh", "-c", "touch up; exec sleep 600"], "ready": ["test", "-e", "up"]},
        deadline="0.2s",
    )
    assert done.events("taskSent"), done.output


@pytest.mark.slow
@pytest.mark.parametrize(
    ("worker", "cause"),
    [
        ({"worker": False, "startWithin": "1s"}, "if it is a queue's worker, add `worker: true`"),
        (
            {"command": ["sleep", "60"], "startWithin": "1s"},
            "jobs made no connection within 1s; give it a `ready`",
        ),
        ({"ready": ["false"], "startWithin": "1s"}, "The `ready` command of jobs did not succeed within 1s"),
        ({"ready": ["no-such-program"]}, "cannot run no-such-program"),
    ],
)
def test_a_worker_that_is_never_ready_is_reported_with_the_fix(run, worker, cause):
    done = run(worker=worker)
    assert (done.code, cause in " ".join(done.output.split())) == (3, True), done.output


def test_a_kill_before_the_acknowledgement_has_the_message_delivered_again(run):
    before_ack = {"agent": "jobs", "route": "queue", "command": "XACK"}
    done = run(step("kill", {"kill": {}}, before_ack), queue="stream", deadline="10s")
    assert done.code == 0, done.output
    reclaimed = [call for call in done.events("call") if call["method"] == "XAUTOCLAIM" and "task" in call]
    assert "kill" in {call["step"] for call in reclaimed}


@pytest.mark.parametrize(("defect", "state"), [("", "held"), ("never reclaims", "idle")])
def test_a_search_counts_a_lost_acknowledgement_only_once_its_message_came_again(run, defect, state):
    search = {"faults": ["loseAck"], "depth": 1}
    done = run(queue="stream", defect=defect, deadline="10s", command="explore", explore=search)
    assert (done.result["explored"]["plans"], done.code) == ({state: 1}, 3 if defect else 0), done.output
