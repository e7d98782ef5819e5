"""A fault counts as fired only if what it made got to its recipient."""

import asyncio
import contextlib

import aiohttp
import pytest
from aiohttp import web

from chaos_agents.base.waiting import cancel
from tests.support.shims import Stream, chat_model, running_shim, serving


def fault(kind, phase="response", **settings):
    return {"match": {"phase": phase}, "inject": {kind: settings}}


CHANGE = {"replace": {"from": "1250", "to": "9999"}}
CORRUPT, CORRUPT_REQUEST = fault("corrupt", **CHANGE), fault("corrupt", "request", **CHANGE)


async def outcome(faults, *, upstream=None, leaves_under=None, body=None, path="/"):
    """What the caller got, who fired, and the others' notes."""
    async with serving(*filter(None, [upstream])) as server, running_shim({"tool": server.url}) as shim:
        await shim.arm(*faults)
        asking, got = asyncio.create_task(shim.post(path, body or {"total": 1250})), b""
        if leaves_under:
            await shim.holding(leaves_under)
            await cancel(asking)
        else:
            with contextlib.suppress(aiohttp.ClientError):
                got = (await asking).body
        marks = [mark for call in await shim.calls() for mark in call.faults]
    assert not any(mark.edits or mark.altered_request for mark in marks if not mark.changed)
    return got, {mark.name for mark in marks if mark.changed}, " ".join(mark.note for mark in marks)


@pytest.mark.parametrize(
    ("faults", "only"),
    [
        ([fault("dropReply"), CORRUPT], "dropReply"),
        ([CORRUPT, fault("dropReply")], "dropReply"),
        ([fault("httpError"), CORRUPT], "httpError"),
        ([fault("toolError"), CORRUPT], "toolError"),
        ([fault("dropReply"), fault("httpError", "request")], "dropReply"),
        ([CORRUPT_REQUEST, fault("drop", "request")], "drop"),
        ([CORRUPT_REQUEST, fault("httpError", "request")], "httpError"),
    ],
)
async def test_what_another_fault_keeps_back_has_not_fired(faults, only):
    got, fired, notes = await outcome(faults)
    assert b"9999" not in got
    assert fired == {only}
    assert f"{only} kept it back" in notes


@pytest.mark.parametrize("order", [1, -1])
async def test_a_delay_fires_when_the_caller_leaves_and_the_edit_does_not(order):
    _, fired, notes = await outcome([fault("delay", duration="1h"), CORRUPT][::order], leaves_under="delay")
    assert fired == {"delay"}
    assert "delay kept it back" in notes


async def test_an_edited_request_that_was_sent_has_fired_without_a_reply():
    assert (await outcome([CORRUPT_REQUEST, fault("dropReply")]))[1] == {"corrupt", "dropReply"}


async def test_an_edit_of_the_reply_to_a_copy_has_not_fired():
    totals = iter(["7", "1250"])

    async def upstream(request):
        return web.Response(text=next(totals))

    got, fired, _ = await outcome([fault("duplicate", "request"), CORRUPT], upstream=upstream)
    assert (got, fired) == (b"7", {"duplicate"})


@pytest.mark.parametrize("events", [1, 2])
@pytest.mark.parametrize(("kind", "how"), [("cutStream", {}), ("streamError", {})])
async def test_an_edit_in_a_stream_has_fired_if_its_event_was_sent(kind, how, events):
    stream = Stream()
    stream.send(b'data: {"n": 7}\n\n', b'data: {"n": 1250}\n\n', b'data: {"n": 8}\n\n', None)
    got, fired, _ = await outcome([fault(kind, afterEvents=events, **how), CORRUPT], upstream=stream.__call__)
    assert (b"9999" in got) == ("corrupt" in fired) == (events == 2)


@pytest.mark.parametrize("events", [0, 1, 2, 3])
async def test_so_has_one_in_a_stream_that_was_edited_as_a_whole(events):
    got, fired, _ = await outcome(
        [fault("cutStream", afterEvents=events), fault("refuse")],
        upstream=chat_model("forty-two"),
        body={"model": "m", "stream": True, "messages": [{"role": "user", "content": "?"}]},
        path="/chat/completions",
    )
    assert ("refuse" in fired) == (b"help" in got)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("outer", "fired"),
    [
        (fault("refuse"), {"refuse"}),
        (fault("emptyReply"), {"emptyReply"}),
        (fault("corrupt", replace={"from": "9999", "to": "7"}) | {"name": "outer"}, {"outer"}),
        (fault("corrupt", replace={"from": "units", "to": "kg"}) | {"name": "outer"}, {"outer", "corrupt"}),
    ],
)
async def test_an_edit_that_another_overwrites_has_not_fired(outer, fired, stream):
    got, seen, notes = await outcome(
        [outer, CORRUPT],
        upstream=chat_model("We sold 1250 units."),
        body={"model": "m", "stream": stream, "messages": [{"role": "user", "content": "?"}]},
        path="/chat/completions",
    )
    assert seen == fired
    assert (b"9999" in got) == ("corrupt" in fired) == ("overwrote its edit" not in notes)


async def test_an_edited_event_has_fired_though_the_caller_leaves_the_stream():
    stream = Stream()
    stream.send(b'data: {"n": 1250}\n\n')
    async with serving(stream) as server, running_shim({"tool": server.url}) as shim:
        await shim.arm(CORRUPT)
        async with shim.http.get(shim.url()) as reply:
            assert b"9999" in await reply.content.readline()
        (call,) = await shim.calls()
    assert [mark.changed for mark in call.faults] == [True]


@pytest.mark.parametrize("edit", [CORRUPT, fault("corrupt", remove={"at": "$.total"})])
async def test_the_body_of_a_redirect_is_not_edited(edit):
    async def upstream(request):
        if request.path == "/new":
            return web.Response(text="7")
        return web.json_response({"total": 1250}, status=307, headers={"Location": "/new"})

    got, fired, notes = await outcome([edit], upstream=upstream)
    assert (got, fired) == (b"7", set())
    assert "a redirect (307)" in notes
