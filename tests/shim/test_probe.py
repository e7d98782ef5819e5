import asyncio
import json
import os
import signal
import socket
import stat
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import pytest

from chaos_agents.shim import probe_client
from chaos_agents.shim.probe_client import RESOURCES, ProbeClient

# Set it to try the probe under another version of Python.
PYTHON = os.environ.get("CHAOS_AGENTS_TEST_PYTHON", sys.executable)
YEARS = 3 * 366 * 86400

# Evaluates each line of its input, on its loop or without one, and prints the result.
AGENT = """
import asyncio, json, os, pickle, resource, sys, threading, time, warnings
from datetime import date, datetime, timezone
from time import time as bound_early

warnings.filterwarnings("ignore", ".*(utcnow|utcfromtimestamp|multi-threaded)")

class Holder:
    clock = time.time

def clocks():
    for _ in range(100):  # Hot enough for the interpreter to cache its lookups.
        moments = [time.time(), time.time_ns() / 1e9, bound_early(), Holder().clock()]
        dates = [datetime.now(), datetime.now(timezone.utc), datetime.utcnow()]
        dates += [datetime.today(), date.today()]
    years = [time.gmtime()[0], time.localtime()[0], int(time.strftime("%Y")), int(time.ctime()[-4:])]
    return moments, years + [each.year for each in dates]

def fork():
    if pid := os.fork():
        return pid
    os.write(2, b"%f\\n" % time.time())
    threading.Event().wait()

async def inner(password="hunter2"):
    await asyncio.Event().wait()

async def outer():
    await inner()

def answer():
    line = sys.stdin.readline()
    if line:
        sys.stdout.write(json.dumps(eval(line), default=repr) + "\\n")
    return line

async def main():
    done = asyncio.Event()
    asyncio.get_running_loop().add_reader(0, lambda: answer() or done.set())
    await done.wait()

if sys.argv[1] == "plain":
    while answer():
        pass
else:
    __import__(sys.argv[1]).run(main())
"""


class Agent:
    def __init__(self, child: asyncio.subprocess.Process) -> None:
        self.child = child
        self.process = psutil.Process(child.pid)

    async def evaluate(self, expression: str) -> Any:
        self.child.stdin.write(expression.encode() + b"\n")
        return json.loads(await asyncio.wait_for(self.child.stdout.readline(), 30))

    async def amount(self, resource: str) -> int:
        if resource == "asyncioTasks":
            return await self.evaluate("len(asyncio.all_tasks())")
        if resource == "memory":
            return self.process.memory_info().rss // 2**20
        return self.process.num_fds() if resource == "descriptors" else self.process.num_threads()

    async def returns_to(self, resource: str, amount: int) -> None:
        async with asyncio.timeout(30):
            while await self.amount(resource) > amount + (4 if resource == "memory" else 0):
                await asyncio.sleep(0.01)

    async def skew(self) -> float:
        """How far its clock is ahead, to the nearest 100 s."""
        return round(await self.evaluate("time.time()") - time.time(), -2)

    async def finish(self) -> tuple[int | None, str]:
        self.child.stdin.close()
        _, errors = await asyncio.wait_for(self.child.communicate(), 30)
        return self.child.returncode, errors.decode()


Start = Callable[..., Awaitable[Agent]]


async def until(condition: Callable[[], object]) -> None:
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


