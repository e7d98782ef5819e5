"""The agent beside the shim: all the ways in which the shim can look at it."""

import asyncio
import re
from collections.abc import Sequence
from pathlib import Path

import aiohttp

from chaos_agents.base.lookup import parse_json
from chaos_agents.checks.catalog import Checks
from chaos_agents.checks.ghosts import Capability
from chaos_agents.checks.leaks import Gauge
from chaos_agents.control import loopback
from chaos_agents.control.setup import ShimSetup
from chaos_agents.faults.interfaces import Ability
from chaos_agents.grading.conditions import describe, holds, value_at
from chaos_agents.history.events import Moment, Sample
from chaos_agents.protocols.messages import BODY_LIMIT
from chaos_agents.shim.bypasses import Bypasses
from chaos_agents.shim.child_processes import ChildProcesses
from chaos_agents.shim.host_aliases import HostAliases
from chaos_agents.shim.listener import Listener
from chaos_agents.shim.mirror import Mirror
from chaos_agents.shim.probe_client import ProbeClient
from chaos_agents.shim.processes import Processes
from chaos_agents.shim.streams import Port
from chaos_agents.shim.worker import WorkerStart


class Agent:
    def __init__(self, setup: ShimSetup) -> None:
        self.setup = setup
        self.processes = Processes(setup.process) if setup.process else None
        self.children = ChildProcesses(self.processes, setup.agent_port) if self.processes else None
        self.mirror = Mirror(setup.config) if setup.config else None
        self.probe = ProbeClient(Path(setup.probe_folder)) if setup.probe_folder else None
        self.aliases = HostAliases(setup.hosts)
        self.bypasses = Bypasses(setup, self.processes, self.aliases)
        self.upstreams: list[str] = []
        """The hosts of its routes."""
        self.route_ports: list[Port | Listener] = []
        self.start = WorkerStart(self.processes, self._connections) if setup.worker == "connection" else None
        self._http = loopback.client(setup.agent_port)

    @property
    def abilities(self) -> list[Ability]:
        present: dict[Ability, object] = {
            "inbound": self.setup.inbound,
            "health": self.setup.health and self.setup.agent_port,
            "config": self.mirror,
            "processControl": self.processes,
            "pythonProbe": self.probe,
            "worker": self.setup.worker,
        }
        return [ability for ability, part in present.items() if part]

    def _connections(self) -> int:
        return sum(port.connections for port in self.route_ports)

    async def close(self) -> None:
        await self._http.close()

    async def ask(
        self, method: str, path: str, seconds: float = 2, headers: Sequence[tuple[str, str]] = ()
    ) -> tuple[int, bytes]:
        """Straight to the agent, past every fault. The status is 0 where there is no reply."""
        if self.setup.agent_port is None:
            return 0, b""
        url, body = loopback.url(self.setup.agent_port, path), b""
        try:
            async with (
                asyncio.timeout(seconds),
                self._http.request(method, url, headers=headers, allow_redirects=False) as reply,
            ):
                while len(body) < BODY_LIMIT and (chunk := await reply.content.readany()):
                    body += chunk
                return reply.status, body
        except (aiohttp.ClientError, OSError):
            return 0, b""

    async def is_healthy(self, seconds: float = 2) -> bool | None:
        if "health" not in self.abilities:
            return None
        headers = [(name, value) for name, value in self.setup.health_headers or ()]
        status, _ = await self.ask("GET", self.setup.health or "/", seconds, headers)
        return 200 <= status < 400

    async def resources(self) -> dict[str, float]:
        measured: dict[str, float] = {}
        if self.processes:
            setup = self.setup
            ports = {*(route.port for route in setup.routes), *([setup.proxy.port] if setup.proxy else [])}
            ports |= self.aliases.ports
            measured = await asyncio.to_thread(self.processes.measure, setup.agent_port, ports)
        if self.probe and (tasks := await self.probe.task_count()) is not None:
            measured["asyncioTasks"] = tasks
        return measured

    async def sample(self, moment: Moment, checks: Checks, standing: str | None = None) -> Sample:
        # First, while none of our own requests is open.
        resources = await self.resources()
        healthy, incapable, gauges = await asyncio.gather(
            self.is_healthy(), self._incapable(checks.ghosts.capabilities), self._gauges(checks.leaks.gauges)
        )
        process = self.processes.identity() if self.processes else ""
        if standing and healthy is None:
            has_started = await self.start.look() if self.start else bool(process or not self.processes)
            healthy = standing == "ready" and has_started
        used, awaited = await asyncio.to_thread(self.processes.cpu_seconds) if self.processes else (0.0, 0.0)
        return Sample(
            moment=moment,
            alive=bool(process) if self.processes else None,
            healthy=healthy,
            incapable=incapable,
            process=process,
            resources=resources,
            gauges=gauges,
            bypasses=await self.bypasses.so_far(),
            retiring=standing == "retiring",
            cpu_used=used,
            cpu_awaited=awaited,
            children=tuple(await asyncio.to_thread(self.children.lasting)) if self.children else (),
        )

    async def _incapable(self, capabilities: Sequence[Capability]) -> str:
        for capability in capabilities:
            if capability.agent != self.setup.agent:
                continue
            status, body = await self.ask("GET", capability.path)
            if status != 200:
                return f"{capability.path} gives {status or 'no reply'}"
            for rule in (rule.render() for rule in capability.expect):
                subject = value_at(rule.at, parse_json(body)) if rule.at else body.decode(errors="replace")
                if not holds(rule, subject):
                    return f"{capability.path} does not meet `{describe(rule)}`"
        return ""

    async def _gauges(self, gauges: Sequence[Gauge]) -> dict[str, float]:
        own = [gauge for gauge in gauges if gauge.agent in (None, self.setup.agent)]
        pages = {path: (await self.ask("GET", path))[1] for path in {gauge.path for gauge in own}}
        levels = {gauge.name: sum_of_series(gauge.name, pages[gauge.path]) for gauge in own}
        return {name: level for name, level in levels.items() if level is not None}


def sum_of_series(name: str, page: bytes) -> float | None:
    """From Prometheus's text format."""
    series = rb"^%b(?:\{.*\})?[ \t]+([-+]?\d+\.?\d*(?:[eE][-+]?\d+)?)" % re.escape(name.encode())
    values = re.findall(series, page, re.MULTILINE)
    return sum(map(float, values)) if values else None
