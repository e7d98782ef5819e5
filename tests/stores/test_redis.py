"""Routes to a real Redis, used by redis-py in RESP2 and RESP3."""

import asyncio
import base64
import contextlib
import json
import uuid
import zlib

import pytest
import redis.asyncio as redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import BusyLoadingError, ExecAbortError, ReadOnlyError, ResponseError, WatchError

from chaos_agents.evidence.calls import outcome_of
from chaos_agents.history.events import Call
from tests.support.shims import NAMES, PATIENCE, eventually, serving
from tests.support.stores import MARK, OTHER, calls_of, counting, fault, fired, once, writes


def client(url, **options):
    options = {"decode_responses": True, "socket_timeout": PATIENCE, **options}
    return redis.Redis.from_url(url, retry=Retry(NoBackoff(), 0), **options)


@pytest.fixture(params=[2, 3], ids=["resp2", "resp3"])
async def route(request, through, redis_url):
    """Gives a shim, a client that goes through it, and one that does not."""
    async with contextlib.AsyncExitStack() as stack:

        async def start(**options):
            shim = await through("redis", redis_url, **options)
            clients = (client(url, protocol=request.param) for url in (shim.db_url, redis_url))
            return shim, *[await stack.enter_async_context(each) for each in clients]

        yield start


async def blocked(direct):
    async with asyncio.timeout(PATIENCE):
        while not (await direct.info("clients"))["blocked_clients"]:
            await asyncio.sleep(0.005)


async def published(subscription):
    async with asyncio.timeout(PATIENCE):
        while not (message := await subscription.get_message(ignore_subscribe_messages=True, timeout=1)):
            pass
    return message["data"]


async def subscribed(subscription, *channels):
    await subscription.subscribe(*channels)
    for _ in channels:
        assert (await subscription.get_message(timeout=PATIENCE))["type"] == "subscribe"


async def everything(db):
    await db.flushall()
    seen = [await db.set("big", "x" * 3_000_000), len(await db.get("big")), await db.get("none")]
    seen += [await db.hset("h", mapping={"a": 1, "b": "\r\n"}), await db.hgetall("h")]
    seen += [await db.zadd("z", {"a": 1.5}), await db.zrange("z", 0, -1, withscores=True)]
    for is_transaction in (True, False):
        pipeline = db.pipeline(transaction=is_transaction).incr("n").lpush("n", "x").rpush("q", 1, 2, 3)
        seen += map(str, await pipeline.lpop("q", 2).execute(raise_on_error=False))
    seen += [await db.register_script("return {KEYS[1], redis.call('incr', KEYS[1])}")(["n"])]
    seen += [
        await db.brpop(["none", "q"], 1),
        await db.blpop("none", 0.01),
        await db.lmpop(1, "q", direction="LEFT"),
    ]
    seen += [await db.xadd("s", {"a": 1}, "1-1"), await db.xgroup_create("s", "g", "0")]
    seen += [await db.xreadgroup("g", "c", {"s": ">"}), await db.xautoclaim("s", "g", "d", 0)]
    async with db.pubsub() as subscription:
        await subscribed(subscription, "one", "two")
        seen += [await db.publish("two", "news"), await published(subscription)]
        await subscription.unsubscribe()
        await subscription.ping()
        seen += [(await subscription.get_message(timeout=PATIENCE))["type"] for _ in range(2)]
    return seen


@pytest.mark.parametrize("state", ["idle", "recording", "armed"])
async def test_a_shim_whose_faults_choose_nothing_changes_nothing(route, state):
    shim, db, direct = await route(join=state != "idle")
    if state == "armed":
        never = {"probability": 1e-12}
        await shim.arm(*(fault({kind: {}}) | never for kind in ("drop", "dropReply", "reorder", "corrupt")))
    assert await everything(db) == await everything(direct)
    if state != "idle":
        calls = await calls_of(shim)
        assert not [call for call in calls if call.unread or call.detail]
        assert {call.error for call in calls if outcome_of(call) != "succeeded"} <= {"WRONGTYPE", "NOSCRIPT"}


async def test_a_call_is_a_command_with_its_key_outcome_and_task(route):
    shim, db, _ = await route()
    job = str(uuid.uuid4())
    await db.pipeline().hset(f"job:{job}", "data", zlib.compress(MARK.encode())).rpush("jobs", job).execute()
    await db.brpop(["urgent", "jobs"])
    with pytest.raises(ResponseError):
        await db.incr(f"job:{job}")
    await db.get("settings")
    assert [(c.method, c.path, c.task, c.role, c.error) for c in await calls_of(shim)] == [
        ("HSET", f"job:{job}", 7, "write", ""),
        ("RPUSH", "jobs", 7, "send", ""),
        ("EXEC", f"job:{job}", 7, "commit", ""),
        ("BRPOP", "jobs", 7, "receive", ""),
        ("INCRBY", f"job:{job}", 7, "write", "WRONGTYPE"),
        ("GET", "settings", None, "read", ""),
    ]