@pytest.fixture
def client(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> ProbeClient:
    monkeypatch.setattr(probe_client, "_TIME_LIMIT", 30)
    client = ProbeClient(tmp_path / ("longer-than-a-socket-path-" * 5))
    client.install()
    return client


@pytest.fixture
async def start(client: ProbeClient, tmp_path: Path) -> AsyncIterator[Start]:
    script = tmp_path / "agent.py"
    script.write_text(AGENT)
    children = []

    async def start(loop: str = "asyncio") -> Agent:
        pipe = asyncio.subprocess.PIPE
        child = await asyncio.create_subprocess_exec(
            *(PYTHON, "-u", "-Werror", script, loop),
            env={"PYTHONPATH": f"{client.folder}:{tmp_path / 'other'}"},
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,
        )
        children.append(child)
        agent = Agent(child)
        await agent.evaluate("0")
        return agent

    yield start
    for child in children:
        if child.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
        await child.communicate()


def connect(client: ProbeClient, agent: Agent, monkeypatch: pytest.MonkeyPatch) -> socket.socket:
    monkeypatch.chdir(client.folder)
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(30)
    connection.connect(f"{agent.child.pid}.sock")
    return connection


@pytest.mark.parametrize("resource", RESOURCES)
async def test_a_leak_grows_and_is_released(client: ProbeClient, start: Start, resource: str) -> None:
    agent = await start()
    before = await agent.amount(resource)
    async with client.leak(resource) as grow:
        assert [await grow(30), await grow(20)] == [30, 50]
        assert await agent.amount(resource) >= before + 49
    assert await agent.amount(resource) < before + 25
    await agent.returns_to(resource, before)
    assert await grow(1) == 0
    assert await agent.finish() == (0, "")


@pytest.mark.parametrize("resource", RESOURCES)
async def test_a_dropped_connection_undoes_its_faults(
    client: ProbeClient, start: Start, resource: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    agent = await start()
    before = await agent.amount(resource)
    with connect(client, agent, monkeypatch) as connection:
        for command in ({"do": "skew", "seconds": 500}, {"do": "leak", "resource": resource, "units": 50}):
            connection.sendall(json.dumps(command).encode() + b"\n")
            assert connection.recv(100)
        assert await agent.amount(resource) >= before + 49
        assert await agent.skew() == 500
    await agent.returns_to(resource, before)
    assert await agent.skew() == 0


async def test_cancellation_releases(client: ProbeClient, start: Start) -> None:
    agent = await start()
    before = agent.process.num_fds()

    async def leak() -> None:
        async with client.leak("descriptors") as grow:
            while True:
                await grow(1 if agent.process.num_fds() < before + 50 else 0)

    task = asyncio.create_task(leak())
    await until(lambda: agent.process.num_fds() >= before + 50)
    task.cancel()
    await asyncio.wait([task])
    await agent.returns_to("descriptors", before)


async def test_a_leak_stops_at_the_limit_of_the_process(client: ProbeClient, start: Start) -> None:
    agent = await start()
    await agent.evaluate("resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))")
    async with client.leak("descriptors") as grow:
        assert 0 < await grow(1000) < 64
        assert agent.process.num_fds() >= 63
        assert await client.stacks()
    assert await client.task_count() == 1


@pytest.mark.parametrize("resource", RESOURCES)
async def test_the_agent_can_exit_during_a_leak(client: ProbeClient, start: Start, resource: str) -> None:
    agent = await start()
    async with client.leak(resource) as grow:
        await grow(5)
        assert await agent.finish() == (0, "")
        assert await grow(5) == 0
    assert not list(client.folder.glob("*.sock"))


@pytest.mark.skipif(sys.executable != PYTHON, reason="needs uvloop")
async def test_tasks_on_uvloop(client: ProbeClient, start: Start) -> None:
    await start("uvloop")
    async with client.leak("asyncioTasks") as grow:
        assert await grow(3) == 3
        assert await client.task_count() == 4
    assert await client.task_count() == 1


async def test_without_a_loop_there_are_no_tasks(client: ProbeClient, start: Start) -> None:
    await start("plain")
    async with client.leak("asyncioTasks") as grow:
        assert await grow(3) == 0
    assert await client.task_count() is None


@pytest.mark.parametrize("seconds", [YEARS, -YEARS])
async def test_skew_moves_every_wall_clock(client: ProbeClient, start: Start, seconds: int) -> None:
    agent = await start()

    async def assert_offset(offset: int) -> None:
        first = time.time() + offset
        moments, years = await agent.evaluate("clocks()")
        last = time.time() + offset
        assert all(first - 1 <= moment <= last + 1 for moment in moments)
        assert set(years) <= {time.gmtime(first - 86400).tm_year, time.gmtime(last + 86400).tm_year}

    await assert_offset(0)
    async with client.skew(seconds) as shifted:
        assert shifted == 1
        await assert_offset(seconds)
        assert time.monotonic() <= await agent.evaluate("time.monotonic()") <= time.monotonic()
        assert await agent.evaluate("time.strftime('%Y', time.gmtime(0))") == "1970"
        assert await agent.evaluate("type(datetime.now()) is datetime is sys.modules['datetime'].datetime")
    await assert_offset(0)
    assert "built-in" in await agent.evaluate("datetime.now")
    assert await agent.evaluate("pickle.loads(pickle.dumps(time.time)) is time.time")
    assert await agent.finish() == (0, "")


async def test_skews_add_up_and_an_impossible_one_is_refused(client: ProbeClient, start: Start) -> None:
    agent = await start()
    async with client.skew(1000):
        async with client.skew(500), client.skew(1e12) as shifted:
            assert (shifted, await agent.skew()) == (0, 1500)
        assert await agent.skew() == 1000


async def test_stacks_show_where_the_agent_waits(client: ProbeClient, start: Start) -> None:
    agent = await start()
    await agent.evaluate("globals().update(kept=[asyncio.ensure_future(outer()) for _ in range(7)])")
    await agent.evaluate("0")
    async with client.leak("threads") as threads, client.leak("asyncioTasks") as tasks:
        await threads(3)
        await tasks(3)
        stacks = await client.stacks()
    assert [text.splitlines()[0] for text in stacks] == ["1 x thread", "7 x asyncio task", "1 x asyncio task"]
    assert [line.split()[-1] for line in stacks[1].splitlines()[1:]] == ["outer", "inner", "wait"]
    assert f"agent.py:{AGENT.splitlines().index('    await inner()') + 1} in outer" in stacks[1]
    assert not any(word in "".join(stacks) for word in ("hunter2", "await inner", "sitecustomize"))


async def test_a_dump_is_bounded(client: ProbeClient, start: Start) -> None:
    agent = await start()
    source = "async def {0}(): await inner()\nkept.append(asyncio.ensure_future({0}()))"
    await agent.evaluate("globals().update(kept=[])")
    await agent.evaluate(f"any(exec({source!r}.format('f' * 2000 + str(i)), globals()) for i in range(300))")
    assert 50_000 < len("".join(await client.stacks())) < 110_000


async def test_a_forked_child_starts_clean_with_its_own_probe(client: ProbeClient, start: Start) -> None:
    agent = await start("plain")
    before = agent.process.num_fds()
    async with client.leak("descriptors") as grow, client.skew(500):
        await grow(20)
        child = psutil.Process(await agent.evaluate("fork()"))
        assert abs(float(await asyncio.wait_for(agent.child.stderr.readline(), 30)) - time.time()) < 100
        assert child.num_fds() == before
        assert await grow(5) == 30
    async with client.skew(500) as shifted:
        assert shifted == 2


async def test_stale_sockets_are_ignored(client: ProbeClient, start: Start) -> None:
    dead, _, _ = await start(), await start(), await start()
    dead.child.kill()
    await dead.child.wait()
    assert len(list(client.folder.glob("*.sock"))) == 3
    assert await client.task_count() == 2
    assert any(text.startswith("2 x asyncio task") for text in await client.stacks())


async def test_a_frozen_agent_does_not_block(
    client: ProbeClient, start: Start, monkeypatch: pytest.MonkeyPatch
) -> None:
    agent = await start()
    before = agent.process.num_fds()
    async with client.leak("descriptors") as grow:
        await grow(10)
        agent.process.suspend()
        await until(lambda: all(psutil.Process(t.id).status() == "stopped" for t in agent.process.threads()))
        monkeypatch.setattr(probe_client, "_TIME_LIMIT", 0.05)
        assert await grow(10) == 10
        assert (await client.task_count(), await client.stacks()) == (None, [])
    async with client.skew(500) as shifted:
        agent.process.resume()
        await agent.returns_to("descriptors", before)
        assert (shifted, await agent.skew()) == (0, 0)


async def test_a_blocked_loop_is_dumped_and_cleaned_later(client: ProbeClient, start: Start) -> None:
    agent = await start()
    await agent.evaluate("os.write(1, b'0\\n') and sys.stdin.readline()")
    async with client.leak("asyncioTasks") as grow:
        assert await grow(5) == 0
        assert "in answer" in (await client.stacks())[0]
    await agent.evaluate("")
    await agent.returns_to("asyncioTasks", 1)
    assert await agent.finish() == (0, "")


@pytest.mark.parametrize("line", [b"nonsense\n", b"[]\n", b'{"do": "dance"}\n', b"x" * 4096])
async def test_a_bad_command_only_ends_its_connection(
    client: ProbeClient, start: Start, line: bytes, monkeypatch: pytest.MonkeyPatch
) -> None:
    agent = await start()
    with connect(client, agent, monkeypatch) as connection:
        connection.sendall(line)
        assert connection.recv(100) == b""
    assert await client.task_count() == 1
    assert await agent.finish() == (0, "")


@pytest.mark.parametrize(
    ("ending", "complaint"),
    [
        ("", ""),
        ("raise KeyError('its own bug')", "its own bug"),
        ("me = sys.modules.pop(__name__); import sitecustomize; sys.modules[__name__] = me", ""),
    ],
    ids=["plain", "broken", "chaining back"],
)
async def test_another_sitecustomize_runs_once(
    client: ProbeClient, start: Start, tmp_path: Path, ending: str, complaint: str
) -> None:
    (tmp_path / "other").mkdir()
    (tmp_path / "other/sitecustomize.py").write_text(
        f"import sys\nsys.runs = [*getattr(sys, 'runs', []), __name__]\n{ending}"
    )
    agent = await start()
    assert await agent.evaluate("sys.runs") == ["sitecustomize"]
    assert await client.task_count() == 1
    assert agent.process.num_threads() == 2
    code, errors = await agent.finish()
    assert (code, bool(errors)) == (0, bool(complaint))
    assert complaint in errors


async def test_another_user_can_reach_the_probe(client: ProbeClient, start: Start) -> None:
    agent = await start()
    paths = (client.folder, client.folder / "sitecustomize.py", client.folder / f"{agent.child.pid}.sock")
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o1777, 0o644, 0o666]


async def test_without_a_probed_process_nothing_happens(tmp_path: Path) -> None:
    client = ProbeClient(tmp_path / "absent")
    async with client.leak("memory") as grow, client.skew(5) as shifted:
        assert (await grow(1), shifted, await client.task_count(), await client.stacks()) == (0, 0, None, [])
    with pytest.raises(ValueError, match="cannot leak 'oil'"):
        async with client.leak("oil"):
            pass


def test_it_is_inert_under_another_name() -> None:
    real = time.time
    from chaos_agents.shim.probe import sitecustomize

    assert time.time is real
    assert not list(Path(sitecustomize.FOLDER).glob("*.sock"))
