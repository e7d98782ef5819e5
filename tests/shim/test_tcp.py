"""TCP routes, on connections that were open before the fault."""

import asyncio
import contextlib

import pytest

from chaos_agents.control.messages import ShimStatus
from chaos_agents.engine.planning import obstacles
from chaos_agents.history.events import Call
from chaos_agents.spec.addresses import tcp_address
from chaos_agents.spec.campaign import FaultCampaign
from chaos_agents.stages.local.ports import LOOPBACK, free_port
from tests.support.campaigns import campaign
from tests.support.shims import NAMES, PATIENCE, eventually, running_shim


def fault(inject, **match):
    return {"match": {"route": "db", **match}, "inject": inject}


class Store:
    """Answers each line in capitals, and says goodbye once the client has finished."""

    def __init__(self):
        self.heard, self.clients = [], []

    async def __call__(self, reader, writer):
        self.clients.append(writer)
        with contextlib.suppress(ConnectionError), contextlib.closing(writer):
            async for line in reader:
                self.heard.append(line)
                writer.write(line.upper())
            writer.write(b"bye\n")


class Client:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    async def ask(self, line):
        self.writer.write(line)
        async with asyncio.timeout(PATIENCE):
            return await self.reader.readline()


@pytest.fixture
async def route():
    """A shim, the server behind it, and a way to open a connection that has been used once."""
    store, clients = Store(), []
    server = await asyncio.start_server(store, LOOPBACK, 0, limit=2**24)
    address = f"{LOOPBACK}:{server.sockets[0].getsockname()[1]}"
    async with running_shim({"db": address}, protocol="tcp") as shim:

        async def pooled():
            port = shim.setup.routes[0].port
            clients.append(client := Client(*await asyncio.open_connection(LOOPBACK, port, limit=2**24)))
            assert await client.ask(b"hello\n") == b"HELLO\n"
            return client

        yield shim, store, pooled
        for client in clients:
            client.writer.close()
    server.close()


async def test_bytes_and_a_half_close_pass_and_no_bytes_are_recorded(route):
    shim, _, pooled = route
    client, line = await pooled(), f"auth hunter2hunter2 {NAMES.marker(7)} {'x' * 3_000_000}\n".encode()
    assert await client.ask(line) == line.upper()
    client.writer.write_eof()
    assert await client.reader.read() == b"bye\n"
    await shim.finish()
    assert [(call.protocol, call.task) for call in shim.seen(Call)][:2] == [("tcp", None), ("tcp", 7)]
    assert b"hunter2" not in b"".join(shim.lines).lower()


@pytest.mark.parametrize("phase", ["request", "response"])
async def test_a_delay_holds_an_open_connection_until_the_undo_and_loses_nothing(route, phase):
    shim, store, pooled = route
    client = await pooled()
    await shim.arm(fault({"delay": {"duration": "1h"}}, phase=phase))
    asking = asyncio.create_task(client.ask(b"get\n"))
    await shim.holding("delay")
    assert (asking.done(), b"get\n" in store.heard) == (False, phase == "response")
    await shim.undo()
    assert await asking == b"GET\n"
    assert await client.ask(b"again\n") == b"AGAIN\n"


async def test_a_hang_ends_in_a_reset_and_spares_a_connection_that_stayed_idle(route):
    shim, store, pooled = route
    client, idle = await pooled(), await pooled()
    await shim.arm(fault({"hang": {}}))
    asking = asyncio.create_task(client.ask(b"set\n"))
    await shim.holding("hang")
    await shim.undo()
    with pytest.raises(ConnectionResetError):
        await asking
    assert await idle.ask(b"get\n") == b"GET\n"
    assert b"set\n" not in store.heard


