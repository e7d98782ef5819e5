"""Faults that strike an instance at one moment."""

from chaos_agents.base.durations import Offset
from chaos_agents.faults.child import ChildProcess
from chaos_agents.faults.interfaces import Ability, Host, InstanceFault


class TimedFault(InstanceFault):
    effect = "stops"

    at: Offset | None = None
    """When to strike, from the start of the step. Default: halfway through its load, or at the first
    matching call where `match` names calls."""

    def needs(self) -> set[Ability]:
        return {"processControl"}


def in_flight(tasks: int) -> str:
    return f"{tasks} task{'s' * (tasks != 1)} in flight"


def report_strike(host: Host, what: str, tasks: int, child: ChildProcess | None) -> None:
    if child:
        host.report(
            True, f"{child} was {what} with {in_flight(tasks)}", tasksInFlight=tasks, child=str(child)
        )
    else:
        host.report(True, f"{what} with {in_flight(tasks)}", tasksInFlight=tasks)
