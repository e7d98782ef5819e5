"""Relays a WebSocket byte for byte. No fault applies to it, and nothing of it is recorded."""

import asyncio
import contextlib

from chaos_agents.base.waiting import cancel
from chaos_agents.protocols.messages import Disconnect, Request
from chaos_agents.shim.channel import Channel
from chaos_agents.shim.http1 import BodyDecoder, render
from chaos_agents.shim.streams import write
from chaos_agents.shim.upstream import Destination

_CHUNK = 64 * 1024


async def relay(caller: Channel, request: Request, destination: Destination) -> None:
    """Returns when the upstream has closed; the caller's leaving cancels it."""
    from_upstream, to_upstream = await destination.connect()
    sending = None
    try:
        headers = [*destination.headers(request), ("Connection", "Upgrade"), ("Upgrade", "websocket")]
        to_upstream.write(render(f"GET {request.target} HTTP/1.1", headers))
        status = await from_upstream.readline()
        caller.write(status)
        if status.split()[1:2] == [b"101"]:
            sending = asyncio.create_task(_send(caller, to_upstream))
        elif status:
            # After a refusal, the caller's next request must come on a connection that the shim reads.
            caller.write(b"Connection: close\r\n")
        while chunk := await from_upstream.read(_CHUNK):
            caller.write(chunk)
            await caller.drain()
    finally:
        try:
            if sending and caller.is_closed:
                # What the caller sent just before it left, such as its closing frame.
                await asyncio.wait([sending], timeout=1)
            await cancel(sending)
        finally:
            to_upstream.close()


async def _send(caller: Channel, to_upstream: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError, Disconnect):
        async for chunk in caller.chunks(BodyDecoder(None)):
            await write(chunk, to_upstream)
