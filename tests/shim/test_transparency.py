"""The same bytes go to a bare socket directly and through the shim, and both ends must see the same."""

import asyncio
import contextlib
import gzip
import random
import string
from dataclasses import dataclass
from urllib.parse import urlsplit

import pytest

from chaos_agents.protocols.messages import BODY_LIMIT
from chaos_agents.stages.local.ports import free_port
from tests.support.shims import PATIENCE, running_shim

# They describe a connection, or say where the body ends.
FRAMING = {"connection", "transfer-encoding", "content-length"}
TARGETS = [
    "/",
    "/a//b/../c/.",
    "/%2f%2F%7e~;v=1",
    "/q?a=1&a=2&b=%20+&c",
    "/%E2%82?x=%zz",
    "/v1/chat/completions",
]
NAMES = ["X-A", "x-a", "Accept", "Cookie", "Set-Cookie", "Authorization", "Location", "User-Agent", "x_odd.1"]
TYPES = ["application/json", "text/event-stream", "text/plain", "application/x-www-form-urlencoded"]
NEVER_MATCHES = [
    {"name": "a", "match": {"contains": "no body holds this"}, "inject": {"drop": {}}},
    {"name": "b", "match": {"contains": "no body holds this"}, "inject": {"dropReply": {}}},
]


@dataclass
class Seen:
    line: str
    headers: list[tuple[str, str]]
    body: bytes

    def header(self, name):
        return next((value for key, value in self.headers if key.lower() == name), None)

    def essence(self):
        kept = [(name.lower(), value) for name, value in self.headers if name.lower() not in FRAMING]
        return self.line, kept, self.body


async def read_message(reader, has_body=True):
    line, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split("\r\n")[:-2]
    seen = Seen(
        line, [(name, value.strip()) for name, _, value in (row.partition(":") for row in lines)], b""
    )
    if has_body and seen.header("transfer-encoding"):
        while size := int(await reader.readline(), 16):
            seen.body += (await reader.readexactly(size + 2))[:-2]
        while (trailer := await reader.readline()) != b"\r\n":
            seen.headers.append(("(trailer)", trailer))
    elif has_body:
        seen.body = await reader.readexactly(int(seen.header("content-length") or 0))
    return seen


async def write_pieces(writer, pieces):
    for piece in pieces:
        writer.write(piece)
        await writer.drain()
        for _ in range(3):  # Lets the other end read this piece alone.
            await asyncio.sleep(0)


class BareUpstream:
    """Answers each request with the pieces in `reply`. `None` among them closes the connection."""

    def __init__(self):
        self.reply, self.seen, self.connections = [], [], 0

    async def serve(self, reader, writer):
        self.connections += 1
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError), contextlib.closing(writer):
            while True:
                self.seen.append(await read_message(reader))
                await write_pieces(writer, filter(None, self.reply))
                if None in self.reply:
                    return


@pytest.fixture
async def upstream():
    bare = BareUpstream()
    async with await asyncio.start_server(bare.serve, "127.0.0.1", 0, limit=2**20) as server:
        bare.host = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        bare.url = f"http://{bare.host}"
        yield bare


@contextlib.asynccontextmanager
async def connection(url):
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port, limit=2**20)
    with contextlib.closing(writer):
        async with asyncio.timeout(PATIENCE):
            yield reader, writer


def cut_up(chance, data):
    cuts = sorted(chance.sample(range(len(data) + 1), min(len(data), chance.randrange(6))))
    return [data[a:b] for a, b in zip([0, *cuts], [*cuts, len(data)], strict=True) if a < b]


def random_message(chance, line, headers=(), has_body=True, sends_body=True):
    headers = list(headers)
    for name in chance.choices(NAMES, k=chance.randrange(6)):
        value = chance.choices(string.ascii_letters + ' ;=,"/é\x85\xff', k=chance.choice([0, 5, 40, 12_000]))
        headers.append((name, "".join(value).strip()))
    body = chance.choice(
        [
            b"",
            b'{"a":  1.0, "b": "\\u00e9"}',
            b"data: x\r\n\r\n",
            chance.randbytes(chance.choice([9, 70_000])),
        ]
    )
    if chance.random() < 0.6:
        headers.append(("Content-Type", chance.choice(TYPES)))
    if encoding := chance.choice([None, None, "gzip", "br"]):
        headers.append(("Content-Encoding", encoding))
        body = gzip.compress(body, mtime=0) if chance.random() < 0.7 else body
    if not has_body:
        body = b""
    elif sends_body and chance.random() < 0.5:
        headers.append(("Transfer-Encoding", "chunked"))
        body = b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in cut_up(chance, body))
        body += chance.choice([b"0\r\n\r\n", b"0\r\nX-Sum: caf\xe9\r\nX-Sum: 2\r\n\r\n"])
    else:
        headers.append(("Content-Length", str(len(body))))
    head = "\r\n".join([line, *(f"{name}: {value}" for name, value in headers), "", ""])
    return cut_up(chance, head.encode("latin-1") + (body if sends_body else b""))


