"""What a step's tasks cost in tool calls and tokens, as the replies of models state it."""

from collections.abc import Callable

import msgspec

from chaos_agents.base.matching import INBOUND
from chaos_agents.evidence.facts import StepRecord
from chaos_agents.history.events import Call


class Amount(msgspec.Struct, rename="camel"):
    total: int
    """Over the step's planned tasks."""
    mean: float
    most: int
    most_by: int | None
    """The task that used the most."""
    unattributed: int
    """In calls that could not be tied to a task. The other figures leave it out."""


class Usage(msgspec.Struct, rename="camel"):
    tool_calls: Amount
    input_tokens: Amount
    output_tokens: Amount


def usage_of(step: StepRecord) -> Usage | None:
    """None where no shim saw a model state any."""
    calls = (*step.calls, *(call for task in step.load for call in task.calls))
    if not any(c.route != INBOUND and (c.tool_calls or c.input_tokens or c.output_tokens) for c in calls):
        return None
    return Usage(
        _amount(step, lambda call: call.tool_calls),
        _amount(step, lambda call: call.input_tokens),
        _amount(step, lambda call: call.output_tokens),
    )


def _amount(step: StepRecord, of: Callable[[Call], int]) -> Amount:
    def used(calls: list[Call]) -> int:
        # An agent that speaks a model's protocol repeats in its own reply what it has used.
        return sum(of(call) for call in calls if call.route != INBOUND)

    by_task = {task.number: used(task.calls) for task in step.load}
    total, most = sum(by_task.values()), max(by_task.values(), default=0)
    return Amount(
        total=total,
        mean=round(total / (len(by_task) or 1), 2),
        most=most,
        most_by=max(by_task, key=by_task.__getitem__) if most else None,
        unattributed=used([call for call in step.calls if call.task is None]),
    )
