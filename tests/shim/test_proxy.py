"""Routes by host, with real clients that know only the variables that a stage gives an agent."""

import asyncio
import contextlib
import os
import shutil
import ssl
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import httpx
import pytest
import requests
from aiohttp import web

from chaos_agents.base.errors import CannotRun
from chaos_agents.control.certificates import new_authority, operator_tls
from chaos_agents.control.proxying import PROXY_VARIABLES, is_exempt, through_the_shim
from chaos_agents.control.setup import ORIGINAL_PREFIX, ProxySetup
from chaos_agents.history.events import Call
from chaos_agents.shim.streams import splice
from chaos_agents.stages.local.ports import LOOPBACK, free_port, url_of
from tests.support.shims import PATIENCE, running_shim, serving

SWAP = {"match": {"route": "search"}, "inject": {"corrupt": {"replace": {"from": "North", "to": "South"}}}}
AUTHORITY = new_authority()


def tls(*names):
    return operator_tls(AUTHORITY, names or ["localhost"])


def by_name(server):
    return server.url.replace(LOOPBACK, "localhost")


@pytest.fixture
def proxying(tmp_path, monkeypatch):
    """Starts a shim for an agent that trusted a private CA, and gives this process the agent's variables."""
    (tmp_path / "own.pem").write_text(AUTHORITY.key + AUTHORITY.certificate)
    own = dict.fromkeys(["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"], str(tmp_path / "own.pem"))
    for name in PROXY_VARIABLES:
        monkeypatch.delenv(name, raising=False)

    def start(host, trust=own, **options):
        proxy = ProxySetup(port=free_port(), hosts={"search": host}, folder=str(tmp_path / "trust"))
        for name, value in through_the_shim(proxy.port, proxy.folder, [host, "localhost"], "").items():
            monkeypatch.setenv(name, value)
        return running_shim(proxy=proxy, trust=trust, **options)

    return start


async def with_httpx(url):
    async with httpx.AsyncClient(timeout=PATIENCE) as client:
        return (await client.post(url, json={"region": "North"})).text


async def with_requests(url):
    return (await asyncio.to_thread(requests.post, url, json={"region": "North"}, timeout=PATIENCE)).text


async def with_aiohttp(url):
    # As strict as Python 3.13 is by default.
    context = ssl.create_default_context()
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    async with (
        aiohttp.ClientSession(trust_env=True) as client,
        client.post(url, json={"region": "North"}, ssl=context) as reply,
    ):
        return await reply.text()


async def with_curl(url, *options):
    if not shutil.which("curl"):
        pytest.skip("needs curl")
    body = ["-H", "Content-Type: application/json", "-d", '{"region": "North"}']
    command = ["curl", "-sS", *options, *body, url]
    return (await asyncio.to_thread(subprocess.check_output, command, timeout=PATIENCE)).decode()


async def always_tunnelling(url):
    """As Node does it, for plain HTTP too."""
    return await with_curl(url, "--proxytunnel")


@pytest.mark.parametrize("is_tls", [False, True], ids=["http", "https"])
@pytest.mark.parametrize("post", [with_httpx, with_requests, with_aiohttp, with_curl, always_tunnelling])
async def test_a_fault_reaches_a_listed_host_and_no_other(proxying, post, is_tls):
    async with (
        serving(tls=tls() if is_tls else None) as search,
        serving(tls=tls() if is_tls else None) as other,
        proxying(urlsplit(by_name(search)).netloc) as shim,
    ):
        await shim.arm(SWAP | {"match": {}})
        assert "South" in await post(by_name(search) + "/find?q=a%26b")
        assert "North" in await post(by_name(other) + "/find")
        await shim.undo()
        assert "North" in await post(by_name(search))
        await shim.finish()
    assert [(call.route, call.path) for call in shim.seen(Call)] == [("search", "/find"), ("search", "/")]
    assert search.received[0].target == "/find?q=a%26b"
    assert search.received[0].headers["Host"] == urlsplit(by_name(search)).netloc
    assert shim.joined.routes == ("search",)


async def test_one_connection_may_carry_plain_requests_for_several_hosts(proxying):
    async with serving() as search, serving() as other, proxying(urlsplit(by_name(search)).netloc) as shim:
        await shim.arm(SWAP)
        reader, writer = await asyncio.open_connection(LOOPBACK, shim.setup.proxy.port)
        for server, expected in ((other, b"North"), (search, b"South"), (other, b"North")):
            head = f"POST {by_name(server)}/ HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\n"
            writer.write(f'{head}Content-Length: 9\r\n\r\n["North"]'.encode())
            assert expected in await reader.readuntil(b"]")
        writer.close()
    assert (len(search.received), len(other.received)) == (1, 2)