@pytest.mark.parametrize("state", ["idle", "recording", "armed"])
@pytest.mark.parametrize("route", ["tools", "inbound"])
async def test_random_calls_arrive_as_they_do_directly(upstream, route, state):
    async with (
        running_shim({"tools": upstream.url}, inbound=upstream.url, join=state != "idle") as shim,
        connection(upstream.url) as direct,
        connection(shim.url(route)) as shimmed,
    ):
        if state == "armed":
            await shim.arm(
                *({**fault, "match": {**fault["match"], "route": route}} for fault in NEVER_MATCHES)
            )
        for number in range(60):
            seed = f"{route} {state} {number}"
            chance = random.Random(seed)
            method = chance.choice(["GET", "POST", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"])
            status = chance.choice(
                ["200 OK", "200 Fine", "204 No Content", "302 Found", "304 Same", "503 Busy"]
            )
            request = random_message(
                chance,
                f"{method} {chance.choice(TARGETS)} HTTP/1.1",
                [("Host", upstream.host)],
                has_body=method != "HEAD" and chance.random() < 0.8,
            )
            may_have_body = status[:3] not in ("204", "304")
            upstream.reply = random_message(chance, f"HTTP/1.1 {status}", (), may_have_body, method != "HEAD")
            replies = []
            for reader, writer in (direct, shimmed):
                await write_pieces(writer, request)
                replies.append(await read_message(reader, may_have_body and method != "HEAD"))
            for plain, through in (upstream.seen[-2:], replies):
                assert through.essence() == plain.essence(), seed
                if plain.body and plain.header("content-length"):
                    assert through.header("content-length") == plain.header("content-length"), seed
        assert len(upstream.seen) == 120
        assert upstream.connections == 2


async def test_no_header_is_added_and_spelling_is_kept(upstream):
    upstream.reply = [b"HTTP/1.1 200 OK\r\nx-LOW: 1\r\nContent-Length: 2\r\n\r\nhi"]
    async with running_shim({"tools": upstream.url}) as shim, connection(shim.url()) as (reader, writer):
        writer.write(b"POST / HTTP/1.1\r\nHost: shim\r\nx-UP: 1\r\nContent-Length: 2\r\n\r\nho")
        assert await reader.readuntil(b"hi") == upstream.reply[0]
    assert upstream.seen[0].headers == [("Host", upstream.host), ("x-UP", "1"), ("Content-Length", "2")]


@pytest.mark.parametrize("method", [b"GET", b"PUT", b"POST"])
async def test_a_call_that_breaks_on_a_kept_connection_is_not_sent_again(upstream, method):
    request = b"%b / HTTP/1.1\r\nHost: shim\r\n\r\n" % method
    async with running_shim({"tools": upstream.url}) as shim, connection(shim.url()) as (reader, writer):
        upstream.reply = [b"HTTP/1.1 204 No Content\r\n\r\n"]
        writer.write(request)
        await read_message(reader)
        upstream.reply = [None]
        writer.write(request)
        assert await reader.read() == b""
        assert [call.delivery for call in await shim.calls(2)] == ["acknowledged", "unknown"]
    assert (len(upstream.seen), upstream.connections) == (2, 1)


@pytest.mark.parametrize("faults", [[], NEVER_MATCHES], ids=["passing", "held"])
@pytest.mark.parametrize(
    "framing", [b"Content-Length: 99\r\n\r\n", b"Transfer-Encoding: chunked\r\n\r\n63\r\n"]
)
async def test_a_cut_reply_is_cut_at_the_same_place(upstream, framing, faults):
    upstream.reply = [b"HTTP/1.1 200 OK\r\n" + framing + b"the start", None]
    async with running_shim({"tools": upstream.url}) as shim, connection(shim.url()) as (reader, writer):
        await shim.arm(*faults)
        writer.write(b"GET / HTTP/1.1\r\nHost: shim\r\n\r\n")
        assert (await reader.read()).rstrip().endswith(b"the start")
        (call,) = await shim.calls()
    assert (call.status, call.upstream_status) == (0, 200)


@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nhi",
        b"Content-Length: +2\r\n\r\nhi",
        b"Content-Length : 2\r\n\r\nhi",
        b"Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n",
        b"Transfer-Encoding: chunked\r\n\r\n0x2\r\nhi\r\n0\r\n\r\n",
        b"Transfer-Encoding: chunked\r\n\r\n1\r\nhi\r\n0\r\n\r\n",
        b"X-A: 1\nX-B: 2\r\n\r\n",
        b"X-A: 1\rX-B: 2\r\n\r\n",
        b"X-A: 1\r\n folded\r\n\r\n",
    ],
)
async def test_a_request_whose_end_is_in_doubt_is_refused(upstream, rest):
    async with (
        running_shim({"tools": upstream.url}, join=False) as shim,
        connection(shim.url()) as (reader, writer),
    ):
        writer.write(b"POST / HTTP/1.1\r\nHost: shim\r\n" + rest)
        assert (await reader.read()).startswith(b"HTTP/1.1 400 ")
    assert upstream.connections == 0


