"""What all steps of a run share."""

from dataclasses import dataclass

from chaos_agents.engine.bounds import Bounds
from chaos_agents.engine.driver import Driver
from chaos_agents.engine.fleet import Fleet
from chaos_agents.engine.gate import Gate
from chaos_agents.engine.ghost_response import GhostResponder
from chaos_agents.engine.progress import ProgressTracker
from chaos_agents.engine.recorder import Recorder
from chaos_agents.spec.campaign import CampaignSpec


@dataclass(frozen=True)
class StepContext:
    spec: CampaignSpec
    recorder: Recorder
    fleet: Fleet
    driver: Driver
    progress: ProgressTracker
    gate: Gate
    bounds: Bounds
    responder: GhostResponder | None

    @property
    def spare_tasks(self) -> float:
        return self.bounds.spare_tasks(self.gate.seconds)
