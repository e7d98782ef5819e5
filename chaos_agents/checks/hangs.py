"""Every task had an outcome by its deadline. It cannot tell a slow task from one that never ends."""

from collections.abc import Iterator

from chaos_agents.base.durations import format_duration
from chaos_agents.checks.comparison import Comparison
from chaos_agents.checks.findings import Check, Finding, NothingToCheck, about_tasks
from chaos_agents.checks.noise import Noise
from chaos_agents.checks.snapshots import with_snapshots
from chaos_agents.evidence.record import Record


class Hangs(Check):
    """Every task has an outcome by its deadline."""

    def judge(self, record: Record) -> Iterator[Finding]:
        if not record.tasks:
            raise NothingToCheck("no task was sent")
        deadline = format_duration(record.start.deadline)
        noise = Noise(record)
        for step in record.fault_steps():
            if "hang" in noise.outcomes:
                comparison = Comparison(record, step, noise.settings, ("hang",), f"took over {deadline}")
                for finding in comparison.findings():
                    yield with_snapshots(record, step, "hang", finding) if finding.tasks else finding
                continue
            load = step.load
            suspects = (task for task in load if task.reply_grade.outcome == "hang")
            if hung := [task for task in suspects if record.grade(task).outcome == "hang"]:
                message = f"{len(hung)} of {len(load)} tasks had no outcome within {deadline}."
                yield with_snapshots(record, step, "hang", about_tasks(record, step, "fail", message, hung))
