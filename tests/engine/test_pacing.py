"""The engine's requests to a large fleet, against a real server that holds them."""

import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from chaos_agents.base.waiting import until
from chaos_agents.control import client as control


@pytest.mark.parametrize(("turn_seconds", "at_once"), [(60, 3), (0.01, 10)])
async def test_requests_take_turns_and_slow_ones_give_theirs_up(monkeypatch, turn_seconds, at_once):
    monkeypatch.setattr(control, "_AT_ONCE", 3)
    monkeypatch.setattr(control, "_TURN_SECONDS", turn_seconds)
    held, counts, may_answer = [], [], asyncio.Event()

    async def hold(request):
        held.append(request)
        counts.append(len(held))
        await may_answer.wait()
        held.pop()
        return web.Response(text="ok")

    async def ping(_):
        return web.Response(text="ok")

    application, client = web.Application(), control.ControlClient(control.Credentials())
    application.add_routes([web.get("/", hold), web.get("/ping", ping)])
    async with TestServer(application) as server:
        sending = asyncio.gather(
            *(client.send("GET", str(server.make_url("/")), seconds=60) for _ in range(10))
        )
        assert await until(lambda: len(held) >= at_once, 30)
        assert await client.send("GET", str(server.make_url("/ping")), is_urgent=True) == b"ok"
        may_answer.set()
        assert await sending == [b"ok"] * 10 and max(counts) == at_once
        await client.close()
