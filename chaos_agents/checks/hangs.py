"""Every task had an outcome by its deadline. It cannot tell a slow task from one that never ends."""

from collections.abc import Iterator

from chaos_agents.base.durations import format_duration
from chaos_agents.checks.compared import compared_throughout
from chaos_agents.checks.findings import Check, Code, Finding, NothingToCheck
from chaos_agents.checks.snapshots import with_snapshots
from chaos_agents.evidence.record import Record

HANG = Code(
    "hangs.noOutcome",
    "fail",
    "{harmed} of {tasks} {group} had no outcome within {deadline}",
    symptom="the task has no outcome by its deadline",
)


class Hangs(Check):
    """Every task has an outcome by its deadline."""

    def judge(self, record: Record) -> Iterator[Finding]:
        if not record.tasks:
            raise NothingToCheck("no task was sent")
        deadline = format_duration(record.start.deadline)
        for step in record.fault_steps():
            for finding in compared_throughout(record, step, "hang", HANG, deadline=deadline):
                yield with_snapshots(record, step, "hang", finding)
