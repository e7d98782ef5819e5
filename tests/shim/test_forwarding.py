import asyncio
import json

import aiohttp
import pytest
from aiohttp import web

from chaos_agents.base.errors import CannotRun
from chaos_agents.control.certificates import new_authority, operator_tls
from chaos_agents.history.events import Call
from chaos_agents.shim import memory
from chaos_agents.shim.upstream import Destination
from chaos_agents.stages.local.ports import LOOPBACK, free_port, url_of
from tests.support.shims import Stream, eventually, running_shim, serving


@pytest.fixture
def authority(tmp_path, monkeypatch):
    """A private CA, trusted in the way that a user would arrange it."""
    authority = new_authority()
    (tmp_path / "ca.pem").write_text(authority.certificate)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    return authority


async def test_an_https_upstream_is_reached_under_its_own_name(authority):
    async with (
        serving(tls=operator_tls(authority, ["localhost"])) as tools,
        running_shim({"tools": tools.url + "/v1"}) as shim,
    ):
        assert (await shim.post("/query", {"a": 1})).body == b'{"a": 1}'
    (received,) = tools.received
    assert (received.target, f"https://{received.headers['Host']}") == ("/v1/query", tools.url)


@pytest.mark.parametrize("flaw", ["another CA", "another name"])
async def test_a_bad_certificate_gets_no_call(authority, flaw):
    signer, name = (new_authority(), "localhost") if flaw == "another CA" else (authority, "other.test")
    async with serving(tls=operator_tls(signer, [name])) as tools, running_shim({"tools": tools.url}) as shim:
        with pytest.raises(aiohttp.ClientConnectionError):
            await shim.post()
        (call,) = await shim.calls()
    assert (tools.received, call.delivery) == ([], "unsent")
    assert "certificate verify failed" in call.detail


async def test_a_refused_connection_is_a_reset_and_a_write_that_never_happened():
    async with running_shim({"tools": url_of(free_port())}) as shim:
        with pytest.raises(aiohttp.ClientConnectionError):
            await shim.post()
        (call,) = await shim.calls()
    assert (call.status, call.delivery) == (0, "unsent")
    assert "cannot connect" in call.detail


@pytest.mark.parametrize("url", ["ftp://127.0.0.1", "http://a\\b", "http://ü..b"])
async def test_a_route_without_a_url_stops_the_start(url):
    with pytest.raises(CannotRun, match="the route tools has no http"):
        async with running_shim({"tools": url}):
            pass


@pytest.mark.parametrize(
    ("original", "asked", "target"),
    [
        ("http://host/v1/", "/chat?a=1", "/v1/chat?a=1"),
        ("http://host/hook", "/", "/hook"),
        ("http://host/v1?version=2", "/chat?a=1", "/v1/chat?version=2&a=1"),
        ("http://host", "//chat", "//chat"),
    ],
)
def test_the_originals_path_goes_in_front_where_the_agent_lacks_it(original, asked, target):
    assert Destination(original, adds_path=True).target(asked) == target


@pytest.mark.parametrize("join", [False, True], ids=["idle", "recording"])
async def test_a_stream_is_passed_on_as_it_comes(join):
    stream = Stream()
    async with serving(stream) as llm, running_shim({"llm": llm.url}, join=join) as shim:
        reply = await shim.http.post(shim.url() + "/chat/completions", json={})
        for chunk in (b"data: 1\n\n", b"data: ha", b"lf\n\n"):
            stream.send(chunk)
            assert await reply.content.readexactly(len(chunk)) == chunk
        stream.send(None)
        assert await reply.content.read() == b""


async def test_an_endless_stream_is_corrupted_event_by_event_until_the_caller_leaves():
    stream = Stream()
    async with serving(stream) as feed, running_shim({"feed": feed.url}) as shim:
        await shim.arm({"inject": {"corrupt": {"replace": {"from": "north", "to": "south"}}}})
        stream.send(b": open\n\n")
        reply = await shim.http.get(shim.url())
        await reply.content.readuntil(b"\n\n")
        for number in range(50):
            stream.send(b"data: north %d\n\n" % number)
            assert await reply.content.readuntil(b"\n\n") == b"data: south %d\n\n" % number
        reply.close()
        await eventually(lambda: stream.is_abandoned)


