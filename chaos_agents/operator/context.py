"""What all campaigns of the operator share."""

from dataclasses import dataclass, field

from chaos_agents.engine.steering import INTERRUPTED, Steering
from chaos_agents.operator.events import EventRecorder
from chaos_agents.operator.run_queue import RunQueue
from chaos_agents.operator.settings import Settings
from chaos_agents.operator.store import RunStore
from chaos_agents.operator.validator import Validator
from chaos_agents.stages.kubernetes.stage import Cluster

HALTED = f"{INTERRUPTED} The cluster's stop switch is on; `chaos-agents halt --lift` turns it off."


@dataclass
class OperatorContext:
    settings: Settings
    cluster: Cluster
    store: RunStore
    events: EventRecorder
    validator: Validator
    queue: RunQueue
    live: dict[str, Steering] = field(default_factory=dict)
    """The runs that wait, go on or are being judged, by their keys."""
    is_halted: bool = False
    is_closing: bool = False

    def stop_all(self, cause: str) -> None:
        for steering in self.live.values():
            steering.stop(cause)
