"""After each step every fault was undone, the replicas came back, and tasks and sessions were as before."""

from collections.abc import Iterator
from itertools import islice

from chaos_agents.checks.compared import compared
from chaos_agents.checks.findings import (
    Check,
    Code,
    Finding,
    NothingToCheck,
    about_tasks,
    reference,
    without_blame,
)
from chaos_agents.evidence import policy
from chaos_agents.evidence.control import control_before, recovered_tasks
from chaos_agents.evidence.facts import FAILURES, REPEATED, CycleRecord, StepRecord
from chaos_agents.evidence.record import Record
from chaos_agents.evidence.tallies import count_of
from chaos_agents.history.events import CycleEnded

NOT_RECOVERED = Code(
    "recovery.notRecovered",
    "fail",
    "the system was not whole {seconds:.1f}s after the faults were undone: {cause}",
    symptom="the system does not recover",
)
SESSION_BROKEN = Code(
    "recovery.sessionBroken",
    "fail",
    "{harmed} of {tasks} sessions that a fault had interrupted {how} when they went on after the undo",
    symptom="a session stays broken after the fault",
)
CRASHED = Code(
    "recovery.crashed",
    "fail",
    "the process of {instance} ended though no fault stopped it, and {tasks:#task} failed",
    "Its log says why.",
    symptom="the agent's process ends",
)
_UNDO_FAILED = Code("recovery.undoFailed", "fail", "{fault} could not be undone on {instance}: {detail}")
_NOT_SHOWN = Code("recovery.notShown", "inconclusive", "no task shows that it recovered: {cause}")
_NEW_FAILURES = Code(
    "recovery.newFailures",
    "pass",
    "{harmed} of {tasks} tasks failed after it seemed to have recovered, and none of {control} with no fault",
    "Recovery rules out only harm to {margin:.0%} of tasks. A longer baseline would tell more.",
)
_REPEATED = Code(
    "recovery.sessionUngraded",
    "pass",
    "{tasks:#session} answered wrongly after the undo, and went ungraded",
    "The turn that failed may have changed the state, and it was asked again.",
)
_CONFIG_HINT = (
    "A watcher on the config file itself, not its folder, sees the fault but never the undo, as with a real"
    " ConfigMap."
)


class Recovered(Check):
    """The system is as it was within `recovery.within` of each step, and interrupted sessions go on."""

    def judge(self, record: Record) -> Iterator[Finding]:
        if not any(record.fault_steps()):
            raise NothingToCheck("no step ran")
        for step in record.fault_steps():
            for undo in step.failed_undos:
                instance = record.instance_of(undo)
                finding = _UNDO_FAILED(step.name, fault=undo.fault, instance=instance, detail=undo.detail)
                finding.instances, finding.faults, finding.events = (
                    [instance],
                    [undo.fault],
                    [reference(undo)],
                )
                yield finding
            for cycle in step.cycles.values():
                yield from _settling(record, step, cycle, cycle.end) if cycle.end else ()
            yield from islice(_crashes(record, step), 1)
            yield from compared(record, step, "error", ("resumed",), SESSION_BROKEN, how="failed")
            yield from compared(record, step, "wrong", ("resumed",), SESSION_BROKEN, how="answered wrongly")
            yield from compared(record, step, "hang", ("resumed",), SESSION_BROKEN, how="hung")
            if repeated := [task for task in step.tasks if record.grade(task).rule == REPEATED]:
                yield about_tasks(record, _REPEATED(step.name, tasks=len(repeated)), repeated)
            yield from _new_failures(record, step)


def _crashes(record: Record, step: StepRecord) -> Iterator[Finding]:
    """Tasks that die with their process look like open errors, and a quick restart like a recovery."""
    if not all(fault.on_calls for fault in step.plan.faults):
        return
    for sample in step.samples:
        cycle = step.cycles[sample.cycle]
        before = cycle.earlier.get(sample.source)
        if not before or not before.process or sample.process in ("", before.process):
            continue
        if failed := [task for task in cycle.tasks if record.grade(task).outcome in FAILURES]:
            instance = record.instance_of(sample)
            finding = about_tasks(record, CRASHED(step.name, instance=instance, tasks=len(failed)), failed)
            finding.instances = [instance]
            yield finding


def _new_failures(record: Record, step: StepRecord) -> Iterator[Finding]:
    tasks = [task for cycle in step.cycles.values() for task in recovered_tasks(record, cycle)]
    if failed := [task for task in tasks if record.grade(task).outcome in FAILURES]:
        control = control_before(record, next(iter(step.cycles.values())))
        if not any(count_of(control, outcome) for outcome in FAILURES):
            sizes = {"harmed": len(failed), "tasks": len(tasks), "control": control.total()}
            yield about_tasks(
                record, _NEW_FAILURES(step.name, margin=policy.RECOVERY_MARGIN, **sizes), failed
            )


def _settling(record: Record, step: StepRecord, cycle: CycleRecord, end: CycleEnded) -> Iterator[Finding]:
    tasks = cycle.sent_for("settle")
    if end.is_in_doubt:
        yield _NOT_SHOWN(step.name, cause=end.cause)
    elif end.settled:
        if tasks and not any(task.reply_grade.outcome == "correct" for task in tasks):
            yield _NOT_SHOWN(step.name, cause=record.grade(tasks[-1]).reason)
    else:
        is_config = any(step.effect_of(fault.name) == "breaksConfig" for fault in step.plan.faults)
        code = NOT_RECOVERED._replace(advice=_CONFIG_HINT if is_config else "")
        failed = [task for task in tasks if end.harm == "slow" or record.grade(task).outcome in FAILURES]
        finding = code(step.name, seconds=end.seconds, cause=end.cause, harm=end.harm or "")
        failed = (
            sorted(failed, key=lambda task: task.ended_at - task.sent.at) if end.harm == "slow" else failed
        )
        times = (f"task {task.number} took {task.ended_at - task.sent.at:.2f}s" for task in failed[-5:])
        about_tasks(record, finding, failed[-5:], times if end.harm == "slow" else ())
        finding.faults = [fault.name for fault in step.plan.faults]
        # Replicas that a fault on instances took away need no other explanation.
        yield finding if cycle.acts and not end.harm else without_blame(record, finding)
