"""How far a run has come, for the terminal and for a campaign's status."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from chaos_agents.checks.grading import OUTCOMES
from chaos_agents.checks.record import Record
from chaos_agents.history.events import Call, Event, FaultActed, TaskEnded


@dataclass(frozen=True)
class Progress:
    step: str
    activity: str
    planned: int
    outcomes: dict[str, int]
    """Of this step's tasks."""
    totals: dict[str, int]
    fired: int


class Scoreboard:
    """Counts as events come. The verdict is reached later, from the history."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._outcomes: dict[str, Counter[str]] = defaultdict(Counter)
        self._fired = 0
        self.step = record.baseline.name
        self.activity = "preflight"

    def count(self, event: Event) -> None:
        if isinstance(event, Call):
            self._fired += sum(mark.changed for mark in event.faults)
        elif isinstance(event, FaultActed):
            self._fired += event.changed
        elif isinstance(event, TaskEnded) and (task := self._record.tasks[event.task]).sent.purpose == "load":
            self._outcomes[task.sent.step][task.reply_grade.outcome] += 1

    def progress(self) -> Progress:
        plan = self._record.steps[self.step].plan
        return Progress(
            step=self.step,
            activity=self.activity,
            planned=plan.tasks * plan.cycles,
            outcomes={outcome: self._outcomes[self.step][outcome] for outcome in OUTCOMES},
            totals={outcome: sum(step[outcome] for step in self._outcomes.values()) for outcome in OUTCOMES},
            fired=self._fired,
        )
