import signal

from chaos_agents.faults.interfaces import Host, Refused
from chaos_agents.faults.timed import TimedFault


class Kill(TimedFault):
    """Ends the agent's processes with SIGKILL."""

    async def run(self, host: Host) -> None:
        async with host.moment(self.at):
            tasks = host.tasks_in_flight()
            if not host.signal(signal.SIGKILL):
                raise Refused("there was no process to kill")
            host.report(True, f"killed with {tasks} tasks in flight", tasksInFlight=tasks)
