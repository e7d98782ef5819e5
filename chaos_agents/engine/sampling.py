"""What an undecided step needs next. Nothing here acts."""

import math
from typing import Literal, NamedTuple

from chaos_agents.base.identity import is_control
from chaos_agents.checks.leaks import Leaks
from chaos_agents.evidence import policy
from chaos_agents.evidence.baseline import baseline_tasks, broken_baseline, can_prove_lasting_harm
from chaos_agents.evidence.comparison import Comparison, comparisons, pass_odds
from chaos_agents.evidence.exposure import exposure_of, under_faults
from chaos_agents.evidence.facts import CycleRecord, StepRecord, size_of
from chaos_agents.evidence.growth import Growth
from chaos_agents.evidence.record import Record
from chaos_agents.evidence.sequential import clean_tasks_for
from chaos_agents.history.events import CycleKind
from chaos_agents.spec.campaign import FaultSpec, Step

Effort = Literal["pass", "harm", "brief", "none"]
"""What a step sends extra tasks for: to earn a pass too, only to prove harm that it has seen, or nothing.
`brief` is `harm` with a short look at recovery, and none at ghosts or leaks."""

MOST_REPEATS = 5
_LEAST_ROUND, _LEAST_CONTROL_ROUND = 8, 20
# Each round waits for its slowest task, so rounds grow. A quarter wastes little past the decision.
_GROWTH = 0.25
# A control that is larger than this adds little.
_CONTROLS_FOR_EACH = 3
# A fault that rarely fires is not chased further, as long as it does no harm.
_MOST_WITHOUT_HARM = 200
_TASKS_TO_CONFIRM_A_LEAK, _MOST_TASKS_FOR_A_LEAK = 30, 300


class Round(NamedTuple):
    tasks: int
    in_pairs: bool = False


class NextCycle(NamedTuple):
    kind: CycleKind
    tasks: int


def more_baseline_tasks(record: Record, has_steps: bool) -> int:
    sent, broken = len(baseline_tasks(record)), broken_baseline(record)
    if broken.is_sure if broken else not has_steps or can_prove_lasting_harm(record):
        return 0
    return max(0, min(max(_LEAST_ROUND, math.ceil(_GROWTH * sent)), policy.MOST_BASELINE_TASKS - sent))


def keeps_acting(step: Step) -> bool:
    """Whether more tasks in the same cycle can meet its faults as the planned ones did."""

    def is_spent(fault: FaultSpec) -> bool:
        counts_once = fault.calls and fault.calls.per == "instance" and not fault.calls.every
        return bool(fault.fault.effect == "stops" or fault.tasks or counts_once)

    return not step.ramp and not any(map(is_spent, step.faults))


def next_round(record: Record, step: StepRecord, cycle: CycleRecord, effort: Effort) -> Round | None:
    """More tasks while the faults are still on."""
    found = comparisons(record, step)
    if any(each.state == "harmed" for each in found):
        return None
    sent = size_of(task for task in under_faults(cycle) if not is_control(task.number))
    touched = [each for each in found if each.group == "touched"]
    exposure = exposure_of(record, cycle)
    rate = min(1.0, size_of(touched[0].tasks) / sent) if sent else 0.0
    if cycle.faults:
        rate = min(rate, size_of(exposure.touched) / (sent or 1))
    if not rate:
        return None
    if undecided := [each for each in touched if each.state == "undecided"]:
        tasks = math.ceil(max(_LEAST_ROUND, _GROWTH * size_of(touched[0].tasks)) / rate)
        if cycle.faults and exposure.is_exact:
            is_short = any(map(_lacks_controls, undecided))
            return Round(2 * tasks, in_pairs=True) if is_short else Round(tasks)
        # Calls that cannot be spared get their control between blocks, with the faults off.
        return None if any(each.control.size < each.exposed.size for each in undecided) else Round(tasks)
    if effort == "pass" and any(each.state == "unharmed" for each in touched):
        lacking = clean_tasks_for(pass_odds(record), touched[0].margin) - size_of(touched[0].tasks)
        room = _MOST_WITHOUT_HARM - size_of(cycle.sent_for("extra"))
        return Round(min(room, math.ceil(max(1, lacking) / rate))) if room > 0 else None
    return None


def next_cycle(record: Record, step: StepRecord, planned: Step, leaks: Leaks | None) -> NextCycle | None:
    """Another cycle, with the faults or without, once the last has settled."""
    loaded = step.cycles_without_controls
    may_repeat = len(loaded) < step.plan.cycles + MOST_REPEATS and not any(f.tasks for f in planned.faults)
    found = comparisons(record, step) if step.plan.require != "observe" else []
    undecided = [each for each in found if each.state == "undecided"]
    if undecided and not any(each.state == "harmed" for each in found):
        if not may_repeat or any(map(_lacks_controls, undecided)):
            wanted = max(each.control.size for each in undecided) / 2
            return NextCycle("control", max(_LEAST_CONTROL_ROUND, math.ceil(wanted)))
        return NextCycle("extra", step.plan.tasks)
    growths = leaks.growths(record, step) if leaks and step.plan.require != "observe" else []
    return _cycle_for_leaks(record, step, planned, growths, may_repeat)


def _cycle_for_leaks(
    record: Record, step: StepRecord, planned: Step, growths: list[Growth], may_repeat: bool
) -> NextCycle | None:
    """A control once growth is steady, or else a repeat while one could still prove or refute a leak."""
    loaded = step.cycles_without_controls
    steady = [each for each in growths if each.is_steady]
    is_proven = any(each.is_proven for each in steady)
    if step.plan.faults and not all(each.has_control for each in steady):
        most = _MOST_TASKS_FOR_A_LEAK if is_proven else 2 * _TASKS_TO_CONFIRM_A_LEAK
        tasks = min(size_of(under_faults(loaded[-1])), most)
        return NextCycle("control", max(_LEAST_CONTROL_ROUND, tasks // 2))
    # Memory that grows with no fault too may be a store of sessions, which more tasks would not tell.
    lacking = [each.tasks_to_prove for each in steady if not each.needs_no_fault(step)]
    if not growths or not may_repeat or is_proven or (steady and not lacking):
        return None
    if not keeps_acting(planned):
        return NextCycle("extra", step.plan.tasks)
    if lacking:
        tasks = _tasks_to_touch(record, loaded[0], min(lacking) + _TASKS_TO_CONFIRM_A_LEAK)
        return NextCycle("extra", min(tasks, _MOST_TASKS_FOR_A_LEAK))
    tasks = _tasks_to_touch(record, loaded[0], _TASKS_TO_CONFIRM_A_LEAK)
    return NextCycle("extra", min(tasks, size_of(under_faults(loaded[0]))))


def _tasks_to_touch(record: Record, first: CycleRecord, touched: int) -> int:
    """Enough that the faults touch so many, at the rate of the first cycle."""
    sent = size_of(under_faults(first))
    return math.ceil(touched * sent / (size_of(exposure_of(record, first).touched) or sent or 1))


def _lacks_controls(found: Comparison) -> bool:
    return found.control.size < max(_CONTROLS_FOR_EACH * found.exposed.size, _LEAST_CONTROL_ROUND)
