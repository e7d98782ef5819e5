"""Changes that the run did not make, on the simulated stage."""

import asyncio
from types import SimpleNamespace

import pytest

from chaos_agents.base.waiting import until
from chaos_agents.history import events as e
from chaos_agents.runner import messages
from chaos_agents.runner.remote import RemoteRadius
from tests.support.simulation import Agent, Shim, fault, step

SLOW = step("s", fault("delay"), tasks=200)


async def in_the_step(world):
    await until(lambda: world.first_touch, None)
    await asyncio.sleep(1)


def causes(done):
    return " ".join(finding.message for finding in (*done.result.findings, *done.result.notes))


def test_a_scale_down_is_named_and_is_no_failure_to_recover(run):
    async def scale_down(world, _):
        await in_the_step(world)
        world.shims["agent-2"].is_retiring = True
        await asyncio.sleep(1)
        world.shims.pop("agent-2").add(e.Sealed())

    done = run(Agent(replicas=2), SLOW, meanwhile=scale_down)
    assert done.result.verdict == "pass" and "removed agent-2" in causes(done)


@pytest.mark.parametrize("room", [0, 1, 3])
def test_new_replicas_get_the_fault_as_far_as_the_operator_grants_room(run, room):
    grants, newcomers = iter([True] * room), {name: Shim(name) for name in ("agent-2", "agent-3", "agent-4")}
    faulted = []

    async def ask(question):
        await asyncio.sleep(0.05)
        return question.instances if isinstance(question, messages.TakeRoom) else next(grants, False)

    async def scale_up(world, steering):
        steering.radius = RemoteRadius(SimpleNamespace(ask=ask, post=lambda _: None), 1 + room)
        await in_the_step(world)
        world.shims |= newcomers
        await asyncio.sleep(2)
        faulted.extend(name for name, shim in newcomers.items() if shim.armed)

    done = run(Agent(), SLOW, meanwhile=scale_up)
    spared = [notice.message.split()[0] for notice in done.record.notices if notice.kind == "spared"]
    assert (len(faulted), sorted(faulted + spared)) == (room, list(newcomers))


def test_a_shim_that_ends_makes_the_step_inconclusive(run):
    async def end_the_shim(world, _):
        await in_the_step(world)
        world.shims["agent-1"].add(e.Sealed())
        world.agent.behave = lambda _: "error"

    done = run(Agent(), SLOW, meanwhile=end_the_shim, recovery={"within": "5s"})
    assert done.result.verdict == "inconclusive" and "the shim of agent-1 ended" in causes(done)


@pytest.mark.parametrize(
    ("seconds", "is_known", "verdict"), [(1, True, "pass"), (1e6, True, "inconclusive"), (1, False, "fail")]
)
def test_another_campaigns_faults_are_not_the_agents(run, seconds, is_known, verdict):
    async def another_campaign(world, steering):
        await in_the_step(world)
        steering.other_faults = lambda: {"another campaign had faults on"} if is_known else set()
        world.agent.behave = lambda _: "wrong"
        await asyncio.sleep(seconds)
        steering.other_faults, world.agent.behave = set, None

    done = run(Agent(), SLOW, meanwhile=another_campaign, recovery={"within": "5s"})
    assert (done.result.verdict, "another campaign" in causes(done)) == (verdict, is_known)


@pytest.mark.parametrize(("harm", "code"), [("hang", "hangs.noOutcome"), ("error", "answers.openError")])
@pytest.mark.parametrize(
    ("used", "awaited", "ending"), [(0.01, 3, ".starved"), (0.01, 0.001, ""), (0.5, 3, "")]
)
def test_failures_of_an_agent_that_others_keep_from_the_cpu_prove_nothing(
    run, harm, code, used, awaited, ending
):
    agent = Agent(spoils=1, harm=harm, cpu=lambda visit: (used, awaited) if visit.is_touched else (0.01, 0))
    done = run(agent, step(tasks=30, require="correct"))
    assert done.codes() == {(code + ending, "s")}
    assert done.result.verdict == ("inconclusive" if ending else "fail")


@pytest.mark.parametrize(("starved", "ending"), [((10, 20), ".starved"), ((40, 50), ""), ((10, 10.1), "")])
def test_starvation_in_part_of_a_step_excuses_only_the_failures_of_its_time(run, starved, ending):
    def is_between(visit, start, end):
        return visit.is_touched and start <= visit.now - (visit.first_touch or visit.now) < end

    agent = Agent(
        behave=lambda visit: "error" if is_between(visit, 10, 25) else None,
        cpu=lambda visit: (0.01, 1 if is_between(visit, *starved) else 0),
    )
    done = run(agent, step(tasks=600, require="correct"))
    assert done.codes() == {("answers.openError" + ending, "s")}


def test_a_wrong_answer_counts_however_busy_the_machine(run):
    agent = Agent(spoils=1, cpu=lambda visit: (0.01, 1 if visit.is_touched else 0))
    assert run(agent, step(tasks=30)).codes() == {("answers.wrong", "s")}