async def test_a_job_that_is_handed_out_by_its_id_is_tied_by_the_read_that_follows(route):
    shim, db, direct = await route()
    await direct.hset(job := f"job:{uuid.uuid4()}", "question", MARK)
    await direct.rpush("jobs", job)
    await db.hgetall(await db.lpop("jobs"))
    assert [(call.method, call.task) for call in await calls_of(shim)] == [("LPOP", 7), ("HGETALL", 7)]


async def test_an_id_that_tasks_share_ties_no_call(route):
    shim, db, _ = await route()
    worker = uuid.uuid4().hex
    for marker in (MARK, OTHER):
        await db.set(worker, marker)
    await db.expire(worker, 60)
    assert [call.task for call in await calls_of(shim)] == [7, 8, None]


async def test_a_workers_id_is_not_taken_for_its_first_jobs(route):
    shim, db, _ = await route()
    await db.hset(worker := uuid.uuid4().hex, "state", "idle")
    await db.hset(worker, "job", MARK)
    await db.expire(worker, 60)
    assert [call.task for call in await calls_of(shim)] == [None, 7, None]


async def test_a_customers_id_ties_no_write_to_the_task_that_used_it_first(route):
    looked_up, asked_for = str(uuid.uuid4()), str(uuid.uuid4())
    async with serving() as agent:
        shim, db, direct = await route(inbound=agent.url)
        await direct.set("customer", looked_up)
        await db.get("customer")
        for task in (7, 8):
            await shim.post(body={"customer": asked_for}, route="inbound", task=task)
            for customer in (looked_up, asked_for):
                await db.rpush("orders", customer)
                await db.set(f"log:{customer}", NAMES.marker(task))
        assert [call.task for call in await calls_of(shim) if call.method == "RPUSH"] == [None, 7, None, None]


async def test_each_entry_of_one_read_is_a_call_of_its_own_task(route):
    shim, db, direct = await route()
    first, _ = [await direct.xadd("jobs", {"question": marker}) for marker in (MARK, OTHER)]
    await direct.xgroup_create("jobs", "workers", "0")
    await db.xreadgroup("workers", "one", {"jobs": ">"})
    await db.xack("jobs", "workers", first)
    found = [(call.method, call.task) for call in await calls_of(shim)]
    assert found == [("XREADGROUP", 7), ("XREADGROUP", 8), ("XACK", 7)]


async def test_only_writes_that_changed_something_count(route):
    shim, db, direct = await route(checks=counting(key="order:*"))
    await db.set("order:1", MARK, nx=True)
    await db.set("order:1", MARK, nx=True)
    await db.get("order:1")
    await db.set("other", MARK)
    async with db.pipeline() as pipeline:
        await pipeline.watch("order:1")
        await direct.set("order:1", "changed")
        pipeline.multi()
        with pytest.raises(WatchError):
            await pipeline.rpush("order:2", MARK).execute()
    assert await writes(shim) == [True, False, False]


async def test_setting_a_key_twice_is_one_effect_and_pushing_twice_is_two(route):
    shim, db, _ = await route(checks=counting())
    for _ in range(2):
        await db.set("order", MARK)
        await db.rpush("orders", MARK)
    keys = [call.effects["rule"] for call in await calls_of(shim)]
    assert keys[0] and keys == [keys[0], "", keys[0], ""]


@pytest.mark.parametrize("queue", ["list", "stream", "channel", "transaction"])
async def test_duplicate_delivers_a_message_twice(route, queue):
    shim, db, direct = await route()
    await shim.arm(fault({"duplicate": {}}))
    async with direct.pubsub() as subscription:
        await subscribed(subscription, "jobs")
        if queue == "channel":
            assert await db.publish("jobs", "job") == 1
            assert [await published(subscription) for _ in range(2)] == ["job", "job"]
        elif queue == "stream":
            await db.xadd("jobs", {"job": 1})
            assert await db.xlen("jobs") == 2
        elif queue == "list":
            assert (await db.rpush("jobs", "job"), await db.llen("jobs")) == (1, 2)
        else:
            assert await db.pipeline().incr("sent").rpush("jobs", "job").execute() == [1, 1]
            assert (await db.get("sent"), await db.llen("jobs")) == ("1", 2)
    assert len(await fired(shim)) == 1


