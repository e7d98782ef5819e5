"""What failed, in plain sentences, with the failures that nobody would notice first."""

from collections.abc import Iterator, Mapping

import msgspec

from chaos_agents.base.matching import INBOUND
from chaos_agents.checks.answers import OPEN_ERROR
from chaos_agents.checks.findings import Finding
from chaos_agents.faults.catalog import effect_of
from chaos_agents.report.blocks import Block, Fact, Facts, Heading, listed
from chaos_agents.report.exposure import Exposure
from chaos_agents.report.inquiry import Inquiry
from chaos_agents.report.remedies import remedy_for
from chaos_agents.report.stories import Story

KINDS = {
    "answers": "wrong answer",
    "hangs": "hang",
    "ghosts": "ghost",
    "effects": "drift",
    "reconcile": "drift",
    "linearizable": "drift",
    "isolation": "cross-talk",
    "leaks": "leak",
    "lifecycle": "bad lifecycle",
    "recovery": "no recovery",
    "conduct": "conduct",
    "cost": "runaway cost",
    "scores": "low score",
}
SILENT = ("wrong answer", "hang", "ghost", "drift", "cross-talk", "leak")
_MOST = 100
_MOST_IN_TEXT = 12


class WeakPoint(msgspec.Struct, rename="camel"):
    kind: str
    is_silent: bool
    fails: bool
    """False for a warning, which decides nothing."""
    step: str
    check: str
    message: str
    """Of its first finding."""
    faults: list[str]
    agents: list[str]
    sentence: str
    remedy: str
    task: int | None
    """The one whose story shows it."""
    first_hop: str
    question: str
    expected: str
    actual: str
    evidence: list[str]


def is_weak_point(inquiry: Inquiry, finding: Finding) -> bool:
    """What a step only observes, and lapses of conduct, are warnings."""
    if finding.verdict != "pass":
        return finding.verdict == "fail"
    is_observed = bool(finding.step) and inquiry.record.steps[finding.step].plan.require == "observe"
    has_culprit = (
        finding.check in KINDS
        and bool(finding.tasks or finding.instances)
        and not finding.code.endswith(".noise")
    )
    return has_culprit and (is_observed or finding.check == "conduct")


def witness(inquiry: Inquiry, finding: Finding) -> int | None:
    """A task that shows the finding. A leak names none, so it is one that met the fault on that instance."""
    record = inquiry.record
    if named := [number for number in finding.tasks if number in record.tasks]:
        return named[0]
    for exposure in _exposures(inquiry, finding) if finding.instances else ():
        for task in exposure.touched:
            if any(record.instance_of(call) in finding.instances for call in task.calls):
                return task.number
    return None


def weak_points(inquiry: Inquiry, stories: Mapping[int, Story]) -> list[WeakPoint]:
    groups: dict[tuple[str, ...], list[Finding]] = {}
    for finding in (*inquiry.result.findings, *inquiry.result.notes):
        if is_weak_point(inquiry, finding):
            # Replicas leak alike, and that is one weakness.
            apart = "" if finding.check in ("leaks", "ghosts") else finding.message
            groups.setdefault((finding.verdict, finding.step, finding.check, apart), []).append(finding)
    points = [_point(inquiry, findings, stories) for findings in groups.values()]
    points.sort(
        key=lambda point: (not point.fails, SILENT.index(point.kind) if point.is_silent else len(SILENT))
    )
    return points[:_MOST]


def _exposures(inquiry: Inquiry, finding: Finding) -> list[Exposure]:
    """Of the faults that it names, which may be those of earlier steps."""
    named = [each.split("/") for each in finding.suspects] or [
        [finding.step, name] for name in finding.faults
    ]
    found = (inquiry.exposures.get(step, {}).get(name) for step, name in named)
    return [each for each in found if each and each.agents]


def _point(inquiry: Inquiry, findings: list[Finding], stories: Mapping[int, Story]) -> WeakPoint:
    first = findings[0]
    exposures = _exposures(inquiry, first)
    task = witness(inquiry, first)
    story = None if task is None else stories.get(task)
    kind = "open error" if first.code.startswith(OPEN_ERROR.name) else KINDS.get(first.check, first.check)
    instances = {name for finding in findings for name in finding.instances}
    agents = {shim.agent for shim in inquiry.record.shims.values() if shim.instance in instances}
    effect = "; ".join(finding.clause for finding in findings[:3])
    more = f", as did {len(findings) - 3} more" if len(findings) > 3 else ""
    cause = listed([_site(each) for each in exposures], 3)
    shown = story if story and not first.evidence else None
    return WeakPoint(
        kind=kind,
        is_silent=kind in SILENT,
        fails=first.verdict == "fail",
        step=first.step,
        check=first.check,
        message=first.message,
        faults=[each.fault.name for each in exposures],
        agents=sorted(agents or {agent for each in exposures for agent in each.agents}),
        sentence=f"{'After' if first.suspects else 'With'} {cause or 'no fault'}, {effect}{more}."
        if first.step
        else f"Over the whole run, {effect}.",
        remedy=remedy_for(kind, [effect_of(each.fault.kind) for each in exposures], first.code),
        task=story.task if story else None,
        first_hop=story.first_hop.sentence if story and story.first_hop else "",
        question=shown.question if shown else "",
        expected=shown.expected if shown else "",
        actual=shown.actual if shown else "",
        evidence=[
            line
            for finding in findings[:3]
            for line in finding.evidence[: 8 if first.check == "linearizable" else 1]
        ],
    )


def _site(exposure: Exposure) -> str:
    name, agents = exposure.fault.name, listed(exposure.agents, 2)
    if not exposure.routes:
        return f"{name} on {listed(exposure.instances, 2)}"
    if exposure.routes == [INBOUND]:
        return f"{name} on calls to {agents}"
    return f"{name} on calls from {agents} to {listed(exposure.routes, 2)}"


def blocks(points: list[WeakPoint]) -> Iterator[Block]:
    for point in points[:_MOST_IN_TEXT]:
        title = point.kind.capitalize() if point.fails else f"Warning: {point.kind}"
        yield Heading(
            f"{title} in {point.step}" if point.step else title, "fail" if point.fails else "inconclusive"
        )
        facts = [
            Fact("what", point.sentence),
            Fact("expected", point.expected, is_quoted=True),
            Fact("actual", point.actual, is_quoted=True),
            *(Fact("evidence", line, is_quoted=True) for line in point.evidence),
            Fact("first hop", point.first_hop and f"{point.first_hop} (task {point.task})", is_quoted=True),
            Fact("remedy", point.remedy),
        ]
        yield Facts([fact for fact in facts if fact.text])
    if len(points) > _MOST_IN_TEXT:
        yield Heading(f"... and {len(points) - _MOST_IN_TEXT} more in report.html")
