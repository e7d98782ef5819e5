"""How far a run has come, for the terminal and for a campaign's status."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from chaos_agents.evidence.record import Record
from chaos_agents.grading.grades import OUTCOMES
from chaos_agents.history.events import Call, CycleStarted, Event, FaultActed, Notice, TaskEnded
from chaos_agents.spec.status import ActiveFault

PAUSED, APPROVAL = "paused", "approval"
_LOG_SECONDS = 30


@dataclass(frozen=True)
class Progress:
    step: str
    activity: str
    planned: int
    outcomes: dict[str, int]
    """Of this step's tasks."""
    totals: dict[str, int]
    fired: int
    faults: list[ActiveFault] = field(default_factory=list)
    """Those that are on."""
    note: str = ""
    """What a run that is held waits for."""
    extra: int = 0
    """This step's tasks beyond its plan, so far."""
    found: int = 0
    """The findings that a search has confirmed so far."""


class ProgressLog:
    """Chooses the few updates that go into a log: what a run waits for or has found, and a sign of life."""

    def __init__(self, clock: Callable[[], float], every_step: bool = False) -> None:
        self._clock = clock
        self._every_step = every_step
        self._logged_at = clock()
        self._news = ""
        self._found = 0

    def is_due(self, progress: Progress) -> bool:
        is_loading = self._every_step and progress.activity == "load"
        earlier, self._news = self._news, progress.note or (progress.step if is_loading else "")
        is_overdue = not progress.note and self._clock() - self._logged_at >= _LOG_SECONDS
        has_found, self._found = progress.found > self._found, progress.found
        if is_due := is_overdue or has_found or self._news not in ("", earlier):
            self._logged_at = self._clock()
        return is_due


class ProgressTracker:
    """Counts as events come. The verdict is reached later, from the history."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._outcomes: dict[str, Counter[str]] = defaultdict(Counter)
        self._fired: Counter[tuple[str, str]] = Counter()
        self._extra: Counter[str] = Counter()
        self._armed: dict[str, tuple[str, ...]] = {}
        self._note = ""
        self.step = record.baseline.name
        self.activity = "preflight"

    def count(self, event: Event) -> None:
        if isinstance(event, Call):
            for mark in event.faults:
                self._fired[event.step, mark.name] += mark.changed
        elif isinstance(event, FaultActed):
            self._fired[event.step, event.fault] += event.changed
        elif isinstance(event, CycleStarted):
            self._armed = event.armed
        elif isinstance(event, Notice):
            self._note = event.message
        elif isinstance(event, TaskEnded):
            task = self._record.tasks[event.task]
            self._outcomes[task.sent.step][task.reply_grade.outcome] += task.sent.purpose == "load"
            self._extra[task.sent.step] += task.sent.purpose == "extra"

    def progress(self) -> Progress:
        plan = self._record.steps[self.step].plan
        weaknesses = self._record.explored.weaknesses if self._record.explored else ()
        return Progress(
            step=self.step,
            activity=self.activity,
            planned=plan.tasks * plan.cycles,
            outcomes={outcome: self._outcomes[self.step][outcome] for outcome in OUTCOMES},
            totals={outcome: sum(step[outcome] for step in self._outcomes.values()) for outcome in OUTCOMES},
            fired=self._fired.total(),
            faults=[
                ActiveFault(
                    name=fault.name,
                    kind=fault.kind,
                    instances=len(self._armed.get(fault.name, ())),
                    fired=self._fired[self.step, fault.name],
                )
                for fault in (plan.faults if self.activity == "load" else ())
                if fault.name in self._armed
            ],
            note=self._note if self.activity in (PAUSED, APPROVAL) else "",
            extra=self._extra[self.step],
            found=sum(not each.is_exposure for each in weaknesses),
        )
