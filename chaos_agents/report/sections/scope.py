"""What the run did not test, what it ran on, and whether every fault was undone."""

from collections.abc import Iterator

import msgspec

from chaos_agents.base.matching import INBOUND
from chaos_agents.checks.findings import count
from chaos_agents.evidence.record import Record
from chaos_agents.report.blocks import Block, Fact, Facts, listed, percent
from chaos_agents.report.inquiry import Inquiry
from chaos_agents.report.stories import utc
from chaos_agents.report.text import what_is_ruled_out

_MOST_NAMES = 12
_MOST_NOTES = 100


class Scope(msgspec.Struct, rename="camel"):
    silent_routes: list[str]
    """As agent/route. No call crossed them."""
    unfaulted_routes: list[str]
    """Calls crossed them, and no fault changed one."""
    skipped_checks: dict[str, str]
    skipped_steps: list[str]
    calls: int
    unattributed_calls: int
    ungraded_tasks: int
    gaps: dict[str, str]
    notices: list[str]
    images: dict[str, list[str]]
    seed: int
    started: str
    all_undone: bool
    undo: str
    ruled_out: list[str] = []
    """For each step that passed."""
    extra_tasks: int = 0
    notes: list[str] = []
    bypasses: list[str] = []
    """As agent → HOST:PORT. Connections that went around every route, and so met no fault."""
    scripted_routes: list[str] = []
    """As agent/route. The scripted model answered calls on them."""


def scope(inquiry: Inquiry) -> Scope:
    record, result = inquiry.record, inquiry.result
    wired = {(shim.agent, route) for shim in record.shims.values() for route in shim.routes}
    crossed, struck = set(), set()
    calls = unattributed = 0
    for step in record.steps.values():
        outbound = [call for call in step.calls if call.route != INBOUND]
        calls, unattributed = calls + len(outbound), unattributed + sum(c.task is None for c in outbound)
        crossed |= {(call.source, call.route) for call in outbound}
        struck |= {(c.source, c.route) for c in outbound if c.faults and any(m.changed for m in c.faults)}
    crossed, struck = ({(record.shims[s].agent, route) for s, route in each} for each in (crossed, struck))
    images: dict[str, set[str]] = {}
    for shim in record.shims.values():
        images.setdefault(shim.agent, set()).update(shim.images)
    samples = (sample for step in record.steps.values() for sample in step.samples)
    doubts = list(_doubts_about_undo(record))
    return Scope(
        silent_routes=sorted(map("/".join, wired - crossed)),
        unfaulted_routes=sorted(map("/".join, crossed - struck)),
        skipped_checks=result.skipped,
        skipped_steps=[step.name for step in result.steps if not step.ran],
        calls=calls,
        unattributed_calls=unattributed,
        ungraded_tasks=sum(step.ungraded for step in result.steps),
        gaps={step.name: step.gap for step in record.steps.values() if step.gap},
        notices=[notice.message for notice in record.notices[:_MOST_NAMES]],
        images={agent: sorted(names) for agent, names in sorted(images.items()) if names},
        seed=result.seed,
        started=utc(record.start.at),
        ruled_out=list(filter(None, map(what_is_ruled_out, result.steps))),
        extra_tasks=sum(sum(step.extra_tasks.values()) for step in result.steps),
        notes=[
            f"{' in '.join(filter(None, (n.check, n.step)))}: {n.message}" for n in result.notes[:_MOST_NOTES]
        ],
        bypasses=sorted({f"{record.agent_of(each)} → {to}" for each in samples for to in each.bypasses}),
        scripted_routes=scripted_routes(record),
        all_undone=not doubts,
        undo=" ".join(doubts[:4]) or _confirmation(record),
    )


def scripted_routes(record: Record) -> list[str]:
    calls = (call for step in record.steps.values() for call in step.calls if call.served == "script")
    return sorted({f"{record.shims[call.source].agent}/{call.route}" for call in calls})


def _doubts_about_undo(record: Record) -> Iterator[str]:
    """A cycle ends only after every shim that the engine can reach has confirmed the undo."""
    for step in record.fault_steps():
        for undo in step.failed_undos:
            yield f"{undo.fault} could not be undone on {record.instance_of(undo)}."
        if step.plan.faults and (step.gap or len(step.ends) < len(step.starts)):
            cause = step.gap or "it did not run to its end"
            yield f"The undo of {step.name} is not confirmed, since {cause}; leases end its faults in 10s."


def _confirmation(record: Record) -> str:
    if faults := sum(len(step.plan.faults) for step in record.fault_steps()):
        return f"Every fault was undone: the shims confirmed it for {count(faults, 'fault')}."
    return "No fault was armed."


def blocks(found: Scope) -> Iterator[Block]:
    share = found.unattributed_calls / found.calls if found.calls else None
    scripted = listed(found.scripted_routes, _MOST_NAMES)
    facts = [
        Fact("scripted model", scripted and f"it answered on {scripted}; a real model may act otherwise"),
        *(Fact("ruled out", words) for words in found.ruled_out),
        *(Fact("note", words) for words in found.notes),
        Fact(
            "extra tasks",
            f"{found.extra_tasks:,}, to decide steps" if found.extra_tasks else "",
        ),
        Fact("silent routes", listed(found.silent_routes, _MOST_NAMES) or "none"),
        Fact("around every route", listed(found.bypasses, _MOST_NAMES), is_quoted=True),
        Fact("routes with no fault", listed(found.unfaulted_routes, _MOST_NAMES) or "none"),
        *(Fact(f"skipped {check}", reason) for check, reason in found.skipped_checks.items()),
        Fact("skipped steps", listed(found.skipped_steps, _MOST_NAMES)),
        Fact(
            "unattributed",
            f"{found.unattributed_calls:,} of {found.calls:,} outbound calls ({percent(share)})",
        ),
        Fact("ungraded", count(found.ungraded_tasks, "task") if found.ungraded_tasks else ""),
        *(Fact(f"gap in {step}", cause) for step, cause in list(found.gaps.items())[:_MOST_NAMES]),
        *(
            Fact(f"image of {agent}", ", ".join(names), is_quoted=True)
            for agent, names in found.images.items()
        ),
        *(Fact("notice", message) for message in found.notices),
        Fact("seed", str(found.seed)),
        Fact("started", found.started),
        Fact("undo", found.undo),
    ]
    yield Facts([fact for fact in facts if fact.text])
