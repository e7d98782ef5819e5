"""Leaks in a real process. Leaked replies are among the faults on calls."""

import asyncio

import pytest

from tests.support.shims import PATIENCE

CAP = 40
# Memory is in MiB, and the probe's own connection is a descriptor.
SLACK = {"memory": 4, "descriptors": 1}


async def amount(instance, resource):
    facts = await instance.ask()
    if resource == "memory":
        return instance.process.memory_info().rss // 2**20
    # The victim has one task for each connection.
    return instance.process.num_threads() if resource == "threads" else facts.get(resource, facts["tasks"])


async def comes_to(instance, resource, level):
    async with asyncio.timeout(PATIENCE):
        while abs(await amount(instance, resource) - level) > SLACK.get(resource, 0):
            await asyncio.sleep(0.01)


@pytest.mark.parametrize("resource", ["connections", "memory", "descriptors", "threads", "asyncioTasks"])
async def test_a_leak_grows_to_its_cap_and_is_released_in_full(instance, resource):
    await instance.start()
    before = await amount(instance, resource)
    await instance.shim.arm({"inject": {"leak": {"resource": resource, "rate": 1000, "cap": CAP}}})
    await comes_to(instance, resource, before + CAP)
    await instance.shim.undo()
    report = await instance.report()
    assert report.changed
    assert report.facts["held"] <= CAP
    await comes_to(instance, resource, before)


@pytest.mark.parametrize("resource", ["connections", "threads"])
async def test_a_leak_keeps_to_its_rate(instance, resource):
    await instance.start()
    before, clock = await amount(instance, resource), asyncio.get_running_loop().time
    began = clock()
    await instance.shim.arm({"inject": {"leak": {"resource": resource, "rate": 20, "cap": 10_000}}})
    async with asyncio.timeout(PATIENCE):
        while (held := await amount(instance, resource) - before) < 5:
            await asyncio.sleep(0.01)
    assert held <= 1 + (clock() - began) * 20


async def test_a_leak_that_took_nothing_says_so(instance):
    await instance.start(flags=["-I"])
    await instance.shim.arm({"inject": {"leak": {"resource": "memory"}}})
    await instance.shim.undo()
    report = await instance.report()
    assert not report.changed
    assert "answered the probe" in report.detail
