"""Agents that expose an id and a state move legally, retire cleanly and never share an id.

States are polled, so a short one can be missed. Without the agent's own list of past states, a move is
illegal only where no chain of legal moves leads there.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, pairwise

from pydantic import Field

from chaos_agents.base.lookup import JsonPath
from chaos_agents.base.matching import INBOUND
from chaos_agents.base.model import Name, UrlPath
from chaos_agents.checks.findings import Check, Code, Coverage, Finding, about_tasks, reference
from chaos_agents.evidence import policy
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Call, StateSeen

_MOVES = {
    "init": ["ready", "retired"],
    "ready": ["working", "retiring"],
    "working": ["ready", "paused", "retiring"],
    "paused": ["working", "retiring"],
    "retiring": ["retired"],
}
_ILLEGAL_MOVE = Code(
    "lifecycle.illegalMove",
    "fail",
    "{instances} made an illegal move",
    symptom="an instance breaks its lifecycle",
)
_ACCEPTED = _ILLEGAL_MOVE._replace(
    name="lifecycle.acceptedWhileRetiring", what="{instances} accepted {calls:#new call} while retiring"
)
_CALLED = _ILLEGAL_MOVE._replace(
    name="lifecycle.calledWhenRetired", what="{instances} got {calls:#new call} when retired"
)
_SHARED_ID = _ILLEGAL_MOVE._replace(
    name="lifecycle.sharedId", what="{instances} were alive together with one id"
)
_SILENT = Code(
    "lifecycle.noState",
    "inconclusive",
    "no id and state were found at {path} of {agent}; correct path, idAt or stateAt",
)


class Lifecycle(Check):
    """Only legal moves, no new work once retiring, no id twice, and no calls to a retired peer."""

    path: UrlPath
    """The path at which each agent gives its id and state as JSON."""
    agents: list[Name] = Field(default=[], max_length=64)
    """The agents that expose it. Default: any that does."""
    id_at: JsonPath = "$.id"
    """A JSONPath to the instance's id."""
    state_at: JsonPath = "$.state"
    """A JSONPath to its state."""
    history_at: JsonPath | None = None
    """A JSONPath to a list of its past states, oldest first. With it, no move is missed."""
    moves: dict[Name, list[Name]] = Field(default=_MOVES, min_length=1, max_length=64)
    """The states that may follow each state."""
    retiring: Name = "retiring"
    """The state from which it takes no new work."""
    retired: Name = "retired"
    """The state in which it gets no more calls."""

    def needs(self) -> tuple[Coverage, ...]:
        return ("events",)

    def judge(self, record: Record) -> Iterator[Finding]:
        exposing = {record.agent_of(seen) for seen in record.states}
        if silent := sorted(set(self.agents) - exposing) or ([] if exposing else ["any agent"]):
            yield _SILENT("", path=self.path, agent=silent[0])
        by_source: dict[str, list[StateSeen]] = defaultdict(list)
        for seen in record.states:
            by_source[seen.source].append(seen)
        inbound: dict[str, list[Call]] = defaultdict(list)
        for step in record.started_steps():
            for call in step.calls:
                if call.route == INBOUND and call.task in record.tasks:
                    inbound[call.source].append(call)
        for source, states in by_source.items():
            yield from _illegal_moves(record, states, self)
            yield from _work_when_leaving(record, states, inbound[source], self)
        yield from _shared_ids(record, self)


def _reachable(moves: dict[str, list[str]], state: str) -> set[str]:
    reached, frontier = {state}, [state]
    while frontier:
        following = set(moves.get(frontier.pop(), ())) - reached
        reached |= following
        frontier += following
    return reached


def _illegal_moves(record: Record, states: list[StateSeen], settings: Lifecycle) -> Iterator[Finding]:
    illegal: dict[tuple[str, str], StateSeen] = {}
    for seen in states:
        for old, new in seen.moves:
            if new not in settings.moves.get(old, ()):
                illegal.setdefault((old, new), seen)
    for before, seen in pairwise(states):
        same_life = (before.id, before.process) == (seen.id, seen.process)
        if same_life and seen.state not in _reachable(settings.moves, before.state):
            illegal.setdefault((before.state, seen.state), seen)
    for (old, new), seen in illegal.items():
        yield _finding(record, [seen], _ILLEGAL_MOVE, f"{reference(seen)}: from {old} to {new}")


def _work_when_leaving(
    record: Record, states: list[StateSeen], calls: list[Call], settings: Lifecycle
) -> Iterator[Finding]:
    def arrived_while(*names: str) -> list[Call]:
        spans = [(seen.since, seen.at) for seen in states if seen.state in names]
        return [call for call in calls if any(since < call.at < until for since, until in spans)]

    accepted = [call for call in arrived_while(settings.retiring) if _was_accepted(record, call)]
    from_peers = [call for call in arrived_while(settings.retired) if not call.entry]
    for offending, code in ((accepted, _ACCEPTED), (from_peers, _CALLED)):
        if offending:
            first, instance = offending[0], record.instance_of(offending[0])
            tasks = [record.tasks[call.task or 0] for call in offending]
            evidence = (f"{reference(c)}: {c.method} {c.path} gave {c.upstream_status}" for c in offending)
            finding = about_tasks(
                record, code(first.step, instances=instance, calls=len(offending)), tasks, evidence
            )
            finding.instances = [instance]
            finding.events = [reference(call) for call in offending[:20]]
            yield finding


def _was_accepted(record: Record, call: Call) -> bool:
    """A refusal may come with status 200. Then the task fails openly, or its caller asks another replica."""
    task = record.tasks[call.task or 0]
    went_elsewhere = not call.entry and any(
        other.route == INBOUND
        and other.source != call.source
        and record.agent_of(other) == record.agent_of(call)
        and 200 <= other.upstream_status < 300
        for other in task.calls
    )
    return 200 <= call.upstream_status < 300 and task.reply_grade.outcome != "error" and not went_elsewhere


def _shared_ids(record: Record, settings: Lifecycle) -> Iterator[Finding]:
    # One process keeps its id, so each life is one span on the engine's clock.
    lives: dict[str, dict[tuple[str, str], tuple[StateSeen, StateSeen]]] = defaultdict(dict)
    for seen in record.states:
        if seen.state != settings.retired:
            life = record.instance_of(seen), seen.process
            lives[seen.id][life] = lives[seen.id].get(life, (seen,))[0], seen
    for shared, spans in lives.items():
        for (one, a), (other, b) in combinations(spans.items(), 2):
            if (
                one[0] != other[0]
                and _surely_before(record, a[0], b[1])
                and _surely_before(record, b[0], a[1])
            ):
                later = max(a[0], b[0], key=lambda seen: seen.since)
                finding = _finding(record, [a[1], b[1]], _SHARED_ID, f"the id: {shared}")
                finding.step = later.step
                yield finding
                break


def _surely_before(record: Record, first: StateSeen, last: StateSeen) -> bool:
    """Whether one life had begun before another was last seen, whatever the clocks' errors."""
    one, other = record.shims[first.source], record.shims[last.source]
    begun_by = first.since - one.clock_offset + one.clock_error
    return begun_by < last.at - other.clock_offset - other.clock_error - policy.POLL_SECONDS


def _finding(record: Record, events: list[StateSeen], code: Code, evidence: str) -> Finding:
    instances = [record.instance_of(seen) for seen in events]
    finding = code(events[0].step, instances=" and ".join(instances))
    finding.instances, finding.events, finding.evidence = instances, [*map(reference, events)], [evidence]
    return finding
