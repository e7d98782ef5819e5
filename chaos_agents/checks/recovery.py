"""After each step every fault was undone, the replicas came back and tasks were correct again."""

from collections.abc import Iterator

from chaos_agents.checks.findings import Check, Finding, NothingToCheck, about_tasks, reference
from chaos_agents.evidence.record import Record

_CONFIG_HINT = (
    " A watcher on the config file itself, not its folder, sees the fault but never the undo, as with a"
    " real ConfigMap."
)


class Recovered(Check):
    """The system is whole and correct again within `recovery.within` of each step."""

    def judge(self, record: Record) -> Iterator[Finding]:
        if not any(record.fault_steps()):
            raise NothingToCheck("no step ran")
        for step in record.fault_steps():
            for undo in step.failed_undos:
                instance = record.instance_of(undo)
                message = f"{undo.fault} could not be undone on {instance}: {undo.detail}."
                yield Finding(
                    "fail",
                    step.name,
                    message,
                    instances=[instance],
                    faults=[undo.fault],
                    events=[reference(undo)],
                )
            all_settling = [task for task in step.tasks if task.sent.purpose == "settle"]
            for end in step.ends:
                settling = [task for task in all_settling if task.sent.cycle == end.cycle]
                if end.settled:
                    if settling and not any(task.reply_grade.outcome == "correct" for task in settling):
                        message = f"No task shows that it recovered: {record.grade(settling[-1]).reason}."
                        yield Finding("inconclusive", step.name, message)
                    continue
                failed = [
                    task for task in settling if record.grade(task).outcome in ("wrong", "error", "hang")
                ]
                message = (
                    f"The system was not whole {end.seconds:.1f}s after the faults were undone: {end.cause}."
                )
                if any(fault.kind == "badConfig" for fault in step.plan.faults):
                    message += _CONFIG_HINT
                finding = about_tasks(record, step, "fail", message, failed[-5:])
                finding.faults = [fault.name for fault in step.plan.faults]
                yield finding
