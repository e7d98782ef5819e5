"""Which writes belong to a task, and what a task may leave undone and still succeed."""

import asyncio
import contextlib
import queue
import threading
from concurrent.futures import Future, ThreadPoolExecutor

import pytest

from chaos_agents import kit
from tests.kit.scripts import ASK, Status, run, script
from tests.kit.test_writes import interrupted, noting


def in_thread(work):
    result = Future()
    threading.Thread(target=lambda: result.set_result(work())).start()
    return result


def in_pool(work):
    pool = ThreadPoolExecutor(1)
    result = pool.submit(work)
    pool.shutdown(wait=False)
    return result


THREADS = {
    "thread": in_thread,
    "pool": in_pool,
    "thread of a thread": lambda work: in_thread(lambda: in_thread(work).result()),
    "pool of a thread": lambda work: in_thread(lambda: in_pool(work).result()),
}


@pytest.mark.parametrize("way", ["agent", "agent with a table", "agent with an id", "executor", *THREADS])
async def test_a_write_that_is_reached_indirectly_is_the_tasks_own(table, way):
    pay = noting(made := [], "pay")
    inner = kit.Hardened(pay, table=table if "table" in way else None)

    async def agent():
        if way in THREADS:
            return await asyncio.wrap_future(THREADS[way](lambda: asyncio.run(pay())))
        if way == "executor":
            return await asyncio.get_running_loop().run_in_executor(None, asyncio.run, pay())
        return (await inner("", "inner" if way.endswith("id") else None)).output

    async def broken():
        return await agent() / 0

    with contextlib.closing(inner):
        await interrupted(agent, table)
        assert ((await run(agent, table))[0].output, made, len(table.tasks())) == (1, ["pay"], 1)
        assert (await run(broken, table, "other"))[0].status == "manual"


async def test_a_thread_that_outlives_a_failed_task_goes_on_working():
    pay, jobs, results = noting(made := [], "pay"), queue.Queue(), []

    async def agent():
        results.append(in_thread(lambda: asyncio.run(jobs.get()())))
        return 1 / 0

    assert (await run(agent))[0].status != "success"
    jobs.put(pay)
    assert (await asyncio.wrap_future(results[0]), made) == (1, ["pay"])


@pytest.mark.parametrize("breaks", ["inner", "outer"])
async def test_a_failure_after_an_inner_agents_write_goes_to_a_person(table, breaks):
    async def work(_):
        return await noting([], "pay")() / (breaks == "outer")

    async def agent():
        await inner("", "own" if breaks == "outer" else None)
        return 1 / (breaks == "inner")

    with contextlib.closing(kit.Hardened(work, table=table)) as inner:
        assert (await run(agent, table))[0].status == "manual"


async def test_two_inner_agents_resume_one_after_the_other(table):
    inner = kit.Hardened(noting(made := [], "pay"))

    async def agent():
        return [(await inner(what)).output for what in "ab"]

    await interrupted(agent, table)
    assert ((await run(agent, table))[0].output, made) == ([1, 2], ["pay a", "pay b"])


def mailing(**settings):
    @kit.tool(**settings)
    async def mail(to: str):
        if to == "bob":
            raise Status(400)

    return mail


async def each_of(*calls):
    for call in calls:
        with contextlib.suppress(kit.StepFailed):
            await call


@pytest.mark.parametrize("names", [("ann", "bob"), ("bob", "ann"), (7, "ann")])
async def test_a_write_that_was_not_made_is_not_hidden_by_another(names):
    outcome, alerts, _ = await run(lambda: each_of(*map(mailing(), names)))
    assert (outcome.status, alerts) == ("manual", ["falseSuccess"]) and "mail was not made" in outcome.error


async def test_a_refused_write_may_be_replaced_left_out_or_corrected():
    text = noting(made := [], "text")
    replaced, _, _ = await run(lambda: mailing(fallback=lambda to: text(to))("bob"))
    assert (replaced.status, replaced.degraded, made) == ("success", True, ["text bob"])
    left_out, _, _ = await run(lambda: each_of(mailing()("bob")), limits=kit.Limits(needed_tools=frozenset()))
    assert (left_out.status, left_out.degraded) == ("success", True)
    mail, llm = mailing(), kit.model()(script("To ann."))
    corrected, _, _ = await run(lambda: each_of(mail(7), llm(ASK), mail("ann")))
    assert (corrected.status, corrected.degraded) == ("success", False)


@pytest.mark.parametrize("effect", ["read", "write"])
async def test_after_a_failed_read_the_agent_may_go_another_way(effect):
    find, other = kit.tool(effect="read", name="find")(script(Status(404))), noting([], "other", effect)
    outcome, alerts, _ = await run(lambda: each_of(find(), other()))
    assert (outcome.status, outcome.degraded, alerts) == ("success", True, [])
    assert (await run(lambda: each_of(other(), find())))[0].status == "manual"
    needed = kit.Limits(needed_tools=frozenset({"find"}))
    assert (await run(lambda: each_of(find(), other()), limits=needed))[0].status == "manual"


@pytest.mark.parametrize("is_late", [False, True])
@pytest.mark.parametrize(("reply", "status"), [("paid", "success"), (TimeoutError(), "manual")])
async def test_a_write_in_the_background_decides_how_its_task_ends(table, reply, status, is_late):
    jobs, go = [], asyncio.Event()

    @kit.tool()
    async def pay():
        await asyncio.sleep(0.02)
        return await script(reply)()

    async def job():
        if is_late:
            await go.wait()
        await each_of(pay())

    async def agent(_):
        jobs.append(asyncio.create_task(job()))

    with contextlib.closing(kit.Hardened(agent, table=table)) as hardened:
        outcome = await hardened("", "task")
        assert is_late or (outcome.status, jobs[0].done()) == (status, True)
        go.set()
        await jobs[0]
    assert table.get("task").status == status


async def test_a_doubt_of_the_idempotency_store_is_no_success(table):
    async def agent():
        with kit.Idempotency(table.path) as store, contextlib.suppress(TimeoutError):
            await store.once(kit.Key("task", "pay"), script(TimeoutError()))

    assert (await run(agent, table))[0].error == "pay may have taken effect"


async def test_equal_writes_are_no_loop_unless_a_model_is_in_one():
    add, llm = kit.tool()(write := script(None)), kit.model()(script("Add a lamp."))
    assert (await run(lambda: each_of(*(add() for _ in range(8)))))[0].status == "success"

    async def endless():
        while await llm(ASK):
            await add()

    write.calls.clear()
    outcome, alerts, _ = await run(endless, ladder=())
    assert (outcome.status, alerts, len(write.calls)) == ("manual", ["loop"], 4)


async def test_a_write_that_fails_its_check_is_said_to_be_made():
    assert (await run(kit.tool(check=lambda *_: False)(script(1))))[0].error.endswith("it was made")
