"""Whether the tasks that were sent after an undo show that the system is as it was."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from chaos_agents.evidence import policy
from chaos_agents.evidence.calls import is_model
from chaos_agents.evidence.causes import outside_cause
from chaos_agents.evidence.comparison import fail_odds, pass_odds
from chaos_agents.evidence.control import control_before
from chaos_agents.evidence.facts import CycleRecord, TaskRecord
from chaos_agents.evidence.intervals import Share, percentile
from chaos_agents.evidence.record import Record
from chaos_agents.evidence.sequential import clean_tasks_for, odds_above, odds_within
from chaos_agents.evidence.tallies import GRADED, comparable, count_of, shares, tally
from chaos_agents.history.events import Measure

_OUTCOMES: tuple[Measure, ...] = ("wrong", "hang", "error")


class Harm(NamedTuple):
    measure: Measure
    tasks: list[TaskRecord]
    exposed: Share
    control: Share


class RecoveryTest:
    def __init__(self, record: Record, cycle: CycleRecord) -> None:
        self._record = record
        self._control = control_before(record, cycle)
        self._margin = max(policy.RECOVERY_MARGIN, record.tolerance.margin)
        self._is_exact = record.tolerance.compare == "exact"
        if "slow" not in record.kept:
            record.kept["slow"] = _slow_limits(record)
        self._slow_beyond, self._usually_slow = record.kept["slow"]
        self._slow: dict[TaskRecord, bool] = {}

    def graded(self, tasks: list[TaskRecord]) -> list[TaskRecord]:
        record = self._record
        return [task for task in comparable(record, tasks) if record.grade(task).outcome in GRADED]

    def is_harmed(self, task: TaskRecord) -> bool:
        return self._record.grade(task).outcome != "correct" or self._is_slow(task)

    def proof(self, tasks: list[TaskRecord], latest_start: int) -> tuple[list[TaskRecord], int]:
        """The longest run of the latest tasks that proves recovery, or else how many more it takes at least.

        A run may start after any harmed task up to `latest_start`. Each further start that is tried needs
        higher odds, so that waiting for a lucky run does not work.
        """
        starts = [0, *(index + 1 for index, task in enumerate(tasks[:latest_start]) if self.is_harmed(task))]
        tried = {0, *(2**power for power in range(len(starts).bit_length())), len(starts) - 1}
        needs = []
        for rank in sorted(tried & {*range(len(starts))}):
            run, odds = tasks[starts[rank] :], pass_odds(self._record) * (rank + 1) * (rank + 2) / 2
            if (reached := self._odds_of_recovery(run)) >= odds:
                return run, 0
            needs.append(max(1, clean_tasks_for(odds / max(reached, 1e-30), self._margin)))
        return [], min(needs)

    def failing_cases(self, tasks: list[TaskRecord]) -> list[TaskRecord]:
        """The latest task of each case that failed last time, and mostly comes out right with no fault.

        One case that is spoiled for good, as in a cache, can hide within the margin.
        """
        latest = {task.case: task for task in tasks[-policy.TASKS_TO_RECHECK :]}.values()
        failed = [task for task in latest if self._record.grade(task).outcome != "correct"]
        return [task for task in failed if self._is_mostly_right(task.case)]

    def proven_harm(self, tasks: list[TaskRecord]) -> Harm | None:
        cases = ([t for t in tasks if t.case == failed.case] for failed in self.failing_cases(tasks))
        harms = (harm for group in (tasks, *cases) for harm in self.harms(group))
        return next((harm for harm in harms if self._odds(harm) >= fail_odds(self._record)), None)

    def is_due_to_models(self, harm: Harm) -> bool:
        """Whether slowness is proven only by the time that models took to answer.

        A busy model may be the agents' doing, or anyone's. More calls or far longer prompts are theirs.
        """
        usual = [call for task in self._record.baseline.tasks for call in task.calls if is_model(call)]
        if harm.measure != "slow" or not usual:
            return False
        seconds = percentile(sorted(call.seconds for call in usual), 0.5)
        tokens = policy.LONGER_PROMPT_TIMES * max(call.input_tokens for call in usual)
        limits: dict[str, float] = self._slow_beyond

        def is_slow_by_itself(task: TaskRecord) -> bool:
            like_usual = (call for call in task.calls if is_model(call) and call.input_tokens <= tokens)
            lost = sum(max(0.0, call.seconds - seconds) for call in like_usual)
            return _seconds(task) - lost > limits[task.sent.name]

        own, size = list(filter(is_slow_by_itself, harm.tasks)), harm.exposed.size
        return self._odds(harm._replace(exposed=Share(len(own) / size, size))) < fail_odds(self._record)

    def _is_mostly_right(self, case: tuple[str, int]) -> bool:
        own = [(seen.outcome, tasks) for seen, tasks in self._control.items() if seen[:2] == case]
        return sum(tasks if outcome == "correct" else -tasks for outcome, tasks in own) > 0

    def seems_harmed(self, tasks: list[TaskRecord]) -> bool:
        return any(self._odds(harm) >= 1 for harm in self.harms(tasks))

    def harms(self, tasks: list[TaskRecord]) -> Iterator[Harm]:
        record, counts = self._record, tally(self._record, tasks)
        for measure in (measure for measure in _OUTCOMES if count_of(counts, measure)):
            harmed = [task for task in tasks if record.grade(task).outcome == measure]
            yield Harm(measure, harmed, *shares(counts, self._control, measure, GRADED))
        if slow := list(filter(self._is_slow, tasks)):
            yield Harm("slow", slow, Share(len(slow) / len(tasks), len(tasks)), self._usually_slow)

    def _odds(self, harm: Harm) -> float:
        if self._is_exact and harm.measure != "slow":
            return float("inf")
        tolerance = self._record.tolerance
        return odds_above(harm.exposed, harm.control, tolerance.margin * (tolerance.compare == "baseline"))

    def _odds_of_recovery(self, run: list[TaskRecord]) -> float:
        odds = odds_within(Share(0.0, len(run)), Share(0.0, 0), self._margin) if run else 1.0
        for harm in self.harms(run):
            within = odds_within(harm.exposed, harm.control, self._margin)
            odds = min(odds, 0.0 if self._odds(harm) >= policy.SUSPICIOUS_ODDS else within)
        return odds

    def _is_slow(self, task: TaskRecord) -> bool:
        if task not in self._slow:
            limit = self._slow_beyond.get(task.sent.name)
            is_slow = bool(limit and task.presented_as_success and _seconds(task) > limit)
            self._slow[task] = is_slow and not outside_cause(self._record, task)
        return self._slow[task]


def _seconds(task: TaskRecord) -> float:
    return task.ended.seconds - task.sent.lag - task.ended.address_wait if task.ended else 0.0


def _slow_limits(record: Record) -> tuple[dict[str, float], Share]:
    """For each kind of task the time beyond which it is slow, and the baseline's own share of slow tasks."""
    times: dict[str, list[float]] = {}
    for task in record.baseline.tasks:
        if task.presented_as_success and task.sent.purpose != "warmUp":
            times.setdefault(task.sent.name, []).append(_seconds(task))
    limits, slow = {}, Counter[bool]()
    for kind, seconds in times.items():
        median, p90 = (percentile(sorted(seconds), share) for share in (0.5, 0.9))
        usual = max(policy.SLOW_TIMES_MEDIAN * median, policy.SLOW_TIMES_P90 * p90)
        limits[kind] = usual + policy.SLOW_EXTRA_SECONDS
        slow.update(each > limits[kind] for each in seconds)
    return limits, Share(slow[True] / (slow.total() or 1), slow.total())
