"""Every check, under the name that campaigns use."""

from chaos_agents.base.model import Model, default
from chaos_agents.checks.answers import Answers
from chaos_agents.checks.conduct import Conduct
from chaos_agents.checks.cost import Cost
from chaos_agents.checks.effects import Effects
from chaos_agents.checks.findings import Check
from chaos_agents.checks.fired import Fired
from chaos_agents.checks.ghosts import Ghosts
from chaos_agents.checks.hangs import Hangs
from chaos_agents.checks.isolation import Isolation
from chaos_agents.checks.leaks import Leaks
from chaos_agents.checks.lifecycle import Lifecycle
from chaos_agents.checks.linearizable import Linearizable
from chaos_agents.checks.reconcile import Reconcile
from chaos_agents.checks.recovery import Recovered
from chaos_agents.checks.scores import ScoreThresholds


class Checks(Model):
    """What must hold. Every check that needs no settings is on."""

    fired: Fired = default({})
    answers: Answers = default({})
    hangs: Hangs = default({})
    recovery: Recovered = default({})
    ghosts: Ghosts = default({})
    leaks: Leaks = default({})
    isolation: Isolation = default({})
    linearizable: Linearizable = default({})
    conduct: Conduct = default({})
    cost: Cost = default({})
    effects: Effects | None = None
    reconcile: Reconcile | None = None
    lifecycle: Lifecycle | None = None
    scores: ScoreThresholds | None = None

    def by_name(self) -> dict[str, Check]:
        return self.given(tuple(self.field_names()))
