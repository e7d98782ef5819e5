"""A real shim in the test's own process, commanded through its control port as the engine does it.

async with serving(handler) as tools, running_shim({"tools": tools.url}) as shim:
    await shim.arm({"match": {"route": "tools"}, "inject": {"httpError": {"status": 429}}})
    reply = await shim.http.post(shim.url("tools") + "/query", json={})
    (call,) = await shim.calls(1)
"""

import asyncio
import contextlib
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import aiohttp
from aiohttp import web

from chaos_agents.base.identity import TaskNames
from chaos_agents.base.waiting import cancel, until
from chaos_agents.checks.catalog import Checks
from chaos_agents.control.client import ControlClient, ControlError, Credentials
from chaos_agents.control.messages import RENEW_SECONDS, Orders
from chaos_agents.control.setup import ControlSetup, InboundSetup, RouteSetup, ShimSetup, loopback_url
from chaos_agents.engine.link import Link
from chaos_agents.history.events import Call
from chaos_agents.history.file import decode
from chaos_agents.shim.commands import taking_commands
from chaos_agents.shim.shim import Shim
from chaos_agents.spec.campaign import FaultSpec
from chaos_agents.stages.local.ports import LOOPBACK, free_port, url_of

RUN = "testrunx"
NAMES = TaskNames(RUN)
SECRET = "secret-of-this-run"
# Only a failing test waits this long.
PATIENCE = 30


async def eventually(holds):
    """Waits until `holds()` gives something true, and gives that."""
    assert await until(holds, PATIENCE, every=0.005), "the condition never came to hold"
    return holds()


def as_task(number):
    """The headers that tie a call to a task."""
    return {"traceparent": NAMES.traceparent(number)}


@dataclass
class Received:
    method: str
    target: str
    headers: object
    body: bytes


@dataclass
class Server:
    url: str = ""
    received: list[Received] = field(default_factory=list)


async def echo(request):
    return web.Response(body=await request.read(), content_type=request.content_type)


@contextlib.asynccontextmanager
async def serving(handler=echo, tls=None):
    """An upstream that answers every request with this aiohttp handler, and keeps what it received."""
    server = Server()

    async def keep(request):
        server.received.append(
            Received(request.method, request.raw_path, request.headers, await request.read())
        )
        return await handler(request)

    application = web.Application(client_max_size=2**26)
    application.router.add_route("*", "/{path:.*}", keep)
    runner = web.AppRunner(application, access_log=None, handler_cancellation=True, shutdown_timeout=0.01)
    await runner.setup()
    try:
        await web.TCPSite(runner, LOOPBACK, 0, ssl_context=tls).start()
        server.url = f"{'https://localhost' if tls else 'http://' + LOOPBACK}:{runner.addresses[0][1]}"
        yield server
    finally:
        await runner.cleanup()


class ShimUnderTest:
    def __init__(self, setup, orders, client, http):
        self.setup = setup
        self.orders = orders
        self.client = client
        self.http = http
        """A client for calls through the shim. It never retries."""
        self.control_url = url_of(setup.control.port)
        self.link = None
        self.joined = None
        self.events = []
        self.lines = []
        """The events as the history would hold them."""
        self.renewal = self.following = None

    def url(self, route=None):
        """What the agent is given in place of the route's URL. Default: the first route."""
        if route == "inbound":
            return url_of(self.setup.inbound.port)
        chosen = next(each for each in self.setup.routes if route in (None, each.name))
        return loopback_url(chosen.port, chosen.fallback)

    async def join(self):
        self.link, self.joined = await Link.open(self.client, "agent-0", self.control_url, self.orders)
        self.following = asyncio.create_task(self.link.follow(self._record))
        self.renewal = asyncio.create_task(self._renew())

    async def arm(self, *faults, step="step", **orders):
        """Replaces the armed faults. Each is written as in a campaign; its default name is its kind."""
        specs = [FaultSpec.model_validate(fault) for fault in faults]
        named = {spec.name or spec.kind: spec for spec in specs}
        changes = {"faults": named, "step": step, "revision": self.orders.revision + 1, **orders}
        self.orders = self.orders.model_copy(update=changes)
        await self.link.give(self.orders)

    async def undo(self):
        await self.arm(step=self.orders.step)

    def seen(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    async def wait_for(self, kind, count=1):
        """All events of this type, once there are at least `count`."""
        await eventually(lambda: len(self.seen(kind)) >= count)
        return self.seen(kind)

    async def calls(self, count=1):
        return await self.wait_for(Call, count)

    async def finish(self):
        """Ends the run, and gives every event up to the seal."""
        await cancel(self.renewal)
        await self.link.leave()
        assert await self.following == ""
        return self.events

    def _record(self, lines):
        events = [decode(line) for line in lines]
        self.lines += lines
        self.events += events
        return events

    async def _renew(self):
        with contextlib.suppress(ControlError):
            while True:
                await asyncio.sleep(RENEW_SECONDS)
                await self.link.give(self.orders)


@contextlib.asynccontextmanager
async def running_shim(routes=None, *, inbound=None, join=True, seed=1, bodies=True, checks=None, **setup):
    """`routes` holds each route's upstream URL, and `inbound` is the agent's own. The rest goes to ShimSetup.

    With `join=False` the shim stays idle.
    """
    if inbound:
        setup |= {
            "agent_port": urlsplit(inbound).port,
            "inbound": InboundSetup(host=LOOPBACK, port=free_port()),
        }
    setup.setdefault("control", ControlSetup(host=LOOPBACK, port=free_port(), secret=SECRET))
    setup = ShimSetup(
        agent="agent",
        routes=[
            RouteSetup(name=name, port=free_port(), upstream_variable="CHAOS_AGENTS_UNSET", fallback=url)
            for name, url in (routes or {}).items()
        ],
        **setup,
    )
    orders = Orders(
        run=RUN,
        revision=0,
        seed=seed,
        step="baseline",
        cycle=0,
        load_seconds=0,
        faults={},
        checks=Checks.model_validate(checks or {}),
        bodies=bodies,
    )
    shim, client = Shim(setup), ControlClient(Credentials(SECRET))
    http = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(PATIENCE)
    )
    http._retry_connection = False
    tested = ShimUnderTest(setup, orders, client, http)
    try:
        async with shim.serving(), taking_commands(shim, setup.control), http:
            if join:
                await tested.join()
            yield tested
    finally:
        await cancel(tested.renewal, tested.following)
        await client.close()
        await http.close()
