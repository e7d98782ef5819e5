"""Each fault on calls, by what a real client and a real upstream see, and that the undo ends it."""

import asyncio
import json

import aiohttp
import openai
import pytest
from aiohttp import web

from chaos_agents.base.waiting import cancel
from tests.support.shims import Stream, chat_model, running_shim, serving

FOREVER = "1h"
plain_and_streamed = pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
both_phases = pytest.mark.parametrize("phase", ["request", "response"])


@pytest.fixture
async def upstream():
    async with serving(chat_model("forty-two")) as upstream:
        yield upstream


@pytest.fixture
async def shim(upstream):
    async with running_shim({"llm": upstream.url}) as shim:
        yield shim


@pytest.fixture
async def ask(shim):
    async with openai.AsyncOpenAI(base_url=shim.url(), api_key="none", max_retries=0, timeout=30) as client:

        async def ask(stream=False, text="?", **options):
            messages = [{"role": "user", "content": text}]
            reply = await client.with_options(**options).chat.completions.create(
                model="m", messages=messages, stream=stream
            )
            if stream:
                return "".join([chunk.choices[0].delta.content or "" async for chunk in reply])
            return reply.choices[0].message.content

        yield ask


def questions(upstream):
    return [json.loads(received.body)["messages"][0]["content"] for received in upstream.received]


@plain_and_streamed
@pytest.mark.parametrize(
    ("status", "error", "code"),
    [
        (429, openai.RateLimitError, "rate_limit_exceeded"),
        (401, openai.AuthenticationError, "invalid_api_key"),
        (500, openai.InternalServerError, None),
    ],
)
async def test_http_error_is_the_sdks_own_error(shim, upstream, ask, stream, status, error, code):
    await shim.arm({"inject": {"httpError": {"status": status, "message": "not now"}}})
    with pytest.raises(error) as raised:
        await ask(stream)
    assert (raised.value.code, raised.value.body["message"], upstream.received) == (code, "not now", [])
    await shim.undo()
    assert await ask(stream) == "forty-two"


async def test_http_error_in_the_response_phase_hides_a_write_that_happened(shim, upstream):
    await shim.arm({"match": {"phase": "response"}, "inject": {"httpError": {"status": 503}}})
    reply = await shim.post("/orders")
    (call,) = await shim.calls()
    assert (reply.status, json.loads(reply.body)) == (503, {"error": "Service Unavailable"})
    assert (len(upstream.received), call.delivery, call.upstream_status) == (1, "acknowledged", 200)


@both_phases
async def test_delay_holds_a_call_for_at_least_its_duration(shim, ask, phase):
    await shim.arm({"match": {"phase": phase}, "inject": {"delay": {"duration": "200ms"}}})
    assert await ask() == "forty-two"
    (call,) = await shim.calls()
    assert call.seconds >= 0.199
    assert call.faults[0].changed


@both_phases
async def test_the_undo_lets_a_delayed_call_go_on(shim, upstream, ask, phase):
    await shim.arm({"match": {"phase": phase}, "inject": {"delay": {"duration": FOREVER}}})
    asking = asyncio.create_task(ask(stream=True))
    await shim.holding("delay")
    assert len(upstream.received) == (phase == "response")
    await shim.undo()
    assert await asking == "forty-two"


@both_phases
async def test_hang_never_answers_and_the_undo_resets_it(shim, upstream, ask, phase):
    await shim.arm({"match": {"phase": phase}, "inject": {"hang": {}}})
    asking = asyncio.create_task(ask())
    await shim.holding("hang")
    with pytest.raises(openai.APITimeoutError):
        await ask(timeout=0.1)
    assert not asking.done()
    await shim.undo()
    with pytest.raises(openai.APIConnectionError) as raised:
        await asking
    assert not isinstance(raised.value, openai.APITimeoutError)
    assert bool(upstream.received) == (phase == "response")
    assert await ask() == "forty-two"


@plain_and_streamed
@pytest.mark.parametrize(("kind", "delivery"), [("drop", "unsent"), ("dropReply", "acknowledged")])
async def test_a_drop_breaks_the_connection(shim, upstream, ask, stream, kind, delivery):
    await shim.arm({"inject": {kind: {}}})
    with pytest.raises(openai.APIConnectionError):
        await ask(stream)
    (call,) = await shim.calls()
    assert (call.status, call.delivery, len(upstream.received)) == (0, delivery, kind == "dropReply")
    await shim.undo()
    assert await ask(stream) == "forty-two"


async def test_a_dropped_reply_makes_the_sdk_send_the_call_twice(shim, upstream, ask):
    await shim.arm({"calls": {"first": 1}, "inject": {"dropReply": {}}})
    assert await ask(max_retries=1) == "forty-two"
    assert len(upstream.received) == 2
    assert [call.headers["x-stainless-retry-count"] for call in await shim.calls(2)] == ["0", "1"]


