import asyncio
import json

import pytest

from chaos_agents.base.identity import TaskNames
from chaos_agents.control.messages import ATTEMPT_HEADER, ENTRY
from tests.support.shims import NAMES, as_task, chat_model, eventually, running_shim, serving

CHAT = "/chat/completions"


def prompt(text, **options):
    return {"messages": [{"role": "user", "content": text}], **options}


@pytest.mark.parametrize(
    ("path", "body", "headers", "task", "via"),
    [
        ("/", {}, as_task(7), 7, "trace"),
        ("/", {"q": NAMES.marker(8)}, as_task(7), 7, "trace"),
        ("/", {"q": f"See {NAMES.marker(700)}."}, {}, 700, "marker"),
        ("/", {"q": NAMES.marker(0).upper()}, {}, 0, "marker"),
        (f"/orders?ref={NAMES.marker(7)}", {}, {}, 7, "marker"),
        (f"/orders/{NAMES.uuid(7)}", {"id": NAMES.id(7)}, {}, 7, "marker"),
        ("/", {"q": NAMES.marker(7), "r": NAMES.marker(8)}, {}, None, None),
        ("/", {"q": TaskNames("otherrun").marker(7)}, {}, None, None),
        ("/", {}, {"traceparent": TaskNames("otherrun").traceparent(7)}, None, None),
        ("/", {}, {"traceparent": NAMES.traceparent(7)[:30]}, None, None),
    ],
)
async def test_a_call_is_tied_to_the_one_task_that_it_names(path, body, headers, task, via):
    async with serving() as tools, running_shim({"tools": tools.url}) as shim:
        await shim.post(path, body, headers=headers)
        (call,) = await shim.calls()
    assert (call.task, call.via) == (task, via)


async def test_a_prompt_with_another_tasks_marker_lists_both():
    async with serving(chat_model("hi")) as llm, running_shim({"llm": llm.url}) as shim:
        await shim.post(CHAT, prompt(NAMES.marker(1)))
        await shim.post(CHAT, prompt(f"{NAMES.marker(1)} {NAMES.marker(2)}"))
        await shim.post(CHAT, prompt(NAMES.marker(1)), task=2)
        calls = await shim.calls(3)
    assert [(call.task, call.markers) for call in calls] == [(1, ()), (None, (1, 2)), (2, (1,))]


@pytest.mark.parametrize("gzipped", [False, True], ids=["identity", "gzip"])
@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
async def test_lineage_follows_a_tool_call_and_its_result(stream, gzipped):
    model = chat_model(
        tool_calls=[("call_1", "sales", {"region": "far north", "year": 2031})], gzipped=gzipped
    )
    async with (
        serving(model) as llm,
        serving() as tools,
        running_shim({"llm": llm.url, "db": tools.url}) as shim,
    ):
        await shim.post(CHAT, prompt(NAMES.marker(5), stream=stream))
        await shim.post("/2031?region=far+north", route="db")
        await shim.post("/2031?region=south", route="db")
        await shim.post(CHAT, {"messages": [{"role": "tool", "tool_call_id": "call_1", "content": "12"}]})
        asked, carried_out, unrelated, answered = await shim.calls(4)
    assert (asked.task, asked.via, asked.tools) == (5, "marker", ("sales",))
    assert (carried_out.task, carried_out.via, carried_out.tools) == (5, "lineage", ("sales",))
    assert (unrelated.task, unrelated.tools) == (None, ())
    assert (answered.task, answered.via) == (5, "lineage")


async def test_the_same_arguments_or_call_id_for_two_tasks_are_ambiguous():
    model = chat_model(tool_calls=[("call_1", "sales", {"region": "north"})])
    async with (
        serving(model) as llm,
        serving() as tools,
        running_shim({"llm": llm.url, "db": tools.url}) as shim,
    ):
        for task in (1, 2):
            await shim.post(CHAT, prompt("sales?"), task=task)
        await shim.post("/", {"region": "north"}, route="db")
        await shim.post(CHAT, {"messages": [{"role": "tool", "tool_call_id": "call_1", "content": "12"}]})
        assert [call.task for call in await shim.calls(4)] == [1, 2, None, None]


async def test_the_only_task_in_flight_is_a_hint_and_no_more():
    async with (
        serving(lambda _: asyncio.Event().wait()) as agent,
        serving() as tools,
        running_shim({"tools": tools.url}, inbound=agent.url) as shim,
    ):
        visits = []
        for task in (1, 2):
            visits.append(asyncio.create_task(shim.post(route="inbound", task=task)))
            await eventually(lambda: len(agent.received) == len(visits))
            await shim.post()
        assert [(call.task, call.likely_task) for call in await shim.calls(2)] == [(None, 1), (None, None)]
        for visit in visits:
            visit.cancel()


async def test_a_retry_is_numbered_for_the_next_shim_and_the_agent_never_sees_it():
    async with (
        serving() as agent,
        running_shim(inbound=agent.url) as callee,
        running_shim({"peer": callee.url("inbound")}) as caller,
    ):
        await callee.post(route="inbound", task=9, headers={ATTEMPT_HEADER: ENTRY})
        for _ in range(3):
            await caller.post(task=1)
        entry, *relayed = await callee.calls(4)
        assert [call.attempt for call in await caller.calls(3)] == ["", "peer:1", "peer:2"]
    assert [(call.attempt, call.entry) for call in relayed] == [
        ("", False),
        ("peer:1", False),
        ("peer:2", False),
    ]
    assert entry.entry
    assert not any(ATTEMPT_HEADER in received.headers for received in agent.received)


async def test_a_write_is_recorded_with_a_digest_of_its_key():
    rules = [
        {"name": "header", "match": {"path": "/orders"}, "key": {"header": "Idempotency-Key"}},
        {"name": "body", "match": {"path": "/orders"}, "key": {"at": "$.key"}},
    ]
    checks = {"effects": {"rules": rules}}
    async with serving() as db, running_shim({"db": db.url}, checks=checks, bodies=False) as shim:
        for header, key in (("order-one", "x"), ("order-one", "y"), ("order-two", "")):
            await shim.post("/orders", {"key": key}, headers={"Idempotency-Key": header})
        await shim.post("/other")
        first, second, third, other = [call.effects for call in await shim.calls(4)]
    assert first["header"] == second["header"] != third["header"]
    assert "" != first["body"] != second["body"] != third["body"] == ""
    assert other is None
    assert "order-one" not in json.dumps(first)
