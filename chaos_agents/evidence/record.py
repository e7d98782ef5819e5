"""Arranges a history's events into tasks, cycles and steps, in one pass."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from sys import intern
from typing import Any, TypeVar

from chaos_agents.base.identity import TaskNames
from chaos_agents.evidence.call_summaries import summary_of
from chaos_agents.evidence.causes import grade_of, harmless_wait
from chaos_agents.evidence.disturbances import Disturbances
from chaos_agents.evidence.facts import CycleRecord, StepRecord, TaskRecord
from chaos_agents.evidence.policy import Tolerance
from chaos_agents.grading.grades import Grade, all_replies, grade_reply
from chaos_agents.history import events as e
from chaos_agents.history.file import HistoryFile

Fact = TypeVar("Fact")
Shared = TypeVar("Shared", bound=Hashable)


def _slim(call: e.Call) -> None:
    """Calls are most of a history, and repeat the same few texts."""
    call.request = call.response = call.headers = None
    call.route, call.method, call.path = intern(call.route), intern(call.method), intern(call.path)
    call.protocol, call.user_agent = intern(call.protocol), intern(call.user_agent)
    call.attempt = intern(call.attempt)
    call.seconds = _shared(call.seconds)  # Shims round them.
    if call.tools:
        call.tools = _shared(call.tools)
    if len(call.faults) == 1 and not (mark := call.faults[0]).edits:
        call.faults = _one_mark(mark.name, mark.applied, mark.changed, mark.altered_request, mark.note)


def _slim_task(sent: e.TaskSent, like: e.TaskSent) -> None:
    """Takes over what it has in common with an earlier task of its case."""
    for name in ("step", "name", "method", "path", "answer_at", "error_when", "expect", "stream"):
        if (value := getattr(like, name)) == getattr(sent, name):
            setattr(sent, name, value)


@lru_cache(maxsize=1024)
def _one_mark(name: str, applied: bool, changed: bool, altered: bool, note: str) -> tuple[e.FaultMark]:
    return (e.FaultMark(name, applied, changed, altered, note=note),)


@lru_cache(maxsize=4096, typed=True)
def _shared(value: Shared) -> Shared:
    """One object for equal values."""
    return value


class Record:
    def __init__(self, start: e.RunStarted, file: HistoryFile | None = None) -> None:
        self.start = start
        self._file = file
        self.names = TaskNames(start.run)
        self.steps = {plan.name: StepRecord(plan) for plan in start.steps}
        self.baseline = self.steps[start.steps[0].name]
        self.cycles: list[CycleRecord] = []
        self.tasks: dict[int, TaskRecord] = {}
        self.tasks_sent = 0
        self.shims: dict[str, e.ShimJoined] = {}
        self.states: list[e.StateSeen] = []
        self.reads: list[e.StateRead] = []
        self.obstacles: list[e.Obstacle] = []
        self.notices: list[e.Notice] = []
        self.disturbances = Disturbances()
        self.tools: set[str] = set()
        self.has_markers = False
        """Whether any request holds its task's marker."""
        self.foreign_markers: dict[int, set[int]] = {}
        """By task, the other tasks whose markers its replies held."""
        self.added_steps: list[dict[str, Any]] = []
        """Those that were chosen during the run, as a campaign would have them."""
        self.explored: e.Explored | None = None
        self.ended = False
        self.lacks_tasks = False
        """Tasks may have been sent whose record is lost, so what they wrote has no known author."""
        self.kept: dict[Hashable, Any] = {}
        """Facts about cycles that have ended, which no later event changes."""
        self.whole = self
        """A search judges copies that hold only some steps. Facts about a task go by the whole run."""
        self._derived: dict[Hashable, Any] = {}
        self._grades: dict[TaskRecord, Grade] = {}
        self._latest: dict[str, e.ShimEvent] = {}
        self._quiet: dict[str, e.Sample] = {}
        self._first_of_case: dict[tuple[str, str, int], e.TaskSent] = {}
        self._is_restarted = False
        # A shim's stream can be ahead of the load's.
        self._early_calls: dict[int, list[e.Call]] = defaultdict(list)

    @classmethod
    def read(cls, path: Path) -> "Record":
        """Leaves the tasks' requests and replies in the file, since they can be most of it."""
        return cls.of(file := HistoryFile(path), file)

    @classmethod
    def of(cls, events: Iterable[e.Event], file: HistoryFile | None = None) -> "Record":
        iterator = iter(events)
        start = next(iterator)
        assert isinstance(start, e.RunStarted)
        record = cls(start, file)
        for line, event in enumerate(iterator, start=1):
            if isinstance(event, e.Call):
                event.summary = summary_of(event, record.names)
            elif isinstance(event, e.RunEnded) and event.lines not in (None, line):
                record._note_damage(f"it has {line} lines where {event.lines} were written", everywhere=True)
            try:
                record.add(event)
            except KeyError as error:
                record._note_damage(f"it never introduces {error}")
            except (TypeError, ValueError, ArithmeticError):
                record._note_damage("a value makes no sense")
        if not record.ended:
            for step in list(record.started_steps())[-1:]:
                step.gap = "the history is cut off"
        return record

    def _note_damage(self, flaw: str, everywhere: bool = False) -> None:
        self.add(e.Obstacle(0.0, "", f"The history is damaged: {flaw}."))
        self.lacks_tasks |= everywhere
        for step in self.steps.values() if everywhere else list(self.started_steps())[-1:]:
            step.gap = "the history is damaged"

    def add(self, event: e.Event) -> None:
        """Takes the event over: the bodies of a call are dropped, since checks read only its summary."""
        if self._derived or self._grades:
            self._derived, self._grades = {}, {}
        if isinstance(event, e.ShimEvent):
            self._add_from_shim(event)
        elif isinstance(event, e.TaskSent):
            self._add_task(event)
        elif isinstance(event, e.TaskEnded):
            self._end_task(event)
        else:
            self._add_rare(event)

    def _end_task(self, ended: e.TaskEnded) -> None:
        self.lacks_tasks |= ended.task not in self.tasks
        task = self.tasks[ended.task]
        task.sent, task.ended_offset = self.texts_of(task)[0], 0  # A damaged history may end it twice.
        task.ended, task.reply_grade = ended, _shared(self._read_reply(task.sent, ended))
        ended.grade_rule, ended.address_wait = intern(ended.grade_rule), _shared(ended.address_wait)
        # The check of operations reads all their replies.
        if self._file and task.sent.operation is None:
            task.ended_offset, ended.task = self._file.offset, task.number
            # Not emptied, so that whatever reads them by mistake fails.
            del task.sent.body, task.sent.question, ended.body, ended.turns

    def texts_of(self, task: TaskRecord) -> tuple[e.TaskSent, e.TaskEnded | None]:
        """Its events with their requests and replies."""
        if self._file and task.ended_offset:
            read = self._file.event_at
            return read(task.sent_offset, e.TaskSent), read(task.ended_offset, e.TaskEnded)
        return task.sent, task.ended

    def _read_reply(self, sent: e.TaskSent, ended: e.TaskEnded) -> Grade:
        if self.has_markers:
            own = sent.task if sent.resumes is None else sent.resumes
            replies = all_replies(sent, ended).replace(self.names.marker(own), "")
            if others := self.names.markers_in(replies) - {own}:
                self.foreign_markers[sent.task] = others
        ended.grade = None
        return grade_reply(sent, ended, self.names)

    def _add_task(self, sent: e.TaskSent) -> None:
        step = self.steps[sent.step]
        _slim_task(sent, self._first_of_case.setdefault((sent.step, sent.name, sent.case), sent))
        task = self.tasks[sent.task] = TaskRecord(sent, calls=self._early_calls.pop(sent.task, []))
        task.sent_offset = self._file.offset if self._file else 0
        if not self.has_markers:
            self.has_markers = self.names.marker(sent.task) in sent.path + sent.body + sent.question
        self.tasks_sent += 1
        step.tasks.append(task)
        self.cycle(step, sent.cycle).tasks.append(task)
        if sent.purpose == "load":
            step.load.append(task)
        if sent.resumes is not None:
            first = self.tasks[sent.resumes]
            calls, first.calls, first.resumed_by = first.calls, [], task
            for call in calls:
                self._give_to(first, call)

    def _give_to(self, task: TaskRecord, call: e.Call) -> None:
        """A resumed session has its first task's names, so only the time tells their calls apart."""
        if task.resumed_by and self.time_of(call) >= task.resumed_by.sent.at:
            task = task.resumed_by
        call.task = task.number
        task.calls.append(call)

    def cycle(self, step: StepRecord, number: int) -> CycleRecord:
        """Makes it where it is new: a shim may report before the engine has."""
        if (cycle := step.cycles.get(number)) is None:
            cycle = CycleRecord(step.plan, number, len(self.cycles), dict(self._quiet), self._is_restarted)
            step.cycles[number], self._is_restarted = cycle, False
            self.cycles.append(cycle)
        return cycle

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
            step.fired[event.fault] = step.fired.get(event.fault, 0) + event.changed
            self.cycle(step, event.cycle).acts.append(event)
        elif isinstance(event, e.UndoFailed):
            step.failed_undos.append(event)
        elif isinstance(event, e.Sample):
            step.samples.append(event)
            self.cycle(step, event.cycle).samples[event.moment, event.source] = event
            if event.moment == "quiet":
                self._quiet[event.source] = event
        elif isinstance(event, e.Snapshot):
            step.snapshots.append(event)
        elif isinstance(event, e.StateSeen):
            self.states.append(event)
        elif isinstance(event, e.ShimStalled):
            cause = f"the shim of {shim.instance} stalled"
            self.disturbances.add(e.Disturbance(self.time_of(event), event.step, cause, event.seconds))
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
        for mark in call.faults:
            step.matched[mark.name] = step.matched.get(mark.name, 0) + 1
            step.fired[mark.name] = step.fired.get(mark.name, 0) + mark.changed
            if mark.changed and (cycle := step.cycles.get(call.cycle)):
                cycle.fired.add(mark.name)
        if call.task is None:
            step.unattributed_tools.update(call.tools)
            step.has_stray_miss |= call.served == "miss"
            if any(mark.changed for mark in call.faults):
                self.cycle(step, call.cycle).untied.append(call)
        elif task := self.task_of(call):
            self._give_to(task, call)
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
                self.added_steps.append(event.written)
            case e.ShimLost():
                self.steps[event.step].gap = f"the shim of {event.instance} was lost ({event.cause})"
            case e.CycleStarted():
                self.steps[event.step].starts.append(event)
                self.cycle(self.steps[event.step], event.cycle).start = event
            case e.CycleEnded():
                self.steps[event.step].ends.append(event)
                self.cycle(self.steps[event.step], event.cycle).end = event
            case e.AgentsRestarted():
                self._is_restarted = True
            case e.Disturbance() | e.DisturbanceEnded():
                self.disturbances.add(event)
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

    def derived(self, key: Hashable, derive: Callable[[], Fact]) -> Fact:
        """Works a fact out once, until the next event."""
        if key not in self._derived:
            self._derived[key] = derive()
        fact: Fact = self._derived[key]
        return fact

    def grade(self, task: TaskRecord) -> Grade:
        if (grade := self._grades.get(task)) is None:
            grade = self._grades[task] = grade_of(self.whole, task)
        return grade

    @cached_property
    def tolerance(self) -> Tolerance:
        """Read it only once the baseline has ended."""
        written = self.start.checks.get("answers") or {}
        settings = Tolerance.model_validate({name: written.get(name) for name in Tolerance.field_names()})
        if self.start.format > 1 or settings.compare != "auto":
            return settings
        # A run of format 1 sent no extra tasks, and `auto` chose between the other two by its baseline.
        is_perfect = all(self.grade(task).outcome == "correct" for task in self.baseline.load)
        return settings.model_copy(update={"compare": "exact" if is_perfect else "baseline"})

    @property
    def sees_entries(self) -> bool:
        """Whether every task's own request crosses a shim."""
        answered = (task for task in self.baseline.load if task.presented_as_success)
        return self.derived("entries", lambda: {any(c.entry for c in t.calls) for t in answered} == {True})

    def started_steps(self) -> Iterator[StepRecord]:
        return (step for step in self.steps.values() if step.starts)

    def fault_steps(self) -> Iterator[StepRecord]:
        """The steps after the baseline that were started."""
        return (step for step in self.started_steps() if step is not self.baseline)

    def task_of(self, call: e.Call) -> TaskRecord | None:
        return None if call.task is None else self.tasks.get(call.task)

    def instance_of(self, event: e.ShimEvent) -> str:
        return self.shims[event.source].instance

    def agent_of(self, event: e.ShimEvent) -> str:
        return self.shims[event.source].agent

    def time_of(self, event: e.ShimEvent) -> float:
        """On the engine's clock. Clocks mostly agree better than we can measure, so an offset within its
        error counts as none."""
        shim = self.shims[event.source]
        return event.at - (shim.clock_offset if abs(shim.clock_offset) > shim.clock_error else 0)

    def is_late(self, task: TaskRecord) -> bool:
        return task.sent.lag > harmless_wait(self)
