"""Every fault really changed something. A step whose fault did nothing has tested nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from chaos_agents.base.matching import FaultMatch
from chaos_agents.checks.findings import Check, Code, Finding, NothingToCheck, count
from chaos_agents.evidence.calls import is_covered
from chaos_agents.evidence.exposure import under_faults
from chaos_agents.evidence.facts import StepRecord
from chaos_agents.evidence.jobs import awaits_redelivery
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import FaultPlan

_IDLE = Code("fired.nothing", "inconclusive", "{fault} changed nothing: {cause}")
_NOT_AGAIN = Code(
    "fired.notRedelivered",
    "inconclusive",
    "{fault} left messages unacknowledged, and none was delivered again during the run",
    "Shorten the time after which workers reclaim a message, or raise recovery.watch above it.",
)
UNSENT = Code(
    "fired.unsentTask",
    "pass",
    "no task of the kind {kinds} was sent under the faults, so the step says nothing of it",
    "Give the step more tasks.",
)
_MISSED = Code("fired.missedInstance", "pass", "{fault} changed nothing on {instance}")


class Fired(Check):
    """Every fault changed at least one call or instance."""

    def judge(self, record: Record) -> Iterator[Finding]:
        if not any(step.plan.faults for step in record.fault_steps()):
            raise NothingToCheck("no step with faults ran")
        kinds = {task.sent.name for task in record.tasks.values()}
        for step in record.fault_steps():
            if step.plan.faults and (sent := _kinds_under_faults(step)) and kinds - sent:
                yield UNSENT(step.name, kinds=", ".join(sorted(kinds - sent)))
            tallies = tally(record, step)
            for fault in step.plan.faults:
                counts = tallies[fault.name]
                if not counts.fired:
                    finding = _IDLE(step.name, fault=fault.name, cause=_cause(record, step, fault, counts))
                    finding.faults = [fault.name]
                    yield finding
                elif awaits_redelivery(step, fault.name):
                    finding = _NOT_AGAIN(step.name, fault=fault.name)
                    finding.faults = [fault.name]
                    yield finding
                elif not fault.on_calls:
                    yield from (_MISSED(step.name, fault=fault.name, instance=note) for note in counts.notes)


def _kinds_under_faults(step: StepRecord) -> set[str]:
    return {task.sent.name for cycle in step.cycles_without_controls for task in under_faults(cycle)}


@dataclass
class Tally:
    matched: int = 0
    applied: int = 0
    fired: int = 0
    notes: dict[str, None] = field(default_factory=dict)


def tally(record: Record, step: StepRecord) -> dict[str, Tally]:
    tallies = {fault.name: Tally() for fault in step.plan.faults}
    for call in step.calls:
        for mark in call.faults:
            if counts := tallies.get(mark.name):
                counts.matched += 1
                counts.applied += mark.applied
                counts.fired += mark.changed
                if mark.note:
                    counts.notes[mark.note] = None
    for fault in step.plan.faults:
        if not fault.on_calls:
            acts = [act for act in step.acts if act.fault == fault.name]
            tallies[fault.name] = Tally(
                matched=sum(len(start.armed.get(fault.name, ())) for start in step.starts),
                applied=len(acts),
                fired=sum(act.changed for act in acts),
                notes={f"{record.instance_of(act)}: {act.detail}": None for act in acts if not act.changed},
            )
    return tallies


def _cause(record: Record, step: StepRecord, fault: FaultPlan, counts: Tally) -> str:
    match = FaultMatch.model_validate(fault.match)
    if step.gap:
        return f"none of its events arrived, and {step.gap}"
    if counts.applied or counts.notes:
        return next(iter(counts.notes), "it was applied, to no effect")
    if not fault.on_calls and not match.names_calls:
        return "its moment never came; use an earlier `at` or a longer step"
    marked = [call for call in step.calls if any(mark.name == fault.name for mark in call.faults)]
    if fault.on_calls and marked and all(call.role and call.task is None for call in marked):
        return "the calls that it matched belong to no one task; count them with no `per: task`, or add tasks"
    if fault.on_calls and counts.matched:
        return (
            f"it matched {count(counts.matched, 'call')} and chose none; raise its probability or the tasks"
        )
    armed = {instance for start in step.starts for instance in start.armed.get(fault.name, ())}
    on_route = [call for call in step.calls if match.covers_route(call.route)]
    calls = [call for call in on_route if record.instance_of(call) in armed]
    where = f"the route {match.route}" if match.route else "any outbound route"
    if not calls:
        if any(match.covers_agent(record.agent_of(call)) for call in on_route):
            return f"no call on {where} reached {', '.join(sorted(armed))}; raise `instances`"
        return (
            f"no call crossed {where}. The agent bypasses the shim, or these tasks do not use it; check that"
            " the agent takes the URL from the route's variable, and that no .env file overrides it. A"
            " route by host needs a client that honours HTTPS_PROXY, one on stdio needs its wrapper, and"
            " one for probes needs a probe with that route's name"
        )
    if unread := next((call.unread for call in calls if call.unread), ""):
        return f"calls on {where} passed unread: {unread}"
    meant = [call for call in calls if is_covered(match, call)]
    if match.traffic != "all" and meant and all(call.task is None for call in meant):
        return (
            "calls that are tied to no task are spared; put $(task.marker) in the question, or set"
            " match.traffic to all"
        )
    seen = sorted({f"{call.method} {call.path}".strip() for call in calls})[:5]
    tools = sorted({tool for call in calls for tool in call.tools})[:5]
    return (
        f"none of {count(len(calls), 'call')} on {where} met its match; those were {', '.join(seen)}"
        + (f", with the tools {', '.join(tools)}" if tools else "")
        + ". Correct the match"
    )
