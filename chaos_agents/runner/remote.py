"""A `Stage` and a `Radius` whose work the operator does, since a runner has no API token."""

import asyncio

from chaos_agents.base.errors import CannotRun
from chaos_agents.base.scrubber import Scrubber
from chaos_agents.base.service import Service
from chaos_agents.control.client import Credentials
from chaos_agents.engine.stage import Handling, Instance
from chaos_agents.engine.steering import Radius
from chaos_agents.runner import messages
from chaos_agents.runner.connection import Connection


class RemoteStage:
    name = "kubernetes"
    relays_tasks = False

    def __init__(self, operator: Connection, credentials: Credentials) -> None:
        self.credentials = credentials
        self.scrubber = Scrubber()
        self._operator = operator

    async def start(self) -> None:
        await self._operator.ask(messages.StartStage())

    async def instances(self) -> list[Instance]:
        if self._operator.instances.failure:
            raise CannotRun(*self._operator.instances.failure)
        return self._operator.instances.instances

    async def service_url(self, service: Service) -> str:
        return str(await self._operator.ask(messages.FindService(service)))

    async def start_load(self) -> list[str]:
        return list(await self._operator.ask(messages.StartLoad()))

    async def retire(self, instance: str) -> None:
        await self._operator.ask(messages.Retire(instance))

    async def handle_ghost(self, instance: str, handling: Handling) -> None:
        await self._operator.ask(messages.HandleGhost(instance, handling))

    async def restart(self) -> bool:
        """Restarting a team's workloads is more than a campaign asks for."""
        return False

    async def stop(self) -> None:
        await self._operator.ask(messages.StopStage())


class RemoteRadius(Radius):
    """The operator takes back what the run still holds at its end."""

    def __init__(self, operator: Connection, most: float) -> None:
        super().__init__(most)
        self._operator = operator
        self._one_more: asyncio.Task[int] | None = None
        self._was_refused = False

    async def take(self, step: str, instances: int) -> None:
        self._was_refused = False
        taking = asyncio.create_task(self._ask(messages.TakeRoom(step, instances)))
        try:
            await asyncio.shield(taking)
        except asyncio.CancelledError:
            taking.add_done_callback(self._return_unused)
            raise

    def take_one_more(self) -> bool | None:
        if self._one_more and self._one_more.done():
            is_granted, self._one_more = self._one_more.result(), None
            self._was_refused = not is_granted
            if is_granted:
                return True
        self._one_more = self._one_more or asyncio.create_task(self._ask(messages.TakeOneMore()))
        return False if self._was_refused else None

    def give_back(self, instances: int) -> None:
        if self._one_more:
            self._one_more.add_done_callback(self._return_unused)
            self._one_more = None
        self._operator.post(messages.GiveRoomBack(instances))

    def _return_unused(self, asked: asyncio.Task[int]) -> None:
        if not asked.cancelled() and not asked.exception():
            self._operator.post(messages.GiveRoomBack(asked.result()))

    async def _ask(self, question: messages.TakeRoom | messages.TakeOneMore) -> int:
        """Gives the number of instances that were granted."""
        return int(await self._operator.ask(question))