async def test_a_message_is_late_for_a_read_that_began_before_the_fault(route):
    shim, db, direct = await route()
    reading = asyncio.create_task(db.brpop("jobs"))
    await blocked(direct)
    await shim.arm(fault({"delay": {"duration": "1h"}}, command="brpop", traffic="campaign"), step="late")
    await direct.lpush("jobs", MARK)
    await shim.holding("delay")
    assert not reading.done() and not await direct.llen("jobs")
    await shim.undo()
    assert list(await reading) == ["jobs", MARK]
    assert [(call.step, call.task) for call in await calls_of(shim)] == [("late", 7)]


async def test_reorder_swaps_messages_of_one_connection_and_keeps_their_replies_in_order(route):
    shim, db, direct = await route()
    await shim.arm(fault({"reorder": {"within": "1h"}}, key="jobs"))
    assert await db.pipeline(transaction=False).rpush("jobs", "a").get("k").rpush("jobs", "b").execute() == [
        2,
        None,
        1,
    ]
    assert await direct.lrange("jobs", 0, -1) == ["b", "a"]


async def test_late_delivery_sends_a_message_after_its_sender_has_given_up(route):
    shim, db, direct = await route()
    await shim.arm(once({"lateDelivery": {"after": "0s"}}, command="RPUSH"))
    sending = asyncio.create_task(db.rpush("jobs", "job"))
    await shim.holding("lateDelivery")
    assert not await direct.llen("jobs")
    sending.cancel()
    assert list(await direct.blpop("jobs")) == ["jobs", "job"]
    (call,) = await shim.calls()
    assert (call.status, call.delivery) == (0, "acknowledged")


async def test_corrupt_changes_what_messages_say_and_not_their_envelopes(route):
    shim, db, direct = await route()
    await shim.arm(fault({"corrupt": {"numbers": {"factor": 2}}}))
    body = base64.b64encode(json.dumps([[21], {}, {}]).encode()).decode()
    celery = {"body": body, "headers": {"retries": 3}, "properties": {"body_encoding": "base64"}}
    await direct.rpush("5", json.dumps(celery))
    key, message = await db.blpop("5")
    assert (key, json.loads(message)["headers"]) == ("5", {"retries": 3})
    assert json.loads(base64.b64decode(json.loads(message)["body"]))[0] == [42]
    await direct.xadd("jobs", {"7": '{"amount": 50}'}, "5-5")
    assert """('5-5', {'7': '{"amount": 100}'})""" in str(await db.xread({"jobs": "0"}))
    async with db.pubsub() as subscription:
        await subscribed(subscription, "9")
        await direct.publish("9", "pay 9")
        assert await published(subscription) == "pay 18"
    assert len(await fired(shim)) == 3


async def test_corrupt_leaves_the_ids_of_tasks_and_jobs_alone(route):
    shim, db, direct = await route()
    ids = f"{NAMES.id(35)} 33333333-3333-4333-8333-333333333333"
    await direct.rpush("jobs", f"{ids} wants 3")
    await shim.arm(fault({"corrupt": {"replace": {"from": "3", "to": "4"}}}))
    assert await db.lpop("jobs") == f"{ids} wants 4"


async def test_corrupt_leaves_binary_values_alone_and_says_so(route):
    shim, db, direct = await route()
    await direct.set("job", pickled := b"\x80\x05 12 \xff")
    await shim.arm(fault({"corrupt": {"numbers": {}}}))
    assert await db.execute_command("GET", "job", NEVER_DECODE=True) == pickled
    ((mark,),) = (call.faults for call in await calls_of(shim))
    assert not mark.changed and "binary values" in mark.note


async def test_a_lost_acknowledgement_leaves_the_message_pending(route):
    shim, db, direct = await route()
    entry = await direct.xadd("jobs", {"job": 1})
    await direct.xgroup_create("jobs", "workers", "0")
    await direct.hset("unacked", "tag", "job")
    await db.xreadgroup("workers", "one", {"jobs": ">"})
    await shim.arm(fault({"loseAck": {}}))
    assert await db.xack("jobs", "workers", entry) == 1
    assert await db.pipeline().zrem("unacked_index", "tag").hdel("unacked", "tag").execute() == [1, 1]
    assert ((await db.xpending("jobs", "workers"))["pending"], await db.hlen("unacked")) == (1, 1)
    assert await db.pipeline().set("done", 1).xack("jobs", "workers", entry).execute() == [True, 1]
    assert (await db.xpending("jobs", "workers"))["pending"] == 0
    assert await fired(shim) == [("XACK", "loseAck"), ("ZREM", "loseAck")]


