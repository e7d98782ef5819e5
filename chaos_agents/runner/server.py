"""The runner's control port. It serves the operator once, for one run."""

import asyncio
from functools import partial
from pathlib import Path

from aiohttp import web

from chaos_agents.base.waiting import cancel, until
from chaos_agents.control.access import is_authorised, server_tls
from chaos_agents.control.certificates import control_client_tls, load_identity
from chaos_agents.control.client import Credentials
from chaos_agents.control.setup import ControlSetup
from chaos_agents.engine.steering import Steering
from chaos_agents.runner import messages
from chaos_agents.runner.connection import Connection
from chaos_agents.runner.run import AssignedRun

_FIRST_CONTACT_SECONDS = 120.0


async def serve(setup: ControlSetup, folder: Path, steering: Steering) -> None:
    """Returns once the operator has the verdict, or is gone and the faults are undone."""
    is_taken, ended = asyncio.Event(), asyncio.get_running_loop().create_future()

    async def accept(request: web.Request) -> web.StreamResponse:
        if not is_authorised(setup, request.headers.get("Authorization", "")):
            return web.Response(status=401, text="only the operator may command a runner")
        if is_taken.is_set():
            return web.Response(status=409, text="this runner has its run")
        socket = web.WebSocketResponse(max_msg_size=0, compress=False)
        await socket.prepare(request)
        is_taken.set()
        try:
            await _work_for(socket, setup, folder, steering)
            ended.set_result(None)
        except Exception as error:
            ended.set_exception(error)
        return socket

    application = web.Application()
    application.add_routes([web.get(messages.PATH, accept)])
    server = web.AppRunner(application, access_log=None, shutdown_timeout=0.1)
    await server.setup()
    try:
        await web.TCPSite(server, setup.host, setup.port, ssl_context=server_tls(setup)).start()
        await until(lambda: is_taken.is_set() or steering.stop_cause, _FIRST_CONTACT_SECONDS)
        if is_taken.is_set():
            await ended
    finally:
        await server.cleanup()


async def _work_for(
    socket: web.WebSocketResponse, setup: ControlSetup, folder: Path, steering: Steering
) -> None:
    tls = control_client_tls()
    operator = Connection(socket, steering, partial(load_identity, tls))
    run = AssignedRun(operator, steering, Credentials(setup.secret, tls), folder)
    listening, sending = asyncio.create_task(operator.listen()), asyncio.create_task(operator.keep_sending())
    running = None
    try:
        await until(lambda: operator.assignment or operator.is_lost, None)
        if operator.assignment:
            running = asyncio.create_task(run.execute(operator.assignment))
            await asyncio.wait([running, listening, sending], return_when=asyncio.FIRST_COMPLETED)
            for task in filter(asyncio.Task.done, (running, sending)):
                task.result()
        # The operator closes the connection once it has read everything.
        await listening
    finally:
        # Cancelling the engine undoes all faults, and waits for that.
        await cancel(listening, sending)
        await cancel(running)
