import asyncio
import signal

from chaos_agents.base.durations import Duration
from chaos_agents.base.model import default
from chaos_agents.faults.interfaces import Host, Refused
from chaos_agents.faults.timed import TimedFault


class Freeze(TimedFault):
    """Stops the agent's processes and lets them continue later, as after a long pause."""

    duration: Duration = default("2s")
    """How long the agent stays stopped."""
    replace: bool = True
    """Retire the instance meanwhile, so that it wakes beside its replacement."""

    async def run(self, host: Host) -> None:
        async with host.moment(self.at):
            tasks = host.tasks_in_flight()
            try:
                if not host.signal(signal.SIGSTOP):
                    raise Refused("there was no process to freeze")
                if self.replace:
                    await host.retire()
                host.report(True, f"frozen with {tasks} tasks in flight", tasksInFlight=tasks)
                await asyncio.sleep(self.duration)
            finally:
                host.signal(signal.SIGCONT)
