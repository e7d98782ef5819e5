"""The one part of a run that knows where the agents are."""

from dataclasses import dataclass
from typing import Protocol

from chaos_agents.base.service import Service
from chaos_agents.control.client import Credentials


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


class Stage(Protocol):
    """Methods raise `CannotRun`, with the cause and the fix, where they cannot do their job."""

    name: str
    credentials: Credentials

    async def start(self) -> None:
        """Also raises where the selector matches nothing, and names the labels that it did see."""

    async def instances(self) -> list[Instance]:
        """Asked ten times a second, so it must be cheap."""

    async def service_url(self, service: Service) -> str:
        """The base URL at which the load reaches a service, through the shims where it has them."""

    async def start_load(self) -> str:
        """Starts `python -m chaos_agents.load` and gives its control URL. It need not listen yet."""

    async def retire(self, instance: str) -> None:
        """Returns once the graceful retirement has begun. A replacement follows by itself."""

    async def restart(self) -> bool:
        """Starts all agents afresh, where the stage can."""

    async def stop(self) -> None:
        """Removes all that the stage made. It is safe at any point, also after a failed start."""