async def test_an_old_caller_and_an_old_upstream_get_bodies_that_end_with_the_connection(upstream):
    upstream.reply = [b"HTTP/1.0 200 OK\nX-A: one\n two\n\n", b"to the ", b"end", None]
    async with running_shim({"tools": upstream.url}) as shim, connection(shim.url()) as (reader, writer):
        writer.write(b"GET / HTTP/1.0\r\n\r\n")
        assert (
            await reader.read() == b"HTTP/1.1 200 OK\r\nX-A: one two\r\nConnection: close\r\n\r\nto the end"
        )


async def test_requests_that_are_sent_together_are_answered_in_turn(upstream):
    upstream.reply = [b"HTTP/1.1 204 No Content\r\n\r\n"]
    offer = b"Connection: Upgrade\r\nUpgrade: h2c\r\n"
    async with running_shim({"tools": upstream.url}) as shim, connection(shim.url()) as (reader, writer):
        writer.write(
            b"".join(b"PUT / HTTP/1.1\r\n%bContent-Length: 1\r\n\r\n%d" % (offer, n) for n in range(3))
        )
        assert [(await read_message(reader)).line[9:12] for _ in range(3)] == ["204"] * 3
    assert [seen.body for seen in upstream.seen] == [b"0", b"1", b"2"]


async def test_an_agent_that_listens_only_on_ipv6_is_reached(upstream):
    upstream.reply = [b"HTTP/1.1 204 No Content\r\n\r\n"]
    try:
        server = await asyncio.start_server(upstream.serve, "::1", free_port())
    except OSError:
        pytest.skip("needs IPv6 on loopback")
    url = f"http://[::1]:{server.sockets[0].getsockname()[1]}"
    async with server, running_shim(inbound=url, health="/health") as shim:
        assert (await shim.post(route="inbound")).status == 204
        assert await shim.inside._agent.is_healthy()


async def test_a_close_is_noticed_on_either_side_after_a_large_body(upstream):
    large = b"Content-Length: 20000\r\n\r\n" + bytes(20_000)
    async with running_shim({"tools": upstream.url}) as shim, connection(shim.url()) as (reader, writer):
        upstream.reply = [b"HTTP/1.1 200 OK\r\n" + large, None]
        for count in (1, 2):
            writer.write(b"GET / HTTP/1.1\r\n\r\n")
            await read_message(reader)
            await shim.calls(count)
        await shim.arm({"inject": {"hang": {}}})
        writer.write(b"POST / HTTP/1.1\r\n" + large)
        await shim.holding("hang")
        writer.close()
        assert [call.detail for call in await shim.calls(3)] == ["", "", "the caller left"]


async def test_expect_is_answered(upstream):
    upstream.reply = [b"HTTP/1.1 204 No Content\r\n\r\n"]
    async with running_shim({"tools": upstream.url}) as shim, connection(shim.url()) as (reader, writer):
        writer.write(b"PUT / HTTP/1.1\r\nHost: shim\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n")
        assert (await read_message(reader)).line == "HTTP/1.1 100 Continue"
        writer.write(b"hi")
        assert (await read_message(reader)).line == "HTTP/1.1 204 No Content"
    assert upstream.seen[0].body == b"hi"


async def test_a_full_url_as_the_target_leads_only_to_the_routes_upstream(upstream):
    upstream.reply = [b"HTTP/1.1 204 No Content\r\n\r\n"]
    async with running_shim({"tools": upstream.url}) as shim, connection(shim.url()) as (reader, writer):
        writer.write(f"GET {shim.control_url}/orders?a=1 HTTP/1.1\r\nHost: shim\r\n\r\n".encode())
        await read_message(reader)
    assert upstream.seen[0].line == "GET /orders?a=1 HTTP/1.1"


@pytest.mark.parametrize("phase", ["request", "response"])
async def test_a_body_past_the_limit_passes_unedited_and_is_reported(upstream, phase):
    large = b"north " * (BODY_LIMIT // 6 + 100_000)
    sent, answer = (large, b"ok") if phase == "request" else (b"ok", large)
    upstream.reply = [b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(answer), answer]
    async with running_shim({"tools": upstream.url}) as shim, connection(shim.url()) as (reader, writer):
        corrupt = {"corrupt": {"replace": {"from": "north", "to": "south"}}}
        await shim.arm({"match": {"phase": phase}, "inject": corrupt})
        writer.write(b"POST / HTTP/1.1\r\nHost: shim\r\nContent-Length: %d\r\n\r\n%b" % (len(sent), sent))
        is_intact = (await read_message(reader)).body == answer and upstream.seen[0].body == sent
        (call,) = await shim.calls()
    assert is_intact
    assert (call.status, call.faults[0].applied, call.faults[0].changed) == (200, True, False)
    assert "larger than 8 MiB" in call.faults[0].note
    assert "larger than 8 MiB" in call.detail