async def test_routes_that_keep_their_urls_on_one_host_are_told_apart_by_path(tmp_path, monkeypatch):
    proxy = ProxySetup(port=free_port(), hosts={}, urls={"a": "A", "b": "B"}, folder=str(tmp_path))
    async with serving() as gateway:
        monkeypatch.setenv("A", f"{gateway.url}/tools")
        monkeypatch.setenv("B", f"{gateway.url}/tools/b/")
        async with running_shim(proxy=proxy) as shim:
            for path in ("/tools/b?x", "/tools/bb", "/tools/b/c"):
                await shim.http.get(gateway.url + path, proxy=url_of(proxy.port))
            assert [call.route for call in await shim.calls(3)] == ["b", "a", "b"]


async def test_python_gets_back_the_path_that_its_image_had(tmp_path, monkeypatch):
    (app := tmp_path / "app").mkdir()
    (app / "sitecustomize.py").write_text("print('its own')")
    monkeypatch.setenv(f"{ORIGINAL_PREFIX}PYTHONPATH", str(app))
    proxy = ProxySetup(
        port=free_port(), hosts={"a": "a.test"}, hides_python_path=True, folder=str(tmp_path / "trust")
    )
    async with running_shim(proxy=proxy, join=False):
        code = "import os; print(os.environ['PYTHONPATH'])"
        said = subprocess.check_output(
            [sys.executable, "-c", code], env={"PYTHONPATH": proxy.folder}, text=True
        )
    assert said.splitlines() == ["its own", f"{proxy.folder}:{app}"]


async def test_an_unlisted_host_shows_its_own_certificate(proxying):
    only_its_own = ssl.create_default_context(cadata=AUTHORITY.certificate)
    async with (
        serving(tls=tls()) as search,
        serving(tls=tls()) as other,
        proxying(urlsplit(search.url).netloc) as shim,
        httpx.AsyncClient(verify=only_its_own, proxy=url_of(shim.setup.proxy.port)) as client,
    ):
        assert (await client.get(other.url)).status_code == 200
        with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
            await client.get(search.url)


async def test_an_upstream_that_the_agent_did_not_trust_gets_no_call(proxying):
    async with (
        serving(tls=operator_tls(new_authority(), ["localhost"])) as search,
        proxying("localhost") as shim,
    ):
        with pytest.raises(httpx.TransportError):
            await with_httpx(search.url)
        (call,) = await shim.calls()
    assert search.received == []
    assert "certificate verify failed" in call.detail


async def test_a_restarted_shim_is_still_trusted_by_the_running_agent(proxying):
    async with serving(tls=tls()) as search:
        async with proxying("localhost", join=False):
            read_at_start = ssl.create_default_context()
        async with proxying("localhost", join=False), httpx.AsyncClient(verify=read_at_start) as client:
            assert (await client.get(search.url)).status_code == 200


async def test_each_bundle_holds_what_its_variable_held_and_no_key(proxying, tmp_path):
    def bundle(variable):
        return Path(os.environ[variable]).read_text()

    async with proxying("localhost", {"REQUESTS_CA_BUNDLE": str(tmp_path / "own.pem")}, join=False):
        assert AUTHORITY.certificate in bundle("REQUESTS_CA_BUNDLE")
        assert "PRIVATE" not in bundle("REQUESTS_CA_BUNDLE")
        assert bundle("REQUESTS_CA_BUNDLE").count("BEGIN") == 2
        assert bundle("NODE_EXTRA_CA_CERTS").count("BEGIN") == 1
        assert bundle("SSL_CERT_FILE").count("BEGIN") > 100, "the public roots"


