import asyncio
import contextlib

import pytest

from chaos_agents.base.waiting import cancel
from chaos_agents.evidence.call_summaries import read_call
from chaos_agents.faults.catalog import Inject
from chaos_agents.faults.interfaces import CallFault
from chaos_agents.history.events import Call, FaultFired
from tests.clients import cloud_sdks, models, on_node, providers
from tests.clients.models import Seen
from tests.clients.peers import PEERS, hosting
from tests.clients.server import provider
from tests.clients.table import A2A, ALL, MCPS, RESULT, ROWS, is_whole
from tests.support.shims import PATIENCE, eventually, running_shim, serving

MODELS = models.MODELS | {
    "Converse": cloud_sdks.bedrock_converse,
    "Nova": cloud_sdks.bedrock_nova,
    "Ollama": cloud_sdks.ollama_chat,
    "Vercel AI SDK": on_node.vercel,
}
PLAIN = {"azure-core": cloud_sdks.azure_core, "Node's fetch": on_node.fetch}
PROTOCOLS = {
    "Claude on Bedrock": "bedrock-anthropic",
    "Claude on Vertex": "vertex-anthropic",
    "Gemini on Vertex": "gemini",
    "Converse": "bedrock-converse",
    "Nova": "bedrock-converse",
    "Ollama": "ollama-chat",
    "Vercel AI SDK": "openai-chat",
    **dict.fromkeys(MCPS, "mcp"),
    **dict.fromkeys(A2A, "a2a"),
    **dict.fromkeys(PLAIN, "http"),
}
QUICK = (
    "OpenAI chat",
    "OpenAI Responses",
    "Anthropic",
    "Gemini",
    "MCP",
    "A2A 0.3",
    "A2A 1.0",
    "A2A 1.0 REST",
)
# Keeps a fault off a handshake and off the agent card.
THE_WORK = {client: {"tool": "lookup"} for client in MCPS}


def _way(client, is_streamed):
    marks = () if client in QUICK else pytest.mark.slow if client == "Vercel AI SDK" else pytest.mark.system
    return pytest.param(
        client, is_streamed, marks=marks, id=f"{client}-{'streamed' if is_streamed else 'plain'}"
    )


EVERY_WAY = pytest.mark.parametrize(
    ("client", "is_streamed"),
    [_way(client, way) for client in ALL for way in (False, True) if way or client != "MCP on SSE"],
)


@contextlib.asynccontextmanager
async def upstream(client, got):
    if client in PEERS:
        async with hosting(lambda url: PEERS[client][0](got, url)) as url:
            yield url
        return

    async def keep(request):
        got.append((await request.json())["region"] if client in PLAIN else await request.text())
        return await provider(request)

    async with serving(keep) as server, contextlib.AsyncExitStack() as stack:
        if client in ("Node's fetch", "Vercel AI SDK"):
            await stack.enter_async_context(on_node.running_node(needs_packages=client in MODELS))
        yield server.url


async def ask(client, url, is_streamed, seen, results=(RESULT,), region="North America"):
    try:
        if client in MODELS:
            await MODELS[client](url, is_streamed, results, seen)
        else:
            await (PLAIN.get(client) or PEERS[client][1])(url, is_streamed, region, seen)
    except AssertionError:
        raise
    except Exception as error:
        seen.error = error
    return seen


@EVERY_WAY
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
async def test_with_no_fault_the_call_is_recognised_and_unharmed(client, is_streamed):
    async with upstream(client, []) as url, running_shim({"peer": url}) as shim:
        seen = await ask(client, shim.url(), is_streamed, Seen())
        assert is_whole(seen), seen
        calls = [event for event in await shim.finish() if isinstance(event, Call)]
    protocol = PROTOCOLS.get(client) or client.lower().replace(" ", "-")
    work = [call for call in calls if call.protocol == protocol and (client not in MCPS or call.tools)]
    assert [call.tools for call in work] == [() if protocol in ("a2a", "http") else ("lookup",)]
    if client in MODELS:
        tokens = (work[0].input_tokens, work[0].output_tokens)
        assert tokens == (providers.INPUT_TOKENS, providers.OUTPUT_TOKENS)


@EVERY_WAY
async def test_a_client_does_the_same_through_an_idle_shim_as_without_it(client, is_streamed):
    got = []
    async with upstream(client, got) as url, running_shim({"peer": url}, join=False) as shim:
        direct, through = [await ask(client, each, is_streamed, Seen()) for each in (url, shim.url())]
        assert shim.inside.calls["peer"]
    assert is_whole(direct)
    assert (through, got[1]) == (direct, got[0])


@pytest.mark.system
@pytest.mark.parametrize("is_streamed", [False, True], ids=["plain", "streamed"])
@pytest.mark.parametrize("client", ["Claude on Bedrock", "Claude on Vertex", "Converse", "Nova", "Ollama"])
async def test_a_models_reply_is_replayed(client, is_streamed):
    got = []
    async with upstream(client, got) as url, running_shim({"peer": url}, rules=[{"replay": {}}]) as shim:
        shim.inside._session.stand_ins.is_loaded.set()
        seen = [await ask(client, shim.url(), is_streamed, Seen(), asked) for asked in [(), (RESULT,)] * 2]
        calls = await shim.calls(4)
    assert (seen[2:], len(got)) == (seen[:2], 2)
    assert (seen[0].calls, is_whole(seen[1])) == ([("lookup", providers.ARGUMENTS)], True)
    for call in calls:
        said = read_call(call)
        assert (said.malformed, call.output_tokens) == ("", providers.OUTPUT_TOKENS)
    assert providers.ANSWER in said.got


def test_every_fault_on_http_calls_has_a_row():
    kinds = {name: field.annotation.__args__[0] for name, field in Inject.model_fields.items()}
    on_calls = {
        Inject.model_fields[name].alias
        for name, kind in kinds.items()
        if issubclass(kind, CallFault) and "http" in kind.media
    }
    # These take two callers, or an agent that is also a server, and have tests of their own.
    assert on_calls - {row.kind for row in ROWS} == {"reorder", "lateDelivery", "bounce", "leak"}
