"""Lifecycle, config, health, tracking, pool, intake, breaker and reconciliation, each alone."""

import asyncio
import contextlib
import json
import subprocess
import sys
import tomllib

import httpx
import pytest
from pydantic import BaseModel
from starlette.applications import Starlette

from chaos_agents import kit
from chaos_agents.checks.lifecycle import Lifecycle as LifecycleCheck
from chaos_agents.kit.lifecycle import MOVES
from tests.support.shims import eventually


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def ready(**options):
    lifecycle = kit.Lifecycle(**options)
    lifecycle.ready()
    return lifecycle


async def forever(*_):
    await asyncio.Event().wait()


def test_the_moves_are_those_that_the_check_allows():
    assert {old: list(new) for old, new in MOVES.items() if new} == LifecycleCheck(path="/state").moves
    assert kit.Lifecycle().id != kit.Lifecycle().id


def test_a_paused_instance_refuses_work_until_it_is_ready_again():
    lifecycle = ready()
    lifecycle.pause()
    with pytest.raises(kit.Refused, match="paused"), lifecycle.working():
        pass
    lifecycle.ready()
    with lifecycle.working():
        assert lifecycle.state == "working"
    assert lifecycle.state == "ready"


async def test_retirement_goes_in_order_and_waits_for_work():
    lifecycle, done = ready(), []
    for stage in ("exit", "hand_over", "release", "tell_peers", "stop_intake"):
        lifecycle.on(stage, lambda stage=stage: done.append(stage))
    with lifecycle.working():
        retiring = asyncio.gather(lifecycle.retire(), lifecycle.retire())
        await eventually(lambda: done)
        with pytest.raises(kit.Refused), lifecycle.working():
            pass
        done.append("the task")
    assert await retiring == [{}, {}]
    assert done == ["stop_intake", "the task", "tell_peers", "release", "hand_over", "exit"]
    assert lifecycle.describe()["history"] == ["init", "ready", "working", "retiring", "retired"]
    with pytest.raises(RuntimeError, match="retired cannot become ready"):
        lifecycle.ready()


async def test_a_stage_that_fails_or_overruns_does_not_stop_the_next():
    lifecycle, done = ready(seconds={"drain": 0.01, "tell_peers": 0.01}), []
    lifecycle.on("tell_peers", forever)
    lifecycle.on("release", lambda: 1 / 0)
    lifecycle.on("hand_over", lambda: done.append(1))
    with lifecycle.working():
        troubles = await lifecycle.retire()
    assert (list(troubles), done) == (["drain", "tell_peers", "release"], [1])
    with pytest.raises(ValueError, match="use one of: stop_intake"):
        lifecycle.on("cleanup", print)


