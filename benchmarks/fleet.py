"""One step on a large fleet: how soon it is armed, and how long its ghost probes take.

    python -m benchmarks.fleet [--shims 1000]

The engine and the load are real. One process stands in for all shims and agents, with a port for each.
Exits 1 where a target is missed.
"""

import argparse
import asyncio
import contextlib
import multiprocessing
import sys
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path

import uvloop
from aiohttp import web

from benchmarks.targets import Targets
from chaos_agents.base.limits import allow_many_sockets
from chaos_agents.base.service import Service
from chaos_agents.control.messages import RENEW_SECONDS, Orders
from chaos_agents.engine.run import run_campaign
from chaos_agents.engine.stage import Instance
from chaos_agents.history import events as e
from chaos_agents.report.folder import judge_folder
from chaos_agents.spec.campaign import FaultCampaign
from chaos_agents.spec.local_agents import LocalAgents
from chaos_agents.stages.local.ports import LOOPBACK, url_of
from chaos_agents.stages.local.stage import LocalStage
from tests.support.campaigns import campaign
from tests.support.simulation import Shim, fault, step

# The lower the rate, the longer one instance's probes take.
RATE = 1
TASK = {
    "request": {"path": "/ask", "json": {"task": "$(task.number)"}},
    "expect": [{"number": 42}],
    "cases": [],
}


def _application(shims: dict[int, Shim], ghost: str) -> web.Application:
    def shim_of(request: web.Request) -> Shim:
        assert request.transport
        return shims[request.transport.get_extra_info("sockname")[1]]

    async def command(request: web.Request) -> web.Response:
        shim = shim_of(request)
        if request.method == "PUT":
            shim.orders = Orders.model_validate_json(await request.read())
        elif request.method == "DELETE":
            shim.add(e.Sealed())
        elif request.path.endswith("/sample"):
            resources = {"descriptors": 8.0, "threads": 1.0, "memoryMiB": 50.0}
            shim.add(e.Sample(moment=(await request.json())["moment"], healthy=True, resources=resources))
        return web.Response(text=shim.status())

    async def events(request: web.Request) -> web.StreamResponse:
        shim, sent, stream = shim_of(request), int(request.query["from"]), web.StreamResponse()
        await stream.prepare(request)
        while not shim.has_ended or sent < len(shim.lines):
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(shim.news.wait(), RENEW_SECONDS)
            shim.news.clear()
            lines, sent = shim.lines[sent:], len(shim.lines)
            await stream.write(b"\n".join(lines) + b"\n")
        return stream

    async def ask(request: web.Request) -> web.Response:
        shim, task = shim_of(request), int((await request.json())["task"])
        marks = tuple(e.FaultMark(name, True, True) for name in shim.orders.faults)
        call = e.Call(route="tool", method="POST", path="/work", seconds=0.001, task=task, faults=marks)
        call.status, call.delivery = 200, "acknowledged"
        shim.add(call)
        return web.json_response({"answer": 42}, status=500 if shim.name == ghost else 200)

    application = web.Application()
    application.add_routes(
        [
            web.post("/ask", ask),
            web.get("/sessions/{source}/events", events),
            web.route("*", "/{_:.*}", command),
        ]
    )
    return application


def stand_in(count: int, ports: Connection) -> None:
    """The last instance is a ghost."""

    async def serve() -> None:
        shims: dict[int, Shim] = {}
        runner = web.AppRunner(_application(shims, f"agent-{count}"), access_log=None)
        await runner.setup()
        for _ in range(count):
            await web.TCPSite(runner, LOOPBACK, 0).start()
        shims |= {port: Shim(f"agent-{n}") for n, (_, port) in enumerate(runner.addresses, start=1)}
        ports.send(list(shims))
        await asyncio.Event().wait()

    uvloop.run(serve())


class StandIns(LocalStage):
    """The service sends every task to the first instance, so all others must be probed."""

    def __init__(self, plan: FaultCampaign, folder: Path, ports: list[int]) -> None:
        super().__init__(LocalAgents.model_construct(), folder, plan.spec.target, folder / "logs", {})
        urls = enumerate(map(url_of, ports), start=1)
        self._stand_ins = [Instance(f"agent-{n}", url, True, entry_url=url) for n, url in urls]

    def _check_target(self) -> None:
        pass

    async def instances(self) -> list[Instance]:
        return self._stand_ins

    async def service_url(self, service: Service) -> str:
        return self._stand_ins[0].entry_url or ""


def main() -> int:
    parser = argparse.ArgumentParser(description="Time one step on a large fleet.")
    parser.add_argument("--shims", type=int, default=1000)
    count = parser.parse_args().shims
    allow_many_sockets()
    steps = [step("s", fault("delay"), tasks=2)]
    plan = FaultCampaign.model_validate(campaign(task=TASK, load={"rate": RATE}, steps=steps))
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=stand_in, args=(count, theirs), daemon=True)
    process.start()
    with tempfile.TemporaryDirectory() as name:
        folder, began, used = Path(name), time.monotonic(), time.process_time()
        asyncio.run(run_campaign(plan, StandIns(plan, folder, ours.recv()), folder, lambda _: None))
        busy = (time.process_time() - used) / (time.monotonic() - began)
        process.kill()
        record, result = judge_folder(folder)
    failed = [finding.instances for finding in result.findings if finding.code == "ghosts.failing"]
    assert failed == [[f"agent-{count}"]], [finding.message for finding in result.findings]
    cycle = record.steps["s"].cycles[0]
    probes = [task for task in cycle.tasks if task.sent.instance]
    assert cycle.start and cycle.end and len({task.sent.instance for task in probes}) == count - 1
    assert len(cycle.armed("delay")) == count
    targets = Targets()
    targets.at_most(f"Until {count:,} shims are armed, s", cycle.start.at - record.baseline.ends[0].at, 2)
    targets.at_most("From the first ghost probe to the step's end, s", cycle.end.at - probes[0].sent.at, 60)
    print(f"The engine used {busy:.0%} of a core.")
    return targets.exit_code


if __name__ == "__main__":
    sys.exit(main())
