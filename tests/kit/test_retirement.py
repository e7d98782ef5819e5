"""Retirement with tasks from the table, and under a real ASGI server."""

import asyncio
import contextlib
import signal
import subprocess
import sys

import httpx
import pytest
from starlette.applications import Starlette
from starlette.routing import Route
from starlette.testclient import TestClient

from chaos_agents import kit
from chaos_agents.stages.local.ports import free_port, url_of
from tests.support.shims import eventually


@pytest.mark.parametrize(("is_stuck", "status"), [(False, "success"), (True, "pending")])
async def test_retirement_drains_what_watch_took_up_and_lets_it_take_no_more(tmp_path, is_stuck, status):
    lifecycle = kit.Lifecycle(seconds={"drain": 0.05 if is_stuck else 30})
    begun, go, at_hand_over = [], asyncio.Event(), []

    async def agent(input):
        begun.append(input)
        await go.wait()
        await asyncio.sleep(0.05)

    with kit.TaskTable(tmp_path / "kit.db") as table:
        hardened = kit.Hardened(agent, table=table)
        for id in "ab":
            table.add(id, "agent", id)
        lifecycle.on("hand_over", lambda: at_hand_over.extend(task.status for task in table.tasks()))
        lifecycle.ready()
        watching = asyncio.create_task(hardened.watch(0.01))
        await eventually(lambda: begun)
        if not is_stuck:
            go.set()
        troubles = await lifecycle.retire()
        assert (at_hand_over, begun, "drain" in troubles) == ([status, "pending"], ["a"], is_stuck)
        await asyncio.wait_for(watching, 10)
        hardened.close()


def test_the_middleware_follows_the_apps_lifespan_and_answers_a_refusal():
    async def full(_):
        raise kit.Refused("too many tasks", 1.5)

    lifecycle, app = kit.Lifecycle(), Starlette(routes=[Route("/", full)])
    app.add_middleware(kit.LifecycleMiddleware, lifecycle=lifecycle, health=kit.Health(lifecycle))
    with TestClient(app) as client:
        assert client.get("/healthz").json()["state"] == "ready"
        refusal = client.get("/")
        assert (refusal.status_code, refusal.headers["retry-after"]) == (503, "2")
    assert lifecycle.state == "retired"


SERVICE = """
import asyncio, contextlib, sys, uvicorn
from fastapi import FastAPI
from chaos_agents import kit

lifecycle, go = kit.Lifecycle(seconds={"drain": 1.5}), asyncio.Event()
lifecycle.on("hand_over", lambda: print("handed over", flush=True))

@contextlib.asynccontextmanager
async def lifespan(app):
    if sys.argv[2] == "until_retired":
        retiring = asyncio.create_task(lifecycle.until_retired())
    yield
    print("shut down", flush=True)

app = FastAPI(lifespan=lifespan)
if sys.argv[2] == "middleware":
    app.add_middleware(kit.LifecycleMiddleware, lifecycle=lifecycle, health=kit.Health(lifecycle))

@app.get("/slow")
async def slow():
    while lifecycle.state != "retiring":
        await asyncio.sleep(0.01)
    await asyncio.sleep(0.1)
    return "finished"

@app.get("/stuck")
async def stuck():
    await asyncio.Event().wait()

uvicorn.run(app, port=int(sys.argv[1]), loop=sys.argv[3], log_level="error")
"""


@contextlib.asynccontextmanager
async def served(way, loop):
    command = [sys.executable, "-c", SERVICE, str(port := free_port()), way, loop]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            async with httpx.AsyncClient(base_url=url_of(port), trust_env=False, timeout=60) as client:
                await until(client, "/docs", lambda reply: reply.status_code == 200)
                yield server, client
            output, errors = await asyncio.to_thread(server.communicate, timeout=60)
            assert output.splitlines() == ["handed over", "shut down"] and "Traceback" not in errors, errors
            # Uvicorn ends by raising the signal again.
            assert server.returncode in (0, -signal.SIGTERM)
        finally:
            server.kill()


async def until(client, path, holds):
    async with asyncio.timeout(60):
        while True:
            with contextlib.suppress(httpx.ConnectError):
                if holds(await client.get(path)):
                    return
            await asyncio.sleep(0.02)


@pytest.mark.system
@pytest.mark.parametrize("loop", ["asyncio", "uvloop"])
async def test_under_uvicorn_it_drains_ends_a_stuck_request_hands_over_and_shuts_down(loop):
    async with served("middleware", loop) as (server, client):
        slow, stuck = (asyncio.create_task(client.get(path)) for path in ("/slow", "/stuck"))
        await until(client, "/metrics", lambda reply: "tasks_in_flight 2" in reply.text)
        server.terminate()
        await until(client, "/healthz", lambda reply: reply.status_code == 503)
        assert (await client.get("/slow")).json() == {"error": "this instance is retiring"}
        assert ((await slow).json(), (await stuck).status_code) == ("finished", 503)


@pytest.mark.system
async def test_until_retired_passes_the_signal_on_to_the_server():
    async with served("until_retired", "asyncio") as (server, _):
        server.terminate()
