from typing import Any, ClassVar

from chaos_agents.base.durations import Duration, format_duration
from chaos_agents.faults.interfaces import Ability, Host, InstanceFault, Refused, until_undone

NO_PROBE = "no process of the agent answered the probe; is it Python, and does it keep PYTHONPATH?"


class ClockSkew(InstanceFault):
    """Shifts the wall clock of a Python agent."""

    effect = "strains"
    exactly_one_of: ClassVar[tuple[str, ...]] = ("ahead", "behind")
    example: ClassVar[dict[str, Any]] = {"ahead": "5m"}

    ahead: Duration | None = None
    """How far the clock runs ahead."""
    behind: Duration | None = None
    """How far the clock runs behind."""

    def needs(self) -> set[Ability]:
        return {"pythonProbe"}

    async def run(self, host: Host) -> None:
        direction, seconds = self.choice()
        async with host.skew_clock(seconds if direction == "ahead" else -seconds) as processes:
            if not processes:
                raise Refused(NO_PROBE)
            host.report(True, f"its clock ran {format_duration(seconds)} {direction}", processes=processes)
            await until_undone()
