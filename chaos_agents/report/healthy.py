"""What healthy runs of a case look like, and where a task departs from them.

Words that differ between healthy runs, as a real model's do, are not compared.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from chaos_agents.checks.findings import count
from chaos_agents.evidence.calls import has_failed, lost_its_agent, status_in_words, was_abandoned
from chaos_agents.evidence.facts import TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Call
from chaos_agents.report.blocks import duration
from chaos_agents.report.hops import (
    Hop,
    Place,
    hop_tree,
    in_order,
    place_of,
    walk,
)

How = Literal["request", "reply", "status", "extra", "missing", "slow", "struck"]
Moment = Literal["request", "arrival", "reply"]
Slot = tuple[Place, int]

_RUNS_KEPT = 8
_ACCEPTED = 202
_TIMES_SLOWER, _SECONDS_SLOWER = 3, 0.1


class Difference(NamedTuple):
    hop: Hop
    """Where a hop is missing, the healthy run's."""
    how: How
    words: str
    usual: Hop | None = None
    struck_by: tuple[str, ...] = ()
    """The faults that stopped the agent at one end."""

    @property
    def agent(self) -> str:
        """The agent that got a bad reply and went on. With no fault on the way, the one that gave it."""
        hop = self.hop
        is_callees_own = bool(hop.served) and not (hop.marks or hop.failed) and self.how in ("reply", "slow")
        if takers := [each.callee for each in hop.children if each.is_delivery and self.how == "extra"]:
            return takers[0]
        is_repeated = bool(hop.served and hop.marks) and self.how == "extra"
        return hop.callee if is_callees_own or is_repeated else hop.place.agent


@dataclass
class Usual:
    """A few healthy runs."""

    tasks: list[TaskRecord]
    is_same_case: bool
    slots: dict[Slot, list[Hop]] = field(default_factory=dict)
    most_calls: Counter[Place] = field(default_factory=Counter)
    uneven: set[Place] = field(default_factory=set)
    """They make these calls a varying number of times, as polls."""


