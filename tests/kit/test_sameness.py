"""When a call, an input or an id stands for an earlier one, and when it only looks so."""

import asyncio
import contextlib
import dataclasses
import socket
import threading
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Literal

import aiohttp
import httpx
import openai
import pytest
import requests
from aiohttp import web
from pydantic import BaseModel, SecretStr

from chaos_agents import kit
from chaos_agents.kit.data import to_json
from chaos_agents.kit.fingerprints import Fingerprint
from chaos_agents.kit.values import Stored, Unrestorable
from tests.kit.scripts import ASK, run, script
from tests.kit.test_values import VALUES
from tests.kit.test_writes import interrupted, noting
from tests.support.shims import serving


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr("chaos_agents.kit.ledger._GRACE_SECONDS", 0.01)


class Login(BaseModel):
    password: SecretStr


class Account:
    def __init__(self, number):
        self._number, self._lock, self._me = number, threading.Lock(), self

    def __repr__(self):
        return "Account"

    @kit.tool()
    async def pay(self, amount: int):
        return uuid.uuid4()


Refund, Credit = (dataclasses.make_dataclass(name, ["amount"]) for name in ("Refund", "Credit"))


def fingerprint(value):
    return Fingerprint.of("task", {"value": value}, to_json(value))


@pytest.mark.parametrize(
    "make",
    [
        SecretStr,
        Account,
        lambda text: [Login(password=text)],
        lambda text: lambda: text,
        lambda text: Account(text).__repr__,
        lambda text: httpx.AsyncClient(base_url=f"http://{text}.test", verify=False),
        lambda text: httpx.AsyncClient(headers={"Authorization": text}, verify=False),
        lambda text: httpx.AsyncClient(auth=("ann", text), verify=False),
        lambda text: httpx.AsyncClient(cookies={"session": text}, verify=False),
    ],
)
def test_a_difference_that_json_hides_is_seen(make):
    first = fingerprint(make("a"))
    assert fingerprint(make("a")).matches(first.text) and not fingerprint(make("b")).matches(first.text)
    assert first.in_format_1 is None


def test_classes_count_and_what_cannot_be_read_is_never_the_same():
    with socket.socket() as unread:
        for one, other in [(Refund(5), Credit(5)), ({1: 0}, {"1": 0}), ("5", Decimal(5)), (unread, unread)]:
            assert not fingerprint(one).matches(fingerprint(other).text)


def test_a_restored_value_is_the_same_and_fits_format_1():
    for value in [*VALUES, datetime(2026, 1, 2, tzinfo=UTC)]:
        again = fingerprint(Stored.of(value).restored())
        assert again.matches(fingerprint(value).text) and again.matches(to_json(value)), value


async def test_a_client_that_has_been_used_is_the_same():
    async def answer(_):
        return web.json_response({})

    async with (
        serving(answer) as server,
        httpx.AsyncClient(trust_env=False, verify=False) as first,
        aiohttp.ClientSession(server.url) as second,
        openai.AsyncOpenAI(base_url=server.url, api_key="x") as third,
    ):
        clients = [first, second, third, requests.Session()]
        fresh = list(map(fingerprint, clients))
        await first.get(server.url)
        (await second.get("/")).release()
        await third.chat.completions.create(model="m", messages=ASK)
        assert list(map(fingerprint, clients)) == fresh
        assert fingerprint(third.with_options(api_key="y")) != fresh[2]


async def test_a_method_resumes_on_an_equal_object_only(table):
    await interrupted(lambda: Account(1).pay(5), table)
    other, _, _ = await run(lambda: Account(2).pay(5), table)
    assert other.status == "manual" and other.error.endswith("the same as then: self")
    table.retry("task")
    assert str((await run(lambda: Account(1).pay(5), table))[0].output) == table.writes("task")[0].result


async def test_an_argument_can_be_ignored(table):
    async def send(pool, amount):
        made.append(amount)

    pay, made = kit.tool(ignore=["pool"])(send), []
    await interrupted(lambda: pay(Account(1), 5), table)
    assert ((await run(lambda: pay(Account(2), 5), table))[0].status, made) == ("success", [5])
    with pytest.raises(TypeError, match="no parameter 'poll'"):
        kit.tool(ignore=["poll"])(send)


async def test_another_secret_is_another_task_and_another_write(table):
    with contextlib.closing(kit.Hardened(script("in"), table=table)) as agent:
        outcomes = [await agent(Login(password=each), "a") for each in ("right", "wrong", "right")]
    assert [each.status for each in outcomes] == ["success", "failed", "success"]
    with kit.Idempotency(table.path) as store:
        await store.once(kit.Key("b", "set"), int, arguments=SecretStr("one"))
        with pytest.raises(kit.InDoubt, match="other arguments"):
            await store.once(kit.Key("b", "set"), int, arguments=SecretStr("two"))


def test_a_secret_is_not_given_back_as_stars():
    stored = Stored.of(Login(password="right"))
    with pytest.raises(Unrestorable, match="secret of type SecretStr; pass a name"):
        stored.restored(Login)
    with pytest.raises(Unrestorable, match="secret in it"):
        Stored(stored.text).restored(Login, is_strict=False)


@pytest.mark.parametrize("how", ["in turn", "each in an asyncio task", "gathered"])
async def test_only_gathered_writes_may_change_their_order(table, how, monkeypatch):
    if how != "gathered":
        monkeypatch.setattr("chaos_agents.kit.ledger._TURN_SECONDS", 0.01)
    put = noting(made := [], "put")

    async def after(seconds, what):
        await asyncio.sleep(seconds)
        return await put(what)

    async def agent(first, second):
        if how == "gathered":
            return await asyncio.gather(put(first), after(0.05, second))
        wrap = (lambda call: call) if how == "in turn" else asyncio.create_task
        return [await wrap(put(first)), await wrap(put(second))]

    await interrupted(lambda: agent("on", "off"), table)
    outcome, _, _ = await run(lambda: agent("off", "on"), table)
    assert made == ["put on", "put off"]
    assert outcome.output == [2, 1] if how == "gathered" else "another order" in outcome.error


@pytest.mark.parametrize("id", [0, 7, uuid.UUID(int=1), f"{kit.HEALTH_MARK}1", "", " ", 1.5, False])
async def test_an_id_runs_once_or_is_refused(table, id):
    agent = script("ok")
    outcome, _, _ = [await run(agent, table, id) for _ in range(2)][-1]
    is_valid = type(id) not in (float, bool) and id not in ("", " ")
    assert (outcome.status, len(agent.calls)) == (("success", 1) if is_valid else ("failed", 0))


class Receipt(BaseModel):
    total: Decimal
    days: list[date] = []
    state: Literal["paid", "open"] | None = None


async def test_a_write_is_settled_only_with_what_its_tool_returns(table):
    @kit.tool()
    async def charge() -> Receipt:
        raise TimeoutError

    await run(charge, table)
    right = {"total": "12.50", "days": ["2026-01-02"], "state": "paid"}
    flaws = [{"total": "abc"}, {"total": True}, {"days": ["soon"]}, {"state": "gone"}]
    for wrong in [None, "12.50", {}, *(right | flaw for flaw in flaws)]:
        with pytest.raises(ValueError, match=r"the result.* must"):
            table.settle("task", "<lambda>.charge#0", made=True, result=wrong)
    table.settle("task", "<lambda>.charge#0", made=True, result=right)
    table.retry("task")
    assert (await run(charge, table))[0].output == Receipt(**right)
