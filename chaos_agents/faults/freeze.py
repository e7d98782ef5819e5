import asyncio
import signal

from chaos_agents.base.durations import Duration
from chaos_agents.base.model import default
from chaos_agents.faults.child import ChildProcess
from chaos_agents.faults.interfaces import Host, Refused
from chaos_agents.faults.timed import TimedFault, report_strike


class Freeze(TimedFault):
    """Stops the agent's processes, or one child, and lets them continue later, as after a long pause."""

    duration: Duration = default("2s")
    """How long the agent stays stopped."""
    replace: bool = True
    """Retire the instance meanwhile, so that it wakes beside its replacement. With `child` it stays."""
    child: ChildProcess | None = None

    async def run(self, host: Host) -> None:
        async with host.moment(self.at):
            tasks = host.tasks_in_flight()
            send = await host.child(self.child) if self.child else host.signal
            try:
                if not send(signal.SIGSTOP):
                    raise Refused("there was no process to freeze")
                if self.replace and not self.child:
                    await host.retire()
                report_strike(host, "frozen", tasks, self.child)
                await asyncio.sleep(self.duration)
            finally:
                send(signal.SIGCONT)
