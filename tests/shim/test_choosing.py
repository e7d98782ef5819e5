"""Which calls a fault chooses. `httpError` stands for every fault, as the choice is made outside them."""

import asyncio
import random

import pytest

from tests.support.shims import as_task, chat_model, running_shim, serving

FAIL = {"inject": {"httpError": {}}}
CALLS = {
    "order": ("db", "POST", "/orders/7?verbose=1", {"region": "nörth"}, 1),
    "read": ("db", "GET", "/orders?region=far+south", None, None),
    "search": ("web", "POST", "/search", {"region": "east"}, 2),
    "ask": ("inbound", "POST", "/ask", {"region": "nörth"}, 3),
}


@pytest.fixture
async def shim():
    async with serving() as any_, running_shim({"db": any_.url, "web": any_.url}, inbound=any_.url) as shim:
        yield shim


async def failed(shim, tasks):
    return [(await shim.post(task=task)).status == 500 for task in tasks]


@pytest.mark.parametrize(
    ("match", "chosen"),
    [
        ({}, {"order", "read", "search"}),
        ({"route": "db"}, {"order", "read"}),
        ({"route": "inbound"}, {"ask"}),
        ({"method": "GET"}, {"read"}),
        ({"path": "/orders"}, {"read"}),
        ({"path": "/orders/*"}, {"order"}),
        ({"contains": "nörth"}, {"order"}),
        ({"contains": "far south"}, {"read"}),
        ({"contains": "east", "phase": "response"}, {"search"}),
        ({"traffic": "campaign"}, {"order", "search"}),
        ({"route": "db", "contains": "east"}, set()),
    ],
)
async def test_all_of_a_match_must_hold(shim, match, chosen):
    await shim.arm(FAIL | {"match": match})
    statuses = {}
    for name, (route, method, path, body, task) in CALLS.items():
        headers = as_task(task) if task else {}
        statuses[name] = (
            await shim.http.request(method, shim.url(route) + path, json=body, headers=headers)
        ).status
    assert {name for name, status in statuses.items() if status == 500} == chosen
    assert sum(bool(call.faults) for call in await shim.calls(4)) == len(chosen)


@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
@pytest.mark.parametrize(
    ("match", "status"),
    [
        ({"tool": "sales"}, 500),
        ({"tool": "mail"}, 200),
        ({"contains": "far north"}, 500),
        ({"contains": "x y"}, 200),
    ],
)
async def test_a_reply_is_matched_by_what_the_model_said(match, status, stream):
    model = chat_model(tool_calls=[("call_1", "sales", {"region": "far north"})])
    async with serving(model) as llm, running_shim({"llm": llm.url}) as shim:
        await shim.arm(FAIL | {"match": match | {"phase": "response"}})
        assert (await shim.post("/chat/completions", {"stream": stream})).status == status


async def test_a_tool_is_matched_on_the_call_that_carries_it_out():
    model = chat_model(tool_calls=[("1", "sales", {"region": "north"}), ("2", "mail", {"to": "board"})])
    async with serving(model) as llm, serving() as db, running_shim({"llm": llm.url, "db": db.url}) as shim:
        await shim.arm(FAIL | {"match": {"route": "db", "tool": "sales"}})
        await shim.post("/chat/completions", task=1)
        assert (await shim.post("/", {"to": "board"}, route="db")).status == 200
        assert (await shim.post("/", {"region": "north"}, route="db")).status == 500


@pytest.mark.parametrize(
    ("calls", "tasks", "pattern"),
    [
        ({"first": 2}, [1, 2, 3, None], "xx.."),
        ({"every": 3}, [1, 1, 2, 2, None, None, 3], "..x..x."),
        ({"first": 1, "per": "task"}, [1, 1, 2, None, 2, 3], "x.x..x"),
        ({"every": 2, "per": "task"}, [1, 2, 1, 1, 2, 1], "..x.xx"),
    ],
)
async def test_calls_are_counted(shim, calls, tasks, pattern):
    await shim.arm(FAIL | {"calls": calls, "match": {"route": "db"}})
    await shim.post(route="web")
    assert await failed(shim, tasks) == [sign == "x" for sign in pattern]
    marks = [mark for call in await shim.calls(1 + len(tasks)) for mark in call.faults]
    assert [(mark.applied, mark.changed) for mark in marks] == [(sign == "x",) * 2 for sign in pattern]


async def decisions(seed, order, replicas=1):
    """Whether each of two calls of 100 tasks was failed, with the tasks sent at once in a shuffled order."""
    async with (
        serving() as db,
        running_shim({"db": db.url}, seed=seed) as one,
        running_shim({"db": db.url}, seed=seed) as other,
    ):
        shims, chance = [one, other][:replicas], random.Random(order)
        for shim in shims:
            await shim.arm(FAIL | {"probability": 0.3})
        tasks = chance.sample(range(100), 100)
        outcomes = await asyncio.gather(*(failed(chance.choice(shims), [task, task]) for task in tasks))
    return dict(zip(tasks, map(tuple, outcomes), strict=True))


async def test_one_seed_gives_the_same_decisions_in_any_order_on_any_replica():
    first = await decisions(seed=1, order=1)
    assert await decisions(seed=1, order=2, replicas=2) == first
    assert await decisions(seed=2, order=1) != first
    assert 40 <= sum(map(sum, first.values())) <= 80
    assert (True, False) in first.values(), "a retry gets a draw of its own"


async def test_calls_of_no_task_are_drawn_one_by_one(shim):
    await shim.arm(FAIL | {"probability": 0.5})
    assert 15 <= sum(await failed(shim, [None] * 60)) <= 45


async def test_faults_act_in_the_order_written(shim):
    await shim.arm({"inject": {"delay": {"duration": "1ms"}}}, FAIL, {"inject": {"drop": {}}})
    assert (await shim.post()).status == 500
    assert [mark.name for mark in (await shim.calls())[0].faults] == ["delay", "httpError"]
