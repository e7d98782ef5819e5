import signal

from chaos_agents.faults.child import ChildProcess
from chaos_agents.faults.interfaces import Host, Refused
from chaos_agents.faults.timed import TimedFault, report_strike


class Kill(TimedFault):
    """Ends the agent's processes with SIGKILL, or only one of its children."""

    child: ChildProcess | None = None

    async def run(self, host: Host) -> None:
        async with host.moment(self.at):
            tasks = host.tasks_in_flight()
            send = await host.child(self.child) if self.child else host.signal
            if not send(signal.SIGKILL):
                raise Refused("there was no process to kill")
            report_strike(host, "killed", tasks, self.child)
