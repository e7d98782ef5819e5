import asyncio

import aiohttp
import pytest

from chaos_agents.base.waiting import cancel
from chaos_agents.control.certificates import (
    control_client_tls,
    namespace_authority,
    new_authority,
    operator_client_tls,
    runner_identity,
)
from chaos_agents.control.client import ControlClient, ControlError, Credentials
from chaos_agents.control.setup import ControlSetup
from chaos_agents.history.events import Call, FaultActed, Sealed
from chaos_agents.history.file import decode
from chaos_agents.shim import journal, session
from chaos_agents.stages.local.ports import LOOPBACK, free_port
from tests.support.shims import SECRET, eventually, running_shim, serving

FAIL = {"inject": {"httpError": {}}}
HANG = {"inject": {"hang": {}}}


@pytest.fixture
async def tools():
    async with serving() as tools:
        yield tools


@pytest.fixture
async def shim(tools):
    async with running_shim({"tools": tools.url}) as shim:
        yield shim


async def refusal(shim, **changes):
    with pytest.raises(ControlError) as refused:
        await shim.client.send("PUT", f"{shim.control_url}/orders", shim.orders.model_copy(update=changes))
    return refused.value.status


@pytest.mark.parametrize("authorization", [None, "Bearer ", "Bearer wrong", SECRET, f"Bearer {SECRET}é"])
async def test_every_command_needs_the_secret(shim, authorization):
    await shim.arm(FAIL)
    own = f"/sessions/{shim.joined.source}"
    commands = [("PUT", "/orders"), ("GET", f"{own}/events"), ("DELETE", own)]
    commands += [("POST", f"{own}/{name}") for name in ("sample", "snapshot", "retirement")]
    undo = shim.orders.model_copy(update={"revision": 9, "faults": {}}).written()
    headers = {"Authorization": authorization} if authorization else {}
    for method, path in commands:
        async with shim.http.request(method, shim.control_url + path, json=undo, headers=headers) as reply:
            assert reply.status == 401
    assert (await shim.post()).status == 500


@pytest.mark.parametrize("trusts_the_operator", [False, True], ids=["today", "wired by an older release"])
async def test_under_tls_only_a_runner_of_the_shims_own_namespace_is_heard(trusts_the_operator):
    def runner_in(namespace, authority):
        return control_client_tls(runner_identity(authority, namespace, "run"))

    authority = new_authority()
    trusted = authority if trusts_the_operator else namespace_authority(authority, "ours")
    control = ControlSetup(host=LOOPBACK, port=free_port(), client_ca=trusted.certificate)
    async with running_shim(control=control, join=False) as shim:

        async def is_heard(scheme, tls):
            client = ControlClient(Credentials(tls=tls))
            try:
                return bool(
                    await client.send("PUT", f"{scheme}://{LOOPBACK}:{control.port}/orders", shim.orders)
                )
            except ControlError:
                return False
            finally:
                await client.close()

        assert not await is_heard("http", None)
        assert not await is_heard("https", control_client_tls())
        assert not await is_heard("https", runner_in("ours", new_authority()))
        assert not await is_heard("https", runner_in("theirs", authority))
        assert await is_heard("https", runner_in("ours", authority)) != trusts_the_operator
        assert await is_heard("https", operator_client_tls(authority)) == trusts_the_operator


async def test_a_malformed_command_is_refused_and_changes_nothing(shim):
    await shim.arm(FAIL)
    headers = {"Authorization": f"Bearer {SECRET}"}
    for body in (b"{", b"\xff", b'{"run": 1}'):
        assert (await shim.http.put(f"{shim.control_url}/orders", data=body, headers=headers)).status == 400
    events = f"{shim.control_url}/sessions/{shim.joined.source}/events?from=start"
    assert (await shim.http.get(events, headers=headers)).status == 400
    assert (await shim.post()).status == 500


async def test_it_serves_one_run_at_a_time(shim):
    await shim.arm(FAIL)
    assert await refusal(shim, run="otherrun", revision=9, faults={}) == 409
    assert (await shim.post()).status == 500
    first = shim.joined.source
    await shim.finish()
    shim.orders = shim.orders.model_copy(update={"run": "otherrun", "revision": 0, "faults": {}})
    await shim.join()
    assert (await shim.post()).status == 200
    assert shim.joined.source != first
    assert await refusal(shim, source=first) == 410


