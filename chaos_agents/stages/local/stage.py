"""The local stage."""

import asyncio
import os
import secrets
import sys
import time
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from chaos_agents.base.errors import CannotRun, suggest
from chaos_agents.base.model import SETUP_VARIABLE
from chaos_agents.base.scrubber import Scrubber
from chaos_agents.base.service import Service
from chaos_agents.base.waiting import cancel
from chaos_agents.control import loopback
from chaos_agents.control.client import Credentials
from chaos_agents.control.setup import ControlSetup
from chaos_agents.engine.stage import Handling, Instance
from chaos_agents.spec.campaign import Target
from chaos_agents.spec.local_agents import LocalAgents, Process, Running
from chaos_agents.stages.local.attached import attached_instances, check_shims, shared_secret
from chaos_agents.stages.local.balancer import Balancer
from chaos_agents.stages.local.children import Child, Children
from chaos_agents.stages.local.launch import Surroundings
from chaos_agents.stages.local.output import learn_from_files
from chaos_agents.stages.local.ports import LOOPBACK, free_port, url_of
from chaos_agents.stages.local.readiness import why_late
from chaos_agents.stages.local.replica import Replica

# A process may end because a peer that it needs is not up yet.
_TRIES_TO_START = 3


async def start_load(
    children: Children, name: str, secret: str, environment: Mapping[str, str]
) -> tuple[str, Child]:
    """Also gives its control URL."""
    control = ControlSetup(host=LOOPBACK, port=free_port(), secret=secret)
    environment = {**environment, SETUP_VARIABLE: control.to_json()}
    command = [sys.executable, "-m", "chaos_agents.load"]
    return url_of(control.port), await children.start(name, command, environment, children.folder)


def _starts_first(process: Process) -> bool:
    return not process.shim and not process.worker


