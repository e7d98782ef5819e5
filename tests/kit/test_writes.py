"""Each intended write is made once, or its task goes to a person."""

import asyncio
import contextlib
import random
import urllib.request
from collections import Counter
from decimal import Decimal

import aiohttp
import httpx
import openai
import pytest
import requests
from aiohttp import web

from chaos_agents import kit
from chaos_agents.stages.local.ports import free_port, url_of
from tests.kit.scripts import ASK, QUICK, Status, forever, run, script
from tests.support.shims import serving


def noting(made, name, effect="write"):
    @kit.tool(name=name, effect=effect)
    async def write(what=""):
        made.append(f"{name} {what}".strip())
        await asyncio.sleep(0)
        return len(made)

    return write


async def interrupted(agent, table):
    """Runs `agent` to its end, and stops the task just before it is noted as done."""
    reached = asyncio.Event()

    async def until_the_end(_):
        await agent()
        reached.set()
        await forever()

    with contextlib.closing(kit.Hardened(until_the_end, name="<lambda>", table=table)) as hardened:
        running = asyncio.create_task(hardened("Count them.", "task"))
        await asyncio.wait_for(reached.wait(), 10)
        running.cancel()
        await asyncio.wait([running])


@pytest.mark.parametrize("effect", ["write", "keyed"])
@pytest.mark.parametrize("is_gathered", [False, True])
async def test_equal_writes_are_each_made_once(table, effect, is_gathered):
    add = noting(made := [], "add", effect)

    async def agent():
        if is_gathered:
            return await asyncio.gather(add("lamp"), add("lamp"))
        return [await add("lamp"), await add("lamp")]

    assert ((await run(agent))[0].status, made) == ("success", ["add lamp"] * 2)
    made.clear()
    await interrupted(agent, table)
    assert ((await run(agent, table))[0].status, made) == ("success", ["add lamp"] * 2)


@pytest.mark.parametrize("choice", ["credit", "more", "nothing"])
async def test_a_resumed_task_that_chooses_otherwise_goes_to_a_person(table, choice):
    refund, credit = noting(made := [], "refund"), noting(made, "credit")
    await interrupted(lambda: refund(5), table)
    other = {"credit": lambda: credit(5), "more": lambda: refund(6), "nothing": script("No refund.")}
    outcome, _, _ = await run(other[choice], table)
    assert (outcome.status, made) == ("manual", ["refund 5"])
    assert "an earlier run made <lambda>.refund" in outcome.error


async def test_a_resumed_task_may_make_a_new_write_beside_an_earlier_one(table):
    pay = noting(made := [], "pay")
    look = kit.tool(effect="read")(script(lambda: asyncio.sleep(0.3)))

    async def later(what):
        await look()
        return await pay(what)

    await interrupted(lambda: pay("b"), table)
    outcome, _, _ = await run(lambda: asyncio.gather(pay("a"), later("b")), table)
    assert (outcome.output, made) == ([2, 1], ["pay b", "pay a"])


@pytest.mark.parametrize("then", ["another write", "an answer"])
async def test_a_keyed_write_that_is_left_in_doubt_goes_to_a_person(then):
    credit = noting(made := [], "credit")
    refund = kit.tool(effect="keyed", name="refund")(script("ok", TimeoutError()))

    async def agent():
        await refund(amount=1)
        with contextlib.suppress(kit.StepFailed):
            await refund(amount=2)
        return await credit() if then == "another write" else "Done."

    assert ((await run(agent))[0].status, made) == ("manual", [])


async def test_a_task_that_fails_after_a_write_goes_to_a_person(table):
    async def agent():
        return await noting([], "pay")() / 0

    assert (await run(agent, table))[0].status == table.get("task").status == "manual"


async def test_a_failed_task_makes_no_write_afterwards():
    pay, go, rest = noting(made := [], "pay"), asyncio.Event(), []

    async def later():
        await go.wait()
        await pay()

    async def agent():
        rest.append(asyncio.create_task(later()))
        await asyncio.gather(script(KeyError())(), *rest)

    assert (await run(agent))[0].status == "failed"
    go.set()
    await asyncio.gather(*rest, return_exceptions=True)
    assert made == []


@pytest.mark.parametrize("effect", ["read", "keyed"])
async def test_the_writes_inside_a_step_are_not_repeated_with_it(table, effect):
    pay, flaky = noting(made := [], "pay"), script(TimeoutError(), "ok")

    @kit.tool(effect=effect)
    async def colleague():
        return [await pay(), await pay(), await flaky()]

    async def agent():
        return [await colleague(), await pay()]

    assert (await run(agent))[0].output == [[1, 2, "ok"], 3]
    made.clear()
    await interrupted(agent, table)
    assert ((await run(agent, table))[0].output, len(made)) == ([[1, 2, "ok"], 3], 3)


