"""Faults that strike an instance at one moment."""

from chaos_agents.base.durations import Offset
from chaos_agents.faults.interfaces import Ability, InstanceFault


class TimedFault(InstanceFault):
    effect = "stops"

    at: Offset | None = None
    """When to strike, from the start of the step. Default: halfway through its load, or at the first
    matching call where `match` names calls."""

    def needs(self) -> set[Ability]:
        return {"processControl"}
