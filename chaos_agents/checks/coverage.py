"""Runs one check, and turns the coverage that it lacks into `inconclusive`."""

from collections.abc import Iterator

from chaos_agents.checks.findings import Check, Code, Finding
from chaos_agents.evidence.record import Record

_EVENTS_LOST = Code("coverage.events", "inconclusive", "not every event was seen: {cause}")
_TASKS_LOST = Code(
    "coverage.tasks", "inconclusive", "the history lacks some tasks, so a write may be missing"
)


def findings_of(check: Check, record: Record) -> Iterator[Finding]:
    for finding in check.judge(record):
        if finding.is_from_absence and record.steps[finding.step].gap:
            finding.verdict = "inconclusive"
        yield finding
    if "events" in check.needs():
        yield from (_EVENTS_LOST(step.name, cause=step.gap) for step in record.started_steps() if step.gap)
    if "tasks" in check.needs() and record.lacks_tasks:
        yield _TASKS_LOST("")