async def test_duplicate_delivers_copies_and_gives_the_first_reply():
    async def count(_):
        return web.Response(text=str(len(db.received)))

    async with serving(count) as db, running_shim({"db": db.url}) as shim:
        await shim.arm({"inject": {"duplicate": {"copies": 2}}})
        assert (await shim.post("/orders", {"id": 1}, headers={"Idempotency-Key": "k"})).body == b"1"
        assert db.received == [db.received[0]] * 3
        await shim.undo()
        assert (await shim.post()).body == b"4"
        await shim.finish()
        assert len(await shim.calls()) == 2, "copies are not the agent's writes"


async def test_duplicate_does_not_hold_a_stream_back():
    async def endless(request):
        stream = Stream()
        stream.send(b"data: %d\n\n" % len(tools.received))
        return await stream(request)

    async with serving(endless) as tools, running_shim({"tools": tools.url}) as shim:
        await shim.arm({"inject": {"duplicate": {}}})
        assert await (await shim.http.get(shim.url())).content.readline() == b"data: 1\n"
        assert len(tools.received) == 2


async def test_reorder_swaps_two_calls(shim, upstream, ask):
    await shim.arm({"inject": {"reorder": {"within": FOREVER}}})
    first = asyncio.create_task(ask(text="first"))
    await shim.holding("reorder")
    assert [await ask(text="second"), await first] == ["forty-two"] * 2
    assert questions(upstream) == ["second", "first"]
    assert sum(call.faults[0].changed for call in await shim.calls(2)) == 1


@pytest.mark.parametrize("within", ["10ms", FOREVER], ids=["time is up", "undone"])
async def test_a_call_that_nothing_overtakes_goes_on_and_does_not_count(shim, ask, within):
    await shim.arm({"inject": {"reorder": {"within": within}}})
    asking = asyncio.create_task(ask())
    if within == FOREVER:
        await shim.holding("reorder")
        await shim.undo()
    assert await asking == "forty-two"
    (mark,) = (await shim.calls())[0].faults
    assert not mark.changed
    assert "no call was overtaken" in mark.note


async def test_a_call_that_never_arrives_overtakes_nothing(shim, upstream):
    await shim.arm(
        {"inject": {"reorder": {"within": FOREVER}}}, {"match": {"path": "/b"}, "inject": {"drop": {}}}
    )
    first = asyncio.create_task(shim.post("/a"))
    await shim.holding("reorder")
    with pytest.raises(aiohttp.ClientConnectionError):
        await shim.post("/b")
    await shim.undo()
    await first
    assert not any(call.faults[0].changed for call in await shim.calls(2))


async def test_late_delivery_comes_only_after_the_caller_gave_up(shim, upstream, ask):
    await shim.arm({"calls": {"first": 1}, "inject": {"lateDelivery": {"after": "10ms"}}})
    original = asyncio.create_task(ask(text="original"))
    await shim.holding("lateDelivery")
    await ask(text="retry")
    await cancel(original)
    _, late = await shim.calls(2)
    assert questions(upstream) == ["retry", "original"]
    assert (late.status, late.delivery, late.faults[0].changed) == (0, "acknowledged", True)


@pytest.mark.parametrize("gives_up", [False, True])
async def test_nothing_is_delivered_late_after_the_undo(shim, upstream, ask, gives_up):
    await shim.arm({"inject": {"lateDelivery": {"after": FOREVER}}})
    original = asyncio.create_task(ask(text="original"))
    await shim.holding("lateDelivery")
    if gives_up:
        await cancel(original)
        await shim.holding("lateDelivery")
    await shim.undo()
    (call,) = await shim.calls()
    await cancel(original)
    await ask(text="next")
    assert (call.delivery, questions(upstream)) == ("unsent", ["next"])


@pytest.mark.parametrize(("rate", "cap", "leaked"), [(1000, 2, 2), (0.001, 200, 1)], ids=["cap", "rate"])
async def test_leaked_replies_never_end_until_the_undo(rate, cap, leaked):
    async with serving() as tools, running_shim({"tools": tools.url}) as shim:
        pause = {"inject": {"delay": {"duration": "5ms"}}}
        await shim.arm(pause, {"inject": {"leak": {"resource": "replies", "rate": rate, "cap": cap}}})
        held = [await shim.http.post(shim.url(), data=b"whole") for _ in range(leaked)]
        for reply in held:
            assert await reply.content.readexactly(5) == b"whole"
        assert (await shim.post()).body == b"{}"
        await shim.calls(1)
        assert not any(reply.content.is_eof() for reply in held)
        await shim.undo()
        for reply in held:
            with pytest.raises(aiohttp.ClientPayloadError):
                await reply.read()
        assert sum(call.faults[1].changed for call in await shim.calls(leaked + 1)) == leaked