@contextlib.asynccontextmanager
async def posting(client):
    """Gives a function that makes one request, and raises on an error status."""
    if client == "httpx":
        async with httpx.AsyncClient(trust_env=False, follow_redirects=True, verify=False) as session:

            async def send(url, method="POST"):
                (await session.request(method, url)).raise_for_status()

            yield send
    else:
        async with aiohttp.ClientSession(raise_for_status=True) as session:

            async def send(url, method="POST"):
                async with session.request(method, url) as reply:
                    await reply.read()

            yield send


@pytest.mark.parametrize("client", ["httpx", "aiohttp"])
@pytest.mark.parametrize(
    ("calls", "status"),
    [
        (["POST /busy-once"], "success"),
        (["POST /moved"], "success"),
        (["POST /see-busy"], "manual"),
        (["POST /see-nobody"], "manual"),
        (["POST /order", "GET /busy"], "manual"),
        (["POST /order", "POST /busy"], "manual"),
        (["POST /order", "POST nobody"], "manual"),
        (["POST /order", "POST /busy", "gathered"], "manual"),
        (["POST /order", "breaker"], "manual"),
    ],
    ids=str,
)
async def test_only_a_refusal_of_the_write_itself_allows_a_repeat(client, calls, status):
    orders, seen, nobody = [], Counter(), url_of(free_port())
    redirects = {"/see-busy": (303, "/busy"), "/see-nobody": (303, nobody), "/moved": (307, "/busy-once")}
    breaker = kit.Breaker(failures=1, seconds=0.01, clock=lambda: 0)
    with contextlib.suppress(TimeoutError), breaker.call():
        raise TimeoutError

    async def shop(request):
        seen[request.path] += 1
        if request.path == "/busy" or (request.path, seen[request.path]) == ("/busy-once", 1):
            return web.Response(status=429)
        orders.extend([1] * (request.path != "/moved"))
        code, place = redirects.get(request.path, (201, "/"))
        return web.Response(status=code, headers={"Location": place})

    async with serving(shop) as server, posting(client) as send:

        async def one(request):
            if request == "breaker":
                with breaker.call():
                    return
            method, path = request.split()
            await send(nobody if path == "nobody" else server.url + path, method)

        @kit.tool()
        async def order():
            if "gathered" in calls:
                _, refusal = await asyncio.gather(*map(one, calls[:2]), return_exceptions=True)
                raise refusal
            for request in calls:
                await one(request)

        outcome, _, _ = await run(order)
    assert (outcome.status, len(orders)) == (status, 1), outcome.error


@pytest.mark.parametrize("client", ["httpx", "aiohttp"])
async def test_a_write_that_found_nobody_listening_is_tried_again(client):
    @kit.tool()
    async def order():
        async with posting(client) as send:
            await send(url_of(free_port()))

    outcome, _, repairs = await run(order)
    assert repairs == ["retry"] * 3 and "taken effect" not in outcome.error


@pytest.mark.parametrize("client", ["urllib", "requests", "httpx"])
@pytest.mark.parametrize("second", ["busy", "nobody"])
async def test_the_refusal_of_a_blocking_client_proves_nothing(table, monkeypatch, client, second):
    monkeypatch.setenv("no_proxy", "*")
    post = {
        "urllib": lambda url: urllib.request.urlopen(url, b"").close(),
        "requests": lambda url: requests.post(url).raise_for_status(),
        "httpx": lambda url: httpx.post(url, verify=False).raise_for_status(),
    }[client]

    async def shop(request):
        return web.Response(status=429 if request.path == "/busy" else 201)

    def order(url):
        post(f"{url}/order")
        post(f"{url}/busy" if second == "busy" else url_of(free_port()))

    async with serving(shop) as server:
        with kit.Idempotency(table.path) as store, pytest.raises((OSError, httpx.HTTPError)):
            await asyncio.to_thread(
                asyncio.run, store.once(kit.Key("task", "order"), lambda: order(server.url))
            )
    assert [write.state for write in table.writes("task")] == ["in doubt"]


async def test_a_refusal_of_an_sdks_own_retry_proves_nothing():
    statuses = [500, 400]

    async def answer(_):
        return web.json_response({}, status=statuses.pop(0), headers={"retry-after-ms": "1"})

    async with serving(answer) as server, openai.AsyncOpenAI(base_url=server.url, api_key="x") as client:
        start = kit.tool()(script(lambda: client.chat.completions.create(model="m", messages=ASK)))
        assert "may have taken effect" in (await run(start))[0].error


