"""A history's events, grouped by task, cycle and step."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain

from chaos_agents.faults.catalog import effect_of
from chaos_agents.faults.interfaces import Effect
from chaos_agents.grading.grades import Grade
from chaos_agents.history import events as e

# The rules by which the evidence, not the grader, leaves a task ungraded.
SPOILED = "spoiled-by-fault"
HELD = "held-by-fault"
REPEATED = "repeats-a-write"
OUTSIDE = "outside-cause"
UNRECORDED = "no-recorded-reply"
# What we did between the load and the first agent, no agent could have helped.
OUR_FAULTS = (SPOILED, HELD, REPEATED)
FAILURES = ("wrong", "error", "hang")

_NO_OUTCOME = Grade("ungraded", "the run ended before its outcome", rule=OUTSIDE)


@dataclass(slots=True, eq=False)
class TaskRecord:
    sent: e.TaskSent
    ended: e.TaskEnded | None = None
    reply_grade: Grade = _NO_OUTCOME
    """By its replies alone. `Record.grade` also weighs what else happened."""
    calls: list[e.Call] = field(default_factory=list)
    resumed_by: "TaskRecord | None" = None
    weight: int = 1
    """How many like tasks it stands for. Only the engine's own record merges any."""
    sent_offset: int = 0
    ended_offset: int = 0
    """Of its lines in the history. With both, `sent` and `ended` lack their texts: see `Record.texts_of`."""

    @property
    def number(self) -> int:
        return self.sent.task

    @property
    def case(self) -> tuple[str, int]:
        return self.sent.name, self.sent.case

    @property
    def ended_at(self) -> float:
        return self.sent.at + (self.ended.seconds if self.ended else 0)

    @property
    def presented_as_success(self) -> bool:
        return self.reply_grade.outcome in ("correct", "wrong") and not self.reply_grade.is_cut_short

    @property
    def faults(self) -> list[str]:
        """The faults that changed one of its calls."""
        return list(dict.fromkeys(mark.name for call in self.calls for mark in call.faults if mark.changed))


def size_of(tasks: Iterable[TaskRecord]) -> int:
    return sum(task.weight for task in tasks)


@dataclass(slots=True, eq=False)
class CycleRecord:
    plan: e.StepPlan
    number: int
    place: int
    """Among all cycles of the run."""
    earlier: dict[str, e.Sample]
    """The latest quiet sample of each shim before it began."""
    follows_restart: bool = False
    start: e.CycleStarted | None = None
    end: e.CycleEnded | None = None
    tasks: list[TaskRecord] = field(default_factory=list)
    untied: list[e.Call] = field(default_factory=list)
    """Calls of no known task that a fault changed."""
    untied_before: Counter[str] = field(default_factory=Counter)
    """By fault, more such calls, which the engine's own record has dropped."""
    fired: set[str] = field(default_factory=set)
    """The faults that changed a call."""
    acts: list[e.FaultActed] = field(default_factory=list)
    samples: dict[tuple[e.Moment, str], e.Sample] = field(default_factory=dict)
    """The last at each moment from each shim."""

    @property
    def kind(self) -> e.CycleKind:
        return self.start.kind if self.start else "planned"

    @property
    def faults(self) -> tuple[e.FaultPlan, ...]:
        return () if self.kind == "control" else self.plan.faults

    def armed(self, fault: str) -> tuple[str, ...]:
        return self.start.armed.get(fault, ()) if self.start else ()

    def sent_for(self, *purposes: e.Purpose) -> list[TaskRecord]:
        return [task for task in self.tasks if task.sent.purpose in purposes]


@dataclass(slots=True, eq=False)
class StepRecord:
    plan: e.StepPlan
    cycles: dict[int, CycleRecord] = field(default_factory=dict)
    tasks: list[TaskRecord] = field(default_factory=list)
    load: list[TaskRecord] = field(default_factory=list)
    """The tasks that the campaign planned."""
    calls: list[e.Call] = field(default_factory=list)
    """Every call while the step ran, whichever task caused it."""
    unattributed_tools: set[str] = field(default_factory=set)
    starts: list[e.CycleStarted] = field(default_factory=list)
    ends: list[e.CycleEnded] = field(default_factory=list)
    acts: list[e.FaultActed] = field(default_factory=list)
    fired: dict[str, int] = field(default_factory=dict)
    matched: dict[str, int] = field(default_factory=dict)
    """By fault: the calls or instances that it changed, and the calls that met its match."""
    failed_undos: list[e.UndoFailed] = field(default_factory=list)
    samples: list[e.Sample] = field(default_factory=list)
    snapshots: list[e.Snapshot] = field(default_factory=list)
    kit_events: list[e.KitEvent] = field(default_factory=list)
    """Repairs, and the ends of tasks."""
    reads: list[e.StateRead] = field(default_factory=list)
    """Of the state, from its start until that of the next step."""
    has_stray_miss: bool = False
    """A call of no known task had no recorded reply."""
    gap: str = ""
    """Why events of shims may be missing."""

    @property
    def name(self) -> str:
        return self.plan.name

    @property
    def cycles_without_controls(self) -> list[CycleRecord]:
        return [cycle for cycle in self.cycles.values() if cycle.kind != "control"]

    @property
    def extra(self) -> list[TaskRecord]:
        """The tasks that were sent beyond the plan to decide it."""
        controls = (c.tasks[: c.start.tasks] for c in self.cycles.values() if c.start and c.kind == "control")
        return [
            *(task for task in self.tasks if task.sent.purpose == "extra"),
            *chain.from_iterable(controls),
        ]

    @property
    def is_whole(self) -> bool:
        """Every planned cycle and task has its start and its end."""
        planned = [cycle for cycle in self.cycles.values() if cycle.kind == "planned"]
        return (
            sum(bool(cycle.start and cycle.end) for cycle in planned) == self.plan.cycles
            and sum(task.ended is not None for task in self.load) == self.plan.tasks * self.plan.cycles
        )

    def effect_of(self, fault: str) -> Effect:
        return effect_of(next((each.kind for each in self.plan.faults if each.name == fault), ""))
