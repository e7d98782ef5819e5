import asyncio
import contextlib

import pytest

from chaos_agents.base.waiting import cancel
from chaos_agents.faults.catalog import Inject
from chaos_agents.faults.interfaces import CallFault
from chaos_agents.history.events import Call, FaultFired
from tests.clients import providers
from tests.clients.models import MODELS, Seen
from tests.clients.peers import PEERS, hosting
from tests.clients.table import ALL, RESULT, ROWS, is_whole
from tests.support.shims import PATIENCE, eventually, running_shim, serving

EVERY_WAY = pytest.mark.parametrize("is_streamed", [False, True], ids=["plain", "streamed"])
# Keeps a fault off a handshake and off the agent card.
THE_WORK = {"MCP": {"tool": "lookup"}}


@contextlib.asynccontextmanager
async def upstream(client, got):
    if client in PEERS:
        async with hosting(lambda url: PEERS[client][0](got, url)) as url:
            yield url
        return

    async def keep(request):
        got.append(await request.text())
        return await providers.provider(request)

    async with serving(keep) as server:
        yield server.url


async def ask(client, url, is_streamed, seen, results=(RESULT,), region="North America"):
    try:
        if client in MODELS:
            await MODELS[client](url, is_streamed, results, seen)
        else:
            await PEERS[client][1](url, is_streamed, region, seen)
    except AssertionError:
        raise
    except Exception as error:
        seen.error = error
    return seen


@EVERY_WAY
@pytest.mark.parametrize("client", ALL)
async def test_each_fault_has_its_effect_on_each_real_client(client, is_streamed, subtests):
    got = []
    async with upstream(client, got) as url, running_shim({"peer": url}) as shim:
        for number, row in enumerate(ROWS):
            if client in row.clients and row.only in (None, "streamed" if is_streamed else "plain"):
                with subtests.test(f"{row.inject} {row.match}"):
                    got.clear()
                    seen = await meet(row, f"row-{number}", client, is_streamed, shim)
                    assert row.holds(seen, got), (row.sees, seen, [each[:600] for each in got])


async def meet(row, name, client, is_streamed, shim):
    match = THE_WORK.get(client, {"method": "POST"}) | row.match
    await shim.arm({"name": name, "match": match, "inject": row.inject}, awaited=[name])
    if row.after_a_first_call:
        await ask(client, shim.url(), is_streamed, Seen(), [{"sales": 860}], "Europe")
    seen = Seen()
    asking = asyncio.create_task(ask(client, shim.url(), is_streamed, seen, row.results))
    try:
        if row.waits or row.never_ends:
            await eventually(lambda: asking.done() or any(e.fault == name for e in shim.seen(FaultFired)))
        if row.waits:
            assert not asking.done()
            await shim.undo()
        if row.never_ends:
            await eventually(lambda: any(m.name == name for call in shim.seen(Call) for m in call.faults))
            await asyncio.wait([asking], timeout=0.2)
        else:
            await asyncio.wait_for(asking, PATIENCE)
    finally:
        await cancel(asking)
    await shim.link.give(shim.orders)
    await shim.link.catch_up()
    assert any(event.fault == name for event in shim.seen(FaultFired)), seen
    return seen


@EVERY_WAY
@pytest.mark.parametrize("client", ALL)
async def test_with_no_fault_the_call_is_recognised_and_unharmed(client, is_streamed):
    async with upstream(client, []) as url, running_shim({"peer": url}) as shim:
        seen = await ask(client, shim.url(), is_streamed, Seen())
        assert is_whole(seen), seen
        calls = [event for event in await shim.finish() if isinstance(event, Call)]
    protocol = client.lower().replace(" ", "-") if client in MODELS else client[:3].lower()
    work = [call for call in calls if call.protocol == protocol and (client != "MCP" or call.tools)]
    assert [call.tools for call in work] == [() if protocol == "a2a" else ("lookup",)]
    if client in MODELS:
        tokens = (work[0].input_tokens, work[0].output_tokens)
        assert tokens == (providers.INPUT_TOKENS, providers.OUTPUT_TOKENS)


def test_every_fault_on_calls_has_a_row():
    kinds = {name: field.annotation.__args__[0] for name, field in Inject.model_fields.items()}
    on_calls = {
        Inject.model_fields[name].alias for name, kind in kinds.items() if issubclass(kind, CallFault)
    }
    # These take two callers, or an agent that is also a server, and have tests of their own.
    assert on_calls - {row.kind for row in ROWS} == {"reorder", "lateDelivery", "bounce", "leak"}
