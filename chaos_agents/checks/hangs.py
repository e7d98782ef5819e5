"""Every task had an outcome by its deadline. It cannot tell a slow task from one that never ends."""

from collections.abc import Iterator
from statistics import mode

from chaos_agents.base.durations import format_duration
from chaos_agents.checks.compared import compared_throughout
from chaos_agents.checks.findings import Check, Code, Finding, NothingToCheck, count
from chaos_agents.checks.snapshots import with_snapshots
from chaos_agents.evidence.jobs import is_lost, where_last_seen
from chaos_agents.evidence.record import Record

HANG = Code(
    "hangs.noOutcome",
    "fail",
    "{harmed} of {tasks} {group} had no outcome within {deadline}",
    symptom="the task has no outcome by its deadline",
)
LOST_WORK = "hangs.lostWork"
"""Names the remedy for a finding whose facts count `lost` jobs."""


class Hangs(Check):
    """Every task has an outcome by its deadline."""

    def judge(self, record: Record) -> Iterator[Finding]:
        if not record.tasks:
            raise NothingToCheck("no task was sent")
        deadline = format_duration(record.start.deadline)
        for step in record.fault_steps():
            for finding in compared_throughout(record, step, "hang", HANG, deadline=deadline):
                yield with_snapshots(record, step, "hang", _with_lost_work(record, finding))


def _with_lost_work(record: Record, finding: Finding) -> Finding:
    tasks = (record.tasks[number] for number in finding.tasks if number in record.tasks)
    if finding.verdict == "fail" and (lost := [task for task in tasks if is_lost(record, task)]):
        place = mode(where_last_seen(record, task, with_target=False) for task in lost)
        finding.facts["lost"] = len(lost)
        words = f"{count(len(lost), 'job')} accepted and never ended, last seen {place}"
        finding.clause += f" (lost work: {words})"
        finding.message += f" That is lost work: {words}."
        finding.evidence += (f"task {t.number} was last seen {where_last_seen(record, t)}" for t in lost[:5])
    return finding
