"""Relays a WebSocket byte for byte. No fault applies to it, and nothing of it is recorded."""

import asyncio
import contextlib
from typing import Any

from aiohttp import web

from chaos_agents.base.waiting import cancel
from chaos_agents.protocols.messages import Request
from chaos_agents.shim.upstream import Destination

_CHUNK = 64 * 1024


def asks_for_websocket(incoming: web.BaseRequest) -> bool:
    return incoming.headers.get("Upgrade", "").lower() == "websocket" and incoming.method == "GET"


class _FromCaller(asyncio.StreamReader):
    """Stands where aiohttp would put its parser of frames, and pauses the caller when it is full."""

    def feed_data(self, data: Any) -> Any:
        super().feed_data(data)
        return False, b""


async def relay(incoming: web.BaseRequest, request: Request, destination: Destination) -> None:
    """Returns when the upstream has closed; the caller's leaving cancels it."""
    transport, from_caller = incoming.transport, _FromCaller()
    if transport is None:
        return
    from_upstream, to_upstream = await destination.connect()
    from_caller.set_transport(transport)
    sending = None
    try:
        headers = [*destination.headers(request).items(), ("Connection", "Upgrade"), ("Upgrade", "websocket")]
        lines = [f"GET {request.target} HTTP/1.1", *(f"{name}: {value}" for name, value in headers)]
        to_upstream.write("\r\n".join([*lines, "", ""]).encode(errors="surrogateescape"))
        status = await from_upstream.readline()
        transport.write(status)
        if status.split()[1:2] == [b"101"]:
            incoming.protocol.set_parser(from_caller)  # type: ignore[arg-type]
            sending = asyncio.create_task(_send(from_caller, to_upstream))
        elif status:
            # After a refusal, the caller's next request must come on a connection that the shim reads.
            transport.write(b"Connection: close\r\n")
        while chunk := await from_upstream.read(_CHUNK):
            transport.write(chunk)
            await incoming.writer.drain()
    finally:
        transport.close()
        await cancel(sending)
        # What the caller sent just before it left, such as its closing frame.
        from_caller.feed_eof()
        with contextlib.suppress(OSError, RuntimeError):
            to_upstream.write(await from_caller.read())
        to_upstream.close()


async def _send(from_caller: asyncio.StreamReader, to_upstream: asyncio.StreamWriter) -> None:
    while chunk := await from_caller.read(_CHUNK):
        to_upstream.write(chunk)
        await to_upstream.drain()