@pytest.mark.parametrize("kind", ["drop", "dropReply"])
async def test_a_reset_before_or_after_the_write_took_effect(route, kind):
    shim, store, pooled = route
    client = await pooled()
    await shim.arm(fault({kind: {}}, contains="set"))
    assert await client.ask(b"get\n") == b"GET\n"
    with pytest.raises(ConnectionResetError):
        await client.ask(b"set\n")
    assert (b"set\n" in store.heard) == (kind == "dropReply")
    await eventually(store.clients[0].is_closing)
    await shim.undo()
    assert await (await pooled()).ask(b"set\n") == b"SET\n"
    await shim.finish()
    assert [mark.name for call in shim.seen(Call) for mark in call.faults if mark.changed] == [kind]


async def test_what_a_queue_pushes_unasked_is_held_too(route):
    shim, store, pooled = route
    client = await pooled()
    await shim.arm(fault({"delay": {"duration": "1h"}}, phase="response"))
    store.clients[0].write(b"job\n")
    await shim.holding("delay")
    await shim.undo()
    assert await client.reader.readline() == b"job\n"


async def test_a_fault_for_every_route_that_needs_http_leaves_the_bytes_alone(route):
    shim, _, pooled = route
    await shim.arm({"inject": {"httpError": {}}}, {"inject": {"duplicate": {}}})
    await pooled()
    await shim.finish()
    assert [call.faults for call in shim.seen(Call)] == [()]


async def test_an_upstream_that_is_down_is_a_reset_with_its_cause():
    async with running_shim({"db": f"redis://{LOOPBACK}:{free_port()}"}, protocol="tcp") as shim:
        with pytest.raises(ConnectionResetError):
            await Client(*await asyncio.open_connection(LOOPBACK, shim.setup.routes[0].port)).ask(b"get\n")
        assert "cannot connect" in (await shim.calls())[0].detail


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (fault({"hang": {}}), None),
        (fault({"kill": {}}, contains="SET"), None),
        ({"inject": {"httpError": {}}}, None),
        (
            fault({"httpError": {}}),
            "db is a TCP route of agent, and httpError cannot act there; use one of: delay",
        ),
        (fault({"duplicate": {}}, route="cache", key="jobs"), None),
        (fault({"duplicate": {}}, route="sql"), "sql is a Postgres route of agent, and duplicate cannot act"),
        (fault({"hang": {}}, route="sql", key="jobs"), "remove match.key, or use command and table"),
        (fault({"hang": {}}, route="llm", command="GET"), "llm is an HTTP route"),
        (fault({"loseAck": {}}, route="llm"), "loseAck needs a route with the protocol redis"),
        (fault({"corrupt": {}}, route="sql", phase="request"), "edits only its replies"),
        (fault({"hang": {}}, path="/keys"), "remove match.path"),
    ],
)
def test_preflight_says_why_a_fault_cannot_act(written, cause):
    found = preflight(steps=[{"name": "s", "tasks": 1, "faults": [written]}])
    assert [cause in each for each in found] == ([True] if cause else [])


def test_preflight_refuses_an_effects_rule_that_would_see_no_write():
    rules = [{"name": route, "match": {"route": route}} for route in ("llm", "db", "cache", "sql")]
    (found,) = preflight(checks={"effects": {"rules": rules}})
    assert "rule db cannot see its writes: db is a TCP route" in found


def preflight(**spec):
    routes = {
        "routes": ["llm", "db", "cache", "sql"],
        "stores": {"db": "tcp", "cache": "redis", "sql": "postgres"},
        "abilities": ["processControl"],
    }
    status = ShimStatus(source="s", agent="agent", now=0, missed_calls=0, events=0, acting=[], **routes)
    return list(obstacles(FaultCampaign.model_validate(campaign(**spec)).spec, {"agent-0": status}))


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("redis://:p@ss@cache/0", ("cache", 6379)),
        ("postgresql+asyncpg://app:secret@db.team:6432/app?sslmode=disable", ("db.team", 6432)),
        ("jdbc:postgresql://db/app", ("db", 5432)),
        ("[::1]:9092", ("::1", 9092)),
        ("cache", None),
        ("cache:0", None),
        ("mongodb://a:1,b:2/app", None),
        ("mongodb+srv://cluster/app", None),
        ("host=db port=5432", None),
    ],
)
def test_addresses(text, address):
    assert tcp_address(text) == address
