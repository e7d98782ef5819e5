"""Holds a reply back to read it, for no longer than the fault that wants to know lasts."""

import asyncio

from chaos_agents.protocols.messages import BODY_LIMIT, Chunks, Disconnect, Response


async def gather_until(response: Response, undone: asyncio.Event) -> None:
    """Like `gather`, but a stream that outlasts the fault, or breaks, goes on with nothing lost."""
    if (rest := response.rest) is None:
        return
    body = bytearray(response.body)
    released = asyncio.create_task(undone.wait())
    try:
        while response.rest is rest and len(body) <= BODY_LIMIT and not undone.is_set():
            coming = asyncio.create_task(next_chunk(rest))
            try:
                await asyncio.wait((coming, released), return_when=asyncio.FIRST_COMPLETED)
            except asyncio.CancelledError:
                coming.cancel()
                raise
            if coming.done() and isinstance(chunk := coming.result(), bytes):
                body += chunk
            else:
                response.rest = None if coming.done() and coming.result() is None else _resumed(coming, rest)
    finally:
        released.cancel()
        response.body = bytes(body)


async def gather_for(response: Response, seconds: float) -> None:
    over = asyncio.Event()
    timer = asyncio.get_running_loop().call_later(seconds, over.set)
    try:
        await gather_until(response, over)
    finally:
        timer.cancel()


async def next_chunk(chunks: Chunks) -> bytes | Disconnect | None:
    try:
        return await anext(chunks, None)
    except Disconnect as cause:
        return cause


async def _resumed(coming: asyncio.Task[bytes | Disconnect | None], rest: Chunks) -> Chunks:
    first = await coming
    if isinstance(first, Disconnect):
        raise first
    if first is not None:
        yield first
        async for chunk in rest:
            yield chunk
