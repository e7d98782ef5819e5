"""How instances that no task has met are probed, on the simulated stage."""

from collections import Counter

import pytest

from chaos_agents.base.waiting import until
from tests.support.simulation import Agent, fault, step

DELAY = step("s", fault("delay"), tasks=30)


def probes(done):
    return [task for task in done.record.steps["s"].cycles[0].tasks if task.sent.instance]


def most_at_once(tasks):
    return max(Counter(task.sent.at for task in tasks).values())


def test_a_large_fleet_is_probed_side_by_side_and_its_one_ghost_is_found(run):
    agent = Agent(
        replicas=100,
        is_sticky=True,
        behave=lambda visit: "error" if visit.instance == "agent-77" and visit.first_touch else None,
    )
    done = run(agent, DELAY, load={"rate": 1}, recovery={"watch": "0s"})
    assert [each.instances for each in done.result.findings if each.check == "ghosts"] == [["agent-77"]]
    sent = probes(done)
    assert len({task.sent.instance for task in sent}) == 99 and most_at_once(sent) == 5
    assert sent[-1].ended_at - sent[0].sent.at < 60


@pytest.mark.parametrize(("limits", "width"), [({}, 4), ({"inFlight": 7}, 2)])
def test_probes_keep_to_the_limit_of_tasks_in_flight(run, limits, width):
    done = run(Agent(replicas=9, is_sticky=True), DELAY, limits=limits, recovery={"watch": "0s"})
    assert most_at_once(probes(done)) == width


def test_a_ghost_is_found_behind_a_caller_that_keeps_its_connection(run):
    agent = Agent(
        replicas=2,
        is_sticky=True,
        is_behind=True,
        behave=lambda visit: "error" if visit.instance == "agent-2" and visit.first_touch else None,
    )

    async def meet_both_at_first(world, _):
        world.agent.is_sticky = False
        await until(lambda: world.first_touch, None)
        world.agent.is_sticky = True

    done = run(agent, DELAY, recovery={"watch": "0s"}, meanwhile=meet_both_at_first)
    assert done.finding("ghosts.failing").instances == ["agent-2"]
