"""A step as an experiment: whether its tasks fared worse than the control, beyond chance."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

from chaos_agents.base.identity import is_control
from chaos_agents.base.matching import CallMatch
from chaos_agents.evidence import policy
from chaos_agents.evidence.control import (
    control_after,
    control_before,
    paired_controls,
    recovered_tasks,
    seems_harmed,
)
from chaos_agents.evidence.exposure import exposure_of, under_faults
from chaos_agents.evidence.facts import CycleRecord, StepRecord, TaskRecord, size_of
from chaos_agents.evidence.intervals import Share
from chaos_agents.evidence.planted import planted_answers
from chaos_agents.evidence.record import Record
from chaos_agents.evidence.sequential import odds_above, odds_within
from chaos_agents.evidence.tallies import (
    ALL,
    GRADED,
    PRESENTED_AS_SUCCESS,
    Route,
    Tally,
    Weight,
    comparable,
    count_of,
    shares,
    tally,
)
from chaos_agents.history.events import Measure

Group = Literal["touched", "struck", "all", "afterUndo", "resumed"]
"""A pass must rule out harm to the touched tasks. The others must only show no sign of any."""
State = Literal["harmed", "clear", "unharmed", "undecided"]
"""`unharmed` has seen no harm, in too few tasks to rule out the margin."""


@dataclass(slots=True)
class Comparison:
    group: Group
    measure: Measure
    state: State = "undecided"
    tasks: list[TaskRecord] = field(default_factory=list)
    harmed: list[TaskRecord] = field(default_factory=list)
    exposed: Share = field(default=Share(0.0, 0))
    control: Share = field(default=Share(0.0, 0))
    margin: float = 0.0
    is_planted: bool = False
    """An answer holds a value that a fault planted."""


def pass_odds(record: Record) -> float:
    return 1 / (1 - record.tolerance.confidence)


def fail_odds(record: Record) -> float:
    """A search has no planned steps, and confirms each finding a second time."""
    return pass_odds(record) * policy.FAIL_ODDS_PER_STEP * max(1, len(record.start.steps) - 1)


def comparisons(record: Record, step: StepRecord) -> list[Comparison]:
    return record.derived(("comparisons", step), lambda: list(_Experiment(record, step).comparisons()))


class _Experiment:
    def __init__(self, record: Record, step: StepRecord) -> None:
        self._record = record
        self._step = step
        self._cycles = list(step.cycles.values())
        exposures = [exposure_of(record, cycle) for cycle in self._cycles]
        self._is_exact = bool(step.plan.faults) and all(each.is_exact for each in exposures) and not step.gap
        self._groups: dict[Group, dict[CycleRecord, list[TaskRecord]]] = {}
        for cycle in self._cycles:
            for group, tasks in self._groups_of(cycle):
                self._groups.setdefault(group, {})[cycle] = comparable(record, tasks)
        # Harm to the few that met a call of no known task is spread thin over all that were in flight.
        untied = sum(each.untied.total() for each in exposures)
        touched = [task for each in exposures for task in each.touched]
        reach = (untied + size_of(t for t in touched if t.faults)) / (size_of(touched) or 1) if untied else 1
        self._margin = record.tolerance.margin * min(1.0, reach)
        # The engine stops as soon as a step is decided, and what it sent afterwards must not undo that.
        last_planned = min(step.plan.cycles, len(self._cycles)) - 1
        self._looks = [
            (index, control(record, cycle))
            for index, cycle in list(enumerate(self._cycles))[last_planned:]
            for control in ((control_before, control_after) if cycle.end else (control_before,))
        ]

    def _groups_of(self, cycle: CycleRecord) -> Iterator[tuple[Group, list[TaskRecord]]]:
        exposure, sent = exposure_of(self._record, cycle), under_faults(cycle)
        if cycle.faults and not self._step.gap:
            yield "touched", list(exposure.touched)
        else:
            yield "touched", [task for task in sent if not is_control(task.number)]
        yield "struck", exposure.struck
        yield "all", sent
        recovered = set(recovered_tasks(self._record, cycle))
        yield "afterUndo", [task for task in cycle.sent_for("settle") if cycle.end and task not in recovered]
        yield "resumed", cycle.sent_for("resume")

    def comparisons(self) -> Iterator[Comparison]:
        touched = sum(map(len, self._groups.get("touched", {}).values()))
        for group, by_cycle in self._groups.items():
            tasks = [task for own in by_cycle.values() for task in own]
            is_same = group in ("struck", "all") and len(tasks) == touched
            if group == "touched" or (tasks and not is_same):
                looks = self._looks_at(group, by_cycle)
                for measure in self._measures(group):
                    yield self._compare(Comparison(group, measure, tasks=tasks, margin=self._margin), looks)

    def _measures(self, group: Group) -> tuple[Measure, ...]:
        # While the system recovers, it may fail openly.
        counts_errors = group == "resumed" or (self._step.plan.require == "correct" and group != "afterUndo")
        return ("wrong", "hang", "error", "ungraded") if counts_errors else ("wrong", "hang", "ungraded")

    def _looks_at(
        self, group: Group, by_cycle: dict[CycleRecord, list[TaskRecord]]
    ) -> list[tuple[Tally, Tally]]:
        """The group and its control, as each stood at each look."""
        total: Tally = Counter()
        counted, looks = 0, []
        for index, control in self._looks:
            news = (task for cycle in self._cycles[counted : index + 1] for task in by_cycle[cycle])
            total, counted = total + tally(self._record, news), index + 1
            paired = paired_controls(self._record, self._cycles[:counted]) if group == "touched" else None
            looks.append(
                (total, control + paired if paired and not seems_harmed(paired, control) else control)
            )
        return looks

    def _compare(self, found: Comparison, looks: list[tuple[Tally, Tally]]) -> Comparison:
        record, measure, settings = self._record, found.measure, self._record.tolerance
        is_touched = found.group == "touched"
        weight = self._chance_of_a_touch() if is_touched and self._is_exact else None
        found.harmed = [task for task in found.tasks if record.grade(task).outcome == measure]
        if not found.harmed and not is_touched:
            found.state = "clear"
            return found
        has_noise = count_of(looks[-1][1], measure) > 0
        is_tolerant = settings.compare == "baseline" or (has_noise and "margin" in settings.model_fields_set)
        states = []
        for exposed, control in looks:
            overall = shares(exposed, control, measure, ALL if measure == "ungraded" else GRADED, weight)
            # Open errors must not hide that the few answers which were given are wrong.
            is_sharper = measure == "wrong" and weight and found.harmed
            sharpest = (
                shares(exposed, control, measure, PRESENTED_AS_SUCCESS, weight) if is_sharper else overall
            )
            found.exposed, found.control = sharpest
            states.append(self._state(found, overall, sharpest, is_tolerant, has_noise))
        found.state = states[-1]
        is_suspicious = _odds_of_harm(found, (found.exposed, found.control)) >= policy.SUSPICIOUS_ODDS
        if "harmed" in states:
            found.state = "harmed"
        elif "clear" in states and not is_suspicious:
            found.state = "clear"
        if found.harmed and measure != "ungraded" and not is_tolerant:
            found.is_planted = (
                measure == "wrong" and is_touched and bool(planted_answers(record, found.harmed))
            )
            if found.is_planted or settings.compare == "exact":
                found.state = "harmed"
            elif found.state == "clear" and not has_noise:
                found.state = "undecided"
        return found

    def _state(
        self,
        found: Comparison,
        overall: tuple[Share, Share],
        sharpest: tuple[Share, Share],
        is_tolerant: bool,
        has_noise: bool,
    ) -> State:
        record, margin = self._record, found.margin
        to_pass = pass_odds(record)
        is_within = odds_within(*sharpest, margin) >= to_pass
        if found.measure == "ungraded" and overall[0].value - overall[1].value <= margin:
            return "clear" if is_within or odds_above(*overall) < policy.SUSPICIOUS_ODDS else "undecided"
        if is_tolerant or found.measure == "ungraded":
            against = _odds_of_harm(found, sharpest, margin)
            is_proven = against >= (to_pass if found.group == "touched" else fail_odds(record))
        else:
            against = _odds_of_harm(found, sharpest)
            is_proven = against >= fail_odds(record) and not (is_within and has_noise)
        if is_proven:
            return "harmed"
        if found.group != "touched":
            return "clear" if is_within or against < policy.SUSPICIOUS_ODDS else "undecided"
        if is_within or (against < 1 and odds_within(*overall, margin) >= to_pass):
            return "clear"
        return "undecided" if overall[0].value else "unharmed"

    def _chance_of_a_touch(self) -> Weight:
        return self._record.derived(("touch", self._step), lambda: _chance_of_a_touch(self._step))


def _odds_of_harm(found: Comparison, both: tuple[Share, Share], allowed: float = 0.0) -> float:
    return odds_above(*both, allowed) / (policy.SELECTION_ODDS if found.group == "afterUndo" else 1)


def _chance_of_a_touch(step: StepRecord) -> Weight:
    """For a task of the control, by the calls that it made."""
    faults = [
        (
            CallMatch.model_validate({k: v for k, v in fault.match.items() if k in CallMatch.field_names()}),
            fired,
        )
        for fault in step.plan.faults
        if (fired := step.fired.get(fault.name, 0) / step.matched.get(fault.name, 1))
    ]

    @cache
    def chance(calls: Route) -> float:
        return 1 - math.prod(
            1 - rate
            for match, rate in faults
            for agent, route, method, path, tools, is_store in calls
            if match.covers_agent(agent)
            and match.covers(route, method, path, is_store)
            and match.tool in (None, *tools)
        )

    return chance
