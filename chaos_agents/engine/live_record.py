"""The record that the engine steers by. Unlike the one that is judged, it does not grow with a long step."""

from collections.abc import Hashable, Iterator
from typing import cast

from chaos_agents.base.identity import FIRST_PAIRED, is_control
from chaos_agents.control.messages import LEASE_SECONDS, MOST_SESSIONS
from chaos_agents.evidence import policy
from chaos_agents.evidence.calls import changes, general_path, outcome_of
from chaos_agents.evidence.causes import outside_cause
from chaos_agents.evidence.control import recovered_tasks
from chaos_agents.evidence.exposure import calls_during, exposure_of, under_faults
from chaos_agents.evidence.facts import CycleRecord, TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.evidence.writes import count_writes, longest_write_lag
from chaos_agents.grading.grades import Asked, Grade, Outcome
from chaos_agents.history import events as e

LATEST_TASKS = 256
"""These stay whole, since probes and placements go by what happened last."""


class LiveRecord(Record):
    """Merges old tasks that are alike in all that the engine asks into one, whose `weight` counts them.

    It takes the load's word for each grade, and runs none of the campaign's regexes and paths: one that never
    ends would keep the engine from undoing its faults.
    """

    def __init__(self, start: e.RunStarted) -> None:
        super().__init__(start)
        self.write_lag = 0.0
        """The longest of the merged tasks."""
        self._next_merge = 2 * LATEST_TASKS
        self._merged_until = 0.0
        self._merged_numbers: dict[Hashable, range] = {}
        self._open_cycles: dict[CycleRecord, None] = {}
        """Those that may still have tasks to merge."""

    def _read_reply(self, sent: e.TaskSent, ended: e.TaskEnded) -> Grade:
        requests: list[Asked] = [sent, *ended.turns]
        for asked in requests:
            asked.answer_at, asked.error_when = None, ()
            asked.expect = tuple(each for each in asked.expect if each.kind != "regex" and not each.at)
        outcome, reason, is_cut_short = ended.grade or ("ungraded", "the load gave no grade", False)
        return Grade(cast(Outcome, outcome), reason, is_cut_short, ended.grade_rule)

    def add(self, event: e.Event) -> None:
        super().add(event)
        if isinstance(event, e.ShimEvent):
            self._drop_unread(event)
        elif isinstance(event, e.TaskSent) and event.step != self.baseline.name:
            self._open_cycles[self.steps[event.step].cycles[event.cycle]] = None
            # The engine has just picked a resumed session's first task from the record.
            if len(self.tasks) >= self._next_merge and event.purpose != "resume":
                self._merge(event.at)
                self._next_merge = len(self.tasks) + max(LATEST_TASKS, len(self.tasks) // 4)

    def was_merged(self, number: int | None) -> bool:
        is_absent = number is not None and number not in self.tasks
        return is_absent and any(number in numbers for numbers in self._merged_numbers.values())

    def _drop_unread(self, event: e.ShimEvent) -> None:
        step = self.steps[event.step]
        step.kit_events.clear()
        self.states.clear()
        if step is not self.baseline:
            step.calls.clear()
        if isinstance(event, e.Call) and event.task is not None and self.was_merged(event.task):
            del self._early_calls[event.task]
            if event.effects:  # Its task ended no later than this, and later ones are kept for longer.
                lag = self.time_of(event) + event.seconds - self._merged_until
                self.write_lag = max(self.write_lag, lag)

    def _merge(self, now: float) -> None:
        """A task's calls, and whatever else bears on its grade, are known a lease after its end."""
        tasks = list(self.tasks.values())
        self.write_lag = max(self.write_lag, longest_write_lag(self, tasks))
        limit = now - max(LEASE_SECONDS, 2 * self.write_lag)
        sessions = [task for task in tasks if task.ended and task.ended.is_resumable][-MOST_SESSIONS:]
        old = {task for task in tasks[:-LATEST_TASKS] if task.ended and task.ended_at < limit}
        mergeable = {task for task in old.difference(sessions) if not task.resumed_by}
        cycles, gone = list(self._open_cycles), set()
        for cycle in cycles:
            alike: dict[Hashable, TaskRecord] = {}
            for task, traits in self._with_traits(cycle, mergeable):
                # The later one stays, so each instance's last success still ends its streak of failures.
                if earlier := alike.get(traits):
                    task.weight += earlier.weight
                    gone.add(earlier)
                alike[traits] = task
            if cycle.end and old.issuperset(cycle.tasks):
                del self._open_cycles[cycle]
        self._forget(gone, cycles, limit)

    def _with_traits(
        self, cycle: CycleRecord, mergeable: set[TaskRecord]
    ) -> Iterator[tuple[TaskRecord, Hashable]]:
        exposure = exposure_of(self, cycle)
        struck, recovered = set(exposure.struck), set(recovered_tasks(self, cycle))
        # The first ones after the undo count by their place, and a test of recovery needs all of its tasks.
        settling = cycle.sent_for("settle")[policy.FIRST_AFTER_UNDO :] if cycle.end else []
        for task in filter(mergeable.__contains__, (*under_faults(cycle), *settling)):
            grade, rules = self.grade(task), {rule for call in task.calls for rule in call.effects or ()}
            yield (
                task,
                (
                    (task.sent.purpose, task.case, task.sent.instance, is_control(task.number)),
                    (grade.outcome, grade.rule, task.presented_as_success, bool(outside_cause(self, task))),
                    (*exposure.touched.get(task, ()), task in struck, task in recovered),
                    frozenset((rule, *count_writes(task, rule)[:2]) for rule in rules),
                    tuple(sorted(map(_call_traits, task.calls))),
                ),
            )

    def _forget(self, gone: set[TaskRecord], cycles: list[CycleRecord], limit: float) -> None:
        for task in gone:
            series = task.sent.purpose == "load", task.number >= FIRST_PAIRED
            known = self._merged_numbers.get(series, range(task.number, task.number))
            first, stop = min(known.start, task.number), max(known.stop, task.number + 1)
            self._merged_numbers[series] = range(first, stop)
            self._merged_until = max(self._merged_until, task.ended_at)
        self.tasks = {number: task for number, task in self.tasks.items() if task not in gone}
        steps = {self.steps[cycle.plan.name] for cycle in cycles}
        for tasks in (*(c.tasks for c in cycles), *(s.tasks for s in steps), *(s.load for s in steps)):
            tasks[:] = [task for task in tasks if task not in gone]
        for cycle in cycles:
            self._forget_untied_calls(cycle, limit)
        self._derived, self._grades = {}, {}

    def _forget_untied_calls(self, cycle: CycleRecord, limit: float) -> None:
        """Counts the old ones that no remaining task met. The latest of each fault stays."""
        latest = {mark.name: call for call in cycle.untied for mark in changes(call)}
        needed = {id(call) for call in (*latest.values(), *calls_during(self, cycle.tasks, cycle.untied))}
        calls, cycle.untied = cycle.untied, []
        for call in calls:
            if id(call) in needed or self.time_of(call) >= limit - self.start.deadline:
                cycle.untied.append(call)
            else:
                cycle.untied_before.update(mark.name for mark in changes(call))


def _call_traits(call: e.Call) -> tuple[str | tuple[str, ...], ...]:
    where = call.source, call.route, call.method, general_path(call.path), call.tools
    return *where, call.delivery, outcome_of(call), tuple(mark.name for mark in changes(call))