def test_a_process_that_will_not_exit_is_ended():
    program = """
import asyncio, os, threading
from chaos_agents import kit
async def main():
    threading.Thread(target=threading.Event().wait).start()
    asyncio.get_running_loop().call_soon(os.kill, os.getpid(), 15)
    await kit.Lifecycle(seconds={"exit": 0.05}).until_retired()
    print("retired", flush=True)
asyncio.run(main())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (1, "")


class Settings(BaseModel):
    limit: int


@pytest.mark.parametrize(
    "damage", [b'{"limit": ', b'{"limit": "hunter2-secret"}', b"\xff", b"", b'{"limit": 0}', None]
)
async def test_a_bad_config_leaves_the_last_good_one(tmp_path, caplog, damage):
    (path := tmp_path / "settings.json").write_text('\ufeff{"limit": 1}')
    config = kit.LiveConfig(path, Settings.model_validate_json, lambda new: new.limit > 0, settle_seconds=0)
    path.unlink() if damage is None else path.write_bytes(damage)
    assert not await config.reload() and not await config.reload()
    assert config.current.limit == 1 and config.error
    assert len(caplog.records) == 1 and "hunter2" not in caplog.text
    path.write_text('{"limit": 2}')
    assert await config.reload()
    assert (config.current.limit, config.error) == (2, None)


async def test_a_config_is_not_in_use_while_it_is_probed(tmp_path):
    (path := tmp_path / "limit").write_text("1")
    config = kit.LiveConfig(path, int, probe=forever, probe_seconds=0.01, settle_seconds=0)
    path.write_text("2")
    assert not await config.reload()
    assert config.current == 1 and isinstance(config.error, TimeoutError)


@pytest.mark.parametrize(
    ("good", "half"),
    [
        ("limit = 100\n", "limit = 12"),
        ("limit = 1250\n", "limit = 12"),
        ("limit = 1250", "limit = 12"),
        ("limit = 100\n", ""),
    ],
)
async def test_half_of_a_config_is_refused_though_it_parses(tmp_path, good, half):
    (path := tmp_path / "settings.toml").write_text(good)
    config = kit.LiveConfig(path, tomllib.loads, settle_seconds=0)
    path.write_text(half)
    assert not await config.reload() and config.error
    assert config.current == tomllib.loads(good)
    path.write_text("limit = 12\n")
    assert await config.reload() and config.current == {"limit": 12}


@pytest.mark.parametrize(("half", "rest"), [("limit = 12", "50"), ("name = 'a'\n", "limit = 1250\n")])
async def test_a_config_that_is_still_being_written_is_not_adopted(tmp_path, half, rest):
    (path := tmp_path / "settings.toml").write_text("limit = 100")
    config = kit.LiveConfig(path, tomllib.loads, settle_seconds=0.2)
    path.write_text(half)
    asyncio.get_running_loop().call_soon(path.write_text, half + rest)
    assert not await config.reload() and config.current == {"limit": 100}
    assert await config.reload() and config.current["limit"] == 1250


async def test_health_fails_on_each_level_apart():
    facts, marks = {"db": True, "tools": ["search"], "task": True}, []
    lifecycle = ready()
    health = kit.Health(
        lifecycle,
        dependencies={"db": lambda: facts["db"]},
        capabilities=lambda: facts["tools"],
        needs=["search"],
        task=lambda mark: marks.append(mark) or facts["task"],
        dependencies_every=0,
        task_every=0,
    )

    async def statuses():
        return [(await health.page(path)).status for path in ("/healthz/task", "/healthz", "/livez")]

    assert await statuses() == [200, 200, 200]
    for name, broken, expected in (("db", False, 200), ("tools", [], 200), ("task", False, 503)):
        sound, facts[name] = facts[name], broken
        await statuses()
        assert await statuses() == [expected, 503, 200]
        facts[name] = sound
    await statuses()
    await lifecycle.retire()
    assert await statuses() == [200, 503, 200]
    assert all(mark.startswith(kit.HEALTH_MARK) for mark in marks)


async def test_health_is_served_by_asgi_and_callers_share_one_check():
    asked = []

    async def database():
        asked.append(1)
        raise ConnectionError("postgres://app:hunter2-secret@db")

    health = kit.Health(ready(), dependencies={"db": database, "queue": forever}, seconds=0.05)
    app = Starlette()
    app.mount("/kit", health.asgi)
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://agent") as client:
        replies = await asyncio.gather(*(client.get("/kit/healthz") for _ in range(5)))
        assert (await client.get("/kit/state")).json()["state"] == "ready"
    assert {reply.status_code for reply in replies} == {503} and len(asked) == 1
    assert json.loads(replies[0].text)["dependencies"] == {"db": "ConnectionError", "queue": "TimeoutError"}


async def test_a_scope_closes_what_its_task_forgot_and_nothing_else():
    tracker, closed = kit.Tracker(), []
    tracker.track(lambda: closed.append("shared"))
    with pytest.raises(KeyError), tracker.scope():
        early = tracker.track(lambda: closed.append("early"))
        tracker.track(lambda: closed.append("forgotten"))
        tracker.track(lambda: 1 / 0, "cursors")
        tracker.call_later(60, print)
        background = tracker.spawn(asyncio.Event().wait())
        early(), early()
        assert list(tracker.gauges().values()) == [2, 1, 1, 1]
        raise KeyError
    await asyncio.wait([background])
    assert closed == ["early", "forgotten"] and background.cancelled()
    tracker.call_later(0, lambda: closed.append("fired"))
    await eventually(lambda: "fired" in closed)
    assert "open_subscriptions 1\n" in tracker.metrics() and "open_timers 0\n" in tracker.metrics()
    await tracker.close()
    assert not any(tracker.gauges().values())


async def test_a_pool_reuses_only_what_is_clean():
    made, closed = [], []

    def reset(instance):
        if "sticky" in instance:
            raise OSError
        instance.clear()

    pool = kit.Pool(lambda: made.append([]) or made[-1], reset, size=1, uses=3, close=closed.append)

    async def use(word):
        async with pool.lease() as instance:
            assert instance == []
            instance.append(word)
            await asyncio.sleep(0)
            if word == "raises":
                raise KeyError

    words = ["a", "b", "worn", "sticky", "raises", "c"]
    ends = await asyncio.gather(*map(use, words), return_exceptions=True)
    await pool.close()
    assert [type(end) for end in ends if end] == [KeyError]
    assert closed == made == [["worn"], ["sticky"], ["raises"], []]


async def test_an_intake_runs_some_queues_some_and_refuses_the_rest():
    intake, go, begun = kit.Intake(2, waiting=2, wait_seconds=30), asyncio.Event(), []

    async def work(number):
        async with intake.admit():
            begun.append(number)
            await go.wait()

    tasks = [asyncio.create_task(work(number)) for number in range(5)]
    with pytest.raises(kit.Refused, match="at once"):
        await tasks.pop()
    assert begun == [0, 1]
    tasks.pop(2).cancel()
    go.set()
    await asyncio.gather(*tasks)
    assert (begun, intake.held) == ([0, 1, 3], 0)


async def test_an_intake_limits_the_rate_and_the_wait():
    clock = Clock()
    intake = kit.Intake(1, waiting=1, wait_seconds=0.01, rate=4, burst=2, clock=clock)
    async with intake.admit():
        with pytest.raises(kit.Refused, match="waited too long"):
            await intake.admit().__aenter__()
    with pytest.raises(kit.Refused) as refusal:
        await intake.admit().__aenter__()
    clock.now += refusal.value.retry_after
    async with intake.admit():
        assert clock.now == 0.25


def test_a_breaker_opens_tries_once_and_closes():
    clock = Clock()
    breaker = kit.Breaker(2, 10, clock=clock)

    def call(error):
        with pytest.raises(Exception) as caught, breaker.call():
            raise error
        return caught.type

    assert [call(each) for each in (TimeoutError, KeyError, TimeoutError)][-1] is TimeoutError
    with breaker.call():  # A slow call that began before the trouble.
        assert [call(TimeoutError), call(KeyError)] == [TimeoutError, kit.Refused]
    clock.now = 10
    assert [call(TimeoutError), call(KeyError)] == [TimeoutError, kit.Refused]
    clock.now = 20
    with breaker.call():
        assert call(KeyError) is kit.Refused
    assert breaker.state == "closed"


@pytest.mark.parametrize("limit", ["inside the tool", "around the tool", "of the task"])
async def test_a_breaker_opens_on_hangs_that_the_kit_ends(limit):
    breaker, calls = kit.Breaker(failures=2), []

    def guard(is_here):
        return breaker.call() if is_here else contextlib.nullcontext()

    @kit.tool(effect="read", seconds=None if limit == "of the task" else 0.01)
    async def price():
        with guard(limit != "around the tool"):
            calls.append(1)
            await forever()

    async def agent(_):
        with guard(limit == "around the tool"):
            await price()

    hardened = kit.Hardened(agent, kit.Policy(ladder=(), seconds=0.1 if limit == "of the task" else 30))
    errors = [(await hardened("")).error for _ in range(3)]
    assert (breaker.state, len(calls)) == ("open", 2) and "left alone" in errors[-1]


async def test_a_caller_that_leaves_does_not_open_a_breaker():
    breaker = kit.Breaker(failures=1)

    @kit.tool(effect="read", seconds=30)
    async def price():
        with breaker.call():
            await forever()

    with pytest.raises(TimeoutError):
        await asyncio.wait_for(price(), 0.01)
    assert breaker.state == "closed"


async def test_a_reconciler_mends_only_lasting_differences():
    wanted, actual, calls = {"lost": 1, "late": 2, "old": 3, "stuck": 4}, {"old": 0, "extra": 9}, []

    def mend(key, should, found):
        calls.append((key, should, found))
        if key == "stuck":
            raise OSError

    reconciler = kit.Reconciler(lambda: wanted, lambda: actual, mend)
    assert await reconciler.once() == []
    actual["late"] = 2
    assert await reconciler.once() == ["lost", "old", "extra"]
    assert calls == [("lost", 1, None), ("old", 3, 0), ("stuck", 4, None), ("extra", None, 9)]
    assert list(reconciler.differences) == ["stuck"]
