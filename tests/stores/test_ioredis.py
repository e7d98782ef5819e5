"""Each fault as Node's ioredis sees it. It sends all commands on one connection, without waiting."""

import asyncio
import json
import subprocess

import pytest

from tests.clients import on_node
from tests.support.shims import PATIENCE
from tests.support.stores import calls_of, fault, once

pytestmark = pytest.mark.system


@pytest.fixture
async def node(through, redis_url):
    """Gives a shim, and a function that has ioredis send commands through it."""
    on_node.require_node(needs_packages=True)
    shim = await through("redis", redis_url)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = await asyncio.create_subprocess_exec("node", on_node.FOLDER / "redis.js", shim.db_url, **pipes)

    async def send(*commands, way="together"):
        order = {"way": way, "commands": [command.split() for command in commands]}
        process.stdin.write(json.dumps(order).encode() + b"\n")
        return json.loads(await asyncio.wait_for(process.stdout.readline(), PATIENCE))

    yield shim, send
    process.kill()
    await process.communicate()


async def test_with_no_fault_nothing_changes(node):
    shim, send = node
    assert await send("set a 1", "incr a", "rpush q x y", "blpop q 1", "get none") == [
        "OK",
        2,
        2,
        ["q", "x"],
        None,
    ]
    assert await send("incr a", "lpop q", way="transaction") == [3, "y"]
    assert await send("news one end", way="subscribe") == ["one"]
    assert not [call for call in await calls_of(shim) if call.unread or call.error]


async def test_messages_come_twice_late_out_of_order_and_corrupted(node):
    shim, send = node
    await shim.arm(fault({"duplicate": {}}))
    assert await send("rpush twice a", "lrange twice 0 -1") == [1, ["a", "a"]]
    assert await send("news one end", way="subscribe") == ["one", "one"]
    await shim.arm(fault({"reorder": {"within": "1h"}}))
    await send("rpush swapped a", "rpush swapped b")
    assert await send("lrange swapped 0 -1") == [["b", "a"]]
    await shim.arm(fault({"corrupt": {"replace": {"from": "b", "to": "c"}}}))
    assert await send("blpop swapped 1") == [["swapped", "c"]]
    await shim.arm(fault({"delay": {"duration": "1h"}}, command="BLPOP"))
    reading = asyncio.create_task(send("blpop swapped 1"))
    await shim.holding("delay")
    await shim.undo()
    assert await reading == [["swapped", "a"]]


async def test_an_acknowledgement_is_lost_and_a_read_is_stale(node):
    shim, send = node
    await send("xadd s 1-1 job a", "xgroup create s g 0", "xreadgroup group g c streams s >")
    await shim.arm(fault({"loseAck": {}}), fault({"staleResult": {}}, command="GET"))
    acknowledged, pending = await send("xack s g 1-1", "xpending s g")
    assert (acknowledged, pending[0]) == (1, 1)
    assert await send("get n", "incr n", "get n") == [None, 1, None]


async def test_the_server_fails_as_in_a_failover_or_a_conflict(node):
    shim, send = node
    for cause, error in {"readOnly": "READONLY", "loading": "LOADING", "shutdown": "MaxRetries"}.items():
        await shim.arm(once({"serverError": {"cause": cause}}, command="INCR"))
        assert error in (await send("incr n"))["error"]
    await shim.arm(fault({"serverError": {"cause": "conflict"}}))
    await send("watch n")
    assert await send("incr n", way="transaction") is None
    assert await send("get n") == [None]


async def test_a_connection_breaks_or_stalls(node):
    shim, send = node
    for kind, count in (("drop", None), ("dropReply", "1")):
        await shim.arm(fault({kind: {}}, command="INCR"))
        assert "error" in await send("incr n")
        assert await send("get n") == [count]
    await shim.arm(fault({"hang": {}}, command="INCR"))
    asking = asyncio.create_task(send("incr n"))
    await shim.holding("hang")
    await shim.undo()
    assert "error" in await asking and await send("get n") == ["1"]
