"""Replay, stubs and pins, as real clients meet them."""

import contextlib
import json

import pytest
from aiohttp import web

from chaos_agents.control.messages import Replies
from chaos_agents.history.recording import decode_replies
from tests.clients.models import KEY, MODELS, Seen
from tests.clients.peers import PEERS, hosting
from tests.clients.server import provider
from tests.support.shims import NAMES, chat_model, running_shim, serving

RECORD, REPLAY = {"replay": {}}, {"replay": {"onMiss": "ungraded"}}
EVERY_WAY = pytest.mark.parametrize("is_streamed", [False, True], ids=["plain", "streamed"])


async def recorded(shim, lines=b""):
    return await shim.link.swap(Replies(lines=lines.decode(), is_last=True))


@contextlib.asynccontextmanager
async def standing_in(url, *rules, recording=b""):
    async with running_shim({"peer": url}, rules=rules) as shim:
        await recorded(shim, recording)
        yield shim


@EVERY_WAY
@pytest.mark.parametrize("client", MODELS)
async def test_a_models_client_sees_the_same_with_the_server_gone(client, is_streamed):
    async def converse(shim):
        turns = [Seen(), Seen()]
        for seen, results in zip(turns, ([], [{"sales": 1250}]), strict=True):
            await MODELS[client](shim.url(), is_streamed, results, seen)
        return turns

    async with serving(provider) as server, standing_in(server.url, RECORD) as shim:
        live = await converse(shim)
        recording = await recorded(shim)
    assert live[0].calls and live[1].text and KEY.encode() not in recording
    async with standing_in(server.url, REPLAY, recording=recording) as shim:
        assert await converse(shim) == live
        assert [call.served for call in await shim.calls(2)] == ["recording"] * 2


@EVERY_WAY
async def test_an_mcp_client_sees_the_same_with_the_server_gone(is_streamed):
    (make, ask), got, live, replayed = PEERS["MCP"], [], Seen(), Seen()
    async with hosting(lambda url: make(got, url)) as url, standing_in(url, RECORD) as shim:
        await ask(shim.url(), is_streamed, "Europe", live)
        await ask(shim.url(), is_streamed, "Europe", Seen())
        recording = await recorded(shim)
    async with standing_in(url, REPLAY, recording=recording) as shim:
        await ask(shim.url(), is_streamed, "Europe", replayed)
    assert replayed == live and "860" in live.text and got == ["Europe"]


async def test_a_later_task_gets_its_own_names_and_new_ids_for_tool_calls():
    model = chat_model(tool_calls=[("call_abcdefgh", "note", {"reference": NAMES.marker(1)})], gzipped=True)
    async with serving(model) as server, standing_in(server.url, RECORD) as shim:
        for task in (1, 2):
            asked = {"messages": [{"role": "user", "content": NAMES.marker(task)}]}
            reply = await shim.post("/chat/completions", asked)
    (call,) = json.loads(reply.body)["choices"][0]["message"]["tool_calls"]
    assert json.loads(call["function"]["arguments"]) == {"reference": NAMES.marker(2)}
    assert len(server.received) == 1 and call["id"] != "call_abcdefgh"


async def test_polls_get_their_replies_in_order_and_then_the_last():
    states = iter(["queued", "working", "done"])

    async def poll(_):
        return web.Response(text=next(states))

    async with serving(poll) as server, standing_in(server.url, RECORD) as shim:
        for _ in range(3):
            await shim.post("/job", task=1)
        recording = await recorded(shim)
    async with standing_in(server.url, REPLAY, recording=recording) as shim:
        seen = [(await shim.post("/job", task=7)).body for _ in range(4)]
    assert seen == [b"queued", b"working", b"done", b"done"]


@pytest.mark.parametrize("rule", [RECORD, REPLAY])
async def test_a_miss_that_no_upstream_answers_is_marked_and_not_worth_a_retry(rule):
    async with serving() as server:
        pass
    async with standing_in(server.url, rule) as shim:
        assert (await shim.post("/query", task=1)).status == 424
        assert (await shim.calls())[0].served == "miss"


async def test_faults_act_on_a_replayed_reply_and_are_never_recorded():
    async with serving() as server, standing_in(server.url, RECORD) as shim:
        await shim.arm({"inject": {"corrupt": {"replace": {"from": "north", "to": "south"}}}})
        faulted = [json.loads((await shim.post("/", {"at": "north"}, task=task)).body) for task in (1, 2)]
        await shim.undo()
        assert json.loads((await shim.post("/", {"at": "north"}, task=3)).body) == {"at": "north"}
    assert faulted == [{"at": "south"}] * 2 and len(server.received) == 1


async def test_passing_errors_and_replies_with_credentials_are_not_recorded():
    async def answer(request):
        if request.path == "/echo":
            return web.Response(text=f"you sent {request.headers['Authorization']}")
        if request.path == "/login":
            return web.json_response({"access_token": "brand-new-token"})
        return web.Response(status=int(request.path[1:]), headers={"Set-Cookie": "session=secret-cookie"})

    async with serving(answer) as server, standing_in(server.url, RECORD) as shim:
        for path in ("/echo", "/login", "/503", "/429", "/401", "/404?api_key=key-in-a-query"):
            await shim.post(path, headers={"Authorization": "Bearer key-in-a-header"})
        recording = await recorded(shim)
    assert [reply.call for reply in decode_replies(recording)] == ["peer POST /404"]
    assert b"key-in-a" not in recording and b"secret-cookie" not in recording


@EVERY_WAY
@pytest.mark.parametrize("client", MODELS)
async def test_a_stub_speaks_each_models_format(client, is_streamed):
    async with serving() as server, standing_in(server.url, {"stub": {"text": "Canned."}}) as shim:
        await MODELS[client](shim.url(), is_streamed, [], seen := Seen(expects_reasoning=False))
    assert seen.text == "Canned." and not server.received


async def test_a_stub_stands_in_for_one_tool_and_the_first_rule_wins():
    (make, ask), got, seen = PEERS["MCP"], [], Seen()
    rules = [
        {
            "match": {"tool": "lookup"},
            "stub": {"json": {"content": [{"type": "text", "text": text}], "structuredContent": {}}},
        }
        for text in ("first", "second")
    ]
    async with hosting(lambda url: make(got, url)) as url, standing_in(url, *rules) as shim:
        await ask(shim.url(), True, "Europe", seen)
    assert (seen.text, seen.tools, got) == ("first", ["lookup", "refund"], [])


@pytest.mark.parametrize(
    ("client", "wanted"),
    [
        ("OpenAI chat", {"temperature": 0, "seed": 7}),
        ("OpenAI Responses", {"temperature": 0}),
        ("Anthropic", {"temperature": 0}),
        ("Gemini", {"temperature": 0, "seed": 7}),
    ],
)
async def test_a_pin_sets_what_the_format_has(client, wanted):
    pin = {"pin": {"temperature": 0, "seed": 7}}
    async with serving(provider) as server, standing_in(server.url, pin) as shim:
        await MODELS[client](shim.url(), False, [], Seen())
    sent = json.loads(server.received[0].body)
    settings = sent.get("generationConfig", sent)
    assert {name: settings[name] for name in ("temperature", "seed") if name in settings} == wanted