async def test_orders_that_were_held_up_cannot_bring_a_fault_back(shim):
    await shim.arm(FAIL)
    late = shim.orders
    await shim.undo()
    await shim.link.give(late)
    assert (await shim.post()).status == 200


async def test_a_renewal_does_not_arm_the_fault_anew(shim):
    await shim.arm(FAIL | {"calls": {"first": 1}})
    assert (await shim.post()).status == 500
    await shim.link.give(shim.orders)
    assert (await shim.post()).status == 200


async def test_without_renewal_everything_is_undone(tools, tmp_path, monkeypatch):
    (tmp_path / "source").mkdir()
    (tmp_path / "source/a.yaml").write_text("a: 1")
    config = {"source": str(tmp_path / "source"), "mirror": str(tmp_path / "mirror")}
    async with running_shim({"tools": tools.url}, config=config) as shim:
        await shim.arm(HANG, {"inject": {"badConfig": {"file": "a.yaml", "mode": "empty"}}})
        held = asyncio.create_task(shim.post())
        await shim.holding("hang")
        assert (tmp_path / "mirror/a.yaml").read_text() == ""
        await cancel(shim.renewal)
        monkeypatch.setattr(session, "LEASE_SECONDS", 0.05)
        await shim.link.give(shim.orders)
        with pytest.raises(aiohttp.ClientConnectionError):
            await held
        await shim.wait_for(Sealed)
        assert shim.seen(FaultActed)
        assert (tmp_path / "mirror/a.yaml").read_text() == "a: 1"
        assert (await shim.post()).status == 200
        assert await refusal(shim, source=shim.joined.source, revision=9) == 410


async def test_a_snapshot_names_the_calls_in_flight(shim):
    await shim.arm(HANG)
    held = asyncio.create_task(shim.post("/held", task=3))
    described = await shim.holding("hang")
    await cancel(held)
    assert described.startswith("POST /held on tools for task 3")


async def test_events_are_numbered_without_a_gap_and_sealed_with_their_count(shim):
    await asyncio.gather(*(shim.post() for _ in range(30)))
    await shim.arm(step="second", cycle=2)
    await shim.post()
    events = await shim.finish()
    numbered = [(event.source, event.seq) for event in shim.events]
    assert numbered == [(shim.joined.source, n) for n in range(len(numbered))]
    assert [(call.step, call.cycle) for call in events[:-1]] == [("baseline", 0)] * 30 + [("second", 2)]
    assert isinstance(events[-1], Sealed)


async def test_a_broken_stream_of_events_can_be_taken_up_again(shim):
    for _ in range(3):
        await shim.post()
    await shim.calls(3)
    again = shim.client.lines("GET", f"{shim.control_url}/sessions/{shim.joined.source}/events?from=1")
    assert (await anext(again))[:2] == shim.lines[1:3]
    await again.aclose()


async def test_events_that_nobody_fetches_are_dropped_and_leave_a_gap(monkeypatch):
    monkeypatch.setattr(journal, "_MOST_BYTES", 1000)
    unread = journal.Journal("agent.0")
    for _ in range(100):
        unread.add(FaultActed(fault="kill", changed=True, detail=""))
    unread.add(Sealed())
    lines = b"".join([batch async for batch in unread.follow(0)]).splitlines()
    assert 1 < len(lines) < 20
    assert [decode(line).seq for line in lines] == list(range(101 - len(lines), 101))


async def test_a_shim_that_stops_records_the_calls_in_flight_before_its_seal():
    async with serving(lambda _: asyncio.Event().wait()) as tools, running_shim({"tools": tools.url}) as shim:
        call = asyncio.create_task(shim.post())
        await eventually(lambda: tools.received)
        recorded, sealed = await shim.finish()
        await cancel(call)
    assert (recorded.status, recorded.delivery, type(sealed)) == (0, "unknown", Sealed)


async def test_an_idle_shim_records_nothing_and_admits_what_it_missed(tools):
    async with running_shim({"tools": tools.url}, join=False) as shim:
        await shim.post()
        await shim.join()
        await shim.finish()
    assert (shim.joined.missed_calls, shim.seen(Call)) == (1, [])
