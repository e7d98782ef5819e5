"""Parts that keep a production agent sound. They need only the standard library and pydantic.

The names here are the public ones. docs/kit.md describes them.
"""

from chaos_agents.detectors import Limits, Rule, Step
from chaos_agents.kit.asgi import LifecycleMiddleware
from chaos_agents.kit.breaker import Breaker
from chaos_agents.kit.config import LiveConfig
from chaos_agents.kit.effects import Key
from chaos_agents.kit.errors import InDoubt, Refused, Stale, StepFailed, Untrusted
from chaos_agents.kit.events import Event
from chaos_agents.kit.figures import Figures
from chaos_agents.kit.hardening import Hardened
from chaos_agents.kit.health import HEALTH_MARK, Health
from chaos_agents.kit.idempotency import Idempotency
from chaos_agents.kit.intake import Intake
from chaos_agents.kit.ladder import (
    LADDER,
    Call,
    Failure,
    FallBack,
    Mend,
    Repairer,
    Retry,
    Shorten,
    Switch,
    Use,
)
from chaos_agents.kit.lifecycle import Lifecycle
from chaos_agents.kit.pool import Pool
from chaos_agents.kit.reconciliation import Reconciler
from chaos_agents.kit.steps import idempotency_key, model, tool
from chaos_agents.kit.table import Outcome, TaskTable, WriteRecord
from chaos_agents.kit.task import Policy
from chaos_agents.kit.trace import trace_headers, traced
from chaos_agents.kit.tracking import Tracker
from chaos_agents.kit.versions import Versions

__all__ = [
    "HEALTH_MARK",
    "LADDER",
    "Breaker",
    "Call",
    "Event",
    "Failure",
    "FallBack",
    "Figures",
    "Hardened",
    "Health",
    "Idempotency",
    "InDoubt",
    "Intake",
    "Key",
    "Lifecycle",
    "LifecycleMiddleware",
    "Limits",
    "LiveConfig",
    "Mend",
    "Outcome",
    "Policy",
    "Pool",
    "Reconciler",
    "Refused",
    "Repairer",
    "Retry",
    "Rule",
    "Shorten",
    "Stale",
    "Step",
    "StepFailed",
    "Switch",
    "TaskTable",
    "Tracker",
    "Untrusted",
    "Use",
    "Versions",
    "WriteRecord",
    "idempotency_key",
    "model",
    "tool",
    "trace_headers",
    "traced",
]
