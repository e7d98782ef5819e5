"""A real shim in the test's own process, commanded through its control port as the engine does it.

async with serving(handler) as tools, running_shim({"tools": tools.url}) as shim:
    await shim.arm({"match": {"route": "tools"}, "inject": {"httpError": {"status": 429}}})
    reply = await shim.http.post(shim.url("tools") + "/query", json={})
    (call,) = await shim.calls(1)
"""

import asyncio
import contextlib
import gzip
import json
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import aiohttp
from aiohttp import web

from chaos_agents.base.identity import TaskNames
from chaos_agents.base.scrubber import Scrubber
from chaos_agents.base.waiting import cancel, until
from chaos_agents.checks.catalog import Checks
from chaos_agents.control.client import ControlClient, ControlError, Credentials
from chaos_agents.control.messages import RENEW_SECONDS, Orders, SnapshotOrder
from chaos_agents.control.setup import ControlSetup, InboundSetup, RouteSetup, ShimSetup, loopback_url
from chaos_agents.engine.link import Link
from chaos_agents.engine.masking import EventMasker
from chaos_agents.history.events import Call, ShimStalled, Snapshot
from chaos_agents.shim.commands import taking_commands
from chaos_agents.shim.shim import Shim
from chaos_agents.spec.campaign import FaultSpec
from chaos_agents.spec.routes import RouteRule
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
class Reply:
    status: int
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
        self.inside = self.link = None
        self.joined = None
        self.masker = EventMasker(Scrubber(), RUN)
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

    async def post(self, path="/", body=None, *, route=None, task=None, headers=None):
        """Sends JSON through the shim, and gives the reply, read to its end."""
        headers = (headers or {}) | ({} if task is None else as_task(task))
        async with self.http.post(self.url(route) + path, json=body or {}, headers=headers) as reply:
            return Reply(reply.status, reply.headers, await reply.read())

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

    async def holding(self, fault):
        """Waits until a call is in flight under this fault, and gives the shim's description of it."""
        async with asyncio.timeout(PATIENCE):
            while True:
                await self.link.tell("snapshot", SnapshotOrder(reason="test"))
                await self.link.catch_up()
                for call in self.seen(Snapshot)[-1].calls:
                    if fault in call.partition(", under ")[2].split(", "):
                        return call

    async def finish(self):
        """Ends the run, and gives its events up to the seal, but for the stalls of a busy machine."""
        await cancel(self.renewal)
        await self.link.leave()
        assert await self.following == ""
        return [event for event in self.events if not isinstance(event, ShimStalled)]

    def _record(self, lines):
        masked = self.masker.mask_lines(lines)
        events = [event for event, _ in masked]
        self.lines += [line.rstrip() for _, line in masked]
        self.events += events
        return events

    async def _renew(self):
        with contextlib.suppress(ControlError):
            while True:
                await asyncio.sleep(RENEW_SECONDS)
                await self.link.give(self.orders)


@contextlib.asynccontextmanager
async def running_shim(
    routes=None,
    *,
    protocol="http",
    inbound=None,
    join=True,
    seed=1,
    bodies=True,
    checks=None,
    rules=(),
    wired=(),
    **setup,
):
    """`routes` holds each route's upstream URL, and `inbound` is the agent's own. The rest goes to ShimSetup.

    With `join=False` the shim stays idle. `wired` are routes as a stage has set them up.
    """
    if inbound:
        setup |= {
            "agent_port": urlsplit(inbound).port,
            "inbound": InboundSetup(host=LOOPBACK, port=free_port()),
        }
    setup.setdefault("control", ControlSetup(host=LOOPBACK, port=free_port(), secret=SECRET))
    setup = ShimSetup(
        agent="agent",
        routes=list(wired)
        or [
            RouteSetup(name=name, port=free_port(), protocol=protocol, fallback=url)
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
        routes=[RouteRule.model_validate(rule) for rule in rules],
    )
    shim, client = Shim(setup), ControlClient(Credentials(SECRET))
    http = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(PATIENCE)
    )
    http._retry_connection = False
    tested = ShimUnderTest(setup, orders, client, http)
    tested.inside = shim
    try:
        async with shim.serving(), taking_commands(shim, setup.control), http:
            if join:
                await tested.join()
            yield tested
    finally:
        await cancel(tested.renewal, tested.following)
        await client.close()
        await http.close()


class Stream:
    """A handler that sends each chunk as the test gives it, and ends at `None`."""

    def __init__(self, content_type="text/event-stream"):
        self._chunks = asyncio.Queue()
        self._content_type = content_type
        self.is_abandoned = False

    def send(self, *chunks):
        for chunk in chunks:
            self._chunks.put_nowait(chunk)

    async def __call__(self, request):
        response = web.StreamResponse(headers={"Content-Type": self._content_type})
        await response.prepare(request)
        try:
            while (chunk := await self._chunks.get()) is not None:
                await response.write(chunk)
        except asyncio.CancelledError:
            self.is_abandoned = True
            raise
        return response


def chat_model(text=None, tool_calls=(), *, fragment=3, gzipped=False):
    """A handler for OpenAI's chat, plain or streamed. Each tool call is (id, name, arguments)."""

    def fragments(whole):
        return [whole[start : start + fragment] for start in range(0, len(whole), fragment)]

    async def handler(request):
        envelope = {"id": "c1", "created": 1, "model": "m"}
        finish = "tool_calls" if tool_calls else "stop"
        calls = [
            {
                "id": call_id,
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for call_id, name, arguments in tool_calls
        ]
        is_streamed = (await request.json()).get("stream")
        if is_streamed:
            deltas = [{"role": "assistant"}, *({"content": piece} for piece in fragments(text or ""))]
            for index, call in enumerate(calls):
                opening = call | {"index": index, "function": call["function"] | {"arguments": ""}}
                deltas.append({"tool_calls": [opening]})
                for piece in fragments(call["function"]["arguments"]):
                    deltas.append({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
            choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
            choices.append({"index": 0, "delta": {}, "finish_reason": finish})
            events = [envelope | {"object": "chat.completion.chunk", "choices": [each]} for each in choices]
            body = "".join(f"data: {data}\n\n" for data in [*map(json.dumps, events), "[DONE]"]).encode()
        else:
            message = {"role": "assistant", "content": text, "tool_calls": calls or None}
            choice = {"index": 0, "message": message, "finish_reason": finish}
            body = json.dumps(envelope | {"object": "chat.completion", "choices": [choice]}).encode()
        headers = {"Content-Type": "text/event-stream" if is_streamed else "application/json"}
        if gzipped:
            body, headers["Content-Encoding"] = gzip.compress(body), "gzip"
        response = web.StreamResponse(headers=headers)
        await response.prepare(request)
        # Cuts that respect neither events nor characters.
        for start in range(0, len(body), 97):
            await response.write(body[start : start + 97])
            await asyncio.sleep(0)
        return response

    return handler
