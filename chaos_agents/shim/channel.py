"""One HTTP/1.1 connection, to a caller or to an upstream, with flow control in both directions."""

import asyncio
from typing import cast

from chaos_agents.protocols.messages import Chunks, Closed, Disconnect, Headers, Message
from chaos_agents.shim.http1 import (
    END_OF_HEAD,
    LONGEST_HEAD,
    BodyDecoder,
    Malformed,
    chunk,
    last_chunk,
    render,
)

# Past this much that nobody has asked for, the peer waits.
_READ_AHEAD = 16 * 1024
_WORTH_A_COPY = 64 * 1024


class Channel(asyncio.BaseProtocol):
    peer = "upstream"
    transport: asyncio.Transport

    def __init__(self) -> None:
        self.is_closed = False
        self.body = BodyDecoder(0)
        """Of the message that was read last."""
        self._buffer = bytearray()
        self._pending = b""
        self._error: Exception | None = None
        self._loop = asyncio.get_running_loop()
        self._reader: asyncio.Future[None] | None = None
        self._writer: asyncio.Future[None] | None = None
        self._is_reading = self._is_writing = True

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes | memoryview) -> None:
        self._buffer += data
        if self._reader and not self._reader.done():
            self._reader.set_result(None)
        if len(self._buffer) > _READ_AHEAD and self._is_reading:
            self._is_reading = False
            self.transport.pause_reading()

    def eof_received(self) -> None:
        """The transport then closes."""

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_closed, self._error = True, exc
        _wake(self._reader)
        _wake(self._writer)

    def pause_writing(self) -> None:
        self._is_writing = False

    def resume_writing(self) -> None:
        self._is_writing = True
        _wake(self._writer)

    @property
    def is_between_messages(self) -> bool:
        return self.body.is_done and not self._buffer and not self.transport.is_closing()

    def _more(self) -> asyncio.Future[None]:
        if self._error:
            raise self._broken(type(self._error).__name__)
        if self.is_closed:
            raise Closed(f"the {self.peer} broke off: it closed the connection")
        self._resume()
        self._reader = self._loop.create_future()
        return self._reader

    def _resume(self) -> None:
        if not self._is_reading and not self.transport.is_closing():
            self._is_reading = True
            self.transport.resume_reading()

    def _take(self, body: BodyDecoder) -> bytes:
        data = b"" if body.is_done else body.take(self._buffer)
        if body.is_done and not self._is_reading and not self._buffer:
            self._resume()  # Or the peer's close would go unnoticed.
        return data

    def _broken(self, cause: object) -> Disconnect:
        return Disconnect(f"the {self.peer} broke off: {cause}")

    async def read_head(self) -> bytearray:
        buffer, searched = self._buffer, 0
        while not (end := END_OF_HEAD.search(buffer, searched) if buffer else None):
            if len(buffer) > LONGEST_HEAD:
                raise Malformed("the headers are larger than 1 MiB")
            searched = max(0, len(buffer) - 2)
            await self._more()
        head = buffer[: end.end()]
        del buffer[: len(head)]
        return head

    def read_body(self, message: Message, body: BodyDecoder) -> None:
        """Gives the message what has arrived of its body, and a way to the rest."""
        self.body, message.trailers = body, body.trailers
        message.body = self._take(body)
        if not body.is_done:
            message.rest = self.chunks(body)

    async def chunks(self, body: BodyDecoder) -> Chunks:
        while not body.is_done:
            try:
                data = self._take(body)
            except Malformed as cause:
                raise self._broken(cause) from None
            if data:
                yield data
            elif body.ends_with_close and self.is_closed and not self._error:
                return
            elif not body.is_done:
                await self._more()

    def write(self, data: bytes) -> None:
        if self.transport.is_closing():
            raise ConnectionResetError
        self.flush()
        self.transport.write(data)

    def _write_soon(self, data: bytes) -> None:
        """Each write wakes the peer, which costs less once the loop has served all that is ready."""
        if self._pending or self.transport.is_closing():
            self.write(data)
        else:
            self._pending = data
            self._loop.call_soon(self.flush)

    def flush(self) -> None:
        data, self._pending = self._pending, b""
        if data and not self.transport.is_closing():
            self.transport.write(data)

    async def drain(self) -> None:
        while not self._is_writing:
            if self.is_closed:
                raise ConnectionResetError
            self._writer = self._loop.create_future()
            await self._writer

    def write_whole(self, first_line: str, headers: Headers, message: Message, is_chunked: bool) -> None:
        """A small message leaves in one packet, and a large one is not copied."""
        head = render(first_line, headers)
        body = chunk(message.body) + last_chunk(message.trailers) if is_chunked else message.body
        if len(body) < _WORTH_A_COPY:
            self._write_soon(head + body)
        else:
            self.write(head)
            self.write(body)

    async def write_stream(self, message: Message, is_chunked: bool) -> None:
        """The body alone, as it comes."""
        async for data in message.chunks():
            if data:
                self.write(chunk(data) if is_chunked else data)
                if not self._is_writing:
                    await self.drain()
        if is_chunked:
            self.write(last_chunk(message.trailers))


def _wake(waiter: asyncio.Future[None] | None) -> None:
    if waiter and not waiter.done():
        waiter.set_result(None)


def framed(headers: Headers, message: Message, may_chunk: bool = True) -> tuple[Headers, bool]:
    """The headers with a framing that is true to the body, and whether that is chunks."""
    for position, (name, value) in enumerate(headers):
        if name.lower() == "content-length":
            if message.rest is None and value != (length := str(len(message.body))):
                return [*headers[:position], (name, length), *headers[position + 1 :]], False
            return headers, False
    return ([*headers, ("Transfer-Encoding", "chunked")], True) if may_chunk else (headers, False)
