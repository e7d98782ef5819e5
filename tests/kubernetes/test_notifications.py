import asyncio

from aiohttp import web
from aiohttp.test_utils import TestServer

from chaos_agents.base.waiting import cancel
from chaos_agents.operator import events, statuses
from chaos_agents.stages.kubernetes.manifests import Owner


async def test_a_notification_is_tried_again_follows_no_redirect_and_keeps_its_url_out_of_the_log(
    monkeypatch, caplog
):
    monkeypatch.setattr(events, "_NOTIFY_PAUSES", (0, 0, 0))
    answers, received = iter([307, 200]), []

    async def chat(request):
        received.append((request.path, (await request.json())["text"]))
        return web.Response(status=next(answers), headers={"Location": "/elsewhere"})

    app = web.Application()
    app.add_routes([web.post("/{path}", chat)])
    ended = statuses.unjudged(statuses.queued(None, 5), "Completed", "an obstacle", None)
    owner = Owner(namespace="sales", name="day", uid="1")
    async with TestServer(app) as server:
        recorder = events.EventRecorder(str(server.make_url("/hook-key")), ["inconclusive"])
        serving = asyncio.create_task(recorder.serve())
        recorder.record_verdict(owner, statuses.with_plan(ended, ["a dry run is not told"]))
        recorder.record_verdict(owner, ended)
        await recorder.finish()
        await cancel(serving)
    assert received == [("/hook-key", "Run 1 of the campaign sales/day is completed: inconclusive")] * 2
    assert ("status 307" in caplog.text, "hook-key" in caplog.text) == (True, False)
