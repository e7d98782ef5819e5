"""The engine's side of a control port."""

import asyncio
import contextlib
import ssl
from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass

import aiohttp

from chaos_agents.base.model import Model

_LONGEST_LINE = 64 * 2**20
_AT_ONCE, _TURN_SECONDS = 50, 0.5


@dataclass(frozen=True)
class Credentials:
    """A per-run secret on loopback, or a client certificate in a cluster."""

    secret: str | None = None
    tls: ssl.SSLContext | None = None


class ControlError(Exception):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class ControlClient:
    def __init__(self, credentials: Credentials) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=credentials.tls or True, limit=0),
            headers={"Authorization": f"Bearer {credentials.secret}"} if credentials.secret else {},
            timeout=aiohttp.ClientTimeout(sock_connect=2),
        )
        self._turns = asyncio.Semaphore(_AT_ONCE)

    async def close(self) -> None:
        await self._session.close()

    async def send(
        self, method: str, url: str, message: Model | None = None, seconds: float = 5, is_urgent: bool = False
    ) -> bytes:
        """An urgent request waits for no turn."""
        limit = aiohttp.ClientTimeout(total=seconds, sock_connect=2)
        async with contextlib.nullcontext() if is_urgent else self._turn():
            return b"".join([chunk async for chunk in self._exchange(method, url, message, limit)])

    @contextlib.asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        """Paces requests: a thousand at once would spend their time limits waiting for our own CPU.

        A slow one gives up its turn, so that shims which are gone cannot hold up the others' leases.
        """
        await self._turns.acquire()
        with contextlib.ExitStack() as turn:
            turn.callback(self._turns.release)
            turn.callback(asyncio.get_running_loop().call_later(_TURN_SECONDS, turn.close).cancel)
            yield

    async def lines(self, method: str, url: str, message: Model | None = None) -> AsyncGenerator[list[bytes]]:
        """The reply's whole lines, as they come. Servers send blank lines to show that they live."""
        limit = aiohttp.ClientTimeout(sock_connect=2, sock_read=10)
        unfinished = bytearray()
        async with contextlib.aclosing(self._exchange(method, url, message, limit)) as chunks:
            async for chunk in chunks:
                whole, newline, rest = chunk.rpartition(b"\n")
                lines = (bytes(unfinished) + whole).split(b"\n") if newline else []
                if newline:
                    unfinished.clear()
                unfinished += rest
                if len(unfinished) > _LONGEST_LINE:
                    raise ControlError("it sent an event of over 64 MiB", 413)
                yield [line for line in lines if line]

    async def _exchange(
        self, method: str, url: str, message: Model | None, limit: aiohttp.ClientTimeout
    ) -> AsyncGenerator[bytes]:
        body = message.written() if message else None
        try:
            async with self._session.request(
                method, url, json=body, timeout=limit, allow_redirects=False
            ) as response:
                if response.status != 200:
                    raise ControlError((await response.text())[:300], response.status)
                async for chunk in response.content.iter_any():
                    yield chunk
        except (aiohttp.ClientError, TimeoutError) as error:
            raise ControlError(_cause_of(error)) from None


def _cause_of(error: Exception) -> str:
    """In words, since aiohttp's own text names its exceptions and internals."""
    if isinstance(error, TimeoutError):
        return "no answer in time"
    if isinstance(error, aiohttp.ClientSSLError):
        return "the TLS handshake failed"
    if isinstance(error, aiohttp.ClientConnectorError):
        return f"nothing accepts connections at {error.host}:{error.port}"
    return "the connection was cut"
