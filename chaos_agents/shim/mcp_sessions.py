"""Follows what MCP sessions say before a run begins, since faults need it: schemas, and reply streams.

On MCP's older SSE transport a POST gets only 202, and its reply comes on a stream that the client opened
earlier. In a run the shim takes each reply off that stream, shows it to the faults as the reply to its POST,
and puts what they make of it back.
"""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import replace
from urllib.parse import unquote, urljoin

from chaos_agents.base.lookup import parse_json
from chaos_agents.base.waiting import cancel
from chaos_agents.protocols import sse
from chaos_agents.protocols.mcp import Mcp
from chaos_agents.protocols.messages import BODY_LIMIT, Chunks, Disconnect, Headers, Request, Response
from chaos_agents.protocols.reading import documents_of
from chaos_agents.protocols.view import Memory
from chaos_agents.shim.listener import Deliver, path_and_query
from chaos_agents.shim.tap import Tap
from chaos_agents.shim.upstream import Forwarder

Handle = Callable[[Request, Forwarder, Deliver], Awaitable[None]]

_NAMES_ENDPOINT = re.compile(rb"event: ?endpoint")
_ACCEPTED = 202


class McpSessions:
    """Those of one route."""

    def __init__(self) -> None:
        self.memory = Memory()
        self.by_endpoint: dict[str, _Session] = {}

    async def serve(
        self,
        handle: Handle,
        request: Request,
        upstream: Forwarder,
        deliver: Deliver,
        moved: Callable[[str], str],
        is_in_run: bool,
    ) -> None:
        if request.method == "GET" and sse.MEDIA_TYPE in request.header("accept"):
            session = _Session(self, request, upstream, moved)
            try:
                await handle(request, session, lambda response: deliver(session.with_replies(response)))
            finally:
                await session.close()
        elif is_in_run and self.by_endpoint and (known := self.by_endpoint.get(unquote(request.target))):
            await known.post(handle, request, upstream, deliver)
        elif len(request.body) < 4096 and b'"tools/list"' in request.body:
            await handle(request, upstream, lambda response: self._learn(request, response, deliver))
        else:
            await handle(request, upstream, deliver)

    async def _learn(self, request: Request, response: Response, deliver: Deliver) -> None:
        tap = Tap(response, protocol := Mcp(request, self.memory), BODY_LIMIT)
        try:
            await deliver(tap.response)
        finally:
            for document in documents_of(protocol, tap.seen):
                protocol.learn(document)


class _Through(Forwarder):
    def __init__(self, upstream: Forwarder) -> None:
        self._upstream = upstream

    @property
    def credentials(self) -> Headers:
        return self._upstream.credentials


