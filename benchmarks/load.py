"""The load's own rate, with every task recorded, beside plain Locust with FastHttpUser.

    python -m benchmarks.load

Both send to nginx, on a new connection for each task. A rate is tasks for each second of CPU time.
Exits 1 below the target.
"""

import asyncio
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks import rig
from benchmarks.targets import Targets
from chaos_agents.base.model import SETUP_VARIABLE
from chaos_agents.base.scrubber import Scrubber
from chaos_agents.base.waiting import cancel
from chaos_agents.control.client import ControlClient, Credentials
from chaos_agents.control.messages import LEASE_SECONDS, RENEW_SECONDS, Batch
from chaos_agents.control.setup import ControlSetup
from chaos_agents.engine.masking import EventMasker
from chaos_agents.spec.load import Load
from chaos_agents.stages.local.ports import LOOPBACK, free_port, url_of
from tests.support.campaigns import TASK

TASKS, ROUNDS = 4000, 5
_PLAIN_LOCUST = """
import sys, time, gevent
from locust import FastHttpUser, task
from locust.env import Environment

class Plain(FastHttpUser):
    host = sys.argv[1]

    @task
    def ask(self):
        self.client.post("/ask", json={"number": 21}, headers={"Connection": sys.argv[2]})

runner = Environment(user_classes=[Plain]).create_local_runner()
runner.spawn_users({"Plain": 32})
gevent.sleep(0.5)
sent, spent = runner.stats.num_requests, time.process_time()
gevent.sleep(3)
assert not runner.stats.num_failures
print((runner.stats.num_requests - sent) / (time.process_time() - spent))
"""


async def plain_rate(url: str, connection: str) -> float:
    command = (sys.executable, "-c", _PLAIN_LOCUST, url, connection)
    process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    return float((await process.communicate())[0])


async def renew(client: ControlClient, url: str) -> None:
    """On a busy machine a round outlasts the load's lease."""
    while True:
        await asyncio.sleep(RENEW_SECONDS)
        await client.send("GET", f"{url}/ping", seconds=LEASE_SECONDS)


async def own_rate(url: str, events: list[bytes]) -> float:
    control, client = (
        ControlSetup(host=LOOPBACK, port=free_port(), secret="bench"),
        ControlClient(Credentials("bench")),
    )
    load = Load.model_validate(
        {"rate": 5000, "deadline": "1m", "tasks": [TASK | {"cases": TASK["cases"][:1]}]}
    )
    batch = Batch(
        run=rig.RUN, seed=1, load=load, step="s", cycle=0, purpose="load", first=0, count=TASKS, url=url
    )
    command, variables = (sys.executable, "-m", "chaos_agents.load"), {SETUP_VARIABLE: control.to_json()}
    async with rig.started("load", control.port, *command, **variables) as driver:
        process, correct = psutil.Process(driver.pid), 0
        renewing = asyncio.create_task(renew(client, url_of(control.port)))
        before = sum(process.cpu_times()[:2])
        async for lines in client.lines("POST", f"{url_of(control.port)}/batches", batch):
            correct += sum(b'"grade":["correct"' in line for line in lines)
            events += lines
        await cancel(renewing)
        await client.close()
        assert correct == TASKS
        return TASKS / (sum(process.cpu_times()[:2]) - before)


def masking_rate(events: list[bytes]) -> float:
    """The engine's share, in its own process: it decodes a task's two events and looks for 8 keys."""
    scrubber = Scrubber()
    for number in range(8):
        scrubber.add(f"key-{number}-of-the-benchmark")
    before = time.process_time()
    EventMasker(scrubber, rig.RUN).mask_lines(events)
    return len(events) / 2 / (time.process_time() - before)


async def measure(folder: Path, targets: Targets) -> None:
    async with rig.nginx(
        "agent", folder, """default_type application/json; return 200 '{"answer": 42}';"""
    ) as agent:
        url, events = url_of(agent.port), list[bytes]()
        rounds = [
            (await own_rate(url, events), await plain_rate(url, "keep-alive"), await plain_rate(url, "close"))
            for _ in range(ROUNDS)
        ]
    own, kept, closed = map(statistics.median, zip(*rounds, strict=True))
    print(f"Tasks a second: the load {own:,.0f}, Locust {kept:,.0f}, Locust on new connections {closed:,.0f}")
    print(f"Tasks a second that the engine decodes and masks: {masking_rate(events):,.0f}")
    targets.at_least("The load's rate, of plain Locust's on new connections", own / closed, 0.8)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder), targets := Targets()))
    sys.exit(targets.exit_code)
