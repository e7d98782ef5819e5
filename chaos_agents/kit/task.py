"""One task under way: its detectors, its events, and what it has spent."""

import time
from collections.abc import Callable, Collection, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from chaos_agents.detectors import Alert, Limits, Rule, Watch, standard_rules
from chaos_agents.kit.calling import Eventually, log
from chaos_agents.kit.censor import Censor
from chaos_agents.kit.detours import Detours
from chaos_agents.kit.events import Event, Sink, to_shim
from chaos_agents.kit.ladder import LADDER, Repairer
from chaos_agents.kit.ledger import Ledger
from chaos_agents.kit.trace import current_trace

Ruling = Literal["normal", "off_course", "needs_person"]
_MOST_EVENTS_KEPT = 200


@dataclass(frozen=True)
class Policy:
    """How a task is watched and repaired."""

    seconds: float = 300.0
    """For the whole task."""
    ladder: Sequence[Repairer] = LADDER
    """The repairers, in the order in which they are asked."""
    most_repairs: int = 10
    """For the whole task."""
    limits: Limits = field(default_factory=Limits)
    """For the standard rules."""
    rules: Callable[[], Sequence[Rule]] = tuple
    """Makes your own detectors, anew for each task."""
    warn_only: Collection[str] = ("slowTool", "fullContext")
    """The rules whose alerts fail no step."""
    heartbeat: float = 1.0
    """The seconds between two looks at a call that is under way."""
    judge: Callable[[str, Sequence[Event]], Eventually[Ruling]] | None = None
    """Gets the goal and the latest events, each `judge_every` seconds and at the end."""
    judge_every: float = 15.0
    sinks: Sequence[Sink] = ()
    """Each is called with every event."""


class Task:
    def __init__(self, id: str, agent: str, goal: str, policy: Policy, censor: Censor) -> None:
        self.id, self.agent, self.policy, self.censor = id, agent, policy, censor
        self.goal = goal
        self.began = time.monotonic()
        self.detours = Detours()
        # The standard falseSuccess is left with the tools that the policy names.
        limits = replace(policy.limits, needed_tools=policy.limits.needed_tools or frozenset())
        own = [self.detours] if policy.limits.needed_tools is None else []
        self.watch = Watch([*standard_rules(limits), *own, *policy.rules()])
        self.ledger = Ledger(id, agent)
        self.outer: Task | None = None
        """The task that this one is a step of, and whose ledger it shares."""
        self.has_ended = False
        self.on_late_failure: Callable[[str], None] = lambda _: None
        self.on_repair: Callable[[str], None] = lambda _: None
        self.events: list[Event] = []
        self.history: list[str] = []
        self.tokens = self.repair_tokens = 0
        self.is_degraded = self.is_off_course = False
        self.is_polling = False
        """The latest tool polls, so the model's turns may well be alike too."""
        self._stopped = ""
        self._count = 0

    @property
    def stopped(self) -> str:
        """Why it must go to a person. No step is made after that, even if the agent catches the error."""
        return self._stopped or (self.outer.stopped if self.outer else "")

    @stopped.setter
    def stopped(self, reason: str) -> None:
        self._stopped = reason

    @property
    def scope(self) -> "Task | None":
        """Its part of the ledger. None is the whole."""
        return self if self.outer else None

    def unfinished(self) -> str:
        """Why it is no success, though the agent has given its answer."""
        if trouble := self.stopped or self.ledger.loose_end(self.scope):
            return trouble
        if not self.outer and (trouble := self.ledger.stored_doubt()):
            return trouble
        if alert := self.raise_alerts(self.watch.finish(claims_success=True)):
            return alert.message
        needed, refused = self.policy.limits.needed_tools, self.ledger.refused(self.scope)
        lost = [tool for tool in (*refused, *self.detours.unsent) if needed is None or tool in needed]
        message = f"success was claimed, though a write of {', '.join(dict.fromkeys(lost))} was not made"
        if lost and self.raise_alerts([Alert(Detours.name, message)]):
            return message
        self.is_degraded = self.is_degraded or bool(refused) or self.detours.was_taken
        return ""

    @property
    def seconds_left(self) -> float:
        return self.began + self.policy.seconds - time.monotonic()

    @property
    def may_repair(self) -> bool:
        return len(self.history) < self.policy.most_repairs

    def emit(self, type: Any, action: str, input: str = "", error: str = "", **more: Any) -> None:
        more.setdefault("status", "error" if error else "ok")
        event = Event(
            time=time.time() - more.get("duration", 0.0),
            task=self.id,
            agent=self.agent,
            step=self._count,
            type=type,
            action=action,
            input=self.censor(input),
            error=self.censor(error),
            trace=current_trace.get(),
            **more,
        )
        self._count += 1
        self.events = [*self.events[1 - _MOST_EVENTS_KEPT :], event]
        for sink in (to_shim, *self.policy.sinks):
            try:
                sink(event)
            except Exception as failure:
                log.warning("a sink of events failed with %s", failure.__class__.__name__)

    def raise_alerts(self, alerts: Sequence[Alert]) -> Alert | None:
        """Gives the first that is more than a warning."""
        for alert in alerts:
            self.emit("alert", alert.rule, error=alert.message)
        return next((alert for alert in alerts if alert.rule not in self.policy.warn_only), None)

    def note_repair(self, repairer: str, action: str, trouble: str) -> None:
        self.history.append(self.censor(f"{repairer} on {action}: {trouble}"))
        self.emit("repair", repairer, action, trouble, status="ok")
        self.on_repair(self.history[-1])


current_task: ContextVar[Task | None] = ContextVar("task", default=None)
