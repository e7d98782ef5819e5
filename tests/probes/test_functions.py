"""Faults on plain functions, through a real shim."""

import asyncio
import contextlib
import inspect
import json
from dataclasses import dataclass

import pytest

from chaos_agents import kit, probes
from chaos_agents.cli import standalone
from chaos_agents.control.setup import PROBES_VARIABLE, probe_ports
from chaos_agents.stages.kubernetes.containers import Workload
from chaos_agents.stages.kubernetes.injection import inject
from chaos_agents.stages.local.ports import free_port
from tests.kubernetes.test_injection import pod
from tests.probes.shims import probed
from tests.support.shims import NAMES, eventually

SOUTH = {"corrupt": {"replace": {"from": "North", "to": "South"}}}
REQUEST = {"phase": "request"}


@dataclass(frozen=True)
class Sales:
    region: str
    units: int


@pytest.fixture(params=["plain", "async"])
def tool(request):
    """Called with await in both forms. It keeps the regions that it really looked up."""

    def sales(region, /, *, scale=1):
        call.ran.append(region)
        return Sales(region, {"North": 100, "South": 40}[region] * scale)

    async def async_sales(region, /, *, scale=1):
        return sales(region, scale=scale)

    wrapped = probes.wrap_tool(sales if request.param == "plain" else async_sales, name="sales")
    assert inspect.signature(wrapped) == inspect.signature(sales)

    async def call(*values, **named):
        if request.param == "plain":
            return await asyncio.to_thread(wrapped, *values, **named)
        return await wrapped(*values, **named)

    call.ran = []
    return call


async def test_each_kind_of_fault_has_its_effect(tool, monkeypatch):
    table = [
        (REQUEST, SOUTH, Sales("South", 40), ["South"]),
        ({}, SOUTH, Sales("South", 100), ["North"]),
        ({}, {"corrupt": {"numbers": {"factor": 2}}}, Sales("North", 200), ["North"]),
        ({}, {"toolError": {"message": "No."}}, {"error": "No."}, ["North"]),
        ({}, {"duplicate": {"copies": 2}}, Sales("North", 100), ["North"] * 3),
        ({}, {"httpError": {"status": 503}}, probes.InjectedError, []),
        ({}, {"drop": {}}, ConnectionResetError, []),
        ({}, {"dropReply": {}}, ConnectionResetError, ["North"]),
        ({"tool": "other"}, {"drop": {}}, Sales("North", 100), ["North"]),
    ]
    async with probed(monkeypatch) as shim:
        for match, fault, expected, ran in table:
            tool.ran.clear()
            await shim.arm({"match": {"route": "tools", "tool": "sales", **match}, "inject": fault})
            (got,) = await asyncio.gather(tool("North", scale=1), return_exceptions=True)
            assert (type(got) if isinstance(got, Exception) else got, tool.ran) == (expected, ran), fault


async def test_a_call_is_recorded_with_its_task_and_its_own_error_passes(tool, monkeypatch):
    async with probed(monkeypatch) as shim:
        with probes.traced(NAMES.traceparent(5)), pytest.raises(KeyError, match="West"):
            assert probes.trace_headers() == {"traceparent": NAMES.traceparent(5)}
            await tool("West")
        (call,) = await shim.calls()
    assert (call.route, call.task, call.tools, call.status) == ("tools", 5, ("sales",), 500)


@pytest.mark.parametrize("ports", ["", "other=1", "tools=x", "gone"])
async def test_with_no_shim_it_does_nothing(tool, monkeypatch, ports):
    monkeypatch.setenv(PROBES_VARIABLE, ports.replace("gone", f"tools={free_port()}"))
    assert (await tool("North"), tool.ran) == (Sales("North", 100), ["North"])


@pytest.mark.parametrize("join", [True, False])
async def test_what_no_fault_touches_stays_the_same_object(monkeypatch, join):
    async def echo(value):
        return value

    circle = []
    circle.append(circle)
    stream = iter([1, 2])
    async with probed(monkeypatch, join=join):
        for value in (stream, circle, object(), b"\xff", "\ud800", float("nan"), {1: {2}}, "x" * 9_000_000):
            assert await probes.wrap_tool(echo)(value) is value
    assert list(stream) == [1, 2]


async def test_a_shim_that_dies_in_mid_call_costs_nothing(monkeypatch):
    ran = []

    async def book():
        ran.append(1)
        return "booked"

    async def takes_the_result_and_dies(reader, writer):
        with contextlib.closing(writer):
            writer.write(json.dumps({"run": json.loads(await reader.readline())["body"]}).encode() + b"\n")
            await reader.readline()

    async with await asyncio.start_server(takes_the_result_and_dies, "127.0.0.1", 0) as server:
        monkeypatch.setenv(PROBES_VARIABLE, f"tools={server.sockets[0].getsockname()[1]}")
        assert (await probes.wrap_tool(book)(), ran) == ("booked", [1])


async def test_a_hang_ends_with_its_fault(tool, monkeypatch):
    async with probed(monkeypatch) as shim:
        await shim.arm({"inject": {"hang": {}}})
        call = asyncio.create_task(tool("North"))
        await shim.holding("hang")
        await shim.undo()
        with pytest.raises(ConnectionResetError):
            await call
    assert tool.ran == []


@pytest.mark.parametrize(("fault", "writes"), [({"lateDelivery": {"after": "1ms"}}, [1]), ({"hang": {}}, [])])
async def test_only_a_late_delivery_runs_after_its_caller_has_left(monkeypatch, fault, writes):
    ran = []

    async def book():
        ran.append(1)

    async with probed(monkeypatch) as shim:
        await shim.arm({"inject": fault})
        call = asyncio.create_task(probes.wrap_tool(book)())
        await shim.holding(*fault)
        call.cancel()
        await shim.calls()
        await eventually(lambda: not probes.link._lingering)
    assert ran == writes


async def test_a_message_to_an_agent_that_is_a_function(monkeypatch):
    async def specialist(question, tone="."):
        return f"You asked about {question}{tone}"

    async with probed(monkeypatch) as shim:
        await shim.arm({"match": {"route": "messages", "path": "/specialist", **REQUEST}, "inject": SOUTH})
        assert await probes.wrap_agent(specialist)("North", "!") == "You asked about South!"
        assert await probes.wrap_agent(specialist)(question="North") == "You asked about South."
        assert await probes.wrap_agent(specialist, name="other")("North") == "You asked about North."


async def test_the_kit_repairs_what_a_probe_injects(monkeypatch):
    @kit.tool(effect="read")
    @probes.wrap_tool
    async def double(number: int):
        return number * 2

    async with probed(monkeypatch) as shim:
        await shim.arm({"calls": {"first": 1, "per": "task"}, "inject": {"httpError": {"status": 503}}})
        done = await kit.Hardened(double)(21, trace=NAMES.traceparent(1))
    assert (done.output, done.repairs) == (42, 1)


def test_a_pod_and_a_shim_on_its_own_tell_the_agent_the_ports():
    spec = inject(pod("routes: {tools: {protocol: probe}}"), Workload(image="image"), "CA")["spec"]
    assert {"name": PROBES_VARIABLE, "value": "tools=21710"} in spec["containers"][0]["env"]
    options = standalone.Options("agent", ["tools=probe"], None, None, None, "127.0.0.1", 21700)
    assert probe_ports(standalone.plan_shim(options, "secret")[0].routes) == "tools=21710"
