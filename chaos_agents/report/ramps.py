"""How fast tasks could come in a ramp before answers went wrong."""

from collections import defaultdict

import msgspec

from chaos_agents.evidence import policy
from chaos_agents.evidence.control import control_before, is_worse
from chaos_agents.evidence.facts import StepRecord, TaskRecord
from chaos_agents.report.inquiry import Inquiry

_MOST_SLICES, _LEAST_TASKS = 10, 5
_ADVISED_SHARE = 0.7
_STEADY = 1.05


class RampLimit(msgspec.Struct, rename="camel"):
    """In tasks a second."""

    held: float | None
    """The highest rate up to which tasks stayed correct."""
    broke: float | None
    advised: float | None
    is_load_late: bool
    """What gave way was the load's own schedule."""

    @property
    def sentence(self) -> str:
        if self.held is None:
            what = "the load was late" if self.is_load_late else "tasks failed"
            return f"{what} even at the lowest rate, {self.broke:g} a second, so no limit can be advised."
        if self.broke is None:
            beyond = "the top of the ramp"
        else:
            beyond = f"and {'the load fell behind' if self.is_load_late else 'failed'} at {self.broke:g}"
        advice = f"Advised limit: {self.advised:g} a second, which leaves {1 - _ADVISED_SHARE:.0%} headroom."
        return f"answers stayed right up to {self.held:g} tasks a second, {beyond}. {advice}"


def ramp_limit(inquiry: Inquiry, step: StepRecord) -> RampLimit | None:
    """None for a steady load. Rates are read from the tasks' planned starts."""
    slices = sorted(_slices(step), key=lambda pair: pair[0])
    if len(slices) < 2 or slices[-1][0] < slices[0][0] * _STEADY:
        return None
    control = control_before(inquiry.record, step.cycles[0])
    held, broke, is_late = None, None, False
    for rate, tasks in slices:
        has_failed = is_worse(inquiry.record, tasks, control)
        is_late = not has_failed and sum(map(inquiry.record.is_late, tasks)) > policy.LATE_SHARE * len(tasks)
        if has_failed or is_late:
            broke = _rounded(rate)
            break
        held = _rounded(rate)
    return RampLimit(held, broke, held and _rounded(held * _ADVISED_SHARE), is_late)


def _slices(step: StepRecord) -> list[tuple[float, list[TaskRecord]]]:
    """Equal parts of the ramp, each with its mean rate and its tasks from all cycles."""
    cycles: dict[int, list[TaskRecord]] = defaultdict(list)
    for task in sorted(step.load, key=lambda task: task.sent.at):
        cycles[task.sent.cycle].append(task)
    first = next(iter(cycles.values()), [])
    parts = min(_MOST_SLICES, len(first) // _LEAST_TASKS)
    slices = []
    for part in range(parts):
        start, stop = part * len(first) // parts, (part + 1) * len(first) // parts
        if seconds := first[stop - 1].sent.at - first[start].sent.at:
            slices.append(
                ((stop - start - 1) / seconds, [t for each in cycles.values() for t in each[start:stop]])
            )
    return slices


def _rounded(rate: float) -> float:
    return float(f"{rate:.3g}")
