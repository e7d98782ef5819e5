"""Rules over what an agent does within one task, fed one step at a time. Standard library only.

    watch = Watch(standard_rules(Limits(context_tokens=128_000)))
    watch.before(step)       # about to start: only what is known by then is read
    watch.during(step, now)  # on a heartbeat
    watch.after(step)        # ended
    watch.finish(claims_success=True)

Each gives the alerts that it raised. The `conduct` check feeds the same rules from a history.
"""

from chaos_agents.detectors.output import why_malformed
from chaos_agents.detectors.rules import Limits, standard_rules
from chaos_agents.detectors.watch import Alert, Rule, Step, Watch

__all__ = ["Alert", "Limits", "Rule", "Step", "Watch", "standard_rules", "why_malformed"]