class _Session(_Through):
    """Forwards the GET of any event stream. It is a session only if its first event names an endpoint."""

    def __init__(
        self, route: McpSessions, request: Request, upstream: Forwarder, moved: Callable[[str], str]
    ) -> None:
        super().__init__(upstream)
        self._route = route
        self._request = request
        self._moved = moved
        self._endpoint = ""
        self._awaited: list[tuple[object, asyncio.Future[bytes]]] = []
        self._to_caller: asyncio.Queue[bytes | Disconnect | None] = asyncio.Queue(1)
        self._work: set[asyncio.Task[None]] = set()

    @contextlib.asynccontextmanager
    async def apart(self) -> AsyncIterator[Forwarder]:
        async with self._upstream.apart() as other:
            yield other

    async def forward(self, request: Request) -> Response:
        response = await self._upstream.forward(request)
        return (
            replace(response, body=b"", rest=self._divert(response))
            if _may_be_session(response)
            else response
        )

    def with_replies(self, response: Response) -> Response:
        return (
            replace(response, body=b"", rest=self._merge(response)) if _may_be_session(response) else response
        )

    async def close(self) -> None:
        self._route.by_endpoint.pop(self._endpoint, None)
        await cancel(*self._work)

    async def _divert(self, response: Response) -> Chunks:
        chunks = response.chunks()
        first = await anext(chunks, b"")
        chunks = replace(response, body=first, rest=chunks).chunks()
        if not _NAMES_ENDPOINT.search(first, 0, 256):
            async for chunk in chunks:
                yield chunk
            return
        async for event in sse.events(chunks):
            name, data = sse.parse(event) or ("", b"")
            if name == "endpoint" and not self._endpoint:
                yield self._open(event, data.decode(errors="replace"))
            elif not self._is_awaited(event, data):
                yield event

    def _open(self, event: bytes, url: str) -> bytes:
        with contextlib.suppress(ValueError):
            self._endpoint = unquote(path_and_query(urljoin(self._request.target, url)))
            self._route.by_endpoint[self._endpoint] = self
        return event if (moved := self._moved(url)) == url else sse.with_data(event, moved.encode())

    def _is_awaited(self, event: bytes, data: bytes) -> bool:
        reply = parse_json(data) if self._awaited or b'"outputSchema"' in data else None
        if not isinstance(reply, dict) or "method" in reply:
            return False
        Mcp(self._request, self._route.memory).learn(reply)
        for number, future in self._awaited:
            if number == reply.get("id") and not future.done():
                future.set_result(event)
                return True
        return False

    @contextlib.contextmanager
    def awaiting(self, number: object) -> Iterator[asyncio.Future[bytes]]:
        self._awaited.append(entry := (number, asyncio.get_running_loop().create_future()))
        try:
            yield entry[1]
        finally:
            self._awaited.remove(entry)

    async def _merge(self, response: Response) -> Chunks:
        chunks = response.chunks()
        async for chunk in chunks:
            yield chunk
            if self._endpoint:
                break
        else:
            return
        self._start(self._pump(chunks))
        while isinstance(item := await self._to_caller.get(), bytes):
            yield item
        if item:
            raise item

    async def _pump(self, chunks: Chunks) -> None:
        async for chunk in chunks:
            await self._to_caller.put(chunk)
        # Replies that came before the end are still on their way through the faults.
        for _, future in self._awaited:
            if not future.done():
                future.cancel()
        if calls := self._work - {asyncio.current_task()}:
            await asyncio.wait(calls)
        await self._to_caller.put(None)

    def _start(self, work: Awaitable[None]) -> asyncio.Task[None]:
        async def breaking_the_stream() -> None:
            try:
                await work
            except Disconnect as cause:
                await self._to_caller.put(cause)

        self._work.add(task := asyncio.create_task(breaking_the_stream()))
        task.add_done_callback(self._work.discard)
        return task

    async def post(self, handle: Handle, request: Request, upstream: Forwarder, deliver: Deliver) -> None:
        """Returns once the POST has its own answer, since a client sends nothing else before that."""
        asked = parse_json(request.text())
        if not isinstance(asked, dict) or not {"id", "method"} <= asked.keys():
            await handle(request, upstream, deliver)
            return
        answer: asyncio.Future[Response] = asyncio.get_running_loop().create_future()

        async def carry_out() -> None:
            try:
                async with upstream.apart() as own:
                    posting = _Posting(own, self, asked["id"], answer)
                    await handle(request, posting, lambda response: self._reply(response, answer))
            except Exception as cause:
                if answer.done():
                    raise
                answer.set_exception(cause)
            finally:
                answer.cancel()

        call = self._start(carry_out())
        try:
            await deliver(await answer)
        except asyncio.CancelledError:
            call.cancel()
            raise

    async def _reply(self, response: Response, answer: asyncio.Future[Response]) -> None:
        if not answer.done() and response.status >= 300:
            await response.gather()
            answer.set_result(response)
            return
        if not answer.done():
            answer.set_result(Response(status=_ACCEPTED, headers=[]).with_content(b""))
        if response.media_type != sse.MEDIA_TYPE:
            await response.gather()
            await self._to_caller.put(sse.with_data(b"event: message", response.body))
            return
        has_replied = False
        async for event in sse.events(response.chunks()):
            await self._to_caller.put(event)
            has_replied = True
        if not has_replied:
            await self._to_caller.put(None)


class _Posting(_Through):
    """Answers the caller's POST at once, and gives the faults the reply from the stream."""

    def __init__(
        self, upstream: Forwarder, session: _Session, number: object, answer: asyncio.Future[Response]
    ) -> None:
        super().__init__(upstream)
        self._session = session
        self._number = number
        self._answer = answer

    async def forward(self, request: Request) -> Response:
        with self._session.awaiting(self._number) as reply:
            response = await self._upstream.forward(request)
            await response.gather()
            if response.status >= 300:
                return response
            if not self._answer.done():
                self._answer.set_result(response)
            return Response(status=200, headers=[("Content-Type", sse.MEDIA_TYPE)]).with_content(await reply)


def _may_be_session(response: Response) -> bool:
    is_plain = not response.header("content-encoding") and not response.header("content-length")
    return response.rest is not None and response.media_type == sse.MEDIA_TYPE and is_plain
