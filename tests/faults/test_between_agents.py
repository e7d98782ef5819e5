"""Faults that take more than one agent: storms, bounces and chains."""

import aiohttp
import pytest
from aiohttp import web

from chaos_agents.base.errors import BadInput
from chaos_agents.control.messages import FIRED_HEADER
from chaos_agents.spec.files import parse_campaign
from tests.support.campaigns import campaign
from tests.support.shims import as_task, running_shim, serving


def delegating(url):
    async def handle(request):
        headers = {"traceparent": request.headers["traceparent"]}
        async with aiohttp.request("POST", url(), headers=headers, data=await request.read()) as reply:
            assert FIRED_HEADER not in reply.headers
            return web.Response(status=reply.status, text=f"via agent: {await reply.text()}")

    return handle


async def test_a_bounced_message_circles_as_often_as_allowed_and_then_arrives():
    async with (
        serving() as peer,
        serving(delegating(lambda: shim.url("peer"))) as agent,
        running_shim({"peer": peer.url}, inbound=agent.url) as shim,
    ):
        await shim.arm({"inject": {"bounce": {"times": 2}}})
        reply = await shim.http.post(shim.url("inbound"), data="help", headers=as_task(1))
        assert await reply.text() == "via agent: via agent: via agent: help"
    assert (len(agent.received), len(peer.received)) == (3, 1)


async def test_a_storm_stops_at_its_cap():
    async with serving() as peer, running_shim({"peer": peer.url}) as shim:
        await shim.arm({"inject": {"storm": {"copies": 5, "cap": 7}}})
        for _ in range(3):
            assert (await shim.http.post(shim.url(), data="hello")).status == 200
        assert len(await shim.calls(3)) == 3
    assert len(peer.received) == 3 + 7


FIRST = {"name": "first", "match": {"contains": "north"}, "inject": {"delay": {"duration": "1ms"}}}


def second(scope="task", **match):
    after = {"fault": "first", "scope": scope}
    return {"name": "second", "after": after, "match": match, "inject": {"httpError": {"status": 503}}}


@pytest.mark.parametrize(
    ("scope", "statuses"), [("task", [200, 200, 503, 200]), ("step", [200, 200, 503, 503])]
)
async def test_a_fault_waits_for_another(scope, statuses):
    async with serving() as tools, running_shim({"tools": tools.url}) as shim:
        await shim.arm(FIRST, second(scope, contains="later"), awaited=["first"])
        calls = [(1, "later"), (1, "north"), (1, "later"), (2, "later")]
        replies = [await shim.http.post(shim.url(), data=text, headers=as_task(task)) for task, text in calls]
        assert "waits for first" in (await shim.calls(4))[0].faults[0].note
    assert [reply.status for reply in replies] == statuses


@pytest.mark.parametrize("first_at_callee", [False, True])
async def test_a_chain_follows_its_task_from_one_agent_to_another(first_at_callee):
    async with (
        serving() as tools,
        serving(delegating(lambda: callee.url("tools"))) as agent,
        running_shim({"tools": tools.url}, inbound=agent.url) as callee,
        running_shim({"peer": callee.url("inbound")}) as caller,
    ):
        await (callee if first_at_callee else caller).arm(FIRST, awaited=["first"])
        await (caller if first_at_callee else callee).arm(second(phase="response"), awaited=["first"])
        replies = [
            await caller.http.post(caller.url(), data=text, headers=as_task(task))
            for task, text in [(1, "north"), (2, "south")]
        ]
    assert [reply.status for reply in replies] == [503, 200]
    assert all(FIRED_HEADER not in each.headers for each in [*agent.received, *replies])


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ([FIRST | {"after": {"fault": "second"}}, second()], "in a circle .first after second after first"),
        ([FIRST | {"after": {"fault": "first"}}], "in a circle"),
        ([FIRST | {"name": "frist"}, second()], "did you mean frist"),
        ([FIRST, {"after": {"fault": "first"}, "inject": {"kill": {}}}], "set after.scope to step"),
        ([{"name": "first", "inject": {"kill": {}}}, second()], "hits no task"),
    ],
)
def test_a_chain_that_could_never_fire_is_refused(faults, message):
    with pytest.raises(BadInput, match=message):
        parse_campaign("test", campaign(steps=[{"name": "step", "tasks": 1, "faults": faults}]))
