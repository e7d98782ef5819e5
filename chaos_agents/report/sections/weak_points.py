"""What failed, worst first, with its cause, the agent to fix and the usual remedy."""

from collections.abc import Iterator, Mapping

import msgspec

from chaos_agents.base.matching import INBOUND
from chaos_agents.checks.findings import Finding
from chaos_agents.checks.hangs import LOST_WORK
from chaos_agents.faults.catalog import effect_of
from chaos_agents.history.events import Weakness
from chaos_agents.report.blocks import Block, Fact, Facts, Heading, listed
from chaos_agents.report.exposure import Exposure
from chaos_agents.report.inquiry import Inquiry
from chaos_agents.report.kinds import KINDS, MEANINGS, SILENT, kind_of
from chaos_agents.report.remedies import remedy_for
from chaos_agents.report.sections.explored import Found, found_as
from chaos_agents.report.stories import FirstHop, Story

_MOST = 100
_MOST_IN_TEXT = 12
# These name the instances that are at fault. Other checks name those that a fault struck.
_ABOUT_INSTANCES = ("leaks", "ghosts", "lifecycle", "conduct", "isolation")


class WeakPoint(msgspec.Struct, rename="camel"):
    kind: str
    is_silent: bool
    fails: bool
    """False for a warning, which decides nothing."""
    step: str
    check: str
    message: str
    """Of its first finding, as is `code`."""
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
    code: str = ""
    number: int = 0
    """Its place, from 1."""
    effect: str = ""
    cause: str = ""
    reason: str = ""
    """Why `actual` is not right."""
    to_fix: str = ""
    """The agents that should have coped."""
    same_as: int | None = None
    """The number of another weak point that shows in the same tasks, or has the same cause."""
    found: Found | None = None
    """How a search found it."""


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
    for finding in sorted((*inquiry.result.findings, *inquiry.result.notes), key=_rank):
        if is_weak_point(inquiry, finding):
            # Replicas leak alike, and that is one weakness.
            apart = "" if finding.check in ("leaks", "ghosts") else finding.message
            groups.setdefault((finding.verdict, finding.step, finding.check, apart), []).append(finding)
    pairs = [(_point(inquiry, findings, stories), findings[0]) for findings in list(groups.values())[:_MOST]]
    explored = inquiry.result.explored
    for number, weakness in enumerate(explored.weaknesses if explored else (), start=1):
        own = [pair for pair in pairs if not pair[0].found and _proves(inquiry, pair[1], weakness)]
        if not own:
            finding = _as_finding(inquiry, weakness)
            pairs += (own := [(_point(inquiry, [finding], stories), finding)])
        point, _ = max(own, key=lambda pair: pair[1].symptom == weakness.symptom)
        point.found = found_as(number, weakness)
        if point.faults and weakness.campaign:
            # The names that a search gives its faults say little.
            point.sentence = f"With “{'” and “'.join(weakness.faults)}”, {point.effect}"
    for number, (point, _) in enumerate(pairs, start=1):
        point.number = number
    for point, finding in pairs:
        # What a search set out to prove is told by itself, and what else its trials showed goes with that.
        others = (
            pair for pair in pairs if pair[0].fails and (pair[0].found or pair[0].number < point.number)
        )
        alike = (other for other, its in others if _is_echo(finding, its) or _is_found_again(point, other))
        point.same_as = None if point.found else next((e.number for e in alike if e.same_as is None), None)
    return [point for point, _ in pairs]


def _rank(finding: Finding) -> tuple[bool, int, float, float]:
    """Silent failures first, and of one kind those that harm the largest share of the tasks."""
    kind, harmed, tasks = kind_of(finding), finding.facts.get("harmed"), finding.facts.get("tasks")
    harmed = harmed if isinstance(harmed, int) else len(finding.tasks)
    share = harmed / tasks if isinstance(tasks, int) and tasks else 1.0
    return finding.verdict != "fail", SILENT.index(kind) if kind in SILENT else len(SILENT), -share, -harmed


def _proves(inquiry: Inquiry, finding: Finding, weakness: Weakness) -> bool:
    return (finding.check, finding.step or inquiry.record.baseline.name) == (weakness.check, weakness.step)


def _as_finding(inquiry: Inquiry, weakness: Weakness) -> Finding:
    """For one that no check tells of by itself, as when a later release judges the search again."""
    fails = inquiry.result.checks.get(weakness.check) == "fail" and not weakness.is_exposure
    words = weakness.symptom
    return Finding("fail" if fails else "pass", weakness.step, words, weakness.check, clause=words)


def _is_echo(finding: Finding, other: Finding) -> bool:
    shared = set(finding.tasks) & set(other.tasks)
    return finding.step == other.step and 2 * len(shared) > len(finding.tasks)


def _is_found_again(point: WeakPoint, other: WeakPoint) -> bool:
    """The same harm by the same call, whatever became of that call."""
    one, two = ((each.code, each.to_fix, each.first_hop.rpartition(": ")[0]) for each in (point, other))
    return bool(other.found) and one == two


def _exposures(inquiry: Inquiry, finding: Finding) -> list[Exposure]:
    """Of the faults that it names, which may be those of earlier steps."""
    named = [each.split("/") for each in finding.suspects] or [
        [finding.step, name] for name in finding.faults
    ]
    found = (inquiry.exposures.get(step, {}).get(name) for step, name in named)
    return [each for each in found if each and each.agents]


