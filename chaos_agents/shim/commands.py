"""The control port."""

import contextlib
from collections.abc import AsyncIterator

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from chaos_agents.control.access import is_authorised, server_tls
from chaos_agents.control.messages import Orders, Replies, RetirementAnswer, SampleOrder, SnapshotOrder
from chaos_agents.control.setup import ControlSetup
from chaos_agents.history.recording import decode_replies, encode_replies
from chaos_agents.shim.session import Session
from chaos_agents.shim.shim import Busy, Gone, Shim

_LARGEST_COMMAND = 32 * 2**20


@contextlib.asynccontextmanager
async def taking_commands(shim: Shim, setup: ControlSetup) -> AsyncIterator[None]:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not is_authorised(setup, request.headers.get("Authorization", "")):
            return web.Response(status=401, text="only the engine of this run may command the shim")
        try:
            return await handler(request)
        except Busy:
            return web.Response(status=409, text="another campaign is running on it; wait for that one")
        except Gone:
            return web.Response(status=410, text="it restarted, or its lease ran out")
        except ValidationError:
            return web.Response(status=400, text="its shim is older than these orders; restart the pod")
        except ValueError:
            return web.Response(status=400, text="the command is malformed")

    def session_of(request: web.Request) -> Session:
        return shim.session(request.match_info["source"])

    def status_of(session: Session) -> web.Response:
        return web.json_response(session.status().written())

    async def orders(request: web.Request) -> web.Response:
        status = await shim.obey(Orders.model_validate(await request.json()))
        return web.json_response(status.written())

    async def started(_: web.Request) -> web.Response:
        return web.Response(status=200 if await shim.has_started() else 503)

    async def events(request: web.Request) -> web.StreamResponse:
        journal, stream = session_of(request).journal, web.StreamResponse()
        position = int(request.query.get("from", 0))
        await stream.prepare(request)
        with contextlib.suppress(ConnectionError):
            async for batch in journal.follow(position):
                await stream.write(batch)
        return stream

    async def sample(request: web.Request) -> web.Response:
        session = session_of(request)
        await session.sample(SampleOrder.model_validate(await request.json()))
        return status_of(session)

    async def snapshot(request: web.Request) -> web.Response:
        session = session_of(request)
        await session.snapshot(SnapshotOrder.model_validate(await request.json()).reason)
        return status_of(session)

    async def retirement(request: web.Request) -> web.Response:
        session, answer = session_of(request), RetirementAnswer.model_validate(await request.json())
        if host := session.hosts.get(answer.fault):
            host.refusal = answer.refusal
        return status_of(session)

    async def replies(request: web.Request) -> web.Response:
        stand_ins, page = session_of(request).stand_ins, Replies.model_validate(await request.json())
        news = stand_ins.swap(decode_replies(page.lines.encode()))
        if page.is_last:
            stand_ins.is_loaded.set()
        return web.Response(body=encode_replies(news))

    async def leave(request: web.Request) -> web.Response:
        session = session_of(request)
        await shim.leave()
        return status_of(session)

    application = web.Application(middlewares=[guard], client_max_size=_LARGEST_COMMAND)
    application.add_routes(
        [
            web.put("/orders", orders),
            web.get("/started", started),
            web.get("/sessions/{source}/events", events),
            web.post("/sessions/{source}/sample", sample),
            web.post("/sessions/{source}/snapshot", snapshot),
            web.post("/sessions/{source}/retirement", retirement),
            web.post("/sessions/{source}/replies", replies),
            web.delete("/sessions/{source}", leave),
        ]
    )
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, setup.host, setup.port, ssl_context=server_tls(setup)).start()
        yield
    finally:
        # The port stays open until the last events are out.
        shim.is_stopping = True
        await shim.leave()
        await runner.cleanup()
