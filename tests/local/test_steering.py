"""A run that is paused, resumed and stopped from outside."""

import asyncio

import aiohttp
import pytest

from chaos_agents.base.service import Service
from chaos_agents.base.waiting import until
from chaos_agents.engine.run import run_campaign
from chaos_agents.engine.steering import Radius, Steering
from chaos_agents.report.folder import close_run
from chaos_agents.spec.files import load_together
from chaos_agents.stages.local.stage import LocalStage
from tests.local.test_bounds import causes, sent_in
from tests.local.test_verdicts import ERRORS, step
from tests.support.campaigns import Run, campaign


@pytest.fixture
def steer(files, tmp_path):
    """Runs a campaign beside `act`, which gets a way to wait on the progress, and the stage."""

    def steer(document, steering, act=None, **agent):
        _, path, _, local = files(document, **agent)
        loaded, agents = load_together(path, local)
        folder, seen = tmp_path / "out", []

        async def reaches(holds):
            assert await until(lambda: seen and holds(seen[-1]), 60), seen[-1]

        async def both():
            spec = loaded.spec
            stage = LocalStage(agents, tmp_path, spec.target, folder / "logs", {}, spec.load.workers)
            async with asyncio.TaskGroup() as group:
                group.create_task(run_campaign(loaded, stage, folder, seen.append, steering=steering))
                if act:
                    await act(reaches, stage)

        asyncio.run(both())
        close_run(folder)
        return Run(folder, 0, "")

    return steer


async def status_of_a_task(stage, service):
    url = await stage.service_url(service)
    async with aiohttp.ClientSession() as session, session.post(f"{url}/ask", json={"number": 1}) as reply:
        return reply.status


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_a_pause_lifts_the_faults_and_no_task_is_lost_or_doubled(steer, workers):
    steering = Steering()

    async def act(reaches, stage):
        service = Service(name="agent")
        await reaches(lambda now: now.step == "s" and now.outcomes["error"])
        assert await status_of_a_task(stage, service) == 502
        steering.is_paused = True
        await reaches(lambda now: now.activity == "paused" and not now.faults)
        assert await status_of_a_task(stage, service) == 200
        steering.is_paused = False

    for_all = ERRORS | {"match": {"route": "tool", "traffic": "all"}}
    document = campaign(load={"rate": 20, "workers": workers}, steps=[step("s", for_all, tasks=100)])
    done = steer(document, steering, act)
    assert done.result["verdict"] == "pass", done.result["findings"]
    assert done.step("s")["tasks"]["error"] == 100
    paused, resumed = (notice["at"] for notice in done.events("notice"))
    starts = [task["at"] for task in sent_in(done, "s")]
    assert len(starts) == 100
    assert min(starts) < paused < resumed < max(starts)


@pytest.mark.system
def test_other_peoples_calls_are_spared_by_default(steer):
    steering = Steering()

    async def act(reaches, stage):
        await reaches(lambda now: now.step == "s" and now.outcomes["error"])
        assert await status_of_a_task(stage, Service(name="agent")) == 200
        steering.stop("The test has seen enough.")

    steer(campaign(load={"rate": 20}, steps=[step("s", ERRORS, tasks=2000)]), steering, act)


@pytest.mark.slow
def test_a_pause_that_nobody_ends_stops_the_run(steer):
    done = steer(campaign(limits={"pause": "200ms"}), Steering(is_paused=True))
    assert causes(done) == ["The run was stopped: it was paused for 0.2s; see limits.pause."]


@pytest.mark.slow
def test_a_step_that_is_wider_than_the_cap_sends_nothing(steer):
    done = steer(campaign(steps=[step("s", ERRORS)]), Steering(radius=Radius(1)), replicas=2)
    assert "would put faults on 2 instances, and the cluster allows 1" in causes(done)[0]
    assert not done.events("taskSent")


def test_runs_take_turns_at_the_cap():
    async def contend():
        radius = Radius(3)
        await radius.take("a", 2)
        large, small = (asyncio.create_task(radius.take("b", instances)) for instances in (3, 1))
        await asyncio.sleep(0)
        assert (large.done(), small.done(), radius.taken) == (False, False, 2)
        radius.give_back(2)
        await large
        assert (small.done(), radius.taken) == (False, 3)
        radius.give_back(3)
        await small

    asyncio.run(contend())
