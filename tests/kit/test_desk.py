"""The shim's intake of the kit's events."""

import json
from types import SimpleNamespace

import pytest

from chaos_agents.history.events import KitEvent
from chaos_agents.shim import kit_events
from chaos_agents.stages.local.ports import free_port, url_of
from tests.support.placeholders import plain
from tests.support.shims import NAMES, running_shim, serving


async def post(shim, body):
    async with shim.http.post(url_of(shim.setup.desk_port) + "/events", json=body) as reply:
        return reply.status


async def test_an_event_is_tied_to_its_task_by_trace_or_by_id():
    async with running_shim(desk_port=free_port()) as shim:
        traced = {"type": "tool", "trace": NAMES.traceparent(3), "action": "search", "newer": "field"}
        await post(shim, [traced, {"type": "task", "task": NAMES.id(4)}, {"type": "task", "task": "other"}])
        events = await shim.wait_for(KitEvent, 3)
    assert [(e.kind, e.task) for e in events] == [("tool", 3), ("task", 4), ("task", None)]


async def test_credentials_are_scrubbed_and_texts_cut():
    async with serving() as tool, running_shim({"tool": tool.url}, desk_port=free_port()) as shim:
        await shim.post(headers={"Authorization": "Bearer seen-on-a-route"})
        text = json.dumps({"password": "in-the-input", "rest": "x" * 5000})
        await post(shim, [{"type": "tool", "input": text, "error": "seen-on-a-route or in-the-input?"}])
        (event,) = await shim.wait_for(KitEvent)
    assert plain(event.error) == "[redacted] or [redacted]?"
    assert 900 < len(event.input) < 1020 and "in-the-input" not in event.input


async def test_texts_are_bodies_and_kept_only_as_such():
    async with running_shim(desk_port=free_port(), bodies=False) as shim:
        await post(shim, [{"type": "tool", "input": "private", "error": "private"}])
        await shim.wait_for(KitEvent)
    assert b"private" not in b"".join(shim.lines)


async def test_a_flood_is_counted_and_costs_no_ending(monkeypatch):
    monkeypatch.setattr(kit_events, "time", SimpleNamespace(monotonic=lambda: 5.0))
    async with running_shim(desk_port=free_port()) as shim:
        await post(shim, [{"type": "tool"}] * 1000)
        await post(shim, [{"type": "tool"}] * 7 + [{"type": "task", "lost": 2}])
        events = await shim.wait_for(KitEvent, 1001)
    assert (len(events), events[-1].kind, events[-1].lost) == (1001, "task", 9)


@pytest.mark.parametrize(
    ("body", "status"),
    [({}, 400), ([{"type": "task", "tokens": -1}], 400), ([{"type": "x" * 2**20}], 413)],
    ids=["no-list", "negative", "large"],
)
@pytest.mark.filterwarnings("ignore::ResourceWarning")
async def test_bad_input_is_refused(body, status):
    async with running_shim(desk_port=free_port()) as shim:
        assert await post(shim, body) == status
        assert not [event for event in await shim.finish() if isinstance(event, KitEvent)]


async def test_an_idle_shim_keeps_nothing():
    async with running_shim(desk_port=free_port(), join=False) as shim:
        assert await post(shim, [{"type": "task"}]) == 204
        await shim.join()
        assert not [event for event in await shim.finish() if isinstance(event, KitEvent)]
