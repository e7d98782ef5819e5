"""A history, arranged for the checks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from sys import intern

from chaos_agents.base.errors import suggest
from chaos_agents.base.identity import TaskNames
from chaos_agents.base.matching import INBOUND
from chaos_agents.evidence.call_summaries import summary_of
from chaos_agents.grading.grades import Grade, grade_reply
from chaos_agents.history import events as e

ENTRY_CORRUPTED = Grade("ungraded", "a fault corrupted its own request or reply")
ENTRY_HELD = Grade("ungraded", "a fault held its own request or reply past the deadline")
# What we did between the load and the first agent, no agent could have helped.
EXCUSED = (ENTRY_CORRUPTED, ENTRY_HELD)
MISSED = Grade("ungraded", "a call had no recorded reply; record it with `onMiss: record`")
_NO_OUTCOME = Grade("ungraded", "the run ended before its outcome")
_LATE = Grade("ungraded", "it was sent late, so its hang proves nothing")
_SLOW_ADDRESS = Grade(
    "ungraded", "the load waited for the name server, so the hang proves nothing; check DNS"
)


@dataclass(slots=True)
class TaskRecord:
    sent: e.TaskSent
    ended: e.TaskEnded | None = None
    reply_grade: Grade = _NO_OUTCOME
    calls: list[e.Call] = field(default_factory=list)

    @property
    def number(self) -> int:
        return self.sent.task

    @property
    def presented_as_success(self) -> bool:
        return self.reply_grade.outcome in ("correct", "wrong") and not self.reply_grade.is_cut_short

    @property
    def faults(self) -> list[str]:
        """The faults that changed one of its calls."""
        return list(dict.fromkeys(mark.name for call in self.calls for mark in call.faults if mark.changed))


@dataclass(slots=True)
class StepRecord:
    plan: e.StepPlan
    tasks: list[TaskRecord] = field(default_factory=list)
    calls: list[e.Call] = field(default_factory=list)
    """Every call while the step ran, whichever task caused it."""
    unattributed_tools: set[str] = field(default_factory=set)
    starts: list[e.CycleStarted] = field(default_factory=list)
    ends: list[e.CycleEnded] = field(default_factory=list)
    acts: list[e.FaultActed] = field(default_factory=list)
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
    """Why events may be missing."""

    @property
    def name(self) -> str:
        return self.plan.name

    @property
    def load(self) -> list[TaskRecord]:
        """The tasks that the campaign planned."""
        return [task for task in self.tasks if task.sent.purpose == "load"]


def _slim(call: e.Call) -> None:
    """Calls are most of a history, and repeat the same few texts."""
    call.request = call.response = call.headers = None
    call.route, call.method, call.path = intern(call.route), intern(call.method), intern(call.path)
    call.protocol = intern(call.protocol)
    if call.tools:
        call.tools = _shared(call.tools)


@lru_cache(maxsize=1024)
def _shared(names: tuple[str, ...]) -> tuple[str, ...]:
    return names


class Record:
    def __init__(self, start: e.RunStarted) -> None:
        self.start = start
        self.names = TaskNames(start.run)
        self.steps = {plan.name: StepRecord(plan) for plan in start.steps}
        self.baseline = self.steps[start.steps[0].name]
        self.tasks: dict[int, TaskRecord] = {}
        self.shims: dict[str, e.ShimJoined] = {}
        self.states: list[e.StateSeen] = []
        self.reads: list[e.StateRead] = []
        self.obstacles: list[e.Obstacle] = []
        self.notices: list[e.Notice] = []
        self.tools: set[str] = set()
        self.explored: e.Explored | None = None
        self.ended = False
        self.lacks_tasks = False
        """Tasks were sent whose record is damaged, so what they wrote has no known author."""
        self._latest: dict[str, e.ShimEvent] = {}
        # A shim's stream can be ahead of the load's.
        self._early_calls: dict[int, list[e.Call]] = defaultdict(list)

    @classmethod
    def of(cls, events: Iterable[e.Event]) -> "Record":
        iterator = iter(events)
        start = next(iterator)
        assert isinstance(start, e.RunStarted)
        record = cls(start)
        for event in iterator:
            if isinstance(event, e.Call):
                event.summary = summary_of(event, record.names)
            try:
                record.add(event)
            except (KeyError, TypeError, ValueError, ArithmeticError) as error:
                flaw = (
                    f"it never introduces {error}"
                    if isinstance(error, KeyError)
                    else "a value makes no sense"
                )
                record.add(e.Obstacle(0.0, "", f"The history is damaged: {flaw}."))
                for step in list(record.started_steps())[-1:]:
                    step.gap = "the history is damaged"
        if not record.ended:
            for step in list(record.started_steps())[-1:]:
                step.gap = "the history is cut off"
        return record

    def add(self, event: e.Event) -> None:
        """Takes the event over: the bodies of a call are dropped, since checks read only its summary."""
        if isinstance(event, e.ShimEvent):
            self._add_from_shim(event)
        elif isinstance(event, e.TaskSent):
            task = TaskRecord(event, calls=self._early_calls.pop(event.task, []))
            self.steps[event.step].tasks.append(task)
            self.tasks[event.task] = task
        elif isinstance(event, e.TaskEnded):
            self.lacks_tasks |= event.task not in self.tasks
            task = self.tasks[event.task]
            task.ended, task.reply_grade = event, self._grade_reply(task.sent, event)
        else:
            self._add_rare(event)

    def _grade_reply(self, sent: e.TaskSent, ended: e.TaskEnded) -> Grade:
        ended.grade = None
        return grade_reply(sent, ended, self.names)

    def _add_from_shim(self, event: e.ShimEvent) -> None:
        step, shim = self.steps[event.step], self.shims[event.source]
        latest = self._latest.get(shim.source)
        if event.seq != (latest.seq + 1 if latest else 0):
            for between in self._steps_between((latest or shim).step, event.step):
                between.gap = f"events from {shim.instance} were lost"
        self._latest[shim.source] = event
        if isinstance(event, e.Call):
            event.source, event.step = shim.source, step.plan.name
            _slim(event)
            self._add_call(event, step)
        elif isinstance(event, e.FaultActed):
            step.acts.append(event)
        elif isinstance(event, e.UndoFailed):
            step.failed_undos.append(event)
        elif isinstance(event, e.Sample):
            step.samples.append(event)
        elif isinstance(event, e.Snapshot):
            step.snapshots.append(event)
        elif isinstance(event, e.StateSeen):
            self.states.append(event)
        elif isinstance(event, e.KitEvent) and event.kind in ("task", "repair"):
            event.input = event.error = ""
            step.kit_events.append(event)

    def _steps_between(self, one: str, other: str) -> list[StepRecord]:
        """Both included, in either order: a long call is recorded after later events."""
        names = list(self.steps)
        ends = [names.index(name) for name in (one, other) if name in names]
        return list(self.steps.values())[min(ends) : max(ends) + 1]

    def _add_call(self, call: e.Call, step: StepRecord) -> None:
        step.calls.append(call)
        self.tools.update(call.tools)
        if call.task is None:
            step.unattributed_tools.update(call.tools)
            step.has_stray_miss |= call.served == "miss"
        elif task := self.tasks.get(call.task):
            task.calls.append(call)
        else:
            self._early_calls[call.task].append(call)

    def _add_rare(self, event: e.Event) -> None:
        match event:
            case e.ShimJoined():
                self.shims[event.source] = event
                if event.missed_calls:
                    self.steps[event.step].gap = f"{event.instance} served calls before it was reached"
            case e.StepAdded():
                self.steps[event.plan.name] = StepRecord(event.plan)
            case e.ShimLost():
                self.steps[event.step].gap = f"the shim of {event.instance} was lost ({event.cause})"
            case e.CycleStarted():
                self.steps[event.step].starts.append(event)
            case e.CycleEnded():
                self.steps[event.step].ends.append(event)
            case e.StateRead():
                self.reads.append(event)
                for step in list(self.started_steps())[-1:]:
                    step.reads.append(event)
            case e.Explored():
                self.explored = event
            case e.Obstacle():
                self.obstacles.append(event)
            case e.Notice():
                self.notices.append(event)
            case e.RunEnded():
                self.ended = True

    def started_steps(self) -> Iterator[StepRecord]:
        return (step for step in self.steps.values() if step.starts)

    def fault_steps(self) -> Iterator[StepRecord]:
        """The steps after the baseline that were started."""
        return (step for step in self.started_steps() if step is not self.baseline)

    def instance_of(self, event: e.ShimEvent) -> str:
        return self.shims[event.source].instance

    def agent_of(self, event: e.ShimEvent) -> str:
        return self.shims[event.source].agent

    def is_late(self, task: TaskRecord) -> bool:
        return task.sent.lag > self._harmless_wait

    @property
    def _harmless_wait(self) -> float:
        return max(0.1, self.start.deadline / 10)

    def grade(self, task: TaskRecord) -> Grade:
        grade = task.reply_grade
        if grade.outcome != "correct" and self.steps[task.sent.step].has_stray_miss:
            return MISSED
        for call in task.calls:
            if call.served == "miss":
                return MISSED
            if call.faults and call.entry and (excuse := self._excuse(task, call)):
                return excuse
        if grade.outcome in ("wrong", "hang") and (gap := self._gap_at_entry(task)):
            return Grade("ungraded", f"a fault may have struck its own request, and {gap}")
        if grade.outcome == "hang" and self.is_late(task):
            return _LATE
        if grade.outcome == "hang" and task.ended and task.ended.address_wait > self._harmless_wait:
            return _SLOW_ADDRESS
        if grade.outcome == "correct":
            for expected in task.sent.expect:
                if expected.kind == "tool" and not any(expected.value in call.tools for call in task.calls):
                    return self._without_tool(expected.value, self.steps[task.sent.step])
        return grade

    def _excuse(self, task: TaskRecord, entry: e.Call) -> Grade | None:
        kinds = {fault.name: fault.kind for fault in self.steps[entry.step].plan.faults}
        marks = [mark for mark in entry.faults if mark.changed]
        if any(mark.altered_request or kinds.get(mark.name) == "corrupt" for mark in marks):
            return ENTRY_CORRUPTED
        # The hang is the agent's own only where it got the request and never answered.
        if marks and task.reply_grade.outcome == "hang" and entry.delivery != "unknown":
            return ENTRY_HELD
        return None

    def _gap_at_entry(self, task: TaskRecord) -> str:
        step = self.steps[task.sent.step]
        at_risk = step.gap and any(f.on_calls and f.match.get("route") == INBOUND for f in step.plan.faults)
        return step.gap if at_risk and not any(call.entry for call in task.calls) else ""

    def _without_tool(self, tool: str, step: StepRecord) -> Grade:
        """Not seeing a tool makes a task wrong only where we would have seen it."""
        if not self.tools:
            cause = (
                f"no shim saw a model call any tool, so {tool} cannot be checked; does the agent bypass it?"
            )
        elif tool not in self.tools:
            cause = f"no shim saw the tool {tool}; {suggest(tool, self.tools)}"
        elif tool in step.unattributed_tools:
            cause = f"calls of {tool} cannot be tied to tasks; put $(task.marker) in the question"
        elif step.gap:
            cause = f"{tool} was not seen, but {step.gap}"
        else:
            return Grade("wrong", f"expected tool {tool}, but it was not called")
        return Grade("ungraded", cause)
