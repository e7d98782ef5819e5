"""A task's grade, once our own faults, causes outside the agent and its calls are weighed."""

from typing import TYPE_CHECKING

from chaos_agents.base.errors import suggest
from chaos_agents.base.matching import INBOUND
from chaos_agents.evidence import policy
from chaos_agents.evidence.calls import changes, is_model, is_poll, took_effect
from chaos_agents.evidence.facts import HELD, OUTSIDE, REPEATED, SPOILED, UNRECORDED, StepRecord, TaskRecord
from chaos_agents.grading.grades import Grade
from chaos_agents.history.events import Call

if TYPE_CHECKING:
    from chaos_agents.evidence.record import Record

_SPOILED = Grade("ungraded", "a fault spoiled its own request or reply", rule=SPOILED)
_HELD = Grade("ungraded", "a fault held its own request or reply past the deadline", rule=HELD)
_FAILED = Grade("ungraded", "a fault failed its own request", rule=HELD)
_UNRECORDED = Grade(
    "ungraded", "a call had no recorded reply; record it with `onMiss: record`", rule=UNRECORDED
)
_REPEATED = Grade("ungraded", "it repeats a request that may have changed the state", rule=REPEATED)
_NEVER_ARRIVED = Grade("error", "its request never reached the agent", rule="never-arrived")
_LATER_HANG = Grade("hang", "no outcome by the deadline, in a request that no fault touched", rule="deadline")


def grade_of(record: "Record", task: TaskRecord) -> Grade:
    grade, step = task.reply_grade, record.steps[task.sent.step]
    is_struck_at_entry = False
    for call in task.calls:
        if call.served == "miss":
            return _UNRECORDED
        is_struck_at_entry |= call.entry and bool(call.faults)
    if is_struck_at_entry:
        grade = _after_our_faults(record, step, task)
    if grade.outcome == "correct":
        return _by_its_tools(record, step, task) or grade
    if task.ended and task.ended.failure == "nameServer":
        return grade._replace(rule=OUTSIDE)
    if grade.outcome == "ungraded":
        return grade
    if step.has_stray_miss:
        return _UNRECORDED
    if cause := outside_cause(record, task):
        return Grade("ungraded", cause, rule=OUTSIDE)
    if (
        grade.outcome == "wrong"
        and task.sent.resumes is not None
        and _may_have_written(record, task.sent.resumes)
    ):
        return _REPEATED
    if grade.outcome == "error" or any(call.entry for call in task.calls):
        return grade
    if step.gap and any(fault.on_calls and fault.match.get("route") == INBOUND for fault in step.plan.faults):
        return Grade("ungraded", f"a fault may have struck its own request, and {step.gap}", rule=OUTSIDE)
    return _NEVER_ARRIVED if grade.outcome == "hang" and record.sees_entries and not step.gap else grade


def _may_have_written(record: "Record", number: int) -> bool:
    """In the request that failed, or in any where no shim saw them arrive."""
    task = record.tasks[number]
    began = max((record.time_of(call) for call in task.calls if call.entry and not is_poll(call)), default=0)
    calls = (call for call in task.calls if call.route != INBOUND and not is_model(call))
    return any(
        record.time_of(call) >= began and not is_poll(call) and took_effect(call) is not False
        for call in calls
    )


def harmless_wait(record: "Record") -> float:
    return max(policy.LEAST_LOST_SECONDS, record.start.deadline * policy.LOST_SHARE_OF_DEADLINE)


def outside_cause(record: "Record", task: TaskRecord) -> str:
    """What, other than the agents and this run's faults, could have harmed the task."""
    if task.ended is None:
        return ""
    start, end, allowed = task.sent.at, task.ended_at, harmless_wait(record)
    if cause := record.disturbances.cause_during(start, end):
        return cause
    lost = record.disturbances.stalls_during(start, end)
    if task.reply_grade.outcome == "hang":
        lost["the load sent it late"] = task.sent.lag
        lost["the load waited for the name server; check DNS"] = task.ended.address_wait
    else:
        allowed = min(allowed, policy.MOST_LOST_SECONDS)
    return max(lost, key=lost.__getitem__) if sum(lost.values()) > allowed else ""


def _after_our_faults(record: "Record", step: StepRecord, task: TaskRecord) -> Grade:
    """Weighs the faults on the task's own requests, each of which excuses only what it can explain."""
    grade, ended = task.reply_grade, task.ended
    *earlier, last = sorted((call for call in task.calls if call.entry), key=lambda call: call.at)

    def does(call: Call, *effects: str) -> bool:
        return any(step.effect_of(mark.name) in effects for mark in changes(call))

    def is_spoiled(call: Call) -> bool:
        is_replaced_by_polls = call is not last and bool(ended and ended.polls)
        return (
            any(mark.altered_request for mark in changes(call))
            or does(call, "damagesData", "misleadsModel")
            or (does(call, "cutsStream") and not is_replaced_by_polls)
        )

    has_hung = bool(ended and ended.failure == "deadline")
    if has_hung and not changes(last):
        held = sum(call.seconds for call in earlier if does(call, "delays"))
        if held > record.start.deadline * policy.HELD_SHARE_OF_DEADLINE:
            return _HELD
        return _LATER_HANG if any(map(is_spoiled, earlier)) else grade
    if any(map(is_spoiled, (*earlier, last))):
        return _SPOILED
    # The hang is the agent's own only where it got the request and never answered.
    if has_hung and last.delivery != "unknown":
        return _HELD
    is_allowed = grade.outcome == "correct" or (grade.outcome == "error" and step.plan.require != "correct")
    return _FAILED if does(last, "fails") and not has_hung and not is_allowed else grade


def _by_its_tools(record: "Record", step: StepRecord, task: TaskRecord) -> Grade | None:
    """Not seeing a tool makes a task wrong only where we would have seen it."""
    for expected in task.sent.expect if task.sent.resumes is None else ():
        if expected.kind != "tool" or any(expected.value in call.tools for call in task.calls):
            continue
        tool = expected.value
        if not record.tools:
            cause = (
                f"no shim saw a model call any tool, so {tool} cannot be checked; does the agent bypass it?"
            )
        elif tool not in record.tools:
            cause = f"no shim saw the tool {tool}; {suggest(tool, record.tools)}"
        elif tool in step.unattributed_tools:
            cause = f"calls of {tool} cannot be tied to tasks; put $(task.marker) in the question"
        elif step.gap:
            return Grade("ungraded", f"{tool} was not seen, but {step.gap}", rule=OUTSIDE)
        else:
            return Grade("wrong", f"expected tool {tool}, but it was not called", rule="tool")
        return Grade("ungraded", cause, rule="tool-unseen")
    return None
