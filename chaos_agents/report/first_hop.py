"""Chooses, of all that differs between a task and healthy runs, the call where the damage entered."""

from chaos_agents.evidence import policy
from chaos_agents.evidence.calls import changes, has_failed, status_in_words, was_abandoned
from chaos_agents.evidence.exposure import faults_met
from chaos_agents.evidence.facts import TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Call
from chaos_agents.report.blocks import duration
from chaos_agents.report.healthy import Difference, Healthy, agent_gone
from chaos_agents.report.hops import Hop, hop_of


def first_difference(
    record: Record, healthy: Healthy, task: TaskRecord, tree: list[Hop]
) -> Difference | None:
    found = [_with_stop(record, task, each) for each in healthy.differences(task, tree)]
    is_hang = task.reply_grade.outcome == "hang"
    has_damage = any(_is_damage(each) for each in found)

    def is_harmless(each: Difference) -> bool:
        """Any hop can be slow by chance, and a delay matters only where nothing else did damage."""
        is_brief = not is_hang or each.hop.call.seconds < record.start.deadline / 4
        is_excused = has_damage or not each.hop.marks
        return each.how in ("slow", "struck") and is_brief and is_excused

    found.sort(key=is_harmless)
    first = found[0] if found else None
    if first and agent_gone(first.hop) and was_abandoned(first.hop.call):
        # A dead agent's own call was only cut short. The damage is in the call that it was serving.
        served = first.hop.parent
        first = next((each for each in found if each.hop is served and each.how == "status"), first)
    untied = None if has_damage else _untied(record, task)
    return untied if untied and not (first and _precedes(first, untied)) else first


def _is_damage(found: Difference) -> bool:
    if found.how in ("slow", "struck", "missing"):
        return False
    is_dead = found.how == "status" and bool(agent_gone(found.hop))
    return is_dead or bool(found.struck_by or found.hop.marks)


def _precedes(found: Difference, other: Difference) -> bool:
    hop = found.hop
    is_inner = not hop.call.entry and found.how not in ("missing", "slow")
    return is_inner and hop.start + hop.call.seconds < other.hop.start


def _with_stop(record: Record, task: TaskRecord, found: Difference) -> Difference:
    """Names the faults that stopped the agent, in place of any that only met the same call."""
    if found.how != "status" or not (gone := agent_gone(found.hop)):
        return found
    step = record.steps[task.sent.step]
    acts = (act for act in step.cycles[task.sent.cycle].acts if act.changed and act.source == gone.source)
    return found._replace(
        struck_by=tuple({a.fault: None for a in acts if step.effect_of(a.fault) == "stops"})
    )


def _untied(record: Record, task: TaskRecord) -> Difference | None:
    """A call of no known task, as to a database, that a fault changed while this task was in flight."""
    met = set(faults_met(record, task)) - set(task.faults)
    start, end = task.sent.at - policy.OVERLAP_SECONDS, task.ended_at
    calls = [
        call
        for call in record.steps[task.sent.step].cycles[task.sent.cycle].untied
        if start <= record.time_of(call) <= end
        and call.likely_task in (None, task.number)
        and any(mark.name in met for mark in changes(call))
    ]
    if not calls:
        return None
    call = min(calls, key=lambda call: (call.likely_task is None, record.time_of(call)))
    words = f"{_fate(record, call)} (the call is tied to this task only by its time)"
    return Difference(hop_of(record, call), "status" if call.status and has_failed(call) else "struck", words)


def _fate(record: Record, call: Call) -> str:
    if call.status and has_failed(call):
        return f"it got {status_in_words(call)}"
    if any(record.steps[call.step].effect_of(mark.name) == "delays" for mark in changes(call)):
        return f"a fault held it for {duration(call.seconds)}"
    return "a fault broke it off" if not call.status else "a fault acted on it"