async def test_an_undo_frees_two_hundred_held_calls_half_of_whose_callers_have_left():
    def held():
        return len(shim.inside._session.traffic.in_flight)

    async with serving() as tools, running_shim({"tools": tools.url}) as shim:
        await shim.arm({"inject": {"hang": {}}})
        callers = [await asyncio.open_connection(LOOPBACK, shim.setup.routes[0].port) for _ in range(200)]
        for _, writer in callers:
            writer.write(b"GET / HTTP/1.1\r\nHost: tools\r\n\r\n")
        await eventually(lambda: held() == 200)
        for _, writer in callers[::2]:
            writer.transport.abort()
        await shim.undo()
        await asyncio.gather(*(reader.read() for reader, _ in callers[1::2]), return_exceptions=True)
        assert (len(await shim.calls(200)), held(), tools.received) == (200, 0, [])
        assert (await shim.post()).status == 200


async def test_a_caller_that_leaves_takes_the_upstreams_connection_with_it():
    stream = Stream()
    async with serving(stream) as llm, running_shim({"llm": llm.url}) as shim:
        (await shim.http.get(shim.url())).close()
        await eventually(lambda: stream.is_abandoned)
        (call,) = await shim.calls()
    assert (call.status, call.detail) == (0, "the caller left")


async def test_a_stream_that_is_held_for_a_match_is_released_whole_by_the_undo():
    stream = Stream()
    async with serving(stream) as tools, running_shim({"tools": tools.url}) as shim:
        await shim.arm({"match": {"contains": "north"}, "inject": {"dropReply": {}}})
        stream.send(b"data: 1\n\n")
        asking = asyncio.ensure_future(shim.http.get(shim.url()))
        await eventually(lambda: tools.received)
        await shim.undo()
        reply = await asking
        stream.send(b"data: north\n\n", None)
        assert await reply.read() == b"data: 1\n\ndata: north\n\n"


async def test_large_prompts_arrive_whole_and_are_not_held_while_the_model_thinks(monkeypatch):
    async def think(request):
        await answered.wait()
        return web.json_response({})

    monkeypatch.setattr(memory, "_BUDGET", 1)
    answered, prompt = asyncio.Event(), {"messages": [{"role": "user", "content": "word " * 100_000}]}
    async with serving(think) as llm, running_shim({"llm": llm.url}) as shim:
        await shim.arm({"inject": {"corrupt": {}}})
        asking = asyncio.gather(*(shim.post("/chat/completions", prompt) for _ in range(6)))
        await eventually(lambda: len(llm.received) == 6)
        assert {call._request.body for call in shim.inside._session.traffic.in_flight} == {b""}
        answered.set()
        await asking
        assert all(call.request.startswith('{"messages"') for call in await shim.calls(6))
    assert all(json.loads(each.body) == prompt for each in llm.received)


async def test_health_probes_meet_no_fault_and_leave_no_event():
    async with serving() as agent, running_shim(inbound=agent.url, health="/health") as shim:
        await shim.arm({"match": {"route": "inbound"}, "inject": {"httpError": {}}})
        assert [(await shim.post(path, route="inbound")).status for path in ("/health", "/ask")] == [200, 500]
        await shim.finish()
    assert [call.path for call in shim.seen(Call)] == ["/ask"]


@pytest.mark.parametrize("secure", [False, True], ids=["ws", "wss"])
async def test_a_websocket_is_relayed_to_its_close(authority, secure):
    codes, large = [], bytes(range(256)) * 8192

    async def reverse(request):
        socket = web.WebSocketResponse(protocols=["chat"])
        await socket.prepare(request)
        await socket.send_str("hello")
        async for message in socket:
            await socket.send_bytes(message.data[::-1])
        codes.append(socket.close_code)
        return socket

    tls = operator_tls(authority, ["localhost"]) if secure else None
    async with serving(reverse, tls) as tools, running_shim({"tools": tools.url}) as shim:
        async with shim.http.ws_connect(shim.url() + "/live?a=1", protocols=["chat"]) as socket:
            assert (socket.protocol, await socket.receive_str()) == ("chat", "hello")
            for message in (b"abc", large):
                await socket.send_bytes(message)
                assert await socket.receive_bytes() == message[::-1]
            await socket.close(code=4000)
        assert await eventually(lambda: codes) == [4000]
    assert tools.received[0].target == "/live?a=1"


async def test_calls_after_a_refused_websocket_do_not_slip_past_the_faults():
    async with serving() as tools, running_shim({"tools": tools.url}) as shim:
        await shim.arm({"inject": {"httpError": {}}})
        async with shim.http.get(
            shim.url(), headers={"Upgrade": "websocket", "Connection": "Upgrade"}
        ) as reply:
            assert (reply.status, await reply.read()) == (200, b"")
        assert (await shim.post()).status == 500