@contextlib.asynccontextmanager
async def company_proxy(monkeypatch, server, status=200):
    """The only way to any name: whatever is asked for, it leads to this server."""
    heads = []

    async def relay(reader, writer):
        heads.append(head := await reader.readuntil(b"\r\n\r\n"))
        upstream = await asyncio.open_connection(LOOPBACK, urlsplit(server.url).port)
        if head.startswith(b"CONNECT"):
            writer.write(b"HTTP/1.1 %d Said\r\n\r\n" % status)
        else:
            upstream[1].write(head)
        await splice((reader, writer), upstream)

    proxy = await asyncio.start_server(relay, LOOPBACK, 0)
    for name in ("HTTP_PROXY", "https_proxy"):
        monkeypatch.setenv(
            ORIGINAL_PREFIX + name, f"me:p%40ss@{LOOPBACK}:{proxy.sockets[0].getsockname()[1]}"
        )
    with contextlib.closing(proxy):
        yield heads


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_the_agents_own_proxy_is_kept_for_every_call(proxying, monkeypatch, scheme):
    names = ["search.example", "other.example", "llm.example"]
    async with (
        serving(tls=tls(*names) if scheme == "https" else None) as server,
        company_proxy(monkeypatch, server) as heads,
        proxying("search.example", routes={"llm": f"{scheme}://llm.example"}) as shim,
    ):
        await shim.arm(SWAP)
        assert "South" in await with_httpx(f"{scheme}://search.example")
        assert "North" in await with_httpx(f"{scheme}://other.example")
        assert "North" in await with_httpx(shim.url("llm"))
    asked = "CONNECT {}:443 " if scheme == "https" else "POST http://{}/ "
    for name, head in zip(names, heads, strict=True):
        assert head.startswith(asked.format(name).encode())
        assert b"Proxy-Authorization: Basic bWU6cEBzcw==" in head
    if scheme == "https":
        assert not any("Proxy-Authorization" in each.headers for each in server.received)


async def test_a_refusal_by_the_agents_proxy_is_an_error_that_names_no_password(proxying, monkeypatch):
    async with (
        serving() as server,
        company_proxy(monkeypatch, server, status=407),
        proxying("search.example") as shim,
    ):
        with pytest.raises(httpx.ProxyError, match="502"):
            await with_httpx("https://other.example")
        with pytest.raises(httpx.TransportError):
            await with_httpx("https://search.example")
        (call,) = await shim.calls()
    assert (call.delivery, call.detail) == (
        "unsent",
        "cannot connect to search.example:443: the agent's proxy gave 407",
    )


async def test_a_socks_proxy_stops_the_start(proxying, monkeypatch):
    monkeypatch.setenv(ORIGINAL_PREFIX + "ALL_PROXY", f"socks5://{LOOPBACK}:{free_port()}")
    with pytest.raises(CannotRun, match="not an HTTP proxy"):
        async with proxying("localhost"):
            pass


@pytest.mark.parametrize(
    ("host", "no_proxy", "expected"),
    [
        ("db.team.svc", "a, .svc", True),
        ("db.team.svc", "*.team.svc:443", True),
        ("db.team.svc", "team.svc:80", False),
        ("notteam.svc", "team.svc", False),
        ("10.1.2.3", "10.0.0.0/8", True),
        ("11.1.2.3", "10.0.0.0/8,::1", False),
        ("any", "*", True),
        ("any", "", False),
    ],
)
def test_exemptions_from_the_agents_proxy(host, no_proxy, expected):
    assert is_exempt(host, 443, no_proxy) == expected


def test_the_agent_keeps_its_exemptions_but_for_those_that_hide_a_listed_host():
    variables = through_the_shim(1, "/trust", ["tools.team.svc"], ".svc,.corp.example,*")
    assert variables["no_proxy"] == variables["NO_PROXY"] == "127.0.0.1,localhost,.corp.example"


@pytest.mark.parametrize("line", ["CONNECT nowhere", "CONNECT localhost:99999", "GET /path"])
async def test_a_request_that_names_no_host_and_port_is_refused(proxying, line):
    async with proxying("localhost", join=False) as shim:
        reader, writer = await asyncio.open_connection(LOOPBACK, shim.setup.proxy.port)
        writer.write(f"{line} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        assert await reader.readline() == b"HTTP/1.1 400 Bad Request\r\n"
        writer.close()


async def test_a_websocket_and_an_agent_card_pass_as_they_are(proxying):
    async def peer(request):
        if request.path.endswith("card.json"):
            return web.json_response({"url": f"https://{request.host}/a2a"})
        await (socket := web.WebSocketResponse()).prepare(request)
        await socket.send_str(await socket.receive_str())
        return socket

    async with (
        serving(peer, tls()) as search,
        proxying("localhost") as shim,
        aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=ssl.create_default_context()),
            proxy=url_of(shim.setup.proxy.port),
        ) as client,
    ):
        card = await (await client.get(search.url + "/.well-known/agent-card.json")).json()
        assert card == {"url": search.url + "/a2a"}
        async with client.ws_connect(search.url) as socket:
            await socket.send_str("North")
            assert await socket.receive_str() == "North"


def test_a_shim_without_host_routes_does_not_load_cryptography():
    code = "import sys, chaos_agents.shim.__main__; sys.exit('cryptography' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], timeout=PATIENCE).returncode == 0
