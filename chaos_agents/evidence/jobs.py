"""What became of a task's job, once a queue or the agent had accepted it."""

from collections import Counter

from chaos_agents.base.matching import INBOUND
from chaos_agents.evidence import policy
from chaos_agents.evidence.calls import is_poll, took_effect
from chaos_agents.evidence.facts import StepRecord, TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Call


def last_sign_of_job(record: Record, task: TaskRecord) -> Call | None:
    """The last call that did any of its work. None where no job was accepted."""
    work = [call for call in task.calls if not is_poll(call)]
    is_queued = any(call.role == "send" and took_effect(call) for call in work)
    if not is_queued and not (task.ended and task.ended.polls):
        return None
    # The request that handed the job in ends after all that it caused.
    inner = [call for call in work if call.route != INBOUND and call.role != "commit"]
    return max(inner or work, key=record.time_of, default=None)


def is_lost(record: Record, task: TaskRecord) -> bool:
    """For a task with no outcome. Work that went on up to the deadline, or past it, was only slow."""
    last = last_sign_of_job(record, task)
    silent_since = task.ended_at - policy.LOST_AFTER_SHARE * record.start.deadline
    return last is not None and record.time_of(last) + last.seconds < silent_since


def where_last_seen(record: Record, task: TaskRecord, with_target: bool = True) -> str:
    """Empty where no job was accepted. A key or path is the agent's text, which a status must not hold."""
    if not (last := last_sign_of_job(record, task)):
        return ""
    who = record.instance_of(last) if with_target else record.agent_of(last)
    steps = [call for call in task.calls if call.role in ("send", "receive") and took_effect(call)]
    taken = [
        call for call in steps if call.role == "receive" and record.time_of(call) <= record.time_of(last)
    ]
    if steps and not taken:
        sent = min(steps, key=record.time_of)
        if all(call.source == sent.source for call in task.calls if not is_poll(call)):
            queue = f"the queue {sent.path}" if with_target else "a queue"
            return f"in {queue} on {sent.route}, from which no worker was seen to take it"
    if last.role == "receive":
        return f"with {who}, taking it from {last.route}"
    if last.route == INBOUND:
        return f"with {who}, serving its request"
    call = f"{last.method} {last.path}".strip() if with_target else "a call"
    return f"with {who}, in {call} on {last.route}"


def awaits_redelivery(step: StepRecord, fault: str) -> bool:
    """Whether the fault kept acknowledgements from the queue, and none of their messages came again."""
    acks = [call for call in step.calls if call.role == "ack"]
    made = {(call.task, call.path) for call in acks if call.task is not None and took_effect(call)}
    struck = (call for call in acks if any(mark.name == fault and mark.applied for mark in call.faults))
    owners = {
        call.task for call in struck if took_effect(call) is False and (call.task, call.path) not in made
    }
    tasks = (task for task in step.tasks if task.number in owners or None in owners)
    taken = Counter(
        (task.number, call.path) for task in tasks for call in task.calls if call.role == "receive"
    )
    return bool(owners) and max(taken.values(), default=0) < 2
