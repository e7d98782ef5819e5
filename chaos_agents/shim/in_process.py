"""A route whose calls never leave the agent. Its probe shows each one here, and is told what to do with it.

chaos_agents.probes.link describes the lines. The upstream is the probe itself, so faults need no change.
"""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator
from typing import Any

import msgspec

from chaos_agents.base.waiting import cancel
from chaos_agents.protocols.messages import BODY_LIMIT, Disconnect, Request, Response, json_response
from chaos_agents.shim.listener import Serve
from chaos_agents.shim.streams import Port, write
from chaos_agents.shim.upstream import Forwarder

_LONGEST_LINE = 3 * BODY_LIMIT


class _Said(msgspec.Struct):
    body: str = ""
    path: str = "/"
    trace: str = ""
    status: int = 200
    left: bool = False


_decode = msgspec.json.Decoder(_Said).decode


class ProbeRoute(Port):
    def __init__(self, name: str, serve: Serve) -> None:
        super().__init__()
        self._name = name
        self._serve = serve

    def listening(self, port: int) -> contextlib.AbstractAsyncContextManager[None]:
        return self.accepting(
            port, lambda reader, writer: _Probe(reader, writer).follow(self._name, self._serve), _LONGEST_LINE
        )


class _Probe(Forwarder):
    """One call."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._results: asyncio.Queue[_Said | None] = asyncio.Queue()
        self._turn = asyncio.Lock()
        self._has_left = self._is_held = False

    async def follow(self, route: str, serve: Serve) -> None:
        call = None
        try:
            with contextlib.suppress(OSError, ValueError, msgspec.DecodeError):
                call = asyncio.create_task(self._call(route, serve, _decode(await self._reader.readline())))
                while line := await self._reader.readline():
                    if not (said := _decode(line)).left:
                        self._results.put_nowait(said)
                        continue
                    self._has_left = True
                    await cancel(call)
                    if not self._is_held:
                        break
        finally:
            self._results.put_nowait(None)
            self._writer.close()
            await cancel(call)

    async def _call(self, route: str, serve: Serve, said: _Said) -> None:
        async def deliver(response: Response) -> None:
            body = b"".join([chunk async for chunk in response.chunks()]).decode(errors="replace")
            wait = response.header("retry-after")
            await self._tell(
                status=response.status, body=body, retryAfter=int(wait) if wait.isdecimal() else 0
            )

        headers = [
            ("Content-Type", "application/json"),
            *([("traceparent", said.trace)] if said.trace else []),
        ]
        request = Request(method="POST", target=said.path, headers=headers, body=said.body.encode())
        try:
            with contextlib.suppress(OSError):
                try:
                    await serve(route, request, self, deliver)
                except Disconnect as cause:
                    await self._tell(dropped=str(cause))
        finally:
            # Or a probe would wait for ever where a fault has crashed.
            if not self._has_left:
                self._writer.close()

    async def forward(self, request: Request) -> Response:
        async with self._turn:
            try:
                await self._tell(run=request.text(), **({"late": True} if self._has_left else {}))
            except OSError:
                raise Disconnect("the probe has gone") from None
            if (said := await self._results.get()) is None:
                raise Disconnect("the probe has gone")
            return json_response(said.status, said.body.encode())

    @contextlib.asynccontextmanager
    async def apart(self) -> AsyncIterator[Forwarder]:
        self._is_held = True
        with contextlib.closing(self._writer):
            yield self

    async def _tell(self, **fields: Any) -> None:
        await write(json.dumps(fields).encode() + b"\n", self._writer)
