"""An MCP server on pipes. Its wrapper sends each line here, and passes on the lines that come back.

A request and its reply are put into the shape that they have over HTTP, so the same faults apply.
"""

import asyncio
import contextlib
import json
from typing import Any

from chaos_agents.base.lookup import parse_json
from chaos_agents.base.waiting import cancel
from chaos_agents.protocols.messages import Disconnect, Request, Response, json_response
from chaos_agents.protocols.view import member
from chaos_agents.shim.listener import Serve
from chaos_agents.shim.stdio_wrapper import LONGEST_LINE, TO_CLIENT, TO_SERVER
from chaos_agents.shim.streams import Port, write
from chaos_agents.shim.upstream import Forwarder, NotSent

_CONNECTION_CLOSED = -32000
_INTERNAL_ERROR = -32603


class StdioRoute(Port):
    def __init__(self, name: str, serve: Serve) -> None:
        super().__init__()
        self._name = name
        self._serve = serve

    def listening(self, port: int) -> contextlib.AbstractAsyncContextManager[None]:
        return self.accepting(
            port,
            lambda reader, writer: _Pipes(self._name, self._serve, writer).follow(reader),
            LONGEST_LINE + len(TO_SERVER),
        )


class _Pipes(Forwarder):
    """One client and its server."""

    def __init__(self, route: str, serve: Serve, wrapper: asyncio.StreamWriter) -> None:
        self._route = route
        self._serve = serve
        self._wrapper = wrapper
        self._calls: dict[asyncio.Task[None], str] = {}
        self._awaited: dict[asyncio.Future[bytes], str] = {}
        """Both with the JSON-RPC id, which a duplicate repeats."""

    async def follow(self, wrapper: asyncio.StreamReader) -> None:
        try:
            with contextlib.suppress(OSError, ValueError):
                while (line := await wrapper.readline()).endswith(b"\n"):
                    self._take(line[:1], line[1:-1])
                    # Lets that line's call act, so that the next line does not overtake it.
                    await asyncio.sleep(0)
        finally:
            self._wrapper.close()
            await cancel(*self._calls)

    def _take(self, direction: bytes, line: bytes) -> None:
        message = parse_json(line)
        message = message if isinstance(message, dict) else {}
        number = json.dumps(message.get("id"))
        if direction == TO_SERVER and "method" in message and "id" in message:
            call = asyncio.create_task(self._call(message["id"], line))
            self._calls[call] = number
            call.add_done_callback(self._calls.pop)
            return
        if direction == TO_CLIENT and "method" not in message:
            for reply, awaited in self._awaited.items():
                if awaited == number and not reply.done():
                    reply.set_result(line)
                    return
        if direction == TO_SERVER and message.get("method") == "notifications/cancelled":
            given_up = json.dumps(member(message, "params").get("requestId"))
            for call in (call for call, own in self._calls.items() if own == given_up):
                call.cancel()
        if not self._wrapper.is_closing():
            self._wrapper.write(direction + line + b"\n")

    async def _call(self, number: Any, line: bytes) -> None:
        async def deliver(response: Response) -> None:
            await response.gather()
            if response.status >= 400 and not response.says(b'"jsonrpc"'):
                await self._send(TO_CLIENT, _error(number, _INTERNAL_ERROR, response.text()))
            else:
                await self._send(TO_CLIENT, b"".join([chunk async for chunk in response.chunks()]))

        request = Request(
            method="POST", target="/", headers=[("Content-Type", "application/json")], body=line
        )
        with contextlib.suppress(OSError):
            try:
                await self._serve(self._route, request, self, deliver)
            except Disconnect:
                # Closed pipes would outlive the fault: a client does not start its server again.
                await self._send(TO_CLIENT, _error(number, _CONNECTION_CLOSED, "Connection closed"))

    async def forward(self, request: Request) -> Response:
        if self._wrapper.is_closing():
            raise NotSent("the MCP server has ended")
        message = parse_json(request.body)
        reply: asyncio.Future[bytes] = asyncio.get_running_loop().create_future()
        self._awaited[reply] = json.dumps(message.get("id") if isinstance(message, dict) else None)
        try:
            await self._send(TO_SERVER, request.body)
            return json_response(200, await reply)
        finally:
            del self._awaited[reply]

    async def _send(self, direction: bytes, message: bytes) -> None:
        # An empty line would tell the wrapper that the pipe has ended.
        await write(direction + (message.replace(b"\n", b" ") or b" ") + b"\n", self._wrapper)


def _error(number: Any, code: int, message: str) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": number, "error": {"code": code, "message": message}}).encode()
