"""Each fault on a process, by what happens to a real one."""

import asyncio
import signal
import time
from urllib.parse import urlsplit

import aiohttp
import psutil
import pytest

from chaos_agents.base.waiting import cancel
from chaos_agents.control.messages import SnapshotOrder
from chaos_agents.history.events import FaultActed, Snapshot
from tests.support.shims import PATIENCE, eventually, running_shim, serving

FOREVER = "1h"


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def is_stopped(process):
    return process.status() == psutil.STATUS_STOPPED


async def task_in_flight(instance):
    shim = instance.shim
    task = asyncio.create_task(shim.post("/work", route="inbound", task=1))
    async with asyncio.timeout(PATIENCE):
        while not any(snapshot.calls for snapshot in shim.seen(Snapshot)):
            await shim.link.tell("snapshot", SnapshotOrder(reason="test"))
    return task


async def test_kill_ends_the_whole_tree(instance):
    await instance.start()
    worker = psutil.Process((await instance.ask("/worker"))["worker"])
    task = await task_in_flight(instance)
    await instance.shim.arm({"inject": {"kill": {}}})
    report = await instance.report()
    assert (report.changed, report.facts) == (True, {"tasksInFlight": 1})
    assert await eventually(instance.child.poll) == -signal.SIGKILL
    await eventually(lambda: has_ended(worker))
    await cancel(task)


@pytest.mark.parametrize(
    ("timing", "load_seconds"), [({"at": FOREVER}, 0), ({}, 7200)], ids=["at", "halfway"]
)
async def test_a_kill_that_is_undone_before_its_moment_never_comes(instance, timing, load_seconds):
    await instance.start()
    await instance.shim.arm({"inject": {"kill": timing}}, load_seconds=load_seconds)
    await instance.ask()
    await instance.shim.finish()
    await instance.ask()
    assert (instance.child.poll(), instance.shim.seen(FaultActed)) == (None, [])


@pytest.mark.parametrize(("phase", "delivery"), [("request", "unsent"), ("response", "acknowledged")])
async def test_a_kill_is_timed_by_a_call(instance, phase, delivery):
    shim, receipt = instance.shim, instance.folder / "receipt"
    await instance.start()
    await shim.arm({"match": {"path": "/orders", "phase": phase}, "inject": {"kill": {}}})
    await instance.ask(f"/write?{shim.url()}/other")
    receipt.unlink()
    with pytest.raises(aiohttp.ClientConnectionError):
        await instance.ask(f"/write?{shim.url()}/orders")
    _, call = await shim.calls(2)
    assert await eventually(instance.child.poll) == -signal.SIGKILL
    assert (call.delivery, call.status, receipt.exists()) == (delivery, 0, False)
    assert len(instance.db.received) == 1 + (phase == "response")
    await instance.start()
    await instance.ask(f"/write?{shim.url()}/orders")
    assert receipt.exists(), "it strikes once"


async def test_a_kill_at_an_inbound_reply_takes_that_reply_with_it(instance):
    await instance.start()
    await instance.shim.arm({"match": {"route": "inbound", "phase": "response"}, "inject": {"kill": {}}})
    with pytest.raises(aiohttp.ClientConnectionError):
        await instance.shim.http.get(instance.shim.url("inbound"))
    assert (await instance.shim.calls())[0].upstream_status == 200


@pytest.mark.parametrize("kind", ["kill", "freeze"])
async def test_without_a_process_nothing_is_claimed(instance, kind):
    await instance.shim.arm({"inject": {kind: {}}})
    report = await instance.report()
    assert (report.changed, report.detail) == (False, f"there was no process to {kind}")


async def test_without_process_control_a_kill_says_what_is_missing():
    async with running_shim() as shim:
        await shim.arm({"inject": {"kill": {}}})
        (report,) = await shim.wait_for(FaultActed)
    assert (report.changed, report.detail) == (False, "its wiring has no `processControl`")


async def test_retire_leaves_the_agent_to_drain(instance):
    await instance.start("drains")
    await instance.shim.arm({"inject": {"retire": {}}})
    await instance.retire()
    assert (await instance.report()).changed
    await instance.shim.finish()
    await instance.until(lambda facts: facts["retiring"])


@pytest.mark.parametrize("kind", ["retire", "killMidRetirement", "freeze"])
async def test_a_refused_retirement_is_reported_and_the_agent_lives_on(instance, kind):
    await instance.start()
    await instance.shim.arm({"inject": {kind: {}}})
    await instance.retire(refusal="a disruption budget forbids it")
    report = await instance.report()
    assert (report.changed, report.detail) == (False, "a disruption budget forbids it")
    await instance.ask()