class Healthy:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._runs: dict[Hashable, list[TaskRecord]] = defaultdict(list)
        self._usual: dict[Hashable, Usual] = {}
        # The baseline comes first. After it, a task may meet what an earlier fault left behind.
        for step in record.started_steps():
            enough = _RUNS_KEPT if step is record.baseline else 2
            is_calm = not step.acts and not step.gap
            for task in step.load if is_calm or step is record.baseline else ():
                for group in (task.case, task.sent.name):
                    if len(self._runs[group]) < enough and _is_healthy(record, task):
                        self._runs[group].append(task)
        self._varying = set(self._find_varying())

    def _find_varying(self) -> Iterator[tuple[Place, Moment]]:
        """One run of a case cannot show what varies, but other cases can."""
        repeated = [group for group, runs in self._runs.items() if isinstance(group, tuple) and len(runs) > 1]
        for group in repeated[:50]:
            for (place, _), hops in self._of(group).slots.items():
                for side in get_args(Moment):
                    if len({_said(hop, side) for hop in hops}) > 1:
                        yield place, side

    def usual_for(self, task: TaskRecord) -> Usual:
        return self._of(task.case if self._runs.get(task.case) else task.sent.name)

    def _of(self, group: Hashable) -> Usual:
        if group not in self._usual:
            usual = self._usual[group] = Usual(self._runs.get(group, []), isinstance(group, tuple))
            for task in usual.tasks:
                usual.most_calls |= Counter(place_of(self._record, call) for call in task.calls)
                for hop in in_order(hop_tree(self._record, task)):
                    usual.slots.setdefault((hop.place, hop.turn), []).append(hop)
            usual.uneven = {
                place for (place, turn), hops in usual.slots.items() if turn and len(hops) < len(usual.tasks)
            }
        return self._usual[group]

    def differences(self, task: TaskRecord, tree: list[Hop]) -> Iterator[Difference]:
        """In the order of cause. A hop can differ on its way out and on its way back."""
        usual = self.usual_for(task)
        missing = [] if self._record.steps[task.sent.step].gap else _missing(usual, tree)
        moments = list(walk(tree))
        last = {hop.caller: index for index, (hop, _) in enumerate(moments)}
        for index, (hop, side) in enumerate(moments):
            like = usual.slots.get((hop.place, 0 if hop.is_loads_poll else hop.turn), [])
            if hop.is_loads_poll and not (side == "reply" and (hop.failed or hop.marks)):
                continue
            if side == "reply" and not hop.failed and not hop.marks and _is_done(hop, index, last):
                # What an agent left out comes before the reply that it gave without it.
                yield from (gone for gone in missing if gone.hop.caller == hop.callee)
                missing = [gone for gone in missing if gone.hop.caller != hop.callee]
            found = (
                self._in_request(hop, like, usual) if side == "request" else self._in_reply(hop, like, usual)
            )
            if found:
                yield Difference(hop, *found, like[0] if like else None)
        yield from missing

    def _in_request(self, hop: Hop, like: list[Hop], usual: Usual) -> tuple[How, str] | None:
        # A shim records a request as its sender made it, and beside that the fault's edit.
        if any(mark.altered_request for mark in hop.marks):
            return "request", "its request was altered on the way"
        if any(self._record.steps[hop.call.step].effect_of(mark.name) == "repeats" for mark in hop.marks):
            return "extra", "a fault delivered it again"
        if usual.tasks and not like and not (hop.turn and hop.place in usual.uneven):
            return "extra", f"healthy runs {'do not repeat this' if hop.turn else 'make no such'} call"
        if not (hop.call.entry or hop.is_delivery) and self._says_otherwise(hop, like, usual, "request"):
            return "request", "its request differs"
        if not (hop.call.entry or hop.is_delivery) and self._says_otherwise(hop, like, usual, "arrival"):
            return "request", "its request differs on arrival"
        return None

    def _in_reply(self, hop: Hop, like: list[Hop], usual: Usual) -> tuple[How, str] | None:
        call, statuses = hop.call, {other.call.status for other in like}
        if call.status not in statuses if like else hop.failed:
            if gone := agent_gone(hop):
                return "status", f"it failed, since {self._record.instance_of(gone)} had gone away"
            healthy = (
                f", where healthy runs get {min(status_in_words(one.call) for one in like)}" if like else ""
            )
            return "status", f"it got {status_in_words(call) or 'no reply'}{healthy}"
        if self._says_otherwise(hop, like, usual, "reply"):
            return "reply", "its reply differs"
        slowest = max((other.call.seconds for other in like), default=call.seconds)
        if call.seconds > slowest * _TIMES_SLOWER + _SECONDS_SLOWER:
            return (
                "slow",
                f"it took {duration(call.seconds)}, where healthy runs take up to {duration(slowest)}",
            )
        if any(mark.edits for mark in hop.marks):
            return "reply", "a fault edited it"
        return ("struck", "a fault acted on it") if hop.marks else None

    def _says_otherwise(self, hop: Hop, like: list[Hop], usual: Usual, side: Moment) -> bool:
        said, healthy = _said(hop, side), {_said(other, side) for other in like}
        is_steady = usual.is_same_case and len(healthy) == 1 and (hop.place, side) not in self._varying
        return is_steady and None not in (said, *healthy) and said not in healthy


def _said(hop: Hop, side: Moment) -> int | None:
    summary = (hop.ends[-1] if side == "arrival" else hop.call).summary
    return None if summary is None else summary.got if side == "reply" else summary.asked


def agent_gone(hop: Hop) -> Call | None:
    """The request that an agent at either end of the hop was serving when it died."""
    arrival = (hop.parent if hop.parent and was_abandoned(hop.call) else hop).ends[-1]
    return arrival if lost_its_agent(arrival) else None


def _is_done(hop: Hop, index: int, last: dict[str, int]) -> bool:
    """Whether the agent that replies makes no later call, as one does that works on after a 202."""
    return last.get(hop.callee, 0) < index and hop.call.status != _ACCEPTED


def _missing(usual: Usual, tree: list[Hop]) -> list[Difference]:
    made = Counter(hop.place for hop in in_order(tree))
    return [
        Difference(hops[0], "missing", _left_out(made[place]), hops[0])
        for (place, turn), hops in usual.slots.items()
        if len(hops) == len(usual.tasks)
        and turn >= made[place]
        and not hops[0].is_loads_poll
        and not (made[place] and place in usual.uneven)
    ]


def _left_out(made: int) -> str:
    if made:
        return f"healthy runs make this call more often than this task's {count(made, 'time')}"
    return "healthy runs make this call, and this task did not"


def _is_healthy(record: Record, task: TaskRecord) -> bool:
    if task.faults or record.grade(task).outcome != "correct":
        return False
    # A call that fails in the baseline too, such as a probe for a missing key, is part of the routine.
    return task.sent.step == record.baseline.name or not any(map(has_failed, task.calls))
