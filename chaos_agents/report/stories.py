"""One task from its question to its answer: every hop, and the first that differs from a healthy run."""

from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime
from itertools import takewhile

import msgspec

from chaos_agents.base.matching import INBOUND
from chaos_agents.checks.findings import count, example_of, reference
from chaos_agents.evidence.call_summaries import Reading, read_call
from chaos_agents.evidence.calls import is_model, status_in_words
from chaos_agents.evidence.facts import TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Call, Edit, Event
from chaos_agents.report.first_hop import first_difference
from chaos_agents.report.healthy import Difference, How
from chaos_agents.report.hops import Hop, hop_tree, in_order
from chaos_agents.report.inquiry import Inquiry
from chaos_agents.report.text import clip

Bodies = Mapping[str, Reading]
"""By the call's `source#seq`."""


class Detail(msgspec.Struct):
    """How much of a task to tell."""

    hops: int = 30
    characters: int = 600


class Strike(msgspec.Struct, rename="camel"):
    fault: str
    edits: list[Edit]


class HopTold(msgspec.Struct, rename="camel"):
    event: str
    depth: int
    caller: str
    callee: str
    instances: list[str]
    call: str
    is_model: bool
    start: float
    """Seconds after the task's planned start."""
    seconds: float
    status: int
    failed: bool
    detail: str
    tokens: int
    asked: str
    got: str
    strikes: list[Strike]
    differs: str
    reply: str = ""
    """`status` in the words of its protocol. Empty where no reply came."""


class FirstHop(msgspec.Struct, rename="camel"):
    event: str
    """Empty where the hop is missing."""
    caller: str
    callee: str
    call: str
    how: How
    words: str
    faults: list[str]
    healthy: str
    actual: str
    """The two texts, from just before where they part."""
    agent: str = ""
    """The one that should have coped."""
    status: int = 0
    user_agent: str = ""
    is_to_store: bool = False

    @property
    def sentence(self) -> str:
        return f"{self.caller} → {self.callee}, {self.call}: {self.words}"


class InstanceTold(msgspec.Struct, rename="camel"):
    name: str
    state: str
    """Its own lifecycle state when the task began."""
    healthy: bool | None
    resources: dict[str, float]
    """Both from the first sample after that."""
    acts: list[str]
    snapshot: list[str]


class Story(msgspec.Struct, rename="camel"):
    task: int
    step: str
    name: str
    case: int
    outcome: str
    reason: str
    utc: str
    seconds: float | None
    trace_id: str
    question: str
    expected: str
    actual: str
    faults: list[str]
    first_hop: FirstHop | None
    healthy_task: int | None
    is_same_case: bool
    hops: list[HopTold]
    hops_left_out: int
    instances: list[InstanceTold]
    harm: str = ""
    """What a check holds against it although its answer was correct, such as a doubled write."""

    @property
    def label(self) -> str:
        return self.harm or self.outcome


