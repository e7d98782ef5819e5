"""Runs a `Lifecycle` inside an ASGI server such as uvicorn."""

import asyncio
import json
import math
import signal
import threading
from collections.abc import Awaitable, Callable, MutableMapping
from types import FrameType
from typing import Any

from chaos_agents.kit.errors import Refused
from chaos_agents.kit.health import Health
from chaos_agents.kit.jobs import Worker
from chaos_agents.kit.lifecycle import Lifecycle

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Message, Receive, Send], Awaitable[None]]


class LifecycleMiddleware:
    """ASGI middleware that makes the instance ready after the app's startup, and retires it on SIGTERM.

    The server hears of the signal only after retirement, and then runs the app's shutdown.
    Each HTTP request counts as work, but for the pages of `health`, which it serves. A request gets 503
    if it comes while the instance takes no work, if it raises Refused, or if it outlasts the drain.
    """

    def __init__(self, app: App, lifecycle: Lifecycle, health: Health | None = None) -> None:
        self._app, self._lifecycle, self._health = app, lifecycle, health
        self._exit: asyncio.Task[None] | None = None

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        path = scope.get("path", "").removeprefix(scope.get("root_path", ""))
        if scope["type"] == "lifespan":
            await self._lifespan(scope, receive, send)
        elif scope["type"] != "http":
            await self._app(scope, receive, send)
        elif self._health and path in self._health.paths:
            await self._health.asgi(scope, receive, send)
        else:
            await self._request(scope, receive, send)

    async def _lifespan(self, scope: Message, receive: Receive, send: Send) -> None:
        async def received() -> Message:
            message = await receive()
            if message["type"] == "lifespan.shutdown":
                await self._lifecycle.retire()
            return message

        async def sent(message: Message) -> None:
            if message["type"] == "lifespan.startup.complete":
                self._lifecycle.ready()
                if threading.current_thread() is threading.main_thread():
                    self._intercept_sigterm()
            await send(message)

        await self._app(scope, received, sent)

    def _intercept_sigterm(self) -> None:
        """A server waits for every request before the app's shutdown, which is too late to begin."""
        loop, of_the_server = asyncio.get_running_loop(), signal.getsignal(signal.SIGTERM)
        if not callable(of_the_server):
            return

        async def leave() -> None:
            await self._lifecycle.retire()
            self._lifecycle._exit_in_time(is_served=True)
            of_the_server(signal.SIGTERM, None)

        def begin() -> None:
            self._exit = self._exit or loop.create_task(leave())

        def on_signal(_number: int, _frame: FrameType | None) -> None:
            loop.call_soon_threadsafe(begin)

        signal.signal(signal.SIGTERM, on_signal)

    async def _request(self, scope: Message, receive: Receive, send: Send) -> None:
        has_replied = False

        async def sent(message: Message) -> None:
            nonlocal has_replied
            has_replied = True
            await send(message)

        if self._lifecycle.state == "init":
            raise RuntimeError("the app's startup has not run; turn on the server's lifespan")
        try:
            with self._lifecycle.working(), Worker(self._lifecycle).registered() as worker:
                async with worker.job() as job:
                    await self._app(scope, receive, sent)
        except Refused as refusal:
            if has_replied:
                raise
            return await self._unavailable(send, str(refusal), refusal.retry_after)
        if job.expired() and not has_replied:
            await self._unavailable(send, "this instance retired before the request had ended")
        return None

    async def _unavailable(self, send: Send, reason: str, retry_after: float = 0.0) -> None:
        headers = [(b"content-type", b"application/json")]
        if retry_after:
            headers.append((b"retry-after", b"%d" % math.ceil(retry_after)))
        if not self._lifecycle.takes_work:
            # Or the caller's retry would come back to this instance.
            headers.append((b"connection", b"close"))
        await send({"type": "http.response.start", "status": 503, "headers": headers})
        await send({"type": "http.response.body", "body": json.dumps({"error": reason}).encode()})
