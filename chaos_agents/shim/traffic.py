"""What the calls of one run share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from chaos_agents.base.scrubber import Scrubber
from chaos_agents.checks.effects import EffectRule
from chaos_agents.faults.vocabulary import Vocabulary
from chaos_agents.history.events import Call
from chaos_agents.shim.armed import Armed
from chaos_agents.shim.attribution import Attribution
from chaos_agents.shim.chains import Chains
from chaos_agents.shim.journal import Journal
from chaos_agents.shim.memory import LargeBodies
from chaos_agents.shim.stand_ins import StandIns


class InFlight(Protocol):
    event: Call

    @property
    def is_faulted(self) -> bool: ...

    def describe(self) -> str: ...

    def record(self) -> None: ...


@dataclass
class Traffic:
    journal: Journal
    attribution: Attribution
    chains: Chains
    vocabulary: Vocabulary
    agent_port: int | None
    is_learning: bool = False
    scrubber: Scrubber = field(default_factory=Scrubber)
    stand_ins: StandIns | None = None
    faults: Sequence[Armed] = ()
    effects: Sequence[EffectRule] = ()
    keeps_bodies: bool = False
    large_bodies: LargeBodies = field(default_factory=LargeBodies)
    in_flight: dict[InFlight, None] = field(default_factory=dict)
    visitors: dict[InFlight, int | None] = field(default_factory=dict)
    """The task of each inbound call in flight."""
