"""The one part of a run that knows where the agents are."""

from dataclasses import dataclass
from typing import Literal, Protocol

from chaos_agents.base.scrubber import Scrubber
from chaos_agents.base.service import Service
from chaos_agents.control.client import Credentials

Handling = Literal["mark", "clear", "isolate", "restart"]


@dataclass(frozen=True)
class Instance:
    """A pod or local process that the campaign selects and that has not ended."""

    name: str
    control_url: str | None
    """None until its shim has an address, and for good where it has no shim."""
    ready: bool
    retiring: bool = False
    entry_url: str | None = None
    """Where tasks reach this one instance, if it is behind the target service."""
    unwired: str = ""
    """Why it has no shim, and the fix."""
    images: tuple[str, ...] = ()


class Stage(Protocol):
    """Methods raise `CannotRun`, with the cause and the fix, where they cannot do their job."""

    name: str
    credentials: Credentials
    relays_tasks: bool
    """Tasks pass through the engine's own process, so its stalls hold them up."""
    scrubber: Scrubber
    """The one of the whole run. The stage teaches it what it knows, and passes its logs through it."""

    async def start(self) -> None:
        """Also raises where the selector matches nothing, and names the labels that it did see."""

    async def instances(self) -> list[Instance]:
        """Asked ten times a second, so it must be cheap."""

    async def service_url(self, service: Service) -> str:
        """The base URL at which the load reaches a service, through the shims where it has them."""

    async def start_load(self) -> list[str]:
        """Starts `python -m chaos_agents.load` for each worker, and gives their control URLs. They need not
        listen yet."""

    async def retire(self, instance: str) -> None:
        """Returns once the graceful retirement has begun. A replacement follows by itself."""

    async def handle_ghost(self, instance: str, handling: Handling) -> None:
        """An instance that is isolated gets no more tasks, and no longer counts as a replica."""

    async def restart(self) -> bool:
        """Starts all agents afresh, where the stage can."""

    async def stop(self) -> None:
        """Removes all that the stage made. It is safe at any point, also after a failed start."""
