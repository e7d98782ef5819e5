import signal

from chaos_agents.base.durations import Offset
from chaos_agents.base.model import default
from chaos_agents.base.waiting import until
from chaos_agents.faults.interfaces import Host
from chaos_agents.faults.timed import TimedFault, in_flight


class KillMidRetirement(TimedFault):
    """Retires the instance, then ends it with SIGKILL while it drains."""

    after: Offset = default("300ms")
    """From the start of the retirement to the kill."""

    async def run(self, host: Host) -> None:
        async with host.moment(self.at):
            at_retirement = host.tasks_in_flight()
            await host.retire()
            await until(lambda: not host.is_alive(), self.after, every=0.01)
            healthy = await host.is_healthy() if host.is_alive() else None
            at_kill = host.tasks_in_flight()
            killed = host.signal(signal.SIGKILL)
            tasks = at_kill if killed else at_retirement
            what = "killed while retiring," if killed else "exited before the kill, having been retired"
            host.report(
                True,
                f"{what} with {in_flight(tasks)}",
                tasksInFlight=tasks,
                exitedFirst=not killed,
                healthyAtKill=healthy,
            )