def utc(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def twins(inquiry: Inquiry, tasks: Iterable[TaskRecord]) -> set[int]:
    """The healthy runs whose words are shown beside those of these tasks."""
    usuals = (inquiry.healthy.usual_for(task) for task in tasks)
    return {usual.tasks[0].number for usual in usuals if usual.tasks and usual.is_same_case}


def read_bodies(events: Iterable[Event], tasks: Collection[int]) -> Bodies:
    """A record holds no bodies, so they are read again for the few tasks that are told."""
    calls = (event for event in events if isinstance(event, Call) and event.task in tasks)
    return {reference(call): read_call(call) for call in calls if call.request is not None}


def tell(inquiry: Inquiry, task: TaskRecord, bodies: Bodies, detail: Detail) -> Story:
    record, healthy, sent = inquiry.record, inquiry.healthy, task.sent
    tree, usual, example = hop_tree(record, task), healthy.usual_for(task), example_of(record, task)
    differs: dict[Hop, list[str]] = {}
    for found in healthy.differences(task, tree):
        differs.setdefault(found.hop, []).append(found.words)
    is_routine = inquiry.label_of(task) == "correct" and not task.faults
    first = None if is_routine else first_difference(record, healthy, task, tree)
    hops = in_order(tree)
    kept = set(sorted(hops, key=_is_bookkeeping)[: detail.hops])
    shown = [hop for hop in hops if hop in kept or (first and hop is first.hop)]
    return Story(
        task=task.number,
        step=sent.step,
        name=sent.name,
        case=sent.case,
        outcome=inquiry.outcomes[task.number],
        reason=example.reason,
        utc=utc(sent.at),
        seconds=task.ended.seconds if task.ended else None,
        trace_id=record.names.traceparent(task.number)[3:35],
        question=example.question,
        expected=example.expected,
        actual=example.actual,
        faults=inquiry.faults_met.get(task.number, task.faults),
        first_hop=_first_hop(first, bodies, detail) if first else None,
        healthy_task=usual.tasks[0].number if usual.tasks else None,
        is_same_case=usual.is_same_case,
        hops=[_hop(record, task, hop, bodies, detail, differs.get(hop, [])) for hop in shown],
        hops_left_out=len(task.calls) - sum(len(hop.ends) for hop in shown),
        instances=_instances(inquiry, task),
        harm=inquiry.harms.get(task.number, ""),
    )


def _is_bookkeeping(hop: Hop) -> bool:
    """Polls and a queue's own commands are many, and would crowd out the work."""
    call = hop.call
    is_routine = call.role in ("read", "other") or (
        call.protocol == "redis" and call.role in ("write", "commit")
    )
    return (is_routine or hop.is_loads_poll) and not (hop.marks or hop.failed or call.effects)


def _name(hop: Hop) -> str:
    call = hop.call
    tool = f" ({call.tools[0]})" if call.tools and not is_model(call) else ""
    return clip(f"{call.method} {call.path}{tool}".strip(), 160)


def _hop(
    record: Record, task: TaskRecord, hop: Hop, bodies: Bodies, detail: Detail, differs: list[str]
) -> HopTold:
    call, most = hop.call, detail.characters
    said = bodies.get(reference(call)) or Reading("", "")
    return HopTold(
        event=reference(call),
        depth=hop.depth,
        caller=hop.caller,
        callee=hop.callee,
        instances=[record.instance_of(end) for end in hop.ends],
        call=_name(hop),
        is_model=is_model(call) and call.route != INBOUND,
        start=round(hop.start - task.sent.at, 4),
        seconds=call.seconds,
        status=call.status,
        failed=hop.failed,
        detail=clip(call.detail or (call.summary.error if call.summary else ""), 200),
        tokens=call.input_tokens + call.output_tokens,
        asked=clip(said.asked, most),
        got=clip(said.got, most),
        strikes=[
            Strike(
                mark.name,
                [Edit(clip(e.before, most), clip(e.after, most), clip(e.at, 160)) for e in mark.edits[:3]],
            )
            for mark in hop.marks
        ],
        differs="; ".join(differs),
        reply=status_in_words(call),
    )


def _first_hop(found: Difference, bodies: Bodies, detail: Detail) -> FirstHop:
    hop, is_missing = found.hop, found.how == "missing"
    healthy, actual = _parting(found, bodies)
    alike = sum(1 for _ in takewhile(bool, map(str.__eq__, healthy, actual)))
    start = max(0, alike - detail.characters // 2)
    lead = "…" if start else ""
    return FirstHop(
        event="" if is_missing else reference(hop.call),
        caller=hop.caller,
        callee=hop.callee,
        call=_name(hop),
        how=found.how,
        words=found.words,
        faults=list(found.struck_by) or [mark.name for mark in hop.marks],
        healthy=clip(lead + healthy[start:], detail.characters),
        actual=clip(lead + actual[start:], detail.characters),
        agent=found.agent,
        status=0 if is_missing else hop.call.status,
        user_agent=hop.call.user_agent,
        is_to_store=bool(hop.call.role),
    )


def _parting(found: Difference, bodies: Bodies) -> tuple[str, str]:
    if edits := [edit for mark in found.hop.marks for edit in mark.edits]:
        return edits[0].before, edits[0].after
    end = -1 if found.how == "request" else 0
    own = bodies.get(reference(found.hop.ends[end]))
    other = bodies.get(reference(found.usual.ends[end])) if found.usual else None
    if not own or not other or found.how not in ("request", "reply", "status"):
        return "", ""
    return (other.asked, own.asked) if found.how == "request" else (other.got, own.got)


def _instances(inquiry: Inquiry, task: TaskRecord) -> list[InstanceTold]:
    record, sent = inquiry.record, task.sent
    step = record.steps[sent.step]
    sources = {call.source: None for call in sorted(task.calls, key=lambda call: record.time_of(call))}
    met = inquiry.faults_met.get(task.number, [])
    acts = [act for act in step.acts if act.changed and act.cycle == sent.cycle and act.fault in met]
    reasons = {"hang": ("hang", "ghost"), "correct": ()}.get(inquiry.outcomes[task.number], ("ghost",))
    snapshots = [each for each in step.snapshots if each.cycle == sent.cycle and each.reason in reasons]
    told = []
    for source in list(sources | {act.source: None for act in acts})[:8]:
        shim = record.shims[source]
        began = sent.at + shim.clock_offset
        states = (
            seen.state for seen in reversed(record.states) if seen.source == source and seen.since <= began
        )
        sample = next((each for each in step.samples if each.source == source and each.at >= began), None)
        snapshot = next((each for each in snapshots if each.source == source), None)
        lines = []
        if snapshot:
            lines = [f"when a {snapshot.reason} was found, {count(len(snapshot.calls), 'call')} in flight"]
            lines += [clip(line, 1200) for line in (*snapshot.calls[:3], *snapshot.stacks[:2])]
        told.append(
            InstanceTold(
                name=shim.instance,
                state=clip(next(states, ""), 80),
                healthy=sample.healthy if sample else None,
                resources=sample.resources | sample.gauges if sample else {},
                acts=[f"{act.fault}: {clip(act.detail, 200)}" for act in acts if act.source == source][:4],
                snapshot=lines,
            )
        )
    return told