class LocalStage:
    name = "local"
    relays_tasks = True

    def __init__(
        self,
        agents: LocalAgents,
        folder: Path,
        target: Target,
        logs: Path,
        secrets_for_load: Mapping[str, str],
        workers: int = 1,
    ) -> None:
        """`folder` is where the processes run."""
        secret = shared_secret(os.environ) if agents.running else secrets.token_urlsafe(24)
        self.credentials = Credentials(secret=secret)
        self._processes = agents.processes
        self._running = agents.running
        self._attached = attached_instances(agents.running, target)
        self._target = target
        self._logs = logs
        self._services = {service.name: service.url for service in agents.running}
        environment = {**os.environ, **secrets_for_load}
        self._around = Surroundings(folder.resolve(), environment, self._services, secret, free_port)
        self.scrubber = Scrubber()
        learn_from_files(agents, self._around.folder, self.scrubber)
        self._balancers: list[Balancer] = []
        self._replicas: dict[Replica, asyncio.Task[None]] = {}
        self._serials: Counter[str] = Counter()
        self._dependencies_up = asyncio.Event()
        self._children: Children | None = None
        self._workers = workers
        self._loads: dict[str, Child] = {}

    async def start(self) -> None:
        self._check_target()
        for process in self._processes:
            if process.port and await loopback.accepts_connections(process.port):
                raise CannotRun(
                    f"{process.name} needs port {process.port}, which is taken; stop what has it."
                )
        await check_shims(self._attached, self._around.secret)
        children = self._children = Children(self._logs, self.scrubber)
        for process in (process for process in self._processes if not process.worker):
            self._balancers.append(Balancer(partial(self._ready_ports, process)))
            self._services[process.name] = url_of(await self._balancers[-1].start())
        # Locust takes a while to import, so it starts beside the agents.
        for worker in range(self._workers):
            name = f"locust-{worker + 1}.load" if worker else "locust.load"
            url, load = await start_load(children, name, self._around.secret, self._around.environment)
            self._loads[url] = load
        replicas = [self._add(process) for process in self._processes for _ in range(process.replicas)]
        await self._until_ready([replica for replica in replicas if _starts_first(replica.process)])
        self._dependencies_up.set()
        await self._until_ready(replicas)

    def _check_target(self) -> None:
        self._check_service(self._target.service)
        selector = self._target.selector
        services: list[Process | Running] = [*self._processes, *self._running]
        selected = [service for service in services if selector.selects(service.labels)]
        if not selected:
            labels = {f"{key}={value}" for service in services for key, value in service.labels.items()}
            fix = suggest(str(selector), labels) if labels else "give the processes `labels`."
            raise CannotRun(f"The selector {selector} matches no process; {fix}")
        if not self._attached and not any(isinstance(each, Process) and each.shim for each in selected):
            key = "shim" if isinstance(selected[0], Process) else "shims"
            raise CannotRun(
                f"No process that the selector matches has a shim; add `{key}` to {selected[0].name}."
            )

    def _check_service(self, service: Service) -> None:
        if any(process.worker and process.name == service.name for process in self._processes):
            raise CannotRun(f"{service.name} is a worker, and takes no requests; name the service before it.")
        if service.name not in (names := [*(process.name for process in self._processes), *self._services]):
            raise CannotRun(
                f"No process is named {service.name}, as the service is; {suggest(service.name, names)}"
            )

    def _add(self, process: Process) -> Replica:
        assert self._children is not None
        self._serials[process.name] += 1
        replica = Replica(
            f"{process.name}-{self._serials[process.name]}", process, self._around, self._children
        )
        owners = [life for other, life in self._replicas.items() if process.port and other.process is process]

        async def may_start() -> None:
            if not _starts_first(process):
                await self._dependencies_up.wait()
            if owners:
                await asyncio.wait(owners)

        self._replicas[replica] = asyncio.create_task(replica.live(may_start))
        return replica

    async def _until_ready(self, replicas: list[Replica]) -> None:
        began = time.monotonic()
        while waiting := [replica for replica in replicas if not replica.is_ready]:
            self._drop_ended()
            for replica in waiting:
                process = replica.process
                if replica.obstacle:
                    raise CannotRun(replica.obstacle)
                if replica.failed_starts >= _TRIES_TO_START:
                    raise CannotRun(f"{process.name} does not start. {replica.last_words}")
                if time.monotonic() - began > process.start_within:
                    late = why_late(process, replica.listening_ports())
                    raise CannotRun(f"{late} {replica.why_not_ready()}")
            await asyncio.sleep(0.02)

    def _drop_ended(self) -> None:
        """Raises for a replica that could not be started, and for a load that is gone."""
        for load in self._loads.values():
            if load.ended.done():
                raise CannotRun(f"The load ended with status {load.ended.result()}. {load.output.tail()}")
        for replica in [replica for replica, life in self._replicas.items() if life.done()]:
            self._replicas.pop(replica).result()

    def _ready_ports(self, process: Process) -> list[int]:
        own = (
            replica for replica in self._replicas if replica.process is process and not replica.is_isolated
        )
        return [
            replica.launch.serving_port for replica in own if replica.is_ready and not replica.is_retiring
        ]

    def drawn_ports(self) -> set[int]:
        """Those of the processes that get a free port at each start."""
        return {each.launch.port for each in self._replicas if not each.process.port}

    def other_ports(self) -> set[int]:
        """Those on which processes listen that have not opened the port that they were given."""
        late = (each for each in self._replicas if not each.is_ready and not each.process.worker)
        return {port for each in late for port in each.listening_ports()}

    def last_output(self) -> str:
        return "\n".join(replica.why_not_ready() for replica in self._replicas)

    async def instances(self) -> list[Instance]:
        self._drop_ended()
        return self._attached + [
            Instance(
                name=replica.name,
                control_url=url_of(shim.control.port) if replica.has_shim_up else None,
                ready=replica.is_ready and not replica.is_isolated,
                retiring=replica.is_retiring,
                entry_url=url_of(replica.launch.serving_port)
                if process.name == self._target.service.name
                else None,
            )
            for replica in self._replicas
            if (shim := replica.launch.shim)
            and self._target.selector.selects((process := replica.process).labels)
        ]

    async def service_url(self, service: Service) -> str:
        self._check_service(service)
        return self._services[service.name]

    async def start_load(self) -> list[str]:
        return list(self._loads)

    async def retire(self, instance: str) -> None:
        if any(each.name == instance for each in self._attached):
            raise CannotRun("the run did not start it, and could not replace it")
        for replica in [r for r in self._replicas if r.name == instance and not r.is_retiring]:
            replica.retire()
            if not replica.is_isolated:
                self._add(replica.process)

    async def handle_ghost(self, instance: str, handling: Handling) -> None:
        """A process has no labels, so a mark shows only in the history."""
        if handling == "restart":
            await self.retire(instance)
        elif handling == "isolate":
            replica = next((each for each in self._replicas if each.name == instance), None)
            if replica is None:
                raise CannotRun("the run did not start it, and could not replace it")
            if replica.process.port:
                raise CannotRun("its replacement would need its port")
            if replica.process.worker:
                raise CannotRun("a worker fetches its own work, so only a restart keeps that from it")
            replica.is_isolated = True
            self._add(replica.process)

    async def restart(self) -> bool:
        """Dependencies keep running: their state is what the checks compare with."""
        if self._attached:
            return False
        agents = [replica for replica in self._replicas if replica.process.shim]
        wanted = [
            replica.process for replica in agents if not replica.is_retiring and not replica.is_isolated
        ]
        for replica in agents:
            replica.retire(grace_seconds=0)
        await asyncio.wait([self._replicas[replica] for replica in agents])
        await self._until_ready([self._add(process) for process in wanted])
        return True

    async def stop(self) -> None:
        await cancel(*self._replicas.values())
        for balancer in self._balancers:
            await balancer.stop()
        if self._children:
            await self._children.end_all()