async def test_kill_mid_retirement_hits_a_draining_agent(instance):
    await instance.start("drains")
    task = await task_in_flight(instance)
    await instance.shim.arm({"inject": {"killMidRetirement": {"after": "20ms"}}})
    await instance.retire()
    report = await instance.report()
    assert (report.changed, report.facts["tasksInFlight"], report.facts["exitedFirst"]) == (True, 1, False)
    assert await eventually(instance.child.poll) == -signal.SIGKILL
    with pytest.raises(aiohttp.ClientConnectionError):
        await task


async def test_an_agent_that_exits_before_the_kill_has_met_the_fault(instance):
    await instance.start()
    task = await task_in_flight(instance)
    await instance.shim.arm({"inject": {"killMidRetirement": {"after": FOREVER}}})
    await instance.retire()
    report = await instance.report()
    assert (report.changed, report.facts["tasksInFlight"], report.facts["exitedFirst"]) == (True, 1, True)
    assert instance.child.poll() == -signal.SIGTERM
    await cancel(task)


@pytest.mark.parametrize("ending", ["undo", "finish"])
async def test_freeze_stops_the_whole_tree_until_it_is_undone(instance, ending):
    await instance.start()
    tree = [instance.process, psutil.Process((await instance.ask("/worker"))["worker"])]
    await instance.shim.arm({"inject": {"freeze": {"duration": FOREVER, "replace": False}}})
    assert (await instance.report()).changed
    await eventually(lambda: all(map(is_stopped, tree)))
    await getattr(instance.shim, ending)()
    await eventually(lambda: not any(map(is_stopped, tree)))
    await instance.ask()


async def test_a_kill_of_a_child_leaves_the_agent_and_its_other_children(instance):
    await instance.start()
    first, second = [psutil.Process((await instance.ask("/worker"))["worker"]) for _ in range(2)]
    await instance.shim.arm({"inject": {"kill": {"child": {"command": "sleep 6*"}}}})
    assert (await instance.report()).detail == "the child sleep 6* was killed with 0 tasks in flight"
    await eventually(lambda: has_ended(first))
    await instance.ask()
    assert not has_ended(second)


@pytest.mark.parametrize("ending", ["undo", "finish"])
async def test_a_frozen_child_wakes_at_the_undo_even_as_an_orphan(instance, ending):
    await instance.start()
    child = psutil.Process((await instance.ask("/worker"))["worker"])
    await instance.shim.arm({"inject": {"freeze": {"duration": FOREVER, "child": {"command": "sleep"}}}})
    assert (await instance.report()).changed
    await eventually(lambda: is_stopped(child))
    await instance.ask()
    instance.child.kill()
    await getattr(instance.shim, ending)()
    await eventually(lambda: has_ended(child) or not is_stopped(child))


async def test_a_child_that_is_not_there_is_reported_with_those_that_are(instance):
    await instance.start()
    await instance.ask("/worker")
    await instance.shim.arm({"inject": {"kill": {"child": {"command": "victim.py"}}}})
    report = await instance.report()
    assert (report.changed, report.detail) == (
        False,
        "no child matches; set `child` to one of: {command: sleep}",
    )
    await instance.ask()


async def test_a_frozen_agent_wakes_by_itself_to_find_that_it_was_retired(instance):
    await instance.start("drains")
    await instance.shim.arm({"inject": {"freeze": {"duration": "20ms"}}})
    await eventually(lambda: is_stopped(instance.process))
    await instance.retire()
    await instance.until(lambda facts: facts["retiring"])


async def test_a_new_shim_wakes_an_agent_that_the_last_one_left_frozen(instance):
    await instance.start()
    instance.process.suspend()
    await eventually(lambda: is_stopped(instance.process))
    async with running_shim(process=instance.shim.setup.process, join=False):
        await eventually(lambda: not is_stopped(instance.process))


@pytest.mark.parametrize(("direction", "sign"), [("ahead", 1), ("behind", -1)])
async def test_clock_skew(instance, direction, sign):
    async def hours_ahead():
        return round(((await instance.ask())["time"] - time.time()) / 3600)

    await instance.start()
    await instance.shim.arm({"inject": {"clockSkew": {direction: "2h"}}})
    assert (await instance.report()).changed
    assert await hours_ahead() == 2 * sign
    await instance.shim.undo()
    assert await hours_ahead() == 0


@pytest.mark.parametrize("flag", ["-I", "-E", "-S"])
async def test_an_agent_without_the_probe_is_reported(instance, flag):
    await instance.start(flags=[flag])
    await instance.shim.arm({"inject": {"clockSkew": {"ahead": "2h"}}})
    report = await instance.report()
    assert not report.changed
    assert "does it keep PYTHONPATH" in report.detail


async def test_a_connection_around_every_route_is_reported(instance):
    await instance.start()
    async with serving() as elsewhere:
        for url in (instance.shim.url("db"), elsewhere.url):
            await instance.ask(f"/connect?{urlsplit(url).port}")
        sample = await instance.shim.inside._agent.sample("quiet", instance.shim.orders.checks)
    assert sample.bypasses == (urlsplit(elsewhere.url).netloc,)
