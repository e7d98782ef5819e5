from chaos_agents.faults.interfaces import Ability, Host
from chaos_agents.faults.timed import TimedFault, in_flight


class Retire(TimedFault):
    """Retires the instance gracefully, as a rollout does: by eviction, or locally by SIGTERM."""

    def needs(self) -> set[Ability]:
        return set()

    async def run(self, host: Host) -> None:
        async with host.moment(self.at):
            tasks = host.tasks_in_flight()
            await host.retire()
            host.report(True, f"retired with {in_flight(tasks)}", tasksInFlight=tasks)
