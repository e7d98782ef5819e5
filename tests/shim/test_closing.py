"""An upstream that gives no reply ends the caller's connection in the same way."""

import asyncio

import httpx
import pytest

from chaos_agents.shim.streams import reset
from tests.support.shims import running_shim


@pytest.mark.parametrize("join", [False, True], ids=["idle", "in a run"])
@pytest.mark.parametrize("error", [httpx.RemoteProtocolError, httpx.ReadError])
async def test_the_client_raises_what_it_would_without_the_shim(error, join):
    async def hang_up(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        if error is httpx.ReadError:
            reset(writer.transport)
        writer.close()

    async with await asyncio.start_server(hang_up, "127.0.0.1", 0) as server:
        direct = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        async with running_shim({"tool": direct}, join=join) as shim, httpx.AsyncClient() as client:
            for url in (direct, shim.url()):
                with pytest.raises(error):
                    await client.get(url)
