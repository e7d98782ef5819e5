"""A database URL that the agent keeps, with the shim's /etc/hosts leading it to the route."""

import asyncio
import contextlib
import socket
import sys
from dataclasses import replace

import psycopg
import pytest

from chaos_agents.control.setup import AGENT_SECRET_PREFIX, ORIGINAL_PREFIX, HostsSetup, RouteSetup
from chaos_agents.engine.planning import obstacles
from chaos_agents.spec.files import parse_campaign
from chaos_agents.stages.local.ports import LOOPBACK, free_port
from tests.support.campaigns import campaign
from tests.support.shims import running_shim

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="pods run on Linux")

HOST = "db.planted.test"
OWN_HOSTS = f"# managed\n127.0.0.1\tlocalhost proxy\n10.0.0.5\tagent-0\n10.0.0.9\t{HOST} other\n"


@pytest.fixture
def pod(tmp_path, monkeypatch):
    """Starts a shim with a route for each URL. To the shim, HOST is on loopback."""
    look_up = socket.getaddrinfo
    monkeypatch.setattr(
        socket,
        "getaddrinfo",
        lambda host, *rest, **more: look_up(LOOPBACK if host == HOST else host, *rest, **more),
    )
    (tmp_path / "own").write_text(OWN_HOSTS)

    def start(taken=(), default=None, **urls):
        routes = []
        for name, url in urls.items():
            monkeypatch.setenv(variable := ORIGINAL_PREFIX + name, url)
            settings = {
                "protocol": "tcp",
                "by_alias": True,
                "upstream_variable": variable,
                "fallback": default,
            }
            routes.append(RouteSetup(name=name, port=free_port(), **settings))
        hosts = HostsSetup(file=str(tmp_path / "hosts"), original=str(tmp_path / "own"), taken_ports=[*taken])
        return running_shim(wired=routes, hosts=hosts)

    return start


def addresses_of(tmp_path, name=HOST):
    lines = map(str.split, (tmp_path / "hosts").read_text().splitlines())
    return [address for address, *names in lines if name in names]


@contextlib.asynccontextmanager
async def greeting(word):
    async def greet(reader, writer):
        await reader.read(1)
        writer.write(word)
        writer.close()

    async with await asyncio.start_server(greet, LOOPBACK, free_port()) as server:
        yield server.sockets[0].getsockname()[1]


async def heard(address, port):
    reader, writer = await asyncio.open_connection(address, port)
    with contextlib.closing(writer):
        writer.write(b"?")
        return await reader.read()


async def test_the_agents_hosts_lead_to_the_route_and_keep_all_else(pod, tmp_path):
    async with greeting(b"db") as port, pod(db=f"postgres://app:word@{HOST.upper()}:{port}/app\n") as shim:
        (address,) = addresses_of(tmp_path)
        assert await heard(address, port) == b"db"
        assert [call.route for call in await shim.calls(1)] == ["db"]
        assert (shim.link.status.obstacles, shim.link.status.upstreams) == ([], [HOST])
        bypasses = shim.inside._agent.bypasses
        bypasses.note(address, port)
        assert await bypasses.so_far() == ()
    kept = [addresses_of(tmp_path, name) for name in ("localhost", "agent-0", "other")]
    assert kept == [[LOOPBACK], ["10.0.0.5"], ["10.0.0.9"]]


async def test_each_port_of_a_host_goes_on_working(pod, tmp_path, monkeypatch):
    async with greeting(b"one") as one, greeting(b"two") as two, greeting(b"unwired") as unwired:
        monkeypatch.setenv(f"{AGENT_SECRET_PREFIX}DIRECT_URL", f"postgres://app@{HOST}:{unwired}/app")
        async with pod(one=f"redis://{HOST}:{one}", two=f"{HOST}:{two}") as shim:
            (address,) = addresses_of(tmp_path)
            assert [await heard(address, port) for port in (unwired, one, two)] == [
                b"unwired",
                b"one",
                b"two",
            ]
            assert [call.route for call in await shim.calls(2)] == ["one", "two"]


async def test_a_shim_that_restarts_keeps_the_file_that_the_agent_has_mounted(pod, tmp_path):
    async with greeting(b"db") as port:
        async with pod(db=f"redis://{HOST}:{port}"):
            (tmp_path / "mounted").hardlink_to(tmp_path / "hosts")
            await heard(*(earlier := (*addresses_of(tmp_path), port)))
        async with pod(db="$(UNSET)", default=f"redis://{HOST}:{port}"):
            assert (tmp_path / "mounted").samefile(tmp_path / "hosts") and await heard(*earlier) == b"db"


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgres://app:planted@127.0.0.1/app", "its host is an IP address"),
        ("redis://:planted@[::1]:6379", "its host is an IP address"),
        ("redis://localhost", "the pod itself"),
        ("redis://proxy", "the pod itself"),
        ("host=planted port=5432", "no URL with one host"),
        ("postgres://planted:1,b:2/app", "no URL with one host"),
        (f"postgres://{HOST}/app?host=planted", "no URL with one host"),
        ("", "its variable is not set"),
        (f"redis://{HOST}:8080", "a container of the pod listens on its port"),
    ],
)
async def test_what_cannot_work_leaves_the_agent_alone_and_stops_a_run(pod, tmp_path, url, cause):
    async with pod(db=url, taken=[8080]) as shim:
        spec = parse_campaign("test", campaign()).spec
        (told,) = obstacles(spec, {"agent-0": shim.link.status, "agent-1": shim.link.status})
    assert told.startswith("agent: The route db would see no calls") and cause in told
    assert "planted" not in told and (tmp_path / "hosts").read_text() == OWN_HOSTS


async def test_a_port_that_is_in_use_and_two_routes_to_one_server_are_obstacles(pod, tmp_path):
    with socket.create_server(("127.77.0.1", free_port())) as holder:
        async with pod(db=f"{HOST}:{holder.getsockname()[1]}") as shim:
            assert "Address already in use" in shim.link.status.obstacles[0]
            assert (tmp_path / "hosts").read_text() == OWN_HOSTS
    url = f"redis://{HOST}:{free_port()}"
    async with pod(broker=f"{url}/0", results=f"{url}/1") as shim:
        assert "the route broker has the same host and port" in shim.link.status.obstacles[0]


@pytest.mark.system
async def test_a_real_client_keeps_its_login_and_tls_and_meets_a_fault(pod, tmp_path, secure_postgres):
    async with pod(db=replace(secure_postgres, host=HOST).verified_url) as shim:
        # The server's certificate is for localhost, and `hostaddr` stands in for the look-up.
        url, (address,) = replace(secure_postgres, host="localhost").verified_url, addresses_of(tmp_path)
        async with await psycopg.AsyncConnection.connect(url, hostaddr=address, autocommit=True) as client:
            assert await (await client.execute("SELECT 1")).fetchone() == (1,)
            await shim.arm({"match": {"route": "db", "traffic": "all"}, "inject": {"drop": {}}})
            with pytest.raises(psycopg.OperationalError):
                await client.execute("SELECT 1")
