"""The control: tasks that met no fault, on a system that was known to be whole.

They are the baseline and the tasks that proved each recovery. A step shares all that came before it.
"""

from collections import Counter

from chaos_agents.base.identity import is_control
from chaos_agents.evidence import policy
from chaos_agents.evidence.facts import FAILURES, CycleRecord, TaskRecord
from chaos_agents.evidence.intervals import Share, bounds
from chaos_agents.evidence.record import Record
from chaos_agents.evidence.sequential import odds_above
from chaos_agents.evidence.tallies import GRADED, Tally, comparable, count_of, shares, tally, tally_with_calls


def control_before(record: Record, cycle: CycleRecord) -> Tally:
    """Callers must not change it."""
    totals: list[Tally] = record.kept.setdefault("control", [Counter()])
    for earlier in record.cycles[len(totals) - 1 : cycle.place]:
        news = recovered_tasks(record, earlier)
        totals.append(totals[-1] + tally_with_calls(record, news) if news else totals[-1])
    return totals[cycle.place]


def control_after(record: Record, cycle: CycleRecord) -> Tally:
    return control_before(record, cycle) + tally_with_calls(record, recovered_tasks(record, cycle))


def paired_controls(record: Record, cycles: list[CycleRecord]) -> Tally:
    """The untouched task of each pair. Harm may have spread to them, so no other step uses them."""
    extra = (task for cycle in cycles for task in cycle.sent_for("extra"))
    return tally_with_calls(
        record, comparable(record, (t for t in extra if is_control(t.number) and not t.faults))
    )


def recovered_tasks(record: Record, cycle: CycleRecord) -> list[TaskRecord]:
    if cycle.plan is record.baseline.plan:
        return comparable(record, cycle.sent_for("load", "extra"))
    if not (cycle.end and cycle.end.settled and cycle.end.decided_by):
        return []
    first, last = cycle.end.decided_by
    settling = cycle.sent_for("settle")[0 if cycle.kind == "control" else policy.FIRST_AFTER_UNDO :]
    return comparable(record, (task for task in settling if first <= task.number <= last))


def seems_harmed(tasks: Tally, control: Tally, outcomes: tuple[str, ...] = FAILURES) -> bool:
    present = (outcome for outcome in outcomes if count_of(tasks, outcome))
    return any(
        odds_above(*shares(tasks, control, each, GRADED)) >= policy.SUSPICIOUS_ODDS for each in present
    )


def is_worse(record: Record, tasks: list[TaskRecord], control: Tally) -> bool:
    """For a figure in a report, where a verdict would take more: a new kind of failure is enough."""
    counts = tally(record, comparable(record, tasks))
    is_new = any(count_of(counts, outcome) and not count_of(control, outcome) for outcome in FAILURES)
    return is_new or seems_harmed(counts, control)


def may_be_chance(record: Record, streak: list[TaskRecord], control: Tally) -> bool:
    """Whether these failures in a row could be the agent's own noise.

    A model may be wrong although the control never was. Errors and hangs are noise only if it had them.
    """
    if record.tolerance.compare == "exact":
        return False
    failed = Counter[object]()
    tried = Counter[object]()
    for seen, number in control.items():
        for key in (None, (seen.kind, seen.case)) if seen.outcome in GRADED else ():
            tried[key] += number
            failed[key] += number * (seen.outcome != "correct")
    rate, chance = bounds(Share(failed[None] / (tried[None] or 1), tried[None]), 0.95)[1], 1.0
    for task in streak:
        if (outcome := record.grade(task).outcome) != "wrong" and not count_of(control, outcome):
            return False
        # A model may get one case wrong every time.
        chance *= max(rate, failed[task.case] / (tried[task.case] + 1))
    return chance > policy.STREAK_BY_CHANCE