async def test_a_person_settles_a_write_in_doubt(table):
    calls = []

    @kit.tool()
    async def charge(amount: int) -> Decimal:
        calls.append(amount)
        raise TimeoutError

    async def agent():
        return await charge(5) * 2

    await run(agent, table)
    assert table.writes("task") == [kit.WriteRecord("<lambda>.charge#0", "in doubt", '{"amount": 5}')]
    table.settle("task", "<lambda>.charge#0", made=False)
    table.retry("task")
    await run(agent, table)
    table.settle("task", "<lambda>.charge#0", made=True, result="12.50")
    with pytest.raises(ValueError, match="known to have been made"):
        table.settle("task", "<lambda>.charge#0", made=False)
    table.retry("task")
    assert ((await run(agent, table))[0].output, calls) == (Decimal("25.00"), [5, 5])


async def test_old_keys_of_an_unfinished_task_are_kept(table):
    pay = noting(made := [], "pay")
    await interrupted(pay, table)
    with kit.Idempotency(table.path) as store:
        store.forget(-1)
    assert ((await run(pay, table))[0].status, made) == ("success", ["pay"])


class Shop:
    """One random task: groups of writes, an upstream that fails, and a process that dies at any point."""

    def __init__(self, seed, path):
        self.chance = chance = random.Random(seed)
        self.path, self.id = path, str(seed)
        self.trouble = chance.choice([0, 0.1, 0.3])
        self.plans = [self.plan() for _ in range(2 if chance.random() < 0.2 else 1)]
        self.made, self.receipts, self.intended = Counter(), {}, None

    def plan(self):
        def write():
            return self.chance.choice(["write", "keyed"]), self.chance.choice(["lamp", "lamp", "desk"])

        return [[write() for _ in range(self.chance.randint(1, 3))] for _ in range(self.chance.randint(1, 3))]

    async def moment(self):
        for _ in range(self.chance.randint(0, 2)):
            await asyncio.sleep(0)
        if self.chance.random() < self.trouble / 3:
            self.died.set()
        if self.died.is_set():
            await forever()

    async def upstream(self, effect, item):
        await self.moment()
        if self.chance.random() < self.trouble:
            raise self.chance.choice([Status(429), Status(503), ConnectionRefusedError(), TimeoutError()])
        key = kit.idempotency_key() if effect == "keyed" else object()
        if key not in self.receipts:
            self.made[effect, item] += 1
            self.receipts[key] = Decimal("12.50")
        await self.moment()
        if self.chance.random() < self.trouble / 2:
            raise self.chance.choice([Status(500), TimeoutError()])
        return self.receipts[key]

    async def agent(self, _):
        async def call(effect, item):
            async def send(item):
                return await self.upstream(effect, item)

            await self.moment()
            return await kit.tool(effect=effect, name=effect)(send)(item)

        plan, total = self.chance.choice(self.plans), 0
        self.intended = Counter(write for group in plan for write in group)
        for group in plan:
            self.calls += (calls := [asyncio.create_task(call(*write)) for write in group])
            total += sum(await asyncio.gather(*calls))
        await self.moment()
        return total

    async def life(self):
        """None where it died. Its connections are closed first, so that it notes nothing as it goes."""
        self.died, self.calls = asyncio.Event(), []
        with kit.TaskTable(self.path) as table:
            policy = kit.Policy(ladder=QUICK, limits=kit.Limits(repeats=99))
            with contextlib.closing(kit.Hardened(self.agent, policy, table=table)) as hardened:
                work = [asyncio.create_task(each) for each in (hardened("", self.id), self.died.wait())]
                await asyncio.wait(work, return_when=asyncio.FIRST_COMPLETED)
        outcome = work[0].result() if work[0].done() else None
        for each in (*work, *self.calls):
            each.cancel()
        await asyncio.gather(*work, *self.calls, return_exceptions=True)
        return outcome

    async def ending(self):
        deaths = 0
        while (outcome := await self.life()) is None:
            deaths += 1
        for write, times in self.made.items():
            most = max(sum(group.count(write) for group in plan) for plan in self.plans)
            assert times <= most, f"seed {self.id} doubled {write}"
        if outcome.status != "manual":
            expected = ("success", self.intended, Decimal("12.50") * self.intended.total())
            assert (outcome.status, self.made, outcome.output) == expected, f"seed {self.id}"
        assert outcome.status == "success" or self.trouble, f"seed {self.id} met no trouble"
        return outcome.status, deaths > 0


@pytest.mark.parametrize("tasks", [60, pytest.param(3000, marks=pytest.mark.slow)])
async def test_random_tasks_make_each_write_once_or_go_to_a_person(table, tasks, monkeypatch):
    monkeypatch.setattr("chaos_agents.kit.ledger._TURN_SECONDS", 0.5)
    endings = Counter()
    for first in range(0, tasks, 20):
        shops = [Shop(seed, table.path) for seed in range(first, first + 20)]
        endings.update(await asyncio.gather(*(shop.ending() for shop in shops)))
    print(endings)
    assert len(endings) == 4, "successes and hand-overs must each occur with and without a restart"
    assert endings["success", False] + endings["success", True] > tasks / 2
