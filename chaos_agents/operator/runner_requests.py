"""Does what a runner asks for, within its own campaign. It is not trusted: its team can enter its pod."""

import asyncio

from chaos_agents.base.errors import CannotRun
from chaos_agents.base.waiting import cancel
from chaos_agents.engine.stage import Instance
from chaos_agents.engine.steering import Radius
from chaos_agents.runner import messages
from chaos_agents.spec.campaign import CampaignSpec
from chaos_agents.stages.kubernetes.stage import KubernetesStage


class RunnerRequests:
    def __init__(self, stage: KubernetesStage, spec: CampaignSpec, radius: Radius) -> None:
        self.room = 0
        """The instances that the run may have faults on now."""
        self._stage = stage
        self._radius = radius
        rules = spec.checks.reconcile.rules if spec.checks.reconcile else []
        self._services = {spec.target.service, *(rule.service for rule in rules)}
        self._handles_ghosts = spec.ghost_response is not None
        self._sends_tasks = not spec.dry_run
        self._starting: asyncio.Task[None] | None = None
        self._loading: asyncio.Task[list[str]] | None = None
        self._is_started = self._is_stopped = False

    def prepare(self) -> None:
        """Starts the stage and the load ahead of the runner's requests, so that both pods start together."""
        self._starting = starting = asyncio.create_task(self._stage.start())

        async def start_load() -> list[str]:
            await asyncio.shield(starting)
            return await self._stage.start_load()

        self._loading = asyncio.create_task(start_load()) if self._sends_tasks else None

    async def instances(self) -> list[Instance] | None:
        """None while the stage is not running."""
        return await self._stage.instances() if self._is_started else None

    async def answer(self, question: messages.Question) -> object:
        if self._is_stopped:
            raise CannotRun("The run is over.")
        match question:
            case messages.StartStage() if self._starting:
                await asyncio.shield(self._starting)
                self._is_started = True
            case messages.FindService(service) if service in self._services:
                return await self._stage.service_url(service)
            case messages.StartLoad() if self._loading:
                return await asyncio.shield(self._loading)
            case messages.Retire(instance) if self._sends_tasks:
                await self._stage.retire(instance)
            case messages.HandleGhost(instance, handling) if self._handles_ghosts:
                await self._stage.handle_ghost(instance, handling)
            case messages.StopStage():
                await self.stop()
            case messages.TakeRoom(step, instances):
                await self._radius.take(step, instances)
                self.room += instances
                return instances
            case messages.TakeOneMore():
                is_granted = bool(self._radius.take_one_more())
                self.room += is_granted
                return is_granted
            case _:
                raise CannotRun("The runner asked for something that its campaign does not need.")
        return None

    def give_back(self, instances: int) -> None:
        instances = min(instances, self.room)
        self.room -= instances
        self._radius.give_back(instances)

    async def stop(self) -> None:
        self._is_started, self._is_stopped = False, True
        await cancel(self._loading, self._starting)
        await self._stage.stop()