def _point(inquiry: Inquiry, findings: list[Finding], stories: Mapping[int, Story]) -> WeakPoint:
    first, kind = findings[0], kind_of(findings[0])
    task = witness(inquiry, first)
    story = None if task is None else stories.get(task)
    hop = story.first_hop if story and first.tasks else None
    exposures = _exposures(inquiry, first)
    if hop and not first.suspects and any(each.fault.name in hop.faults for each in exposures):
        # A delay beside the fault that did the damage is not its cause.
        harmless = [
            e for e in exposures if effect_of(e.fault.kind) == "delays" and e.fault.name not in hop.faults
        ]
        exposures = [each for each in exposures if each not in harmless]
    instances = {name for finding in findings for name in finding.instances}
    agents = {shim.agent for shim in inquiry.record.shims.values() if shim.instance in instances}
    agents = agents or {agent for each in exposures for agent in each.agents}
    to_fix = [hop.agent] if hop and first.check not in _ABOUT_INSTANCES else sorted(agents)
    stopped = (agent for each in exposures if effect_of(each.fault.kind) == "stops" for agent in each.agents)
    everyone = list(inquiry.user_agents)
    to_fix = list(dict.fromkeys([*to_fix, *stopped])) or (everyone if len(everyone) == 1 else [])
    effect = _effect(findings)
    sites = listed([_site(each) for each in exposures], 3)
    shown = story if story and not first.evidence else None
    return WeakPoint(
        kind=kind,
        is_silent=kind in SILENT,
        fails=first.verdict == "fail",
        step=first.step,
        check=first.check,
        message=first.message,
        faults=[each.fault.name for each in exposures],
        agents=sorted(agents),
        sentence=f"{'After' if first.suspects else 'With'} {sites or 'no fault'}, {effect}"
        if first.step
        else f"Over the whole run, {effect}",
        remedy=remedy_for(
            kind,
            [effect_of(each.fault.kind) for each in exposures],
            LOST_WORK if first.facts.get("lost") else first.code,
            [name for agent in to_fix or everyone for name in inquiry.user_agents.get(agent, ())],
            hop,
        ),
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
        code=first.code,
        effect=effect,
        cause=_cause(first, exposures, hop),
        reason=shown.reason if shown else "",
        to_fix=listed(to_fix),
    )


def _effect(findings: list[Finding]) -> str:
    others = list(dict.fromkeys(name for each in findings[1:] for name in each.instances))
    if len({each.clause.removeprefix(str(each.facts.get("instance"))) for each in findings}) == 1 and others:
        return f"{findings[0].clause}, as did {listed(others, 3)}."
    more = f", and {len(findings) - 3} more like it" if len(findings) > 3 else ""
    return f"{'; '.join(finding.clause for finding in findings[:3])}{more}."


def _cause(finding: Finding, exposures: list[Exposure], hop: FirstHop | None) -> str:
    if finding.suspects:
        return f"any of {listed(finding.suspects)}, since untouched tasks were harmed too"
    if not exposures:
        if finding.check == "leaks":
            return "no fault: load alone shows it"
        return "no fault touched these tasks" if finding.tasks and finding.step else ""
    if hop and hop.faults:
        return f"{listed([each.fault.name for each in exposures], 3)} at {hop.sentence}"
    return listed([_site(each) for each in exposures], 3) + (f"; first at {hop.sentence}" if hop else "")


def _site(exposure: Exposure) -> str:
    name, agents = exposure.fault.name, listed(exposure.agents, 2)
    if not exposure.routes:
        return f"{name} on {listed(exposure.instances, 2)}"
    if exposure.routes == [INBOUND]:
        return f"{name} on calls to {agents}"
    return f"{name} on calls from {agents} to {listed(exposure.routes, 2)}"


def title_of(point: WeakPoint) -> str:
    if point.found:
        return f"{point.found.label}: {point.found.title}"
    title = point.kind.capitalize() if point.fails else f"Warning: {point.kind}"
    return f"{title} in {point.step}" if point.step else title


def anchor_of(point: WeakPoint) -> str:
    return point.found.label.lower().replace(" ", "-") if point.found else f"weak-point-{point.number}"


def told(points: list[WeakPoint]) -> list[WeakPoint]:
    """Less the warnings and repeats that only echo another. `facts_of` tells those with that one."""
    checks = {point.number: point.check for point in points}
    return [p for p in points if p.same_as is None or (p.fails and p.check != checks[p.same_as])]


def facts_of(point: WeakPoint, points: list[WeakPoint]) -> list[Fact]:
    """What proves it."""
    echoes = [each for each in points if each.same_as == point.number and each not in told(points)]
    facts = [
        *((*point.found.facts(), Fact("trial", point.step)) if point.found else ()),
        Fact("first hop", point.first_hop and f"{point.first_hop} (task {point.task})", is_quoted=True),
        Fact("expected", point.expected, is_quoted=True),
        Fact("actual", point.actual, is_quoted=True),
        *(Fact("evidence", line, is_quoted=True) for line in point.evidence),
        *(Fact("also", each.sentence) for each in echoes),
    ]
    return [fact for fact in facts if fact.text]


def blocks(points: list[WeakPoint]) -> Iterator[Block]:
    shown = told(points)
    for point in shown[:_MOST_IN_TEXT]:
        yield Heading(title_of(point), "fail" if point.fails else "inconclusive")
        facts = [
            Fact("what", point.sentence),
            Fact("meaning", MEANINGS.get(point.kind, "")),
            *facts_of(point, points),
            Fact("fix", point.to_fix),
            Fact("remedy", point.remedy),
        ]
        yield Facts([fact for fact in facts if fact.text])
    if len(shown) > _MOST_IN_TEXT:
        yield Heading(f"... and {len(shown) - _MOST_IN_TEXT} more in report.html")
