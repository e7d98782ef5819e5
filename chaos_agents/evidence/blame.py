"""Which faults may have caused harm that also reached tasks which no fault touched."""

from typing import NamedTuple

from chaos_agents.evidence.calls import changes, has_failed
from chaos_agents.evidence.control import control_before, seems_harmed
from chaos_agents.evidence.exposure import exposure_of, under_faults
from chaos_agents.evidence.facts import StepRecord
from chaos_agents.evidence.record import Record
from chaos_agents.evidence.tallies import comparable, tally


class Suspect(NamedTuple):
    step: str
    fault: str


def has_clean_control(record: Record, step: StepRecord) -> bool:
    """Untouched tasks were unharmed, both beside the touched ones and after the undo."""
    if any(end.harm for end in step.ends):
        return False
    cycles = [cycle for cycle in step.cycles.values() if cycle.faults]
    spared = (t for each in cycles for t in under_faults(each) if t not in exposure_of(record, each).touched)
    counts = tally(record, comparable(record, spared))
    return not cycles or not seems_harmed(counts, control_before(record, cycles[0]), ("wrong", "hang"))


def suspects(record: Record, step: StepRecord) -> list[Suspect]:
    """The faults since the agents last started, the latest first.

    A delay under which every call succeeded is left out, if there is any other.
    """
    place = max(cycle.place for cycle in step.cycles.values())
    names: dict[str, None] = {}
    for cycle in reversed(record.cycles[: place + 1]):
        names[cycle.plan.name] = None
        if cycle.follows_restart:
            break
    steps = [record.steps[name] for name in names if name in record.steps]
    fired = [(each, fault) for each in steps for fault, times in each.fired.items() if times]
    felt = [
        (each, fault) for each, fault in fired if each.effect_of(fault) != "delays" or _failed(each, fault)
    ]
    return [Suspect(each.name, fault) for each, fault in felt or fired]


def _failed(step: StepRecord, fault: str) -> bool:
    return any(has_failed(call) for call in step.calls if any(mark.name == fault for mark in changes(call)))
