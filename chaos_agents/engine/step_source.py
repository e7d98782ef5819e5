"""How something other than the campaign's list supplies steps, each after seeing what the last one did."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from chaos_agents.checks.reconcile import ReconcileRule
from chaos_agents.engine.recorder import Recorder
from chaos_agents.engine.sampling import Effort
from chaos_agents.spec.campaign import Step


@dataclass(frozen=True)
class Controls:
    """All that a source of steps can do. Its steps take the same cycles as a campaign's own."""

    recorder: Recorder
    run_step: Callable[[Step, Effort], Awaitable[bool]]
    """False where the step could not run to its end, and then no other can."""
    read_state: Callable[[ReconcileRule], Awaitable[None]]
    await_writes: Callable[[], Awaitable[None]]
    undo: Callable[[], Awaitable[None]]
    """For a source that cancels a step."""
    restart: Callable[[], Awaitable[bool]]
    """False where the stage cannot start the agents afresh, or the campaign forbids it."""


StepSource = Callable[[Controls], Awaitable[None]]