@pytest.mark.parametrize(("kind", "count"), [("drop", 0), ("dropReply", 1)])
async def test_a_transaction_is_cut_before_or_after_it_took_effect(route, kind, count):
    shim, db, direct = await route(checks=counting(command="RPUSH"))
    await shim.arm(fault({kind: {}}, key="jobs"))
    with pytest.raises(redis.ConnectionError):
        await db.pipeline().rpush("jobs", MARK).execute()
    assert await direct.llen("jobs") == count
    assert await writes(shim) == [bool(count)]


async def test_a_hang_holds_later_commands_too_and_counts_their_tasks_as_touched(route):
    shim, db, direct = await route()
    await shim.arm(fault({"hang": {}}, contains=MARK))
    asking = asyncio.create_task(db.pipeline(transaction=False).set("a", MARK).set("b", OTHER).execute())
    await shim.holding("hang")
    await shim.undo()
    with pytest.raises(redis.ConnectionError):
        await asking
    assert not await direct.dbsize()
    assert [(call.task, call.faults[0].changed) for call in await calls_of(shim)] == [(7, True), (8, True)]


async def test_a_stale_read_gives_the_first_result(route):
    shim, db, _ = await route()
    await shim.arm(fault({"staleResult": {}}, key="balance"))
    assert await db.get("balance") is None
    await db.mset({"balance": 5, "other": 6})
    assert (await db.get("balance"), await db.get("other")) == (None, "6")
    await shim.undo()
    assert await db.get("balance") == "5"


async def test_a_read_only_server_refuses_writes_and_serves_reads(route):
    shim, db, direct = await route()
    await shim.arm(fault({"serverError": {"cause": "readOnly"}}))
    with pytest.raises(ReadOnlyError):
        await db.set("a", 1)
    with pytest.raises(ExecAbortError, match="READONLY"):
        await db.pipeline().set("a", 1).execute()
    assert await db.get("a") is None and not await direct.dbsize()
    first = (await calls_of(shim))[0]
    assert (first.error, outcome_of(first), first.delivery) == ("READONLY", "failed", "unsent")


@pytest.mark.parametrize(
    ("cause", "error"), [("loading", BusyLoadingError), ("shutdown", redis.ConnectionError)]
)
async def test_a_server_that_restarts_fails_any_command(route, cause, error):
    shim, db, _ = await route()
    await shim.arm(once({"serverError": {"cause": cause}}))
    with pytest.raises(error):
        await db.get("a")
    assert await db.incr("a") == 1
    assert await fired(shim) == [("GET", "serverError")]


async def test_a_conflict_fails_only_a_watched_transaction(route):
    shim, db, _ = await route()
    await shim.arm(fault({"serverError": {"cause": "conflict"}}))
    assert await db.pipeline().incr("a").execute() == [1]
    async with db.pipeline() as pipeline:
        await pipeline.watch("a")
        pipeline.multi()
        with pytest.raises(WatchError):
            await pipeline.incr("a").execute()
    assert await db.get("a") == "1"


async def test_the_shim_speaks_tls_and_records_no_login(through, secure_redis):
    shim = await through("redis", secure_redis.verified_url)
    assert shim.db_url.startswith("redis://") and "ssl" not in shim.db_url
    async with client(shim.db_url) as db:
        await db.hset("user:1", mapping={"name": "ada", "password": "plainword"})
        await db.set("tenant:api_key", "otherword")
        assert (await db.hgetall("user:1"))["name"] == "ada" and await db.get("tenant:api_key")
        await db.config_get("requirepass")
    assert len(await calls_of(shim)) == 5
    recorded = b"".join(shim.lines)
    assert b"ada" in recorded and not [
        word for word in (b"sesame", b"plainword", b"otherword") if word in recorded
    ]


async def test_a_server_whose_certificate_is_not_trusted_gets_no_login(through, secure_redis):
    shim = await through("redis", secure_redis.url)
    async with client(shim.db_url) as db:
        with pytest.raises(redis.ConnectionError):
            await db.ping()
    assert "CERTIFICATE_VERIFY_FAILED" in (await shim.calls())[0].detail


async def test_a_clients_own_tls_passes_unread_and_is_reported(through, secure_redis):
    shim = await through("redis", secure_redis.url.replace("rediss", "redis"), checks=counting(key="a"))
    async with client(shim.db_url.replace("redis", "rediss"), ssl_ca_certs=str(secure_redis.ca_file)) as db:
        assert await db.set("a", 1)
    assert "own TLS" in (await calls_of(shim))[0].unread
    assert shim.seen(Call)[0].effects


async def test_a_connection_that_cannot_be_followed_goes_on_unread(route):
    shim, db, direct = await route()
    async with db.monitor() as monitor:
        await direct.set("seen", 1)
        while "seen" not in (await monitor.next_command())["command"]:
            pass
        await monitor.connection.send_command("QUIT")
    await eventually(lambda: any("MONITOR" in call.unread for call in shim.seen(Call)))
