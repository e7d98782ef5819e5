"""Turns a step's comparisons into findings."""

from collections.abc import Iterator

from chaos_agents.checks.findings import Code, Finding, about_tasks, as_starved, without_blame
from chaos_agents.evidence.blame import has_clean_control
from chaos_agents.evidence.comparison import Comparison, Group, comparisons
from chaos_agents.evidence.facts import StepRecord
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Measure

UNDER_FAULTS: tuple[Group, ...] = ("touched", "struck", "all")
_NOUNS: dict[Group, str] = {
    "touched": "touched tasks",
    "struck": "interrupted tasks",
    "all": "tasks of the step",
    "afterUndo": "tasks after the undo",
    "resumed": "resumed sessions",
}
_CONTROL = "With no fault that share is {usual:.0%}, in {control:#like task}."
_UNDECIDED = (
    f"{_CONTROL} That proves neither harm nor a rise of under {{margin:.0%}}; raise limits.extraTasks, or"
    " give the step more tasks."
)


def compared_throughout(
    record: Record, step: StepRecord, measure: Measure, code: Code, **facts: str
) -> Iterator[Finding]:
    """Under the faults and after the undo. Once either proves the harm, doubt in the other adds nothing."""
    found = [
        finding
        for groups in (UNDER_FAULTS, ("afterUndo",))
        for finding in compared(record, step, measure, groups, code, **facts)
    ]
    has_failed = any(finding.verdict == "fail" for finding in found)
    return (finding for finding in found if finding.verdict != "inconclusive" or not has_failed)


def compared(
    record: Record, step: StepRecord, measure: Measure, groups: tuple[Group, ...], code: Code, **facts: str
) -> Iterator[Finding]:
    """One finding at most, from the group that shows the most. `code` is that of a fail."""
    own = [each for each in comparisons(record, step) if each.measure == measure and each.group in groups]
    if found := next((each for each in own if each.state == "harmed"), None):
        proof = "The answers hold a value that a fault planted." if found.is_planted else _CONTROL
        code = code._replace(advice=f"{proof} {code.advice}")
    elif found := next((each for each in own if each.state == "undecided"), None):
        code = code._replace(name=f"{code.name}.undecided", verdict="inconclusive", advice=_UNDECIDED)
    elif found := next((each for each in own if each.harmed and each.group == "touched"), None):
        advice = f"{_CONTROL} A rise of {{margin:.0%}} or more is ruled out."
        code = code._replace(name=f"{code.name}.noise", verdict="pass", advice=advice, symptom="")
    else:
        return
    finding = about_tasks(record, code(step.name, **_figures(step, found), **facts), found.harmed)
    if found.state == "harmed" and (doubt := as_starved(record, finding, found.harmed)):
        yield doubt
    elif found.state == "harmed" and not found.is_planted and not has_clean_control(record, step):
        yield without_blame(record, finding)
    else:
        finding.faults = finding.faults or [name for name, times in step.fired.items() if times]
        yield finding


def _figures(step: StepRecord, found: Comparison) -> dict[str, str | int | float]:
    return {
        "harmed": len(found.harmed),
        "tasks": len(found.tasks),
        "group": _NOUNS[found.group] if step.plan.faults or found.group != "touched" else "tasks",
        "usual": round(found.control.value, 4),
        "control": round(found.control.size),
        "margin": round(found.margin, 4),
    }
